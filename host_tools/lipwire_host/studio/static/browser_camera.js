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

// Where frames can be read from the track, none is lost to a busy computer or a hidden window.
// Other browsers give only those that they draw.
const READS_TRACK = "MediaStreamTrackProcessor" in window;
const BUFFERED_FRAMES = 15;

// In the range of a video's own brightness plane (BT.601), so that it matches examples from files.
function brightness({ data, width, height }) {
  const luma = new Uint8Array(width * height);
  for (let from = 0, to = 0; to < luma.length; from += 4, to++) {
    luma[to] = 16 + ((66 * data[from] + 129 * data[from + 1] + 25 * data[from + 2] + 128) >> 8);
  }
  return luma;
}

export class BrowserCamera {
  problem = "Allow this page to use the camera.";
  #video;
  #wanted;
  #chooser;
  #canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  #sender = crypto.randomUUID();
  #query;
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
    // A browser that does not know when a frame was captured says when it got it.
    const each = (_, frame) => {
      video.requestVideoFrameCallback(each);
      this.#draw((frame.captureTime ?? frame.presentationTime) / 1000, video, frame.width, frame.height);
    };
    if (!video.requestVideoFrameCallback) {
      this.problem = "This browser is too old to time its camera’s pictures. Update it.";
      return;
    }
    if (!READS_TRACK) video.requestVideoFrameCallback(each);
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
      if (READS_TRACK) this.#read(track).catch((error) => again(`The camera has failed: ${error.message}`));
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

  async #read(track) {
    this.#sender = crypto.randomUUID(); // each track has a clock of its own
    const frames = new MediaStreamTrackProcessor({ track, maxBufferSize: BUFFERED_FRAMES }).readable;
    for await (const frame of frames) {
      const { displayWidth: width, displayHeight: height, visibleRect, format } = frame;
      const isPlain = /^(I420|NV12)$/.test(format) && visibleRect.width === width && visibleRect.height === height;
      if (isPlain && width * height <= MAX_PIXELS) {
        const planes = new Uint8Array(frame.allocationSize());
        await frame.copyTo(planes);
        this.#queue(frame.timestamp / 1e6, planes.subarray(0, width * height), width, height);
      } else {
        this.#draw(frame.timestamp / 1e6, frame, width, height);
      }
      frame.close();
    }
  }

  #draw(seconds, picture, fullWidth, fullHeight) {
    const scale = Math.min(Math.sqrt(MAX_PIXELS / (fullWidth * fullHeight)), 1);
    const [width, height] = [Math.floor(fullWidth * scale), Math.floor(fullHeight * scale)];
    const { canvas } = this.#canvas;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#canvas.drawImage(picture, 0, 0, width, height);
    this.#queue(seconds, brightness(this.#canvas.getImageData(0, 0, width, height)), width, height);
  }

  #queue(seconds, luma, width, height) {
    const query = String(new URLSearchParams({ sender: this.#sender, width, height }));
    if (query !== this.#query) [this.#query, this.#waiting] = [query, []];
    this.#waiting.push({ seconds, luma });
    if (this.#waiting.length > 4 * MAX_BATCH_FRAMES) this.#waiting.shift();
    if (!this.#sending) this.#send();
  }

  // One request at a time keeps the frames in order. The page's own polling reports a server that has gone.
  async #send() {
    this.#sending = true;
    while (this.#waiting.length) {
      const batch = this.#waiting.splice(0, MAX_BATCH_FRAMES);
      // Chromium uploads a Blob much faster than an array.
      const body = new Blob(batch.flatMap(({ seconds, luma }) => [Float64Array.of(seconds), luma]));
      await fetch(`/live/frames?${this.#query}`, { method: "POST", body }).catch(() => null);
    }
    this.#sending = false;
  }
}
