// A key presses the button that names it in data-key, unless someone is typing.
document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (field && event.key === "Escape") field.blur();
  else if (field && event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
  else if (!(field || event.ctrlKey || event.metaKey || event.altKey || event.repeat)) {
    const button = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key?.toLowerCase());
    if (button) {
      event.preventDefault();
      button.click();
    }
  }
});

// A long text scrolls in its own box, which the keyboard must be able to reach.
function reachLongTexts() {
  for (const text of document.querySelectorAll(".ui-text")) if (text.scrollHeight > text.clientHeight) text.tabIndex = 0;
}
reachLongTexts();
document.addEventListener("htmx:afterSettle", reachLongTexts);
