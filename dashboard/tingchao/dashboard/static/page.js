// What every page does. Markup comes from the server alone: scripts only ever set text.

import "./charts.js";
import "./forms.js";
import "./live.js";
import { on } from "./events.js";

on("click", "[data-theme-switch]", () => {
  const root = document.documentElement.dataset;
  root.theme = root.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.theme);
});

on("click", "[data-language]", (button) => {
  document.cookie = `tingchao_language=${button.dataset.language}; path=/; max-age=31536000; samesite=lax`;
  location.reload();
});

on("click", ".veil:not(.lifted)", lift);
on("keydown", ".veil:not(.lifted)", (veil, event) => ["Enter", " "].includes(event.key) && lift(veil, event));

function lift(veil, event) {
  event.preventDefault();
  veil.classList.add("lifted");
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
