// The live picture, the guide on it, and the advice beside it.
import { BrowserCamera } from "./browser_camera.js";
import { byId, post, say } from "./page.js";

const LIP_HEIGHT = 0.45; // of their width
let own; // this browser's camera, if the project uses it

function refresh(image) {
  if (image.complete) image.src = `/live/${image.id}.jpg?at=${performance.now()}`;
}

function place(shape, attributes) {
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
}

export function showCamera({ camera, problem }) {
  byId("view").hidden = byId("readout").hidden = !camera;
  byId("no-view").hidden = Boolean(camera);
  byId("reopen").hidden = !problem;
  say(byId("camera-state"), problem || own?.problem || "Connecting to the camera…");
  if (byId("placing")) byId("placing").hidden = Boolean(problem || own?.problem);
  if (!camera) return;
  const { size: [width, height], mouth, region: [x, y, across, down] } = camera;
  refresh(byId("picture"));
  refresh(byId("template"));
  byId("view").style.setProperty("--aspect", width / height);
  place(byId("overlay"), { viewBox: `0 0 ${width} ${height}`, class: camera.moving ? "moving" : "" });
  place(byId("region"), { x, y, width: across, height: down });
  const radius = (mouth.width * width) / 2;
  place(byId("guide"), { cx: mouth.x * width, cy: mouth.y * height, rx: radius, ry: radius * LIP_HEIGHT });
  camera.checks.forEach(({ topic, advice, known }, index) => {
    const item = byId("checks").children[index] ?? byId("checks").appendChild(document.createElement("li"));
    item.classList.toggle("fault", Boolean(advice));
    item.classList.toggle("unknown", !known);
    say(item, `${topic}: ${advice || (known ? "good" : "cannot tell")}`);
  });
  if (!camera.checks.length) byId("checks").replaceChildren();
}

export function startCamera() {
  const video = byId("own-camera");
  if (video) own = new BrowserCamera(video, JSON.parse(video.dataset.size), byId("which-camera"));
  byId("reopen").addEventListener("click", () => post("/fit/reopen"));
  const form = byId("mouth");
  if (!form) return;
  // One request at a time, so that the last position is the one that stays.
  let saving = Promise.resolve();
  const save = () => (saving = saving.then(() => post(form.action, new FormData(form))));
  form.addEventListener("change", save);
  byId("view").addEventListener("click", (event) => {
    const box = byId("view").getBoundingClientRect();
    form.elements.x.value = (100 * (event.clientX - box.left)) / box.width;
    form.elements.y.value = (100 * (event.clientY - box.top)) / box.height;
    save();
  });
}
