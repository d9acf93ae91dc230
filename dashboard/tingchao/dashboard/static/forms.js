// A form or button with data-api="METHOD url" sends its fields there as JSON, and then shows the result.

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

function fieldsOf(form) {
  const fields = [...form.elements].filter(
    (field) => field.matches("input, select") && !("local" in field.dataset),
  );
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}

function valueOf(field) {
  if (!("list" in field.dataset)) return field.value || null;
  return field.value
    .split(/[,，、;；]/)
    .map((part) => part.trim())
    .filter(Boolean);
}

async function perform(source, body) {
  source.setAttribute("aria-busy", "true");
  try {
    await send(source.dataset.api, body);
    if (source.dataset.then) location.assign(source.dataset.then);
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
  const { confirm: question, body } = button.dataset;
  if (!question || confirm(question)) perform(button, body && JSON.parse(body));
});

on("change", "[data-submits]", (field) => field.form.submit());

// An empty field is left out of the URL.
on("formdata", "form", (_, { formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});
