// Shows one post at a time. Keys choose labels, and Enter first uncovers a post and then saves it.

import { on } from "./events.js";
import { send } from "./forms.js";

const cards = [...document.querySelectorAll("form.review")];
let place = 0;
let saves = 0;

function move(step) {
  if (place + step < 0) return;
  if (place + step === cards.length) return location.reload(); // for the next batch
  cards[place].hidden = true;
  cards[(place += step)].hidden = false;
}

async function save(card) {
  const review = { ...JSON.parse(card.dataset.review), stance: {} };
  for (const { name, value, dataset } of card.querySelectorAll(":checked")) {
    if (dataset.target) review.stance[dataset.target] = value;
    else review[name] = value;
  }
  card.setAttribute("aria-busy", "true");
  try {
    await send("PUT /api/v1/reviews", review);
    move(1);
    showAccuracy(++saves);
  } catch (error) {
    card.querySelector(".error").textContent = error.message;
  }
  card.removeAttribute("aria-busy");
}

async function showAccuracy(save) {
  const html = await fetch(location.href).then(
    (response) => response.text(),
    () => "",
  );
  const accuracy = new DOMParser().parseFromString(html, "text/html").getElementById("accuracy");
  if (accuracy && save === saves) document.getElementById("accuracy").replaceWith(accuracy);
}

function advance(card) {
  const veil = card.querySelector(".veil:not(.lifted)");
  if (veil) veil.classList.add("lifted");
  else if (!card.hasAttribute("aria-busy")) save(card);
}

on("submit", "form.review", (card, event) => {
  event.preventDefault();
  advance(card);
});
on("click", "[data-move]", (button) => move(Number(button.dataset.move)));

document.addEventListener("keydown", (event) => {
  const card = cards[place];
  const elsewhere = event.target.closest("a, summary, select, button, input:not([type=radio])");
  const typing = event.target.closest("select, input:not([type=radio])");
  if (
    !card ||
    typing ||
    event.defaultPrevented ||
    event.repeat ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey
  )
    return;
  // By position, so that the keys work while a Chinese input method is on.
  const choice = card.querySelector(`[data-key="${event.code.replace(/^(Key|Digit|Numpad)/, "")}"]`);
  if (choice) choice.checked = true;
  else if (event.key === "Enter" && !elsewhere) advance(card);
  else if (event.key === "ArrowRight") move(1);
  else if (event.key === "ArrowLeft") move(-1);
  else return;
  event.preventDefault();
});
