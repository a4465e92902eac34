// Items are changed in place, so that one that has the keyboard's focus keeps it.
import { byId, post, say } from "./page.js";

const items = new Map();
let announced = 0;

function newItem({ id, fired, guess, detail }) {
  const item = byId("attempt").content.firstElementChild.cloneNode(true);
  const [choice, that] = [item.querySelector("select, input"), item.querySelector(".that")];
  const headline = fired ? guess : "Nothing fired";
  item.classList.toggle("fired", fired);
  say(item.querySelector("strong"), headline);
  say(item.querySelector(".detail"), detail);
  say(byId("latest"), `${++announced}: ${headline}. ${detail}`);
  choice.value = guess;
  const name = () => say(that.querySelector("bdi"), choice.value ? `“${choice.value}”` : "…");
  choice.addEventListener("input", name);
  name();
  const send = (url, command = "") => {
    item.focus();
    post(url, { attempt: id, command });
  };
  const { teach, undo } = byId("attempts").dataset;
  that.addEventListener("click", () => (choice.value ? send(teach, choice.value) : choice.focus()));
  item.querySelector(".nothing").addEventListener("click", () => send(teach, "_ignore"));
  item.querySelector(".undo").addEventListener("click", () => send(undo));
  byId("attempts").prepend(item);
  items.set(id, item);
  return item;
}

function showItem(item, { frames, hindrance, taught }) {
  item.querySelector(".choices").hidden = !frames || Boolean(taught);
  for (const control of item.querySelectorAll("select, input, .that")) control.hidden = Boolean(hindrance);
  say(item.querySelector(".hindrance"), taught ? "" : hindrance || (frames ? "" : "Rest your lips to correct it."));
  item.querySelector(".corrected").hidden = !taught;
  if (taught && !item.querySelector(".taught").textContent) say(byId("latest"), taught);
  say(item.querySelector(".taught"), taught);
}

function showQuestion(question) {
  byId("question").classList.toggle("notice", Boolean(question));
  say(byId("question-text"), question?.text ?? "");
  say(byId("question-choices"), question ? `Mouth that one word: ${question.choices.join(", ")}.` : "");
}

function showModel({ kind, text }, job) {
  byId("model").className = `model ${kind}`;
  say(byId("model-status"), text);
  byId("model-train").hidden = kind !== "stale";
  byId("model-progress").hidden = kind !== "busy";
  if (job?.share == null) byId("model-progress").removeAttribute("value");
  else byId("model-progress").value = job.share;
}

export function showAttempts({ attempts, picture, camera, model, job, question }) {
  if (!attempts) return say(byId("listening"), "Another tab has the camera. Load this page again.");
  const ready = picture === "ok" ? "Ready. Mouth a command." : `Not ready: ${picture}.`;
  say(byId("listening"), camera && !question ? ready : "");
  showQuestion(question);
  showModel(model, job);
  for (const attempt of attempts) showItem(items.get(attempt.id) ?? newItem(attempt), attempt);
  for (const [id, item] of items) {
    if (!attempts.some((attempt) => attempt.id === id) && !item.contains(document.activeElement)) {
      item.remove();
      items.delete(id);
    }
  }
}
