// Items are changed in place, so that one that has the keyboard's focus keeps it.
import { byId, post, say } from "./page.js";

const items = new Map();

function newItem({ number, fired, headline, detail }) {
  const item = byId("attempt").content.firstElementChild.cloneNode(true);
  const choice = item.querySelector("select, input");
  item.classList.toggle("fired", fired);
  say(item.querySelector("strong"), headline);
  say(item.querySelector(".detail"), detail);
  say(byId("latest"), `${number}: ${headline}. ${detail}`);
  if (fired) choice.value = headline;
  const name = () => say(item.querySelector(".that bdi"), `“${choice.value || "…"}”`);
  choice.addEventListener("input", name);
  name();
  for (const button of item.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      item.focus();
      post(byId("attempts").dataset.teach, { attempt: number, command: button.value || choice.value });
    });
  }
  byId("attempts").prepend(item);
  items.set(number, item);
  return item;
}

export function showAttempts({ attempts, picture, camera }) {
  const ready = picture === "ok" ? "Ready. Mouth a command." : `Not ready: ${picture}.`;
  say(byId("listening"), !attempts ? "Another tab has the camera. Load this page again." : camera ? ready : "");
  for (const attempt of attempts ?? []) {
    const item = items.get(attempt.number) ?? newItem(attempt);
    item.querySelector(".row").hidden = !attempt.frames;
    say(item.querySelector(".taught"), attempt.taught);
  }
  for (const [number, item] of items) {
    if (number < attempts?.[0]?.number && !item.contains(document.activeElement)) {
      item.remove();
      items.delete(number);
    }
  }
}
