// Hovering explains a bucket. Dragging narrows the page to those buckets, as does a click, unless the
// chart uses clicks to choose a moment.

import { on } from "./events.js";

const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
document.body.append(tip);
let anchor = null;

const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

function covered(bucket) {
  const all = [...bucket.parentNode.children];
  const ends = [all.indexOf(anchor), all.indexOf(bucket)];
  return ends[0] < 0 ? [] : all.slice(Math.min(...ends), Math.max(...ends) + 1);
}

function hover(event) {
  const bucket = event.target.closest?.(".buckets rect");
  tip.hidden = !bucket;
  if (!bucket) return;
  const [title, ...values] = bucket.dataset.tip.split("|");
  const names = JSON.parse(bucket.parentNode.dataset.names);
  const rows = names.flatMap((name, place) => [element("span", name), element("span", values[place])]);
  tip.replaceChildren(element("b", title), ...rows);
  const fitsRight = event.clientX + 16 + tip.offsetWidth < innerWidth;
  tip.style.left = `${Math.max(fitsRight ? event.clientX + 16 : event.clientX - 16 - tip.offsetWidth, 4)}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  const chosen = covered(bucket);
  for (const other of bucket.parentNode.children) other.classList.toggle("chosen", chosen.includes(other));
}

function go(link, state) {
  const url = new URL(link, location.href);
  for (const [name, value] of Object.entries(state)) url.searchParams.set(name, value);
  location.assign(url);
}

document.addEventListener("pointermove", hover);
document.addEventListener("pointerdown", hover);
document.addEventListener("scroll", () => (tip.hidden = true));
on("pointerdown", ".buckets[data-range] rect", (bucket, event) => {
  if (event.pointerType === "mouse" && event.button === 0) anchor = bucket; // a tap only explains
});

document.addEventListener("pointerup", () => {
  const chosen = [...document.querySelectorAll(".buckets .chosen")];
  if (anchor && !chosen.length) chosen.push(anchor);
  anchor = null;
  if (!chosen.length) return;
  const [first, last] = [chosen[0], chosen[chosen.length - 1]];
  const { range, moment, end } = first.parentNode.dataset;
  if (moment && first === last) go(moment, { moment: first.dataset.start });
  else go(range, { since: first.dataset.start, until: last.nextElementSibling?.dataset.start ?? end });
});
