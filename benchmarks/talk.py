"""From the end of a phrase to its text on the talk screen, in Chromium with a recording as its camera."""

import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
from bench import Bench, heading, row
from playwright.sync_api import sync_playwright

from lipwire import read_video
from lipwire.model import Model
from lipwire_host.export import save_model
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import Recording

WIDTH, HEIGHT, FPS = 784, 392, 30  # as many pixels as 640x480
BITS, BIT_PIXELS = 11, 8
# Each frame carries its number in a corner, so the page's own clock times both ends.
OBSERVER = f"""
window.captured = [];
window.shown = [];
window.sent = 0;
const realFetch = fetch;
window.fetch = (url, options) => {{
  if (url.startsWith("/live/frames")) sent += options.body.size / {8 + WIDTH * HEIGHT};
  return realFetch(url, options);
}};
addEventListener("DOMContentLoaded", () => {{
  const video = document.getElementById("own-camera");
  const strip = new OffscreenCanvas({BITS}, 1).getContext("2d", {{ willReadFrequently: true }});
  strip.imageSmoothingEnabled = false;
  video.requestVideoFrameCallback(function each(_, {{ captureTime }}) {{
    video.requestVideoFrameCallback(each);
    strip.drawImage(video, 0, 0, {BITS * BIT_PIXELS}, {BIT_PIXELS}, 0, 0, {BITS}, 1);
    const bits = strip.getImageData(0, 0, {BITS}, 1).data.filter((_, index) => index % 4 === 0);
    captured.push([captureTime, bits.reduce((sum, bit, place) => sum + ((bit > 128) << place), 0)]);
  }});
  const places = [["history", "spoken", "li:first-child bdi"], ["guesses", "offered", "button"]];
  for (const [id, kind, selector] of places) {{
    new MutationObserver(() => {{
      const texts = [...document.getElementById(id).querySelectorAll(selector)].map((one) => one.textContent);
      requestAnimationFrame(() => shown.push([performance.now(), kind, texts]));
    }}).observe(document.getElementById(id), {{ childList: true }});
  }}
}});
"""


def write_camera(take: Recording, path: Path) -> int:
    """Returns the number of frames."""
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{FPS}:1 Ip A1:1 C420jpeg\n".encode())
        for number, frame in enumerate(read_video(take.video)):
            luma = cv2.resize(frame.luma, (WIDTH, HEIGHT))
            luma[:BIT_PIXELS, : BITS * BIT_PIXELS] = (
                np.repeat(number >> np.arange(BITS) & 1, BIT_PIXELS) * 255
            )
            file.write(b"FRAME\n" + luma.tobytes() + b"\x80" * (WIDTH * HEIGHT // 2))
    return number + 1


def measure(model: Model, take: Recording, scratch: Path) -> None:
    project, camera = Project.open(scratch / "talk"), scratch / "camera.y4m"
    project.change(commands=list(model.commands))
    larger = model.camera.model_copy(update={"width": WIDTH, "height": HEIGHT})
    save_model(model.amended(camera=larger), project.model_path)
    frames = write_camera(take, camera)
    command = ["lipwire", "talk", project.folder, "--no-browser", "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            fakes = [f"--use-fake-{part}-for-media-stream" for part in ("ui", "device")]
            fakes.append(f"--use-file-for-fake-video-capture={camera}")
            browser = shutil.which("chromium-headless-shell")
            page = playwright.chromium.launch(executable_path=browser, args=fakes).new_page()
            page.add_init_script(OBSERVER)
            page.goto(server.stdout.readline().split()[-1])
            page.locator("#history li").first.wait_for(timeout=180_000)
            page.wait_for_timeout(5000)
            page.evaluate("shown.length = sent = 0")
            page.wait_for_timeout(2000 * frames / FPS)
            captured, shown, sent = page.evaluate("[captured, shown, sent]")
        finally:
            server.terminate()
    delays: dict[str, list[float]] = {"spoken": [], "offered": []}
    wrong = 0
    for at_ms, kind, texts in shown:
        captured_ms, number = captured[max(np.searchsorted([ms for ms, _ in captured], at_ms) - 1, 0)]
        seconds = number / FPS + (at_ms - captured_ms) / 1000
        ends = [one.end for one in take.labels if one.text in texts and one.start < seconds < one.end + 3]
        delays[kind] += [seconds - end for end in ends[-1:]]
        wrong += kind == "spoken" and not ends
    heading("the right phrase is", f"of {2 * len(take.labels)}", "median delay", "9 in 10 within", "longest")
    for kind, own in delays.items():
        row(kind, len(own), *(f"{one:.2f} s" for one in (np.percentile(own, [50, 90, 100]) if own else ())))
    print(f"\n{wrong} wrong phrases were spoken. The page sent {sent / (2 * frames):.0%} of the frames.")


def run(bench: Bench) -> None:
    """One test take, twice over, in real time. A phrase ends where its label does."""
    measure(bench.trained("enrol-a").model, bench.names("test-a")[0], bench.scratch)
