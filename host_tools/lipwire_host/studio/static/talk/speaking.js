// What is said, and the choices that are offered. Nothing is spoken unless it is sure, or was chosen.
import { button, byId, say } from "../page.js";
import { callForHelp, isTyping } from "./help.js";
import { clearHistory, display, lastSaid, note, strikeOut } from "./history.js";
import { counted } from "./kept.js";
import { endLesson, hearInLesson, isTeaching, startLesson } from "./lesson.js";
import { showLetters } from "./letters.js";
import { rescan, stopScanning } from "./scanning.js";
import { send } from "./server.js";
import { hush, speak } from "./voice.js";

const STALE_SECONDS = 3; // a phrase that arrives later than this is offered, and not spoken
const SETTLE_MS = 400; // a press so soon after the guesses were replaced was meant for the old ones
const NOT_A_PHRASE = "_ignore";
let phrases = [];
let seen;
let offer; // { utterance, wasSpoken, asking }
let replacedAt = -Infinity;

// The server keeps this utterance's video while the user decides.
export const heldUtterance = () => (offer ?? lastSaid())?.utterance?.id ?? "";

function utter(text, utterance) {
  const phrase = phrases.find((one) => one.text === text);
  const speech = phrase?.speech ?? text;
  endLesson();
  showOffer();
  display(speech);
  scrollTo(0, 0);
  speak(speech);
  note(speech, utterance && { ...utterance, text });
  if (phrase?.urgent) callForHelp();
}

function choose(text) {
  const { utterance } = offer;
  utter(text, utterance);
  send("answer", { utterance: utterance.id, text });
}

// A phrase from the board or the typing box is an example only if the user has said that it was mouthed.
const pick = (text) => (offer?.asking ? choose(text) : utter(text));

function showOffer(next) {
  const guesses = next && !next.asking ? next.guesses : [];
  offer = next;
  byId("offer").hidden = !offer;
  byId("other").hidden = Boolean(offer?.asking);
  byId("phrases").classList.toggle("asking", Boolean(offer?.asking));
  say(byId("board-title"), offer?.asking ? "Which phrase did you mouth?" : "Your phrases");
  say(byId("typed-label"), offer?.asking ? "Or type it, as a new phrase" : "Or type anything");
  say(byId("other"), guesses.length ? "Something else" : "Tell it what I said");
  const question = guesses.length ? "Did you say…" : "Your lips moved, but lipwire has no guess yet.";
  say(byId("question"), offer?.asking ? "Choose it from your phrases below, or type it." : offer ? question : "");
  const guess = (text, index) => {
    const made = button(text, () => performance.now() - replacedAt > SETTLE_MS && choose(text));
    made.setAttribute("aria-keyshortcuts", index + 1);
    return made;
  };
  byId("guesses").replaceChildren(...guesses.map(guess));
  if (offer) rescan();
  else stopScanning();
}

const guessesOf = (utterance) => utterance.alternatives.map(({ command }) => command);

function hear(utterance) {
  const guesses = guessesOf(utterance);
  if (utterance.sure && utterance.seconds_ago < STALE_SECONDS) return utter(guesses[0], utterance);
  // A twitch of the lips must not take away the utterance that the user is naming.
  if (offer?.asking) return;
  if (offer && String(offer.guesses) !== String(guesses)) replacedAt = performance.now();
  if (lastSaid()) display(lastSaid().text, "Last said:", "earlier");
  showOffer({ utterance, guesses });
}

export function showUtterances(utterances) {
  for (const utterance of seen ? utterances : []) {
    if (isTeaching()) hearInLesson(utterance);
    else if (!seen.has(utterance.id)) hear(utterance);
  }
  seen = new Set(utterances.map(({ id }) => id));
}

export function showPhrases(project) {
  const teachable = project.phrases.length > 0 && !project.learning_paused;
  const untaught = !project.has_model && project.phrases.every(({ examples }) => !examples);
  byId("teach").hidden = !teachable || untaught;
  byId("teach-first").hidden = !teachable || !untaught;
  byId("asks-first").hidden = !teachable || !project.phrases.some(({ trusted, examples }) => examples && !trusted);
  if (!teachable) endLesson();
  // The buttons stay, so that the focus and the scan's mark stay too.
  if (JSON.stringify(phrases.map(({ text }) => text)) !== JSON.stringify(project.phrases.map(({ text }) => text))) {
    byId("board").replaceChildren(...project.phrases.map(({ text }) => button(text, () => pick(text))));
    for (const made of byId("board").children) made.append(document.createElement("small"));
    showLetters(project.phrases.map(({ text }) => text));
  }
  phrases = project.phrases;
  phrases.forEach(({ trusted, examples }, index) => {
    const state = trusted ? "speaks by itself" : examples ? `asks first, ${counted(examples, "example")}` : "not taught yet";
    say(byId("board").children[index].lastChild, state);
  });
}

byId("other").addEventListener("click", () => {
  showOffer({ ...offer, asking: true });
  byId("phrases").scrollIntoView({ block: "nearest" });
});
byId("nothing").addEventListener("click", () => {
  // Only what was spoken by mistake is learnt as no phrase. An offer may be waved away for any reason.
  if (offer.wasSpoken) send("answer", { utterance: offer.utterance.id, text: NOT_A_PHRASE });
  showOffer();
});
byId("undo").addEventListener("click", () => {
  const entry = lastSaid();
  const { utterance } = entry;
  hush();
  strikeOut(entry);
  if (!utterance) return showOffer();
  send("undo", { utterance: utterance.id });
  showOffer({ utterance, guesses: guessesOf(utterance).filter((text) => text !== utterance.text), wasSpoken: utterance.sure });
});
byId("repeat").addEventListener("click", () => {
  display(lastSaid().text);
  speak(lastSaid().text);
});
byId("typing").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = byId("typed").value.trim();
  event.target.reset();
  if (text) pick(text);
});
byId("add").addEventListener("click", async () => {
  if (byId("typing").reportValidity() && (await send("add", { text: byId("typed").value }))) byId("typing").reset();
});
for (const id of ["teach", "teach-first"]) {
  byId(id).addEventListener("click", () => {
    showOffer();
    startLesson(phrases);
  });
}
byId("clear").addEventListener("click", clearHistory);
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || isTyping(event) || isTeaching()) return;
  const keyed = [...document.querySelectorAll(".stage [aria-keyshortcuts]")];
  keyed.find((one) => one.getAttribute("aria-keyshortcuts") === event.key.toUpperCase())?.click();
});
addEventListener("help", () => note("Call for help"));
