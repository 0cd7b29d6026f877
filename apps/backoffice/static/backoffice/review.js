// Confirming by its key saves at once. Any other choice leads on to what it still needs.
document.addEventListener("click", ({ target, isTrusted, detail }) => {
  if (!target.matches(".review-form [name=choice]")) return;
  const { form, value } = target;
  form.elements.reason.required = value !== "confirm";
  for (const score of form.querySelectorAll("[type=number]")) score.disabled = value !== "scores";
  const byArrowKey = isTrusted && !detail;
  if (value === "confirm" && !isTrusted) form.requestSubmit();
  else if (!byArrowKey) (form.querySelector("[type=number]:enabled") ?? form.elements.reason).focus();
});
