export const byId = (id) => document.getElementById(id);

export const fromTemplate = (name) =>
  byId(`${name}-template`).content.firstElementChild.cloneNode(true);

/** Shows `text` in `element`, or hides the element if there is none. */
export function showText(element, text) {
  element.textContent = text ?? "";
  element.hidden = !text;
}

export function showTime(element, iso) {
  const moment = new Date(iso);
  const now = new Date();
  const format = { hour: "numeric", minute: "2-digit" };
  if (moment.toDateString() !== now.toDateString()) {
    Object.assign(format, { day: "numeric", month: "short" });
  }
  if (moment.getFullYear() !== now.getFullYear()) format.year = "numeric";
  element.dateTime = iso;
  element.textContent = moment.toLocaleString(undefined, format);
}

/** Ignores a second press while `work` runs. Unlike `disabled`, this keeps the focus. */
export async function whileBusy(button, work) {
  if (button.getAttribute("aria-disabled") === "true") return;
  button.setAttribute("aria-disabled", "true");
  try {
    await work();
  } finally {
    button.removeAttribute("aria-disabled");
  }
}
