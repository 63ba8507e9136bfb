// The bar's menus open without this. It closes them on Escape, or when attention goes elsewhere.
const openMenu = () => document.querySelector(".menu[open]");

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const menu = openMenu();
    if (menu && !menu.contains(target)) menu.open = false;
  });
}

document.addEventListener("keydown", ({ key }) => {
  const menu = openMenu();
  if (menu && key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});
