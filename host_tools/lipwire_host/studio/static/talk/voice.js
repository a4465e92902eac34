// Speech, by a voice on this computer. An online voice would send the text away, so none is used.
import { byId, say } from "../page.js";

const ESPEAK = "espeak-ng";
const NO_VOICE = "This computer has no voice that works offline, so the text is only shown. Add one in the system’s settings, or install espeak-ng.";
const synthesis = window.speechSynthesis;
let context;
let chosen = "";
let hasEspeak = false;
let playing;
let turn = 0;

// Made on first use, since a page may not start sound before it has been touched.
export function audio() {
  context ??= new AudioContext();
  context.resume();
  return context;
}

const allVoices = () => synthesis?.getVoices() ?? [];

// The system's own choice comes first, and then those of the browser's language.
function localVoices() {
  const language = navigator.language.slice(0, 2);
  const rank = (voice) => 2 * voice.default + voice.lang.startsWith(language);
  return allVoices().filter((voice) => voice.localService).sort((a, b) => rank(b) - rank(a));
}

function listVoices() {
  const options = localVoices().map((voice) => new Option(`${voice.name} (${voice.lang})`, voice.name));
  if (hasEspeak) options.push(new Option("eSpeak NG", ESPEAK));
  // A chosen voice that is missing today stays chosen.
  if (chosen && !options.some(({ value }) => value === chosen)) options.push(new Option(`${chosen} (missing)`, chosen));
  byId("voice").replaceChildren(new Option("Automatic", ""), ...options);
  byId("voice").value = chosen;
}

export function useVoice(name, espeak = hasEspeak) {
  if (name === chosen && espeak === hasEspeak) return;
  [chosen, hasEspeak] = [name, espeak];
  listVoices();
}

export function hush() {
  turn++;
  synthesis?.cancel();
  playing?.stop();
}

async function speakByEspeak(text, own) {
  try {
    const request = { method: "POST", headers: { Accept: "application/json" }, body: new URLSearchParams({ text }) };
    const buffer = await audio().decodeAudioData(await (await fetch("/talk/speech", request)).arrayBuffer());
    if (own !== turn) return;
    playing = new AudioBufferSourceNode(audio(), { buffer });
    playing.connect(audio().destination);
    playing.start();
  } catch {
    if (!byId("trouble").textContent) say(byId("trouble"), NO_VOICE);
  }
}

// The newest text cuts off the one before.
export function speak(text) {
  hush();
  const own = turn;
  const voices = localVoices();
  const voice = voices.find(({ name }) => name === chosen) ?? voices[0];
  const onlyOnline = !voice && allVoices().length > 0;
  if (!synthesis || onlyOnline || (chosen === ESPEAK && hasEspeak)) return speakByEspeak(text, own);
  const utterance = new SpeechSynthesisUtterance(text);
  if (voice) Object.assign(utterance, { voice, lang: voice.lang });
  utterance.addEventListener("error", ({ error }) => {
    if (own === turn && error !== "not-allowed") speakByEspeak(text, own);
  });
  synthesis.speak(utterance);
}

synthesis?.addEventListener("voiceschanged", listVoices);
listVoices();
