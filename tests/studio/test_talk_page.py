"""The talk screen and the browser's camera, in Chromium with a recording as its camera."""

from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from studio_rig import KEY, PATIENCE_SECONDS, Puppet, audit, audit_narrow_too, launch_chromium, press, serving

from lipwire_host.enrolment.browser_camera import BrowserCamera
from lipwire_host.studio import talk_session
from lipwire_host.talk import kept
from lipwire_host.talk.board import open_for_talk

# Headless Chromium has no voice. This gives it a local and an online one, and notes what is sounded.
LISTENER = """
window.spoken = [];
window.tones = [];
window.SpeechSynthesisUtterance = class extends EventTarget {
  constructor(text) { super(); this.text = text; }
};
speechSynthesis.getVoices = () => [["Online", false, true], ["Ann", true, false], ["Bo", true, false]].map(
  ([name, localService, usual]) => ({ name, localService, default: usual, lang: "en-GB" }));
speechSynthesis.speak = ({ text, voice }) => spoken.push(`${voice.name}: ${text}`);
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () {
  tones.push(this.buffer.getChannelData(0).reduce((most, one) => Math.max(most, one)));
  start.call(this);
};
"""
STOP_CAMERA = "document.getElementById('own-camera').srcObject.getTracks()[0].stop()"
REFUSAL = "navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotAllowedError' })"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    wearer = Puppet()
    frames = [wearer.frame() for _ in range(30)]
    wearer.mouth("move up")
    while wearer.busy:
        frames.append(wearer.frame())
    frames += [wearer.frame() for _ in range(30)]
    path, (height, width) = tmp_path_factory.mktemp("scene") / "scene.y4m", frames[0].luma.shape
    pictures = (b"FRAME\n" + frame.luma.tobytes() + b"\x80" * (width * height // 2) for frame in frames)
    path.write_bytes(f"YUV4MPEG2 W{width} H{height} F30:1 Ip A1:1 C420jpeg\n".encode() + b"".join(pictures))
    return path, frames


@pytest.fixture(scope="module")
def browser(scene):
    with sync_playwright() as playwright:
        fakes = [f"--use-fake-{part}-for-media-stream" for part in ("ui", "device")]
        yield launch_chromium(playwright, *fakes, f"--use-file-for-fake-video-capture={scene[0]}")


@contextmanager
def talking(page, project):
    page.add_init_script(LISTENER)
    with serving(open_for_talk(project.folder)) as address:
        page.goto(f"{address}/talk?key={KEY}")
        yield


def pick_by_switch(page, *labels):
    """The page's clock must be installed."""
    marked = "document.querySelector('.scanned')?.textContent.replace(/\\s/g, '')"
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 1000)
    for label in labels:
        for _ in range(30):
            if (shown := page.evaluate(marked)) == label:
                break
            page.clock.run_for(1500) if shown else page.keyboard.press("Space")
        assert shown == label
        page.keyboard.press("Space")
    page.clock.resume()


def test_the_studio_asks_its_use_and_gets_the_browsers_own_frames(page, project, scene, monkeypatch):
    got, receive = [], BrowserCamera.receive
    monkeypatch.setattr(BrowserCamera, "receive", lambda *given: got.extend(given[2]) or receive(*given))
    page.add_init_script("delete window.MediaStreamTrackProcessor")  # as in Firefox and Safari
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        press(page, "Set up talking")
        expect(page.get_by_role("navigation").get_by_role("link").last).to_contain_text("Talk")
        press(page, "Use this computer")
        expect(page.get_by_text("Light: good")).to_be_visible()
        press(page, "It fits: choose phrases")
        press(page, "Start from this set")
        expect(page.get_by_role("heading", name="8 phrases")).to_be_visible()
        words = page.locator("body").inner_text().lower()
        assert not [word for word in ("command", "wake", " wire", "stop", "grammar") if word in words]
        monkeypatch.setattr(kept, "learn", lambda *_: None)
        page.get_by_role("link", name="Talk").click()
        page.get_by_role("button", name="Teach the phrases").click()
        expect(page.locator("#caption")).to_contain_text("Kept.")
        page.evaluate(STOP_CAMERA)
        assert project.sentences()[0].text == "help me now"
        audit(page, "talk-teach")
    shown = np.array([frame.luma for frame in scene[1]], float)
    assert abs(shown - got[len(got) // 2].luma).mean((1, 2)).min() < 1
    assert 0 < np.diff([frame.seconds for frame in got[-10:]]).min() < 0.5


def test_a_sure_phrase_is_spoken_and_its_correction_is_kept_and_erased(page, enrolled, monkeypatch):
    monkeypatch.setattr(talk_session, "trusted_phrases", lambda *_: frozenset(["move up"]))
    monkeypatch.setattr(kept, "learn", lambda *_: None)
    with talking(page, enrolled):
        expect(page.locator("#said")).to_have_text("move up")
        page.evaluate(STOP_CAMERA)
        assert page.evaluate("spoken[0]") == "Ann: move up"
        page.get_by_role("button", name="Repeat").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#guesses button")).to_have_count(2)
        page.locator("#guesses").get_by_role("button", name="listen").click()
        page.get_by_text("What is kept").click()
        expect(page.get_by_text("6 recordings")).to_be_visible()
        assert len(enrolled.commands()["listen"]) == 6
        audit(page, "talk-kept")
        page.get_by_role("button", name="Erase this example of listen").first.click()
        expect(page.get_by_text("5 recordings")).to_be_visible()
        assert (len(enrolled.commands()["listen"]), enrolled.trash.recordings()) == (5, [])


def test_a_guess_is_only_offered_and_one_switch_picks_it(page, enrolled, monkeypatch):
    monkeypatch.setattr(talk_session, "trusted_phrases", lambda *_: frozenset())
    enrolled.change(scan_seconds=10, voice="Bo", learning_paused=True)
    page.add_init_script("""sessionStorage.history = '[{"text": "hello", "at": 0}]'""")
    with talking(page, enrolled):
        expect(page.locator("#guesses .scanned")).to_have_text("move up")
        expect(page.locator(".words")).to_have_text("Last said: hello", use_inner_text=True)
        page.evaluate(STOP_CAMERA)
        page.clock.install()
        audit_narrow_too(page, "talk-offer")
        assert (page.locator("#guesses button").count(), page.evaluate("spoken")) == (3, [])
        page.mouse.click(5, 300)  # ends the scan
        page.keyboard.press("Space")
        page.clock.run_for(10_100)
        second = page.locator("#guesses button").nth(1).inner_text()
        page.keyboard.press("Space")
        assert page.evaluate("spoken") == [f"Bo: {second}"]
    assert len(enrolled.examples.recordings()) == 5


def test_help_and_typing_work_with_no_model_no_camera_and_no_server(page, project):
    page.add_init_script(REFUSAL)
    with talking(page, project):
        expect(page.get_by_text("The camera is blocked")).to_be_visible()
        expect(page.get_by_text("not a medical device")).to_be_visible()
        expect(page.get_by_text("Nothing is taught yet")).to_be_visible()
        audit_narrow_too(page, "talk-untaught")
    page.context.set_offline(True)
    expect(page.get_by_text("Lip reading has stopped")).to_be_visible()
    page.get_by_label("Or type anything").fill("<b>hello</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#said")).to_have_text("<b>hello</b>")
    page.get_by_role("button", name="some water").click()
    assert page.evaluate("spoken") == ["Ann: <b>hello</b>", "Ann: some water"]
    page.clock.install()
    pick_by_switch(page, "Letters", "efgh", "h", "ijklmn", "i")
    audit_narrow_too(page, "talk-letters")
    pick_by_switch(page, "SpaceDeleteSpeakClose", "Speak")
    assert page.evaluate("spoken.at(-1)") == "Ann: hi"
    page.keyboard.down("Space")
    expect(page.get_by_role("button", name="Stop the alarm")).to_be_visible()
    page.keyboard.up("Space")
    page.wait_for_function(
        "() => spoken.includes('Ann: I need help, please.')", timeout=PATIENCE_SECONDS * 1000
    )
    audit(page, "talk-alarm")
    page.get_by_role("button", name="Stop the alarm").click()
    page.get_by_role("button", name="Call for help").click()
    assert page.evaluate("tones") == pytest.approx([0.9, 0.9], abs=0.01)
