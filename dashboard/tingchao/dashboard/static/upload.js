// Each chosen file waits with its first rows until the analyst imports it, and then shows its receipt.

import { on } from "./events.js";
import { send } from "./forms.js";
import { clone, showPreview, showReceipt, inPageWords } from "./upload-parts.js";

// A preview of text needs only its start. Workbooks and gzip files cannot be cut.
const PREVIEW_BYTES = 4 << 20;
const PACKED = /\.(xls[xm]?|gz)$/i;

const uploads = new Map(); // by card
const inState = (...states) => [...uploads.values()].filter(({ state }) => states.includes(state));
const uploadOf = (element) => uploads.get(element.closest(".upload"));
const lacksTimes = ({ missing }) => missing.includes("created_at");
let imports = Promise.resolve(); // one at a time

class Upload {
  #columns = new Map(); // the analyst's corrections: field to column, or to "" for none
  #undated = false; // no table of the file has a column of times
  #turn = 0; // an answer to an earlier request is dropped

  constructor(file) {
    this.file = file;
    this.card = clone("file");
    this.card.querySelector(".file").textContent = file.name;
  }

  correct(select) {
    for (const field of JSON.parse(select.dataset.fields)) this.#columns.set(field, "");
    if (select.value) this.#columns.set(select.value, select.dataset.column);
  }

  preview() {
    const start = PACKED.test(this.file.name) ? this.file : this.file.slice(0, PREVIEW_BYTES);
    this.#enter("reading");
    return this.#ask("uploads/preview", this.#query(), start, ++this.#turn, (preview) => {
      if (this.#adoptsGuess(preview)) return this.preview();
      this.#undated = preview.tables.length > 0 && preview.tables.every(lacksTimes);
      showPreview(this.card, preview);
      this.#enter("waiting");
    });
  }

  import() {
    const [query, turn] = [this.#query(), ++this.#turn];
    this.#enter("importing");
    imports = imports.then(() =>
      this.#ask("uploads", query, this.file, turn, (receipt) => {
        showReceipt(this.card, receipt);
        this.#enter(receipt.accepted + receipt.duplicates ? "imported" : "refused");
      }),
    );
  }

  // A table with no header is read only by a stated mapping. Pressing Import confirms the one that is shown.
  #adoptsGuess({ tables }) {
    const numbered = tables.find(({ columns }) => columns.every((name, index) => name === `${index + 1}`));
    if (!numbered || this.#columns.size) return false;
    this.#columns = new Map(Object.entries(numbered.mapping));
    return this.#columns.size > 0;
  }

  async #ask(route, query, body, turn, show) {
    try {
      const answer = await send(`POST /api/v1/${route}?${query}`, body);
      if (turn === this.#turn) show(answer);
    } catch (error) {
      if (turn === this.#turn) this.#enter("waiting", error.message);
    }
  }

  #query() {
    const { topic } = document.getElementById("upload").elements;
    const fields = new FormData(this.card.querySelector("form"));
    const given = [["topic", topic.value], ...fields];
    const columns = new Map(this.#columns);
    if (this.#undated && fields.get("crawled_at") && !columns.has("created_at")) columns.set("created_at", "");
    return new URLSearchParams([
      ["name", this.file.name],
      ...given.map(([name, value]) => [name, value.trim()]).filter(([, value]) => value),
      ...[...columns].map(([field, column]) => ["map", `${field}=${column}`]),
    ]);
  }

  #enter(state, failure = "") {
    this.state = this.card.dataset.state = state;
    for (const part of this.card.querySelectorAll("[data-while]"))
      part.hidden = !part.dataset.while.split(" ").includes(state);
    this.card.querySelector(".error").textContent = inPageWords(failure);
    showWaiting();
  }
}

function showWaiting() {
  document.getElementById("waiting").hidden = !inState("reading", "waiting").length;
}

on("change", "#upload input[type=file]", (input) => {
  const chosen = [...input.files].map((file) => new Upload(file));
  input.value = "";
  for (const upload of chosen) {
    uploads.set(upload.card, upload);
    document.getElementById("receipts").prepend(upload.card);
    upload.preview();
  }
});

on("change", ".upload :is(input, select)", (field) => {
  if ("column" in field.dataset) uploadOf(field).correct(field);
  uploadOf(field).preview();
});

on("click", ".upload .import", (button) => uploadOf(button).import());
on("click", ".upload .again", (button) => uploadOf(button).preview());
on("click", "#import-all", () => inState("reading", "waiting").forEach((upload) => upload.import()));

on("click", ".upload .remove", (button) => {
  const { card } = uploadOf(button);
  uploads.delete(card);
  card.remove();
  showWaiting();
});

// Enter in a field would load the page afresh, without the files.
on("submit", "#upload, .upload form", (_, event) => event.preventDefault());

addEventListener("beforeunload", (event) => {
  if (inState("reading", "waiting", "importing").length) event.preventDefault();
});
