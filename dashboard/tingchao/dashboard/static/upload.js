// Imports the chosen files one after another, and shows the receipt of each.

import { on } from "./events.js";
import { send } from "./forms.js";

on("change", "#upload input[type=file]", async (input) => {
  const topic = input.form.elements.topic.value.trim();
  const receipts = [...input.files].map((file) => [file, newReceipt(file)]);
  input.value = "";
  for (const [file, receipt] of receipts) {
    const query = new URLSearchParams({ name: file.name, ...(topic && { topic }) });
    try {
      fill(receipt, await send(`POST /api/v1/uploads?${query}`, file));
    } catch (error) {
      receipt.querySelector(".error").textContent = error.message;
    }
    receipt.querySelector(".working").remove();
  }
});

function newReceipt(file) {
  const receipt = document.getElementById("receipt").content.firstElementChild.cloneNode(true);
  receipt.querySelector(".file").textContent = file.name;
  document.getElementById("receipts").prepend(receipt);
  return receipt;
}

function fill(receipt, answer) {
  for (const count of receipt.querySelectorAll("[data-count]")) {
    count.textContent = answer[count.dataset.count].toLocaleString("en");
  }
  const problems = receipt.querySelector(".problems");
  for (const { line, reason } of answer.problems) {
    const place = line ? problems.dataset.line.replace("#", line) : "";
    problems.append(Object.assign(document.createElement("li"), { textContent: place + reason }));
  }
  for (const part of receipt.querySelectorAll("[hidden]")) part.hidden = false;
}
