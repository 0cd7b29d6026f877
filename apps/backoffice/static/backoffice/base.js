// A menu is a <details>, which by itself stays open until it is clicked again.
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.ui-menu[open]")) {
    if (!menu.contains(except)) menu.open = false;
  }
}
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));

// A page that htmx leaves, such as a finished job's, would send the Back button forward again.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const url = event.detail.xhr.getResponseHeader("HX-Redirect");
  if (url && event.detail.requestConfig.verb === "get") {
    event.preventDefault();
    // The copy does not poll, so a slow next page is not asked for, and its message shown, twice.
    event.detail.elt.replaceWith(event.detail.elt.cloneNode(true));
    location.replace(url);
  }
});

// unfold would write a chosen file's name into the nearest text field, whatever that field is for.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.tick) return;
  for (const box of target.closest(".ui-field").querySelectorAll("[type=checkbox]")) {
    if (box.checked !== (target.dataset.tick === "all")) box.click();
  }
});
