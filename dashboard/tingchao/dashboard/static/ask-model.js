// Sends the language model a few posts at a time, so that progress shows and the analyst can stop it.

import { on } from "./events.js";
import { send } from "./forms.js";

const AT_ONCE = 10;
let stopped = false;

on("submit", "#ask-model", async (form, event) => {
  event.preventDefault();
  const [start, stop] = form.querySelectorAll("button");
  const { route, posts, progress } = form.dataset;
  let [sent, labelled] = [0, 0];
  // The button does not come back, since the number that it states holds for one attempt.
  [start.hidden, stop.hidden] = [true, false];
  try {
    while (sent < posts && !stopped) {
      const batch = await send(route, { posts: Math.min(AT_ONCE, posts - sent) });
      sent += batch.sent;
      labelled += batch.labelled;
      form.querySelector("output").textContent = progress.replace("#sent", sent).replace("#labelled", labelled);
      if (!batch.sent) break;
    }
  } catch (error) {
    form.querySelector(".error").textContent = error.message;
  }
  stop.hidden = true;
  form.querySelector("a").hidden = false;
});

on("click", "#ask-model [type=button]", () => (stopped = true));
