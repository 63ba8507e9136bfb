import { poll } from "./poll.js";

poll({
  url: () => location.pathname,
  seconds: 10,
  onPage(page) {
    for (const selector of ["#trays", ".tabs"]) {
      const shown = document.querySelector(selector);
      if (!shown.contains(document.activeElement)) shown.replaceWith(page.querySelector(selector));
    }
  },
});
