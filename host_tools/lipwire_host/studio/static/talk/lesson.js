// Teaching: each phrase is shown once, and what is mouthed next becomes its example.
import { byId } from "../page.js";
import { display, displayNothing } from "./history.js";
import { send } from "./server.js";

let waiting = [];
let done = [];
let askedAt;
let saving = false;

export const isTeaching = () => !byId("lesson").hidden;

function ask(remark = "") {
  byId("lesson").hidden = !waiting.length;
  byId("lesson-undo").disabled = !done.length;
  askedAt = performance.now();
  if (!waiting.length) return done.length ? display("Thank you. Mouth a phrase", "", "waiting") : displayNothing();
  display(waiting[0], `${remark} Mouth this once, then rest your lips (${done.length + 1} of ${done.length + waiting.length})`);
}

// Phrases with no example come alone, so that a new one is quickly taught.
export function startLesson(phrases) {
  const untaught = phrases.filter(({ examples }) => !examples);
  [waiting, done] = [(untaught.length ? untaught : phrases).map(({ text }) => text), []];
  scrollTo(0, 0);
  ask();
}

export function endLesson() {
  if (!isTeaching()) return;
  waiting = [];
  ask();
}

export async function hearInLesson({ id, over, seconds, seconds_ago: secondsAgo }) {
  const began = performance.now() - 1000 * (secondsAgo + seconds);
  if (!over || saving || began < askedAt) return;
  const text = waiting[0];
  saving = true;
  const answer = await send("answer", { utterance: id, text });
  saving = false;
  if (text !== waiting[0]) return;
  if (answer?.kept) done.push({ id, text: waiting.shift() });
  ask(answer?.kept ? "Kept." : "Once more.");
}

byId("lesson-end").addEventListener("click", endLesson);
byId("lesson-skip").addEventListener("click", () => {
  waiting.shift();
  ask();
});
byId("lesson-undo").addEventListener("click", () => {
  const { id, text } = done.pop();
  send("undo", { utterance: id });
  waiting.unshift(text);
  ask();
});
addEventListener("help", endLesson);
