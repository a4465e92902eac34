// Pages are plain forms. This adds what is live, by polling while the page can be seen.
import { showAttempts } from "./attempts.js";
import { showCamera, startCamera } from "./camera.js";
import { startClips } from "./clips.js";
import { startForms } from "./forms.js";
import { numberLines } from "./grammar.js";
import { ask, byId, post, say } from "./page.js";
import { showCue } from "./prompts.js";
import { startTimeline } from "./timeline.js";

const POLL_MS = 80;
const JOB_POLL_MS = 300;
const wants = byId("camera")?.dataset.wants ?? "";
const prompts = Boolean(byId("cue"));
const awaitsJob = !byId("job").hidden;

function showJob({ job }) {
  if (!prompts && awaitsJob && !job?.running) {
    location.assign(location.pathname);
    return false;
  }
  const shown = job && (job.running || !byId("job").hidden);
  byId("job").hidden = !shown;
  if (shown) {
    const bar = byId("job").querySelector("progress");
    byId("job").classList.toggle("problem", Boolean(job.failed));
    say(byId("job-title"), job.running ? `${job.title}:` : "");
    say(byId("job-stage"), job.running ? job.stage : job.outcome);
    bar.hidden = !job.running;
    if (job.share === null) bar.removeAttribute("value");
    else bar.value = job.share;
  }
  return true;
}

async function poll() {
  let lost = false;
  for (;;) {
    if (!document.hidden) {
      const state = await ask(`/live/state?wants=${wants}`).catch((error) => ({ lost: error.message }));
      if (state.lost || lost) say(byId("trouble"), state.lost ?? "");
      lost = Boolean(state.lost);
      if (wants) showCamera(state);
      if (lost && prompts) say(byId("cue-text"), "Paused");
      if (!lost) {
        if (wants !== "attempts" && !showJob(state)) return;
        if (prompts && !showCue(state)) return;
        if (wants === "attempts") showAttempts(state);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, wants && !lost ? POLL_MS : JOB_POLL_MS));
  }
}

for (const button of document.querySelectorAll("[data-post]")) {
  button.addEventListener("click", () => post(button.dataset.post));
}
startClips();
if (byId("timeline")) startTimeline();
startForms();
document.querySelectorAll(".code textarea").forEach(numberLines);
if (wants) startCamera();
if (wants || awaitsJob) poll();
