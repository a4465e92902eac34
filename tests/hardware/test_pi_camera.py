"""The Pi camera against a model of picamera2 and libcamera."""

import sys
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import pytest
from video_camera.camera_module import CameraModule

from lipwire import load_model, read_video
from lipwire.agent.camera import FIRST_PI_MODE
from lipwire.agent.doctor import camera as doctor
from lipwire.errors import RecordingError, RestartError, SettingError
from lipwire.model import manifest
from lipwire.service.config.command_checks import check_sensor_mode
from lipwire.service.config.schema import Camera
from lipwire.service.sources.picamera import picamera_frames
from lipwire.service.sources.source import Exposure, Mode
from lipwire_host.export import save_model
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.footage import encode
from lipwire_host.synthetic import talk, write_take
from lipwire_host.training.data.framing import _recorded_camera
from lipwire_host.training.train import train

SMALL = Mode(40, 20, 30)


@pytest.fixture
def module(monkeypatch):
    module = CameraModule()
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=lambda: module))
    return module


def locked(mode=SMALL):
    """The frames from the lock on, and the `Exposure`."""
    exposure = Exposure(mouth_seen=True)
    frames = picamera_frames(mode, exposure)
    assert any(exposure.locked for _ in islice(frames, 12 * mode.fps))
    return frames, exposure


def test_the_camera_locks_only_on_a_mouth_and_is_not_closed_after_a_cable_fault(module):
    exposure = Exposure()
    frames = picamera_frames(SMALL, exposure)
    first = next(frames)
    assert (first.luma.shape, first.luma.max()) == ((20, 40), 120)
    assert next(frames).seconds - first.seconds == pytest.approx(1 / 30, abs=1e-5)
    assert not any(exposure.locked for _ in islice(frames, 400))
    exposure.mouth_seen = True
    states = [(exposure.locked, module.is_adjusting) for _ in islice(frames, 60)]
    assert (states[28], states[-1], (True, True) in states) == ((False, True), (True, False), False)
    exposure.mouth_seen = False
    assert not any(exposure.locked for _ in islice(frames, 10))
    assert module.is_adjusting
    module.unplugged = True
    with pytest.raises(RestartError, match="cable"):
        next(frames)
    assert (module.held, module.closed) == (0, False)


@pytest.mark.parametrize("dioptres", [2.5, 12.5, 20])
@pytest.mark.parametrize("phase_detection", [False, True])
def test_the_focus_is_locked_only_once_it_has_reached_the_lips(module, dioptres, phase_detection):
    module.dioptres, module.phase_detection = dioptres, phase_detection
    _, exposure = locked()
    assert (module.lens, module.is_adjusting) == (dioptres, False)
    assert doctor._focus(exposure.settings).detail == f"Found at {100 / dioptres:.1f} cm"


def test_a_focus_that_is_never_found_does_not_hold_the_headset_up_and_fails_the_doctor(module):
    module.dioptres = None
    _, exposure = locked()
    assert (module.is_adjusting, doctor._focus(exposure.settings).status) == (False, "FAILED")


def test_a_fixed_distance_is_never_left(module):
    frames = picamera_frames(replace(SMALL, focus_cm=8), Exposure())
    assert {module.lens for _ in islice(frames, 60)} == {12.5}


def test_a_lens_without_a_motor_is_sent_no_focus_control(module):
    module.camera_controls = CameraModule(has_motor=False).camera_controls
    assert doctor._focus(locked()[1].settings).status == "skipped"


def test_an_exposure_that_cannot_be_set_is_locked_where_it_is(module):
    del module.camera_controls["ExposureTime"]
    locked()
    assert not module.is_adjusting


@pytest.mark.parametrize("fps", [25, 30, 50])
@pytest.mark.parametrize("mains_hz", [50, 60])
@pytest.mark.parametrize("light_us", [14_000, 27_000, 70_000])
def test_the_exposure_is_short_and_does_not_flicker_on_either_mains(module, fps, mains_hz, light_us):
    module.mains_hz, module.light_us = mains_hz, light_us
    frames = list(islice(locked(replace(SMALL, fps=fps))[0], 60))
    assert max(abs(frame.luma.astype(int) - frames[0].luma).max() for frame in frames) <= 1
    assert frames[0].luma.mean() == pytest.approx(120, abs=4)
    assert module.time_us <= (10_000 if light_us < 60_000 else 17_000)


@pytest.mark.parametrize(("light_us", "status"), [(3000, "FAILED"), (27_000, "ok")])
def test_the_doctor_sees_the_flicker_of_a_lamp_too_bright_to_cancel(module, light_us, status):
    module.mains_hz, module.light_us = 50, light_us
    frames, exposure = locked()
    assert doctor._flicker(list(islice(frames, 60)), exposure.settings).status == status


def test_a_talking_mouth_is_not_flicker(demo_take):
    frames = [replace(frame, luma=frame.luma.copy()) for frame in islice(read_video(demo_take), 25, 145)]
    assert max(map(doctor.flicker_depth, (frames[:60], frames[60:]))) < doctor.MAX_FLICKER / 2


def test_a_new_enrolment_has_the_whole_view_and_its_model_keeps_it_at_any_size(module, tmp_path):
    frames = list(islice(picamera_frames(FIRST_PI_MODE, Exposure()), 30))
    assert round(module.view_degrees) == 102
    (tmp_path / "start").mkdir()
    (tmp_path / "start/1.mp4").write_bytes(encode(frames[:9] + frames[10:20] + frames[23:]))
    enrolled = _recorded_camera(find_recordings([tmp_path])[0])
    assert (enrolled.sensor_mode, enrolled.fps) == ("2304x1296", 30)
    for camera in (Camera(), Camera(width=128, height=72)):
        next(picamera_frames(Mode.chosen(camera, enrolled), Exposure()))
        assert round(module.view_degrees) == 102
    with pytest.raises(SettingError, match="enrolled in 2304x1296"):
        check_sensor_mode(SimpleNamespace(camera=Camera(sensor_mode="1536x864")), enrolled.sensor_mode)


def test_a_model_has_its_recordings_sensor_mode_beside_takes_that_name_none(tmp_path):
    write_take(tmp_path / "imported.mp4", ["open", "shut"] * 3)
    (tmp_path / "open").mkdir()
    clip = [replace(frame, sensor_mode="2304x1296") for frame in talk(["open"], seed=1)[0]]
    (tmp_path / "open/1.mp4").write_bytes(encode(clip))
    save_model(train(find_recordings([tmp_path])).model, tmp_path / "model")
    assert load_model(tmp_path / "model").camera.sensor_mode == "2304x1296"


def test_recordings_of_two_sensor_modes_are_not_mixed(tmp_path):
    (tmp_path / "open").mkdir()
    for seed, mode in enumerate(["2304x1296", "1536x864", "2304x1296"]):
        clip = [replace(frame, sensor_mode=mode) for frame in talk(["open"], seed=seed)[0]]
        (tmp_path / f"open/{seed}.mp4").write_bytes(encode(clip))
    with pytest.raises(RecordingError, match=r"1\.mp4 has .* 1536x864, but .* has 2304x1296"):
        train(find_recordings([tmp_path]))


def test_a_model_without_a_sensor_mode_keeps_its_cropped_view(module):
    next(picamera_frames(Mode.chosen(Camera(), manifest.Camera(width=320, height=240, fps=29)), Exposure()))
    assert (round(module.view_degrees), module.controls["FrameDurationLimits"]) == (63, (33_333, 33_333))


@pytest.mark.parametrize(
    ("stored", "asked"), [(27.3, 30), (29, 30), (30.3, 30), (23.976, 24), (24.8, 25), (57, 60), (7.5, 10)]
)
def test_a_webcam_is_asked_for_a_rate_that_webcams_have(stored, asked):
    assert Mode.chosen(Camera(source=0), manifest.Camera(width=64, height=48, fps=stored)).fps == asked


def test_a_shortage_of_buffers_is_called_that(module):
    module.free_cma_mb = 4
    with pytest.raises(RestartError, match=r"not enough memory .*CMA"):
        next(picamera_frames(SMALL, Exposure()))
