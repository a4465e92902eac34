from itertools import pairwise

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from studio_rig import KEY, Puppet, audit_narrow_too, film, press, serving

from lipwire import Frame, LipwireError
from lipwire.errors import CameraError
from lipwire_host.enrolment import cameras
from lipwire_host.enrolment.cameras import choose_camera
from lipwire_host.enrolment.fit import MIN_BRIGHTNESS
from lipwire_host.enrolment.meter import mouth_in
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.studio.pages import fit
from lipwire_host.training.data.locate import Mouth

MOUTH = Mouth(0.5, 0.46, 0.55)


def advice_over_time(spoil, mouth=MOUTH, period=1, frames=45):
    puppet, monitor, shown = Puppet(), MouthMonitor(None, mouth), []
    for frame in (puppet.frame() for _ in range(frames)):
        monitor.push(Frame(spoil(frame.luma), frame.seconds * period))
        shown += [monitor.checks] * bool(monitor.checks)
    return shown


def blurred_and_noisy(luma):
    random = np.random.default_rng(int(luma.sum()))
    return random.normal(cv2.GaussianBlur(luma, (0, 0), 4), 4).astype(np.uint8)


def with_a_cheek(luma):
    return np.hstack([luma, np.tile(luma[:20], (5, 1))])


@pytest.mark.parametrize(
    ("spoil", "mouth", "period", "advice"),
    [
        (lambda luma: luma, MOUTH, 1, ""),
        (lambda luma: luma // 5, MOUTH, 1, "Too dark"),
        (lambda luma: cv2.add(luma, 110), MOUTH, 1, "Glare"),
        (lambda luma: cv2.GaussianBlur(luma, (0, 0), 4), MOUTH, 1, "Blurred"),
        (blurred_and_noisy, MOUTH, 1, "Blurred"),
        (lambda luma: np.tile(luma[:20], (5, 1)), MOUTH, 1, "No lips"),
        (with_a_cheek, Mouth(0.52, 0.46, 0.275), 1, "No lips"),
        (lambda luma: luma[:, 44:], Mouth(0.36, 0.46, 0.7), 1, "near the edge"),
        (lambda luma: luma, MOUTH, 3, "The camera is too slow"),
    ],
)
def test_advice_names_the_fault(spoil, mouth, period, advice):
    given = " ".join(check.advice for check in advice_over_time(spoil, mouth, period)[-1] if check.advice)
    assert advice in given and bool(given) == bool(advice)


def test_lips_that_match_the_generic_mouth_poorly_are_still_lips(monkeypatch):
    monkeypatch.setattr("lipwire_host.enrolment.fit.MIN_MATCH", 0.99)
    assert [check.advice for check in advice_over_time(lambda luma: luma)[-1]] == [""] * 4


def test_what_the_dark_hides_is_not_called_good():
    checks = advice_over_time(lambda luma: luma // 9)[-1]
    assert [check.topic for check in checks if not check.known] == ["Focus", "Framing"]


def test_the_oval_is_not_placed_by_a_picture_that_is_too_dark_to_enrol_with():
    puppet = Puppet()
    puppet.light = 0.1
    with pytest.raises(LipwireError, match="too dark"):
        mouth_in(puppet.frame() for _ in range(24))


def test_advice_is_steady_at_a_limit_and_follows_a_real_change():
    random, count = np.random.default_rng(0), iter(range(1000))

    def flickering(luma):
        level = MIN_BRIGHTNESS + random.normal(0, 3) if next(count) < 300 else 120
        return (luma * (level / luma.mean()) + 0.5).astype(np.uint8)

    light = [checks[0].advice for checks in advice_over_time(flickering, frames=370)]
    assert sum(before != after for before, after in pairwise(light)) <= 3
    assert light[-1] == ""


@pytest.mark.parametrize("typed", ["~/my take.mp4", "'{}'", ' "{}" ', "file://{}", "~/my\\ take.mp4"])
def test_a_path_is_understood_as_it_is_pasted(project, tmp_path, monkeypatch, typed):
    monkeypatch.setenv("HOME", str(tmp_path))
    video = film(tmp_path / "my take.mp4", [], rest_frames=3)
    choose_camera(project, video.as_uri() if typed.startswith("file") else typed.format(video))
    assert project.settings().camera == str(video)


def test_a_camera_that_gives_no_picture_does_not_replace_the_one_in_use(project, monkeypatch):
    def absent():
        raise CameraError("Camera 7 cannot be opened")

    project.change(camera="0")
    monkeypatch.setattr(cameras, "choose_source", lambda *_: absent)
    with pytest.raises(LipwireError, match="Camera 7"):
        choose_camera(project, "7")
    assert project.settings().camera == "0"


def test_slips_keep_the_camera_and_the_oval_and_a_video_leads_on(page, project, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "TALK_TENTHS", 8)
    video, wearer = film(tmp_path / "take.mp4", ["listen"]), Puppet(pace=1)
    real = cameras.choose_source
    monkeypatch.setattr(
        cameras, "choose_source", lambda one, *rest: wearer.frames if one == 0 else real(one, *rest)
    )
    project.change(camera="0", mouth=MOUTH._asdict(), commands=["listen"])
    before = project.settings()
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        press(page, "Fit", "link")
        page.get_by_label("Path of the video").fill("absent.mp4")
        press(page, "Use this video")
        expect(page.get_by_text("absent.mp4 cannot be read")).to_be_visible()
        expect(page.get_by_label("Path of the video")).to_be_focused()
        expect(page.get_by_text("Framing: good")).to_be_visible()
        audit_narrow_too(page, "fit-refused")

        wearer.light = 0
        expect(page.get_by_text("Framing: cannot tell")).to_be_visible()
        press(page, "Find my mouth")
        expect(page.get_by_role("alert").filter(has_text="The oval has not moved")).to_contain_text(
            "too dark"
        )
        assert project.settings() == before

        page.get_by_label("Path of the video").fill(str(video))
        press(page, "Use this video")
        expect(page.get_by_role("heading", name="A video file In use")).to_be_visible()
        press(page, "Enrol", "link")
        expect(page.get_by_label("Path of a video")).to_have_value(str(video))
        expect(page.get_by_role("button", name="Cut and add")).to_be_visible()
        audit_narrow_too(page, "enrol-from-video")
