"""A synthetic wearer who mouths on request, and a studio with a browser on it."""

import os
import shutil
import threading
import time
from collections import deque
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from axe_playwright_python.sync_playwright import Axe
from werkzeug.serving import make_server

from lipwire import Frame
from lipwire.video import read_video
from lipwire_host import synthetic
from lipwire_host.recordings.footage import encode
from lipwire_host.studio.app import create_app
from lipwire_host.studio.workbench import Workbench
from lipwire_host.training.recipe import Recipe

KEY = "test-key"
# A wait may hold a whole training, which takes longer on a busy machine.
PATIENCE_SECONDS = 45 * max(os.getloadavg()[0] / os.cpu_count(), 1)
QUICK_RECIPE = partial(Recipe, augmented_frames=4000, network_steps=200, hidden_units=96, folds=2)
CHATTER = "wellthatwasagooddayandhowwereyoukeepingthen"
# Describing every element that passes, and sending that to Python, takes longer than the rules do.
RUN_AXE = """async () => {
  const { passes, violations } = await axe.run({ resultTypes: ["violations"] });
  return [passes.length, violations.map(({ id, nodes }) => [id, nodes[0].html])];
}"""
# An estimate, negative for Shift+Tab, that saves asking after each press. It is 0 only once it has the focus.
TABS_TO = """(control) => {
  const focus = document.activeElement;
  const stops = [...document.querySelectorAll("a[href], button, input, select, textarea, summary, video")]
    .filter((one) => one.tabIndex >= 0 && !one.disabled && one.checkVisibility());
  const follows = (one, other) => other.compareDocumentPosition(one) & Node.DOCUMENT_POSITION_FOLLOWING;
  const [first, last, sign] = follows(control, focus) ? [focus, control, 1] : [control, focus, -1];
  const between = stops.filter((one) => follows(one, first) && follows(last, one));
  return control === focus ? 0 : sign * (between.length + 1);
}"""
# A word is broken if its letters lie on two lines.
BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  while (walker.nextNode()) {
    for (const word of walker.currentNode.data.matchAll(/\\p{L}+/gu)) {
      const range = new Range();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


class Puppet:
    """Rests until it is told to mouth something. Its clock runs `pace` times faster than ours."""

    def __init__(self, pace=3):
        self.pace, self.light, self.seconds = pace, 1.0, 0.0
        self._shapes = deque()
        self._random = np.random.default_rng(5)
        noise = np.random.default_rng(0).normal(0, 40, (2 * synthetic.HEIGHT, 2 * synthetic.WIDTH))
        self._skin = (150 + cv2.GaussianBlur(noise, (0, 0), 2)).astype(np.uint8)
        self._resting = self._face(np.array(synthetic.REST))

    def _face(self, shape):
        drawn = synthetic._draw(self._skin, shape)
        return cv2.resize(drawn, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    @property
    def busy(self):
        return bool(self._shapes)

    def mouth(self, word):
        shapes, (label,) = synthetic._articulate([word], self._random)
        times = np.arange(label.start - 0.4, label.end + 0.2, 1 / synthetic.FPS)
        self._shapes.extend(shapes[(times * synthetic.STEPS_A_SECOND).astype(int)])

    def frame(self):
        face = self._face(self._shapes.popleft()) if self._shapes else self._resting
        self.seconds += 1 / synthetic.FPS
        noisy = face * self.light + self._random.normal(0, 1.5, face.shape)
        return Frame(np.clip(noisy, 0, 255).astype(np.uint8), self.seconds)

    def frames(self):
        while True:
            time.sleep(1 / synthetic.FPS / self.pace)
            yield self.frame()


def film(path, words, rest_frames=30):
    wearer, frames = Puppet(), []
    for word in words:
        frames += [wearer.frame() for _ in range(rest_frames)]
        wearer.mouth(word)
        while wearer.busy:
            frames.append(wearer.frame())
    path.write_bytes(encode(frames + [wearer.frame() for _ in range(rest_frames)]))
    return path


class RecordingCamera:
    """A network camera that plays recorded clips in real time: `rest` in a loop, and others on request."""

    def __init__(self, rest, clips):
        self._rest, self._clips, self._frames = list(read_video(rest)), clips, deque()
        self._server = make_server("127.0.0.1", 0, self._stream, threaded=True)
        self.url, self.seconds = f"http://127.0.0.1:{self._server.port}/stream", 0.0

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    @property
    def busy(self):
        return bool(self._frames)

    def mouth(self, text):
        self._frames.extend(list(read_video(self._clips[text])))

    def _stream(self, _, start_response):
        start_response("200 OK", [("Content-Type", "multipart/x-mixed-replace; boundary=frame")])
        due = time.monotonic()
        for resting in cycle(self._rest):
            time.sleep(max((due := due + 1 / synthetic.FPS) - time.monotonic(), 0))
            self.seconds += 1 / synthetic.FPS
            jpeg = cv2.imencode(".jpg", (self._frames.popleft() if self._frames else resting).luma)[
                1
            ].tobytes()
            header = f"--frame\r\nContent-Length: {len(jpeg)}\r\nX-Timestamp: {due:.4f}\r\n\r\n"
            yield header.encode() + jpeg + b"\r\n"


def follow_prompts(page, wearer, mistakes=None):
    """Until they end, it mouths what the page shows, or what `mistakes` gives for that."""
    state = page.url.partition("/enrol")[0].partition("/try")[0] + "/live/state"
    deadline, answered, last_cue = time.monotonic() + 4 * PATIENCE_SECONDS, -10, None
    while time.monotonic() < deadline:
        cue, asked = page.request.get(state).json()["cue"], time.monotonic()
        if cue["phase"] == "done":
            return
        is_shown = not wearer.busy and page.locator("#cue-text").all_inner_texts() == [cue["text"]]
        # A busy studio lags behind its camera, and would take a hasty repeat for the next prompt.
        pause_seconds = 10 if cue == last_cue else 2.5
        if is_shown and cue["phase"] == "chatter":
            wearer.mouth(CHATTER)
        elif is_shown and cue["phase"] == "mouth" and wearer.seconds - answered > pause_seconds:
            wearer.mouth((mistakes or {}).get(cue["text"], cue["text"]))
            answered, last_cue = wearer.seconds, cue
        time.sleep(0.1)
        while wearer.busy and time.monotonic() < min(deadline, asked + 1):
            time.sleep(0.02)
    raise AssertionError("the prompts did not end")


@contextmanager
def serving(project):
    workbench = Workbench(project)
    server = make_server("127.0.0.1", 0, create_app(workbench, KEY, 0), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        workbench.close_camera()


def launch_chromium(playwright, *flags):
    """The headless shell is the same engine without the browser's own windows, at under half the cost."""
    return playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"), args=flags)


def audit(page, name):
    """Fails on any finding of axe-core, or a broken word. Leaves a picture in $LIPWIRE_SCREENSHOTS."""
    if folder := os.environ.get("LIPWIRE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    passes, violations = page.evaluate(RUN_AXE)
    assert passes
    assert violations == [], name
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    assert not (broken := page.evaluate(BROKEN_WORDS)), (name, broken)


def audit_narrow_too(page, name):
    audit(page, name)
    size = page.viewport_size
    page.set_viewport_size({"width": 400, "height": 800})
    audit(page, f"{name}-narrow")
    page.set_viewport_size(size)


def press(page, name, role="button"):
    """Reaches a control with the Tab key alone, and presses Enter on it."""
    control = page.get_by_role(role, name=name).first
    control.wait_for()
    page.wait_for_load_state()
    for _ in range(20):
        if not (tabs := control.evaluate(TABS_TO)):
            return page.keyboard.press("Enter")
        for _ in range(abs(tabs)):
            page.keyboard.press("Tab" if tabs > 0 else "Shift+Tab")
    raise AssertionError(f"the keyboard does not reach {name}")
