// One switch: a mark moves from button to button, and Space or Enter presses the marked one.
import { byId } from "../page.js";
import { isCalling, isSwitchKey } from "./help.js";
import { isSpelling } from "./letters.js";

const USUAL_SECONDS = 1.5;
const ROUNDS = 3; // and then it rests until the next press
let automaticSeconds = 0;
let timer;
let marked;
let row; // of the letter board, once it has been picked
let pressed; // while the switch is down
let tabbing = false; // whoever uses the Tab key gets the usual meaning of Space and Enter

const usable = (selector) => [...document.querySelectorAll(selector)].filter((one) => !one.disabled && one.offsetParent);

// The call for help is in every round but that of one row of letters.
function buttons() {
  if (isCalling()) return [byId("stop-alarm")];
  if (!byId("lesson").hidden) return [byId("help"), ...usable("#lesson button")];
  if (isSpelling()) return row ? [...row.children] : [...usable("#letters .keys"), byId("help")];
  if (byId("phrases").classList.contains("asking")) return [byId("help"), ...usable("#board button, #spell"), byId("nothing")];
  if (!byId("offer").hidden) return [...usable("#offer button"), byId("help"), ...usable("#actions button")];
  return usable("#help, #actions button, #board button, #spell");
}

function mark(button) {
  marked?.classList.remove("scanned");
  marked = button;
  marked?.classList.add("scanned");
  marked?.scrollIntoView({ block: "nearest" });
}

export function stopScanning() {
  clearTimeout(timer);
  row = undefined;
  mark();
}

// A row is gone through once, so that picking the wrong one costs little.
function scan(step = 0, within = undefined) {
  stopScanning();
  if (within && step >= within.children.length) return scan();
  row = within;
  const all = buttons();
  if (step >= ROUNDS * all.length) return;
  mark(all[step % all.length]);
  timer = setTimeout(scan, 1000 * (automaticSeconds || USUAL_SECONDS), step + 1, within);
}

export const useScanning = (seconds) => (automaticSeconds = seconds);

// The buttons have changed.
export function rescan() {
  if (isSpelling()) return;
  if (automaticSeconds && !isCalling()) scan();
  else stopScanning();
}

function isSwitch(event) {
  // A typing box that was left empty must not swallow the switch.
  if (event.target === byId("typed")) return isSwitchKey(event) && !event.target.value;
  return isSwitchKey(event) && (!tabbing || Boolean(marked) || event.target === document.body);
}

addEventListener("keydown", (event) => {
  if (event.key === "Tab") {
    tabbing = true;
    stopScanning();
  }
  if (!isSwitch(event)) return;
  event.preventDefault();
  if (!event.repeat) {
    clearTimeout(timer);
    pressed = { button: marked, calling: isCalling() };
  }
});
addEventListener("keyup", (event) => {
  if (!pressed || !isSwitchKey(event)) return;
  event.preventDefault();
  const { button, calling } = pressed;
  pressed = undefined;
  stopScanning();
  if (calling !== isCalling()) return; // it was held, to call for help
  if (!button?.isConnected) return scan();
  if (button.matches(".keys")) return scan(0, button);
  button.click();
  if (isSpelling() && !isCalling()) scan();
});
addEventListener("pointerdown", () => {
  tabbing = false;
  stopScanning();
});
addEventListener("help", stopScanning);
