import { byId, say } from "./page.js";

const KINDS = { mouth: byId("cue")?.dataset.verb, chatter: "With no command in it" };

// Returns false once the page is being left.
export function showCue({ cue, camera }) {
  const done = cue?.phase === "done";
  if (!cue || (done && !byId("finish"))) {
    location.assign(byId("cue").dataset.exit);
    return false;
  }
  const shown = camera || done ? cue : { ...cue, phase: "rest", text: "Waiting for the camera" };
  byId("cue").className = shown.phase;
  say(byId("cue-kind"), KINDS[shown.phase] ?? "");
  say(byId("cue-text"), shown.text);
  say(byId("cue-remark"), cue.remark);
  byId("cue-remark").classList.toggle("again", cue.again);
  say(byId("cue-count"), `${cue.done} of ${cue.total} done`);
  byId("cue-progress").value = cue.total ? cue.done / cue.total : 1;
  if (done && byId("finish").hidden) {
    byId("steering").hidden = true;
    byId("finish").hidden = false;
    byId("finish").querySelector("button").focus();
  }
  return true;
}
