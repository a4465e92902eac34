// This browser's camera. Its frames go to the lipwire that served the page, and nowhere else.

const MAX_PIXELS = 960 * 540;
const MAX_BATCH_FRAMES = 15;
const RETRY_MS = 3000;
const STORED_CAMERA = "camera";
const PROBLEMS = {
  NotAllowedError: "The camera is blocked. Allow it beside the address bar, and in the system’s privacy settings.",
  NotFoundError: "This computer has no camera. Connect one.",
  NotReadableError: "Another program is using the camera. Close that program.",
};

// In the range of a video's own brightness plane (BT.601), so that it matches examples from files.
function record(seconds, { data, width, height }) {
  const bytes = new Uint8Array(8 + width * height);
  new DataView(bytes.buffer).setFloat64(0, seconds, true);
  for (let from = 0, to = 8; to < bytes.length; from += 4, to++) {
    bytes[to] = 16 + ((66 * data[from] + 129 * data[from + 1] + 25 * data[from + 2] + 128) >> 8);
  }
  return bytes;
}

export class BrowserCamera {
  problem = "Allow this page to use the camera.";
  #video;
  #wanted;
  #chooser;
  #canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  #sender = crypto.randomUUID();
  #waiting = [];
  #sending = false;
  #retry;

  // `size` is that of the project's examples, if it has any. `chooser` is a select of cameras, if the page has one.
  constructor(video, size, chooser) {
    const [width, height] = size ?? [640, 480];
    this.#video = video;
    this.#wanted = { width, height, frameRate: 30 };
    this.#chooser = chooser;
    chooser?.addEventListener("change", () => {
      localStorage.setItem(STORED_CAMERA, chooser.value);
      this.#open({ exact: chooser.value });
    });
    const each = (_, frame) => {
      video.requestVideoFrameCallback(each);
      this.#take(frame);
    };
    if (!video.requestVideoFrameCallback) {
      this.problem = "This browser is too old to time its camera’s pictures. Update it.";
      return;
    }
    video.requestVideoFrameCallback(each);
    this.#open();
  }

  async #open(deviceId = localStorage.getItem(STORED_CAMERA) ?? undefined) {
    const again = (problem) => {
      this.problem = problem;
      this.#retry = setTimeout(() => this.#open(), RETRY_MS);
    };
    clearTimeout(this.#retry);
    this.#video.srcObject?.getTracks().forEach((track) => track.stop());
    try {
      this.#video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { ...this.#wanted, deviceId } });
      const [track] = this.#video.srcObject.getVideoTracks();
      track.addEventListener("ended", () => again("The camera was disconnected. Connect it again."));
      await this.#video.play();
      this.problem = "";
      if (this.#chooser) await this.#listCameras(track.getSettings().deviceId);
    } catch (error) {
      again(PROBLEMS[error.name] ?? `The camera cannot be opened: ${error.message}`);
    }
  }

  async #listCameras(inUse) {
    const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
    this.#chooser.replaceChildren(...cameras.map(({ label, deviceId }) => new Option(label, deviceId, false, deviceId === inUse)));
    this.#chooser.parentElement.hidden = cameras.length < 2;
  }

  // A browser that does not know when a frame was captured says when it got it.
  #take({ width, height, captureTime, presentationTime }) {
    const scale = Math.min(Math.sqrt(MAX_PIXELS / (width * height)), 1);
    const size = { width: Math.floor(width * scale), height: Math.floor(height * scale) };
    const { canvas } = this.#canvas;
    if (canvas.width !== size.width || canvas.height !== size.height) {
      Object.assign(canvas, size);
      this.#waiting = [];
    }
    this.#canvas.drawImage(this.#video, 0, 0, size.width, size.height);
    const pixels = this.#canvas.getImageData(0, 0, size.width, size.height);
    this.#waiting.push(record((captureTime ?? presentationTime) / 1000, pixels));
    if (this.#waiting.length > 4 * MAX_BATCH_FRAMES) this.#waiting.shift();
    if (!this.#sending) this.#send();
  }

  // One request at a time keeps the frames in order. The page's own polling reports a server that has gone.
  async #send() {
    this.#sending = true;
    while (this.#waiting.length) {
      const { width, height } = this.#canvas.canvas;
      const batch = this.#waiting.splice(0, MAX_BATCH_FRAMES);
      // Not a Blob, which a browser may write to disk.
      const body = new Uint8Array(batch.length * batch[0].length);
      batch.forEach((bytes, index) => body.set(bytes, index * bytes.length));
      const query = new URLSearchParams({ sender: this.#sender, width, height });
      await fetch(`/live/frames?${query}`, { method: "POST", body }).catch(() => null);
    }
    this.#sending = false;
  }
}
