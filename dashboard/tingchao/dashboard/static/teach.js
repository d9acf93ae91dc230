// Shows one post at a time. A key labels it and shows the next at once, while the answer is sent.

import { on } from "./events.js";
import { send } from "./forms.js";
import { fetchPage, keyOf } from "./queue.js";

const BATCH = 10;
const FETCH_AHEAD = 3; // posts still to come when more are asked for

const byId = (id) => document.getElementById(id);
const ahead = [...byId("questions").children];
const behind = [];
const seen = new Set(ahead.map((card) => card.dataset.key));
const labelled = new Set();
const requests = new Map(); // each card's last, since its answer and its undoing must arrive in order
let fetching = false;

function show() {
  for (const card of byId("questions").children) card.hidden = card !== ahead[0];
  byId("waiting").hidden = Boolean(ahead.length) || !fetching;
  byId("finished").hidden = Boolean(ahead.length) || fetching || Boolean(byId("trouble").textContent);
  byId("undo").disabled = !behind.length;
}

function request(card, route, body, recover) {
  byId("trouble").textContent = "";
  const sent = Promise.resolve(requests.get(card))
    .then(() => send(route, body))
    .catch((error) => {
      byId("trouble").textContent = error.message;
      recover();
      show();
    });
  requests.set(card, sent);
}

function answer(label) {
  const card = ahead[0];
  const veil = card.querySelector(".veil:not(.lifted)");
  if (veil) return veil.classList.add("lifted"); // no post is labelled unread
  labelled.add(card);
  request(card, "PUT /api/v1/lessons/answer", { ...JSON.parse(card.dataset.answer), label }, () => {
    labelled.delete(card);
    if (behind.includes(card)) ahead.unshift(...behind.splice(behind.indexOf(card), 1));
  });
  goOn();
}

function goOn() {
  if (ahead.length) behind.push(ahead.shift());
  if (ahead.length <= FETCH_AHEAD && !fetching) fetchMore();
  show();
}

function undo() {
  const card = behind.pop();
  if (!card) return;
  ahead.unshift(card);
  if (labelled.delete(card)) request(card, card.dataset.undo, undefined, () => labelled.add(card));
  show();
}

async function fetchMore() {
  fetching = true;
  // The server offers again whatever has no label yet, so ask for that many more.
  const limit = Math.min(BATCH + seen.size - labelled.size, byId("questions").dataset.most);
  try {
    await Promise.all(requests.values());
    for (const card of (await fetchPage({ limit })).querySelectorAll(".question")) {
      if (seen.has(card.dataset.key)) continue;
      seen.add(card.dataset.key);
      ahead.push(byId("questions").appendChild(card));
    }
  } catch (error) {
    byId("trouble").textContent = error.message;
  }
  fetching = false;
  show();
}

on("click", "[data-label]", (button) => answer(button.dataset.label));
on("click", "#skip", goOn);
on("click", "#undo", undo);

document.addEventListener("keydown", (event) => {
  const key = keyOf(event);
  const choice = key && ahead[0]?.querySelector(`[data-press="${key}"]`);
  const veil = ahead[0]?.querySelector(".veil:not(.lifted)");
  if (choice) answer(choice.dataset.label);
  else if (key === "Enter" && veil && !event.target.closest("a")) veil.classList.add("lifted");
  else if (key === "ArrowRight") goOn();
  else if (key === "ArrowLeft" || key === "Backspace") undo();
  else return;
  event.preventDefault();
});
