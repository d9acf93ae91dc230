// A form or button with data-api="METHOD url" sends its fields there as JSON, and then shows the result.
// {name} in the URL stands for the field of that name.

import { on } from "./events.js";

export async function send(route, body) {
  const [method, url] = route.split(" ");
  const type = body instanceof Blob ? "application/octet-stream" : "application/json";
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": type },
    body: body instanceof Blob ? body : JSON.stringify(body),
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  throw new Error(
    await response.json().then(
      ({ error }) => error,
      () => response.statusText,
    ),
  );
}

// data-as gives a field another name in the API than in the page's URL.
function fieldsOf(form) {
  const fields = [...form.elements].filter(
    (field) => field.matches("input, select") && !("local" in field.dataset),
  );
  return Object.fromEntries(fields.map((field) => [field.dataset.as ?? field.name, valueOf(field)]));
}

function valueOf(field) {
  if (!("list" in field.dataset)) return field.value || null;
  return field.value
    .split(/[,，、;；]/)
    .map((part) => part.trim())
    .filter(Boolean);
}

// With data-passes="FIELD:PARAMETER", the next page is told what was typed in that field.
function nextPage({ then, passes }, body) {
  const url = new URL(then, location.href);
  if (passes) {
    const [field, parameter] = passes.split(":");
    url.searchParams.set(parameter, body[field].trim());
  }
  return url;
}

// data-confirm is asked first. With data-taken="GET url", only if that list holds the name that was typed.
async function agreed({ confirm: question, taken }, body) {
  if (!question) return true;
  const clashes = ({ name }) => name === body.name.trim();
  return (taken && !(await send(taken)).some(clashes)) || confirm(question);
}

async function perform(source, body) {
  source.setAttribute("aria-busy", "true");
  try {
    if (!(await agreed(source.dataset, body))) return source.removeAttribute("aria-busy");
    await send(source.dataset.api.replace("{name}", () => encodeURIComponent(body.name)), body);
    if (source.dataset.then) location.assign(nextPage(source.dataset, body));
    else location.reload();
  } catch (error) {
    source.removeAttribute("aria-busy");
    const message = source.closest("form")?.querySelector(".error");
    if (message) message.textContent = error.message;
    else alert(error.message);
  }
}

on("submit", "form", (form, event) => {
  const source = event.submitter?.dataset.api ? event.submitter : form;
  if (!source.dataset.api) return;
  event.preventDefault();
  perform(source, fieldsOf(form));
});

on("click", "button[type=button][data-api]", (button) => {
  const { body } = button.dataset;
  perform(button, body && JSON.parse(body));
});

on("change", "[data-submits]", (field) => field.form.submit());

// An empty field is left out of the URL.
on("formdata", "form", (_, { formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});
