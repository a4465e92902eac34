// Videos of examples. One that is a word of a longer take plays only that word.
const MARGIN_SECONDS = 0.15;

// A kind of video that this browser cannot play is asked for again, converted.
export function load(video) {
  if (video.src) return;
  const convert = () => video.src.includes("?converted") || (video.src = `${video.dataset.src}?converted`);
  video.addEventListener("error", convert);
  video.addEventListener("loadedmetadata", () => video.videoWidth || convert());
  if (video.dataset.poster) video.poster = video.dataset.poster;
  video.preload = "metadata";
  video.src = video.dataset.src;
}

// `span` gives the start and end to keep to, or nothing. Events of time are too rare, so each frame is checked.
export function confine(video, span, eachFrame = () => {}) {
  const check = () => {
    eachFrame();
    if (span() && video.currentTime >= span()[1] + MARGIN_SECONDS) video.pause();
    if (!video.paused) requestAnimationFrame(check);
  };
  video.addEventListener("play", check);
}

export function rewind(video, start) {
  video.currentTime = Math.max(start - MARGIN_SECONDS, 0);
}

function startClip(video) {
  if (video.src) return;
  load(video);
  if (!video.dataset.end) return;
  const [start, end] = [Number(video.dataset.start), Number(video.dataset.end)];
  video.addEventListener("loadedmetadata", () => (video.currentTime = (start + end) / 2));
  video.addEventListener("play", () => rewind(video, start));
  confine(video, () => [start, end]);
}

export function startClips() {
  for (const video of document.querySelectorAll(".clips video:not(details video)")) startClip(video);
  // A group stays open across a deletion, and its videos load only once it is open.
  for (const group of document.querySelectorAll("details[data-group]")) {
    const key = `open ${group.dataset.group}`;
    const toggled = () => {
      sessionStorage.setItem(key, group.open || "");
      if (group.open) group.querySelectorAll("video").forEach(startClip);
    };
    group.addEventListener("toggle", toggled);
    // It may have been opened before this script ran.
    group.open ||= Boolean(sessionStorage.getItem(key));
    toggled();
  }
  if (location.hash === "#videos") document.getElementById("videos").open = true;
}
