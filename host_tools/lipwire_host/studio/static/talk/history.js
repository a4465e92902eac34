// What has been said: in large type, and in a list that lasts as long as the tab.
import { byId, say } from "../page.js";

const KEPT_ENTRIES = 200;
const LONG_CHARACTERS = 40;
let entries = JSON.parse(sessionStorage.getItem("history") ?? "[]");

export const lastSaid = () => entries.findLast((entry) => !entry.undone);

export function display(text, caption = "", kind = "") {
  say(byId("said"), text);
  say(byId("caption"), caption);
  byId("said").className = `${kind} ${text.length > LONG_CHARACTERS ? "long" : ""}`;
}

export const displayNothing = () => display("Mouth a phrase", "", "waiting");

function item({ text, at, undone }) {
  const [row, words, time] = ["li", "bdi", "time"].map((tag) => document.createElement(tag));
  say(words, text);
  say(time, `${undone ? "undone, " : ""}${new Date(at).toLocaleTimeString([], { timeStyle: "short" })}`);
  words.classList.toggle("undone", Boolean(undone));
  row.append(words, time);
  return row;
}

function show() {
  byId("history").replaceChildren(...entries.map(item).reverse());
  byId("undo").disabled = byId("repeat").disabled = !lastSaid();
  sessionStorage.setItem("history", JSON.stringify(entries));
}

// `utterance` is the one that was mouthed for it, if any.
export function note(text, utterance) {
  entries = [...entries.slice(1 - KEPT_ENTRIES), { text, utterance, at: Date.now() }];
  show();
}

export function strikeOut(entry) {
  entry.undone = true;
  display(entry.text, "That is not what I meant:", "undone");
  show();
}

export function clearHistory() {
  entries = [];
  displayNothing();
  show();
}

show();
