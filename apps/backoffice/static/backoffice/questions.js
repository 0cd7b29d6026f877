// A check offers only the operators that suit its subject, and only the inputs that its operator takes.
const checkInputs = JSON.parse(document.getElementById("check-inputs").textContent);

function fitCheck(row) {
  const field = (name) => row.querySelector(`[data-field=${name}]`);
  const subject = field("subject").querySelector("select").value;
  const demand = field("demand").querySelector("select");
  for (const option of demand.options) {
    option.hidden = option.disabled = !checkInputs[option.value].subjects.includes(subject);
  }
  if (demand.selectedOptions[0].disabled) demand.value = [...demand.options].find((option) => !option.disabled).value;

  const labels = { ...checkInputs[demand.value], ...(subject === "field" && { name: "Field name" }) };
  for (const name of ["name", "text", "threshold"]) {
    field(name).hidden = field(name).querySelector("input, textarea").disabled = !labels[name];
    field(name).querySelector("label").textContent = labels[name];
  }
  field("name").querySelector("input").setAttribute("list", subject === "field" ? "standard-fields" : "");
}

document.querySelectorAll("[data-noun=check]").forEach(fitCheck);
for (const type of ["change", "row-added"]) {
  document.addEventListener(type, ({ target }) => {
    const row = target.closest("[data-noun=check]");
    if (row) fitCheck(row);
  });
}

// Django would put the cursor on the first control, which is the choice of kind.
addEventListener("load", () => {
  if (document.activeElement.name === "kind") document.querySelector("[data-field=utterance] textarea").focus();
});
