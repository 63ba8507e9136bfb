// Keeps the newest message in view, unless the person has scrolled up to read.

import { byId } from "./dom.js";

const NEAR_END_PX = 48;
const scroller = byId("scroller");
const latest = byId("latest");
let isFollowing = true;
let lastTop = 0;

export function scrollToLatest() {
  isFollowing = true;
  latest.hidden = true;
  scroller.scrollTop = byId("welcome").hidden ? scroller.scrollHeight : 0;
}

scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) isFollowing = true;
  else if (scrollTop < lastTop) isFollowing = false;
  lastTop = scrollTop;
  latest.hidden = isFollowing || !byId("welcome").hidden;
});

latest.addEventListener("click", () => {
  scroller.focus();
  scrollToLatest();
});

const sizes = new ResizeObserver(() => isFollowing && scrollToLatest());
sizes.observe(scroller);
sizes.observe(byId("thread"));
