{
  const form = document.querySelector("main form");

  // unfold would write the chosen file's name into the nearest text field, which here names the test set.
  form.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);

  // Many sheets make more fields than the server takes in one request, so only changed choices are sent.
  form.addEventListener("formdata", ({ formData }) => {
    for (const select of form.querySelectorAll("select")) {
      if (select.selectedOptions[0]?.defaultSelected) formData.delete(select.name);
    }
  });
}
