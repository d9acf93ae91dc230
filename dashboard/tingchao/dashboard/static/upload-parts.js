// Fills a file's card with its preview or its receipt.

const words = document.getElementById("receipts").dataset;
const say = (pattern, value) => pattern.replace("#", () => value);
const template = (id) => document.getElementById(id).content;
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const titleOf = (id, value) => template(id).querySelector(`option[value="${CSS.escape(value)}"]`)?.text ?? value;

export const clone = (id) => template(id).firstElementChild.cloneNode(true);

// Reasons advise the options of `import`. Here, each is a field of the page.
export function inPageWords(reason) {
  return reason.replace(/--[a-z-]+/g, (option) => {
    const selector = `[data-option="${option}"]`;
    const field = template("file").querySelector(selector) ?? template("table").querySelector(selector);
    return field ? say(words.quoted, field.textContent) : option;
  });
}

export function showPreview(card, { tables, problems }) {
  showProblems(card, [...problems, ...tables.flatMap((table) => table.problems)]);
  const place = card.querySelector(".tables");
  // The reader keeps their place among the columns of a wide table.
  const selects = () => [...place.querySelectorAll("select")];
  const scrollers = () => [...place.querySelectorAll(".cells")];
  const focused = selects().indexOf(document.activeElement);
  const scrolled = scrollers().map((cells) => cells.scrollLeft);
  place.replaceChildren(...tables.map(tableOf));
  scrollers().forEach((cells, index) => (cells.scrollLeft = scrolled[index] ?? 0));
  selects()[focused]?.focus({ preventScroll: true });
}

export function showReceipt(card, receipt) {
  for (const count of card.querySelectorAll("[data-count]"))
    count.textContent = receipt[count.dataset.count].toLocaleString("en");
  const pairs = receipt.tables.flatMap(({ mapping }) => Object.entries(mapping));
  const readings = pairs.map(([field, column]) => `${column} → ${titleOf("column", field)}`);
  card.querySelector(".mapping").textContent = [...new Set(readings)].join(" · ");
  showProblems(card, receipt.problems);
}

function showProblems(card, problems) {
  const lines = problems.map(({ sheet, line, reason }) => {
    const place = [sheet && say(words.sheet, sheet), line && say(words.line, line)].filter(Boolean);
    return element("li", (place.length ? place.join(words.comma) + words.colon : "") + inPageWords(reason));
  });
  card.querySelector(".problems").replaceChildren(...lines);
}

function tableOf({ sheet, columns, mapping, missing, rows, posts }) {
  const table = clone("table");
  table.querySelector(".sheet-name").textContent = sheet ? say(words.sheet, sheet) + words.colon : "";
  table.querySelector(".source thead tr").append(...columns.map((column) => headingOf(column, mapping)));
  table.querySelector(".source tbody").append(...rows.map((cells) => rowOf(cells)));
  for (const notice of table.querySelectorAll("[data-missing]"))
    notice.hidden = !missing.includes(notice.dataset.missing);

  const parts = [...table.querySelectorAll("[data-part]")].map((heading) => heading.dataset.part);
  const stored = posts.map(asShown).map((post) => parts.map((part) => post[part] ?? ""));
  table.querySelector(".result tbody").append(...stored.map(rowOf));
  table.querySelector(".result").hidden = !posts.length;
  return table;
}

function asShown(post) {
  const time = post.created_at.slice(0, post.precision === "day" ? 10 : 19).replace("T", " ");
  return { ...post, created_at: time, platform: titleOf("file", post.platform) };
}

function headingOf(column, mapping) {
  const heading = clone("column");
  const select = heading.querySelector("select");
  const fields = Object.keys(mapping).filter((field) => mapping[field] === column);
  heading.querySelector("span").textContent = column;
  select.value = fields[0] ?? "";
  select.classList.toggle("used", fields.length > 0);
  Object.assign(select.dataset, { column, fields: JSON.stringify(fields) });
  return heading;
}

function rowOf(cells) {
  const row = document.createElement("tr");
  row.append(...cells.map((cell) => Object.assign(element("td", cell), { title: cell })));
  return row;
}
