// A letter board, so that one switch can type. Each row of the alphabet starts with a vowel, as on paper boards.
import { button, byId, say } from "../page.js";

const ROWS = ["abcd", "efgh", "ijklmn", "opqrst", "uvwxyz", "01234", "56789"];
const ROW_LETTERS = 6;
const MOST_OTHER_LETTERS = 60;
const typed = byId("typed");

export const isSpelling = () => !byId("letters").hidden;

function write(text) {
  typed.value = text.slice(0, typed.maxLength);
  say(byId("spelt"), typed.value);
}

function row(letters) {
  const made = Object.assign(document.createElement("div"), { className: "keys" });
  made.append(...[...letters].map((letter) => button(letter, () => write(typed.value + letter))));
  return made;
}

// The phrases give the letters of the user's own language.
export function showLetters(phrases) {
  const used = new Set(phrases.join("").toLowerCase().match(/[\p{L}\p{M}]/gu));
  const others = [...used].filter((letter) => !ROWS.join("").includes(letter)).sort().slice(0, MOST_OTHER_LETTERS);
  const rows = [];
  while (others.length) rows.push(others.splice(0, ROW_LETTERS));
  byId("alphabet").replaceChildren(...[...rows, ...ROWS].map(row));
}

function spell(open) {
  byId("letters").hidden = !open;
  byId("spell").ariaExpanded = open;
  write(typed.value);
  if (open) byId("letters").scrollIntoView({ block: "nearest" });
}

byId("spell").addEventListener("click", () => spell(!isSpelling()));
byId("letters-close").addEventListener("click", () => spell(false));
byId("letters-space").addEventListener("click", () => write(`${typed.value} `));
byId("letters-delete").addEventListener("click", () => write([...typed.value].slice(0, -1).join("")));
byId("letters-say").addEventListener("click", () => typed.value.trim() && typed.form.requestSubmit());
typed.addEventListener("input", () => say(byId("spelt"), typed.value));
typed.form.addEventListener("reset", () => spell(false));
showLetters([]);
