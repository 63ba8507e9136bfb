// What one person has written and not yet sent, kept in this browser.

import { byId } from "./dom.js";

const prefix = `countersign:${byId("app").dataset.user}:`;

const namesUnder = (start) => Object.keys(localStorage).filter((n) => n.startsWith(prefix + start));

export const read = (name) => JSON.parse(localStorage.getItem(prefix + name));

export const readAll = (start) =>
  namesUnder(start)
    .map((name) => JSON.parse(localStorage.getItem(name)))
    .filter(Boolean);

export const write = (name, value) => localStorage.setItem(prefix + name, JSON.stringify(value));

export const remove = (name) => localStorage.removeItem(prefix + name);

export const clear = () => namesUnder("").forEach((name) => localStorage.removeItem(name));
