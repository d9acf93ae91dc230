// What the review queue and the teaching queue share.

// The key that was pressed, unless it was meant for something else. Letters and digits go by position,
// so that they work while a Chinese input method is on.
export function keyOf(event) {
  const typing = event.target.closest("select, input:not([type=radio])");
  const combined = event.ctrlKey || event.metaKey || event.altKey;
  if (typing || combined || event.repeat || event.defaultPrevented) return null;
  return event.code.replace(/^(Key|Digit|Numpad)/, "");
}

// This page afresh, with some of its parameters changed.
export async function fetchPage(changes = {}) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) url.searchParams.set(name, value);
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}
