"""The microphone: its clock, its loss, real pyaudio over an ALSA file, and recording on request."""

import itertools
import os
import subprocess
import sys
import threading
import time
from contextlib import closing, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from voice_rig import WORDS, speak

from lipwire.agent import __main__ as agent
from lipwire.agent.doctor import camera as doctor
from lipwire.errors import SettingError
from lipwire.events import Frame
from lipwire.service.launch import Options, run_headset
from lipwire.service.notices import Kind
from lipwire.service.plan import plan_headset
from lipwire.service.sources import choice, microphone
from lipwire.service.sources.microphone import ClockOffset, Microphone
from lipwire.sound import Sound
from lipwire.soundtrack import read_sound
from lipwire_host import synthetic
from lipwire_host.enrolment.cameras import LiveCamera, source_for
from lipwire_host.project.folder import Project
from lipwire_host.recordings.labels import Label
from lipwire_host.remote import preview

ALSA_FROM_FILE = (
    'pcm.!default {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format "raw" }}'
)
ALSA_WITH_SPEAKER = """pcm.!default {{
    type asym; playback.pcm {{ type null }}
    capture.pcm {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format "raw" }}
}}"""
PLUG_IN = """
import pathlib, sys, threading
from lipwire.service.notices import Kind, Notice
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.sources import microphone

microphone.RETRY_SECONDS, heard = 0.2, threading.Event()
speaker = Speaker(0.5, {}, sys.exit)
speaker.tell(Notice(Kind.READY))
while not speaker._audio:
    heard.wait(0.01)
plug_in = lambda _: pathlib.Path(sys.argv[1]).write_bytes(bytes(100_000))
source = microphone.Microphone("default", plug_in, speaker.look_for_devices)
listening = threading.Thread(target=source._listen, args=(heard,))
listening.start()
while not source._waiting:
    heard.wait(0.01)
heard.set()
listening.join()
"""
LISTEN = """
import itertools, sys
from lipwire.service.sources.microphone import microphone_blocks
for block in itertools.islice(microphone_blocks(sys.argv[1]), 50):
    sys.stdout.buffer.write(block.samples.tobytes())
"""


def camera():
    while True:
        time.sleep(0.01)
        yield Frame(np.zeros((16, 16), np.uint8), time.monotonic() - 5000)


def hiss(_name):
    for number in itertools.count():
        time.sleep(0.01)
        yield Sound(np.full(160, 99, np.int16), number / 100)


@pytest.mark.parametrize("drift", [-1e-3, 1e-3])
def test_a_clock_is_followed_through_jitter_drift_and_lost_samples(drift):
    tie, random = ClockOffset(), np.random.default_rng(0)
    for taken in np.arange(0, 100, 0.01):
        stamp = taken * (1 + drift) - 777 - 0.3 * (taken > 50)
        offset = tie.offset(stamp, taken + random.exponential(0.01))
        assert stamp + offset == pytest.approx(taken, abs=0.003) or taken < 1 or 50 < taken < 51.1


@pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA")
def test_pyaudio_gives_a_tone_at_sixteen_kilohertz(tmp_path):
    (tmp_path / "in.raw").write_bytes(
        (8000 * np.sin(np.arange(96000) * 2 * np.pi * 1000 / 44100)).astype(np.int16)
    )
    (tmp_path / "alsa.conf").write_text(ALSA_FROM_FILE.format(tmp_path / "in.raw"))

    def listen(name):
        environment = os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}
        return subprocess.run([sys.executable, "-c", LISTEN, name], env=environment, capture_output=True)

    samples = np.frombuffer(listen("default").stdout, np.int16)[-4000:]
    assert abs(np.fft.rfft(samples)).argmax() * 4 == 1000
    assert b"'Jabra' is none of: default" in listen("Jabra").stderr


def test_frames_go_on_while_a_microphone_is_lost_and_found(monkeypatch):
    plugged, losses = threading.Event(), []

    def blocks(name):
        yield from itertools.takewhile(lambda _: plugged.is_set(), hiss(name))
        raise OSError("unplugged")

    monkeypatch.setattr(microphone, "microphone_blocks", blocks)
    monkeypatch.setattr(microphone, "RETRY_SECONDS", 0.01)
    with closing(Microphone("default", losses.append).beside(camera)) as frames:
        assert not any(frame.sound for frame in itertools.islice(frames, 20))
        plugged.set()
        heard = next(frame for frame in itertools.islice(frames, 3000) if frame.sound)
    assert heard.sound.end_seconds == pytest.approx(heard.seconds, abs=2)
    assert losses == ["unplugged"]


@pytest.mark.parametrize("use", [True, False])
def test_the_service_warns_and_reads_the_lips_without_its_microphone(use, model_file, tmp_path, monkeypatch):
    def absent(_name):
        raise OSError("no such device")

    def webcam(*_):
        for frame in synthetic.talk(WORDS[:2], 11)[0]:
            time.sleep(0.003)
            yield frame

    monkeypatch.setattr(microphone, "microphone_blocks", absent)
    monkeypatch.setattr(choice, "webcam_frames", webcam)
    settings = {
        "model": str(model_file("coupled")),
        "camera": {"source": 0, "width": 200, "height": 100, "max_delay_seconds": 5},
        "microphone": {"use": use},
        "gate": {"mode": "always"},
    }
    notices = []
    run_headset(plan_headset(settings, tmp_path), Options(notices.append), dry_run=True)
    assert [notice.details["command"] for notice in notices if notice.kind is Kind.COMMAND] == WORDS[:2]
    assert sum("lips are read alone" in str(notice.details) for notice in notices) == use


@pytest.mark.skipif(sys.platform != "linux", reason="needs ALSA")
def test_a_microphone_is_found_although_the_speaker_started_first(tmp_path):
    (tmp_path / "alsa.conf").write_text(ALSA_WITH_SPEAKER.format(tmp_path / "in.raw"))
    environment = os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}
    subprocess.run(
        [sys.executable, "-c", PLUG_IN, tmp_path / "in.raw"], env=environment, check=True, timeout=60
    )


@pytest.mark.parametrize(
    ("level", "use", "verdict", "detail"),
    [
        (3277, True, "ok", "-20 dBFS"),
        (0, True, "FAILED", "Unmute"),
        (None, True, "FAILED", "no such device"),
        (None, False, "skipped", "None is used"),
    ],
)
def test_the_doctor_listens_to_the_microphone(level, use, verdict, detail, model_file, tmp_path, monkeypatch):
    tried = threading.Event()

    def blocks(name):
        if level is None:
            raise OSError("no such device")
        for sound in hiss(name):
            yield Sound(np.full(160, level, np.int16), sound.seconds)
            tried.set()

    def frames(microphone, exposure):
        def pictures():
            tried.wait(10 if microphone else 0)
            yield from synthetic.talk(WORDS[:2], 11)[0]

        if not microphone:
            return pictures()
        microphone._on_failure = tried.set
        return microphone.beside(pictures)

    monkeypatch.setattr(microphone, "microphone_blocks", blocks)
    monkeypatch.setattr(doctor, "camera_frames", frames)
    settings = {"model": str(model_file("coupled")), "microphone": {"use": use}, "gate": {"mode": "always"}}
    *_, found = doctor.check_camera(plan_headset(settings, tmp_path).config)
    assert (found.check, found.status) == ("hearing", verdict)
    assert detail in found.detail


def test_a_project_records_a_voice_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(microphone, "microphone_blocks", hiss)
    monkeypatch.setattr(choice, "webcam_frames", lambda *_: camera())
    project = Project.open(tmp_path / "p")
    for name in ("", "default"):
        project.change(camera="0", microphone=name)
        with closing(LiveCamera(source_for(project))) as live:
            frames = list(itertools.islice(filter(None, live.frames()), 40))
        example = project.add_example(frames, Label(frames[5].seconds, frames[30].seconds, "lift"))
        assert bool(list(read_sound(example.video))) == bool(name)
    with pytest.raises(SettingError, match="microphone gave no sound"):
        project.add_example(synthetic.talk(["lift"])[0], Label(1, 2, "lift"))


def test_sound_crosses_from_the_headset_beside_its_frame(monkeypatch):
    frames, sent = speak(["lift"], 0)[:4], []
    host = SimpleNamespace(exit_when_gone=lambda: None, send=lambda *message: sent.append(message))
    monkeypatch.setattr(agent.units, "locked", nullcontext)
    monkeypatch.setattr(agent.units, "service_paused", nullcontext)
    monkeypatch.setattr("lipwire.agent.camera.camera_frames", lambda *_, **__: (frame for frame in frames))
    agent._preview(host, {"camera": None, "microphone": "default"}, b"")
    monkeypatch.setattr(preview, "replies", lambda *_, **__: (message for message in sent))
    with preview.preview("pi@headset", microphone="default") as received:
        for got, frame in list(zip(received, frames, strict=True))[1:]:
            assert np.array_equal(got.luma, frame.luma)
            assert np.array_equal(got.sound.samples, frame.sound.samples)
            assert got.sound.seconds == frame.sound.seconds
