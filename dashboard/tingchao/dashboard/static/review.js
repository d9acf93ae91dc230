// Shows one post at a time. Keys choose labels, and Enter first uncovers a post and then saves it.

import { on } from "./events.js";
import { send } from "./forms.js";
import { fetchPage, keyOf } from "./queue.js";

const cards = [...document.querySelectorAll("form.review")];
let place = 0;
const saving = [];
let saved = 0;
let leaving = false; // a reload would cancel the link that the reader has followed

function show(next) {
  cards[place].hidden = true;
  cards[(place = next)].hidden = false;
}

async function move(step) {
  cards[place].querySelector(".error").textContent = "";
  if (cards[place + step]) return show(place + step);
  if (step < 0) return;
  cards[place].setAttribute("aria-busy", "true");
  leaving = false;
  await Promise.all(saving);
  const unsaved = cards.findIndex((card) => card.querySelector(".error").textContent);
  if (unsaved >= 0) {
    cards.at(-1).removeAttribute("aria-busy");
    show(unsaved);
  } else if (!leaving) location.reload(); // for the next batch
}

// The model learns from a review before the server answers, so the next post does not wait for that.
async function save(card) {
  const review = { ...JSON.parse(card.dataset.review), stance: {}, labels: {} };
  for (const choice of card.querySelectorAll(":checked")) {
    const { group, name } = choice.closest("fieldset").dataset;
    (group ? review[group] : review)[name] = choice.value;
  }
  try {
    await send("PUT /api/v1/reviews", review);
  } catch (error) {
    card.querySelector(".error").textContent = error.message;
    show(cards.indexOf(card));
  }
  showAccuracy(++saved);
}

async function showAccuracy(save) {
  const accuracy = (await fetchPage().catch(() => null))?.getElementById("accuracy");
  if (accuracy && save === saved) document.getElementById("accuracy").replaceWith(accuracy);
}

function advance(card) {
  const veil = card.querySelector(".veil:not(.lifted)");
  if (veil) veil.classList.add("lifted");
  else if (!card.hasAttribute("aria-busy") && card.reportValidity()) {
    saving.push(save(card));
    move(1);
  }
}

on("submit", "form.review", (card, event) => {
  event.preventDefault();
  advance(card);
});
addEventListener("beforeunload", () => (leaving = true));
on("click", "[data-move]", (button) => move(Number(button.dataset.move)));

document.addEventListener("keydown", (event) => {
  const card = cards[place];
  const elsewhere = event.target.closest("a, summary, select, button, input:not([type=radio])");
  const key = keyOf(event);
  if (!card || !key) return;
  const choice = card.querySelector(`[data-key="${key}"]`);
  if (choice) choice.checked = true;
  else if (key === "Enter" && !elsewhere) advance(card);
  else if (key === "ArrowRight") move(1);
  else if (key === "ArrowLeft") move(-1);
  else return;
  event.preventDefault();
});
