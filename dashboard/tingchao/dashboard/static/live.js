// Keeps a page current: asks for its content once a second, and changes only what differs.

const main = document.querySelector("main[data-live]");
// What the reader is busy with stays as it is.
const HELD = "form:focus-within, .menu[open], .feed:hover, .buckets:active, [data-held]";
let version = "none";

async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Refresh": version }, cache: "no-store" });
  if (response.redirected) return location.reload(); // signed out
  if (!response.ok) throw new Error(response.statusText);
  if (response.status === 204) return;

  const next = main.cloneNode();
  next.append(...new DOMParser().parseFromString(await response.text(), "text/html").body.childNodes);
  const lifted = new Set([...main.querySelectorAll(".lifted")].map((veil) => veil.dataset.veil));
  for (const veil of next.querySelectorAll(".veil"))
    veil.classList.toggle("lifted", lifted.has(veil.dataset.veil));
  version = main.querySelector(HELD) ? "none" : response.headers.get("X-Version");
  patch(main, next);
}

function patch(old, next) {
  if (old.isEqualNode(next) || old.matches?.(HELD)) return;
  const [mine, theirs] = [old, next].map((node) =>
    [...node.childNodes].filter((child) => child.data?.trim() !== ""),
  );
  if (!old.cloneNode().isEqualNode(next.cloneNode())) {
    if (!old.querySelector?.(HELD)) old.replaceWith(next);
  } else if (mine.length === theirs.length) {
    mine.forEach((child, place) => patch(child, theirs[place]));
  } else if (!old.querySelector(HELD)) {
    old.replaceChildren(...next.childNodes);
  }
}

async function keepCurrent() {
  const began = performance.now();
  const notice = document.getElementById("offline");
  if (!document.hidden)
    notice.hidden = await refresh().then(
      () => true,
      () => false,
    );
  setTimeout(keepCurrent, Math.max(1000 - (performance.now() - began), 200));
}

if (main) setTimeout(keepCurrent, 1000);
