// The talk screen's link to the server: the camera, the utterances, and the settings.
import { BrowserCamera } from "../browser_camera.js";
import { ask, byId, post, say } from "../page.js";
import { showKept } from "./kept.js";
import { isTeaching } from "./lesson.js";
import { useScanning } from "./scanning.js";
import { send } from "./server.js";
import { heldUtterance, showPhrases, showUtterances } from "./speaking.js";
import { speak, useVoice } from "./voice.js";

const RETRY_MS = 2000;
const CLOSED = "Lip reading has stopped. Run lipwire talk again.";
let project;
let camera;
// Of two tabs, a hidden one speaks only if it was seen last.
const tabs = new BroadcastChannel("talk");
let isNewest = true;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function loadProject() {
  project = await ask("/talk/project");
  showPhrases(project);
  showKept(project);
  useVoice(project.voice, project.has_espeak);
  useScanning(project.scan_seconds);
  const speeds = byId("scan-seconds");
  if (![...speeds.options].some(({ value }) => Number(value) === project.scan_seconds)) {
    speeds.add(new Option(`Automatic, ${project.scan_seconds} s for each button`, project.scan_seconds));
  }
  speeds.value = project.scan_seconds;
  byId("learn").checked = !project.learning_paused;
  byId("own-camera").hidden = !project.own_camera;
  if (project.own_camera) camera ??= new BrowserCamera(byId("own-camera"), project.size, byId("which-camera"));
}

function showStatus(text, ready = false) {
  say(byId("status"), text);
  byId("status").classList.toggle("ready", ready);
}

function showState({ problem, live, advice, learning, training_problem: trainingProblem }) {
  const hindrance = problem || (live ? advice : camera?.problem || "Waiting for the camera.");
  showStatus(hindrance || "Watching your lips", !hindrance);
  const paused = project.learning_paused ? "Learning is paused. Nothing new is kept." : "";
  say(byId("learning"), trainingProblem || (learning ? "Learning. You can go on talking." : paused));
  const picture = byId("picture");
  picture.hidden = project.own_camera || !live;
  if (!picture.hidden && picture.complete) picture.src = `/live/picture.jpg?at=${performance.now()}`;
}

async function follow() {
  let [mark, revision, reopenedAt] = [undefined, undefined, 0];
  for (;;) {
    try {
      if (!project) await loadProject();
      while (document.hidden && !isNewest) await pause(RETRY_MS / 4);
      const query = new URLSearchParams({ mark, held: heldUtterance(), teaching: isTeaching() });
      const state = await ask(`/talk/state?${query}`);
      showUtterances(state.utterances);
      showState(state);
      if (state.revision !== revision) await loadProject();
      ({ mark, revision } = state);
      if (state.problem && performance.now() - reopenedAt > 3 * RETRY_MS) {
        reopenedAt = performance.now();
        post("/fit/reopen");
      }
    } catch (error) {
      showStatus(error.closed ? CLOSED : error.message);
      await pause(RETRY_MS);
    }
  }
}

// A screen that has gone to sleep gives no frames. The lock ends whenever the page is hidden.
function comeForward() {
  if (document.hidden) return;
  navigator.wakeLock?.request().catch(() => null);
  isNewest = true;
  tabs.postMessage("seen");
}

addEventListener("change", ({ target }) => {
  if (target.form !== byId("settings")) return;
  useVoice(byId("voice").value);
  useScanning(Number(byId("scan-seconds").value));
  if (target === byId("voice")) speak("This is my voice.");
  send("settings", new FormData(target.form));
});
tabs.addEventListener("message", () => (isNewest = false));
document.addEventListener("visibilitychange", comeForward);
comeForward();
follow();
