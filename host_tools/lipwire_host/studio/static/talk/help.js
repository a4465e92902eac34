// The call for help. It needs no model, no camera and no server, and goes on until somebody stops it.
import { byId } from "../page.js";
import { audio, hush, speak } from "./voice.js";

const TONES_HZ = [988, 740, 988, 740, 988, 740];
const TONE_SECONDS = 0.3;
const ROUND_SECONDS = 4.5; // the tones, and then the words
const LEVEL = 0.9;
const HOLD_MS = 3000;
let alarm;
let words;
let holding;

export const isCalling = () => !byId("alarm").hidden;
export const isSwitchKey = (event) => event.key === " " || event.key === "Enter";
export const isTyping = (event) => event.target.matches("input:not([type=checkbox]), select");

// A looped buffer, since a hidden tab's timers are slowed and its sound is not.
function startTones() {
  const context = audio();
  const rate = context.sampleRate;
  const buffer = context.createBuffer(1, ROUND_SECONDS * rate, rate);
  const samples = buffer.getChannelData(0);
  for (let index = 0; index < TONES_HZ.length * TONE_SECONDS * rate - 1; index++) {
    const hz = TONES_HZ[Math.floor(index / rate / TONE_SECONDS)];
    samples[index] = LEVEL * Math.tanh(4 * Math.sin((2 * Math.PI * hz * index) / rate));
  }
  alarm = new AudioBufferSourceNode(context, { buffer, loop: true });
  alarm.connect(context.destination);
  alarm.start();
}

export function callForHelp() {
  if (isCalling()) return;
  byId("alarm").hidden = false;
  scrollTo(0, 0);
  dispatchEvent(new Event("help"));
  const sayIt = () => {
    speak("I need help, please.");
    words = setTimeout(sayIt, ROUND_SECONDS * 1000);
  };
  words = setTimeout(sayIt, TONES_HZ.length * TONE_SECONDS * 1000);
  startTones();
}

byId("help").addEventListener("click", callForHelp);
byId("stop-alarm").addEventListener("click", () => {
  byId("alarm").hidden = true;
  clearTimeout(words);
  alarm?.stop();
  hush();
});
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isSwitchKey(event)) holding ??= setTimeout(callForHelp, HOLD_MS);
  else if (event.key.toLowerCase() === "h" && !isTyping(event)) callForHelp();
});
for (const name of ["keyup", "blur"]) {
  addEventListener(name, () => {
    clearTimeout(holding);
    holding = undefined;
  });
}

byId("silent").hidden = navigator.userActivation?.hasBeenActive ?? false;
for (const name of ["click", "keyup"]) {
  addEventListener(name, () => {
    byId("silent").hidden = true;
    audio();
  }, { once: true });
}
