// A take's words on a timeline. The forms below it act on the chosen word.
import { confine, load, rewind } from "./clips.js";
import { byId, say } from "./page.js";

const DRAG_PIXELS = 4; // a shorter movement is a click
const SHORTEST_SECONDS = 0.1;

export function startTimeline() {
  const [timeline, player, editor, move] = ["timeline", "player", "word-editor", "move"].map(byId);
  const seconds = Number(timeline.dataset.seconds);
  const words = [...timeline.querySelectorAll(".word")];
  const memory = `word ${location.pathname}`;
  const percent = (time) => `${(100 * time) / seconds}%`;
  const spanOf = ({ dataset }) => [Number(dataset.start), Math.min(Number(dataset.end) || seconds, seconds)];
  let chosen = null;
  let playing = null;

  function place(word, [start, end]) {
    Object.assign(word.style, { left: percent(start), width: percent(end - start) });
  }

  // Typed times are shown and played before they are saved.
  const typedSpan = () => (move ? [move.elements.start.valueAsNumber, move.elements.end.valueAsNumber] : spanOf(chosen));

  function type(span) {
    [move.elements.start.value, move.elements.end.value] = span.map((time) => Number(time.toFixed(3)));
    place(chosen, span);
  }

  function choose(word, keepTyped = false) {
    if (chosen) place(chosen, spanOf(chosen));
    chosen = word;
    sessionStorage.setItem(memory, words.indexOf(word));
    for (const other of words) {
      other.tabIndex = other === word ? 0 : -1;
      other.setAttribute("aria-pressed", other === word);
    }
    for (const key of ["start", "end", "text"]) {
      for (const field of editor.querySelectorAll(`[name=was_${key}]`)) field.value = word.dataset[key];
    }
    if (!keepTyped || !byId("text").ariaInvalid) byId("text").value = word.dataset.text;
    if (move && (!keepTyped || !byId("start").ariaInvalid)) type(spanOf(word));
    say(byId("word-title"), `Word ${words.indexOf(word) + 1} of ${words.length}: ${word.querySelector("bdi").textContent}`);
    if (byId("crops")) byId("crops").src = `${byId("crops").dataset.src}?word=${words.indexOf(word)}`;
    const track = timeline.parentElement;
    if (word.offsetLeft < track.scrollLeft || word.offsetLeft + word.offsetWidth > track.scrollLeft + track.clientWidth) {
      track.scrollLeft = word.offsetLeft - (track.clientWidth - word.offsetWidth) / 2;
    }
  }

  function play() {
    playing = typedSpan();
    rewind(player, playing[0] || 0);
    player.play().catch(() => {}); // a newer request has replaced this one
  }

  function drag(word, down) {
    const [start, end] = spanOf(word);
    const { edge } = down.target.dataset;
    const dragging = new AbortController();
    let moved = false;
    const follow = ({ clientX }) => {
      moved ||= Math.abs(clientX - down.clientX) > DRAG_PIXELS;
      if (!moved) return;
      const shift = ((clientX - down.clientX) / timeline.clientWidth) * seconds;
      const within = (low, high) => Math.min(Math.max(shift, low), high);
      const index = words.indexOf(word);
      const earliest = (index ? spanOf(words[index - 1])[1] : 0) - start;
      const latest = (words[index + 1] ? spanOf(words[index + 1])[0] : seconds) - end;
      const room = end - start - SHORTEST_SECONDS;
      if (edge === "start") type([start + within(earliest, room), end]);
      else if (edge === "end") type([start, end + within(-room, latest)]);
      else type([start + within(earliest, latest), end + within(earliest, latest)]);
      player.currentTime = typedSpan()[edge === "end" ? 1 : 0];
    };
    const drop = (event) => {
      dragging.abort();
      if (moved && event.type === "pointerup") move.requestSubmit();
      else type([start, end]);
    };
    word.setPointerCapture(down.pointerId);
    word.addEventListener("pointermove", follow, { signal: dragging.signal });
    for (const type of ["pointerup", "pointercancel"]) word.addEventListener(type, drop, { signal: dragging.signal });
  }

  load(player);
  timeline.style.setProperty("--seconds", seconds);
  for (const mark of timeline.querySelectorAll(".tick-mark")) mark.style.left = percent(mark.dataset.start);
  const showPlayhead = () => (byId("playhead").style.left = percent(player.currentTime));
  confine(player, () => playing, showPlayhead);
  player.addEventListener("seeked", showPlayhead);
  player.addEventListener("pause", () => (playing = player.paused ? null : playing));
  if (!words.length) return;

  for (const word of words) {
    place(word, spanOf(word));
    word.addEventListener("click", () => {
      if (word !== chosen) choose(word);
      play();
    });
    word.addEventListener("pointerdown", (event) => {
      // A finger scrolls the timeline, unless it is on the chosen word.
      if (!move || event.button || (event.pointerType === "touch" && word !== chosen)) return;
      if (word !== chosen) choose(word);
      drag(word, event);
    });
  }
  timeline.addEventListener("keydown", (event) => {
    const at = words.indexOf(chosen);
    const next = words[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: words.length - 1 }[event.key]];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (next) {
      event.preventDefault();
      choose(next);
      next.focus();
      player.currentTime = spanOf(next)[0];
    } else if (event.key === "Delete" && !event.repeat) byId("delete-word").requestSubmit();
  });
  move?.addEventListener("input", () => place(chosen, typedSpan()));
  byId("play-word").addEventListener("click", play);

  // The word of a refused form, or of the link that led here, or else the one that was chosen last.
  const asked = new URLSearchParams(location.search).get("word") ?? sessionStorage.getItem(memory);
  const refused = words.find((word) => word.dataset.start === editor.dataset.refused);
  const remembered = asked === null ? null : words[Math.min(Number(asked), words.length - 1)];
  choose(refused ?? remembered ?? timeline.querySelector(".doubtful") ?? words[0], Boolean(refused));
  player.addEventListener("loadedmetadata", () => player.paused && (player.currentTime = spanOf(chosen)[0]));
}
