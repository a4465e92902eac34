"""The choice of sound card, among the devices that PortAudio lists on a Pi."""

import json
import sys
from types import SimpleNamespace

import pytest

from lipwire.agent.doctor.outputs import check_speaker
from lipwire.service.cleanup import switch_off
from lipwire.service.config.schema import Feedback
from lipwire.service.notices import Kind, Notice
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.portaudio import OutputChoice
from lipwire.service.supervision import CLAIM_FILE

JACK, MONITOR = "bcm2835 Headphones: - (hw:0,0)", "vc4-hdmi-0: MAI PCM i2s-hifi-0 (hw:1,0)"
USB, HAT = "USB Audio Device: - (hw:3,0)", "seeed2micvoicec: - (hw:2,0)"
MICROPHONE = "USB Microphone: Audio (hw:2,0)"
ALSA = ("sysdefault", "dmix", "default")


class PortAudio:
    """Its default is ALSA's "default", or where that does not open, the first device."""

    def __init__(self, *names):
        self.names, self.played = list(names), []

    def get_device_count(self):
        return len(self.names)

    def get_device_info_by_index(self, index):
        name = self.names[index]
        return {"index": index, "name": name, "maxOutputChannels": 0 if name == MICROPHONE else 2}

    def get_default_output_device_info(self):
        if not self.names:
            raise OSError("No Default Output Device Available")
        return self.get_device_info_by_index(self.names.index("default") if "default" in self.names else 0)

    def open(self, rate, channels, format, output, output_device_index):
        name = self.names[output_device_index]
        return SimpleNamespace(write=lambda _: self.played.append(name), stop_stream=str, close=str)

    def terminate(self):
        pass


@pytest.fixture
def plug(monkeypatch):
    def install(*names):
        audio = PortAudio(*names)
        monkeypatch.setitem(sys.modules, "pyaudio", SimpleNamespace(PyAudio=lambda: audio, paInt16=8))
        return audio

    return install


@pytest.mark.parametrize(
    ("names", "setting", "heard"),
    [
        ((JACK, USB, *ALSA), "auto", USB),
        ((MONITOR, HAT, USB, *ALSA), "auto", USB),
        ((MONITOR, HAT, *ALSA), "auto", HAT),
        ((USB,), "auto", USB),
        ((JACK, MICROPHONE, *ALSA), "auto", "default"),
        ((JACK, USB, "pulse", "default"), "auto", "default"),
        (("HDA Intel PCH: ALC257 Analog (hw:0,0)", *ALSA), "auto", "default"),
        ((JACK, USB, *ALSA), "default", "default"),
        ((JACK, USB, *ALSA), "headphones", JACK),
        ((JACK, USB, *ALSA), "USB\xa0Audio", USB),
    ],
)
def test_the_siren_goes_to_the_earpiece(plug, names, setting, heard):
    audio, speaker = plug(*names), Speaker(0.5, {}, print, setting)
    speaker.tell(Notice(Kind.FAULT))
    speaker.close()
    assert set(audio.played) == {heard}


def test_an_unplugged_earpiece_is_a_problem_and_not_replaced_by_the_jack():
    choice = OutputChoice("auto")
    choice.find(PortAudio(JACK, USB, *ALSA))
    with pytest.raises(OSError, match="unplugged"):
        choice.find(PortAudio(JACK, *ALSA))


def test_the_siren_after_a_crash_goes_to_the_configured_card(plug, tmp_path):
    audio = plug(JACK, USB, HAT, *ALSA)
    (tmp_path / CLAIM_FILE).write_text(json.dumps({"active_high": {}, "tone_volume": 1, "speaker": "seeed"}))
    switch_off(tmp_path)
    assert set(audio.played) == {HAT}


@pytest.mark.parametrize(
    ("names", "setting", "status", "said"),
    [
        ((JACK, USB, *ALSA), "auto", "ok", f'played on "{USB}"'),
        ((JACK, *ALSA), "auto", "FAILED", "may not hear"),
        ((JACK, *ALSA), "default", "ok", JACK),
        ((JACK, *ALSA), "Jabra", "FAILED", f"none of: {JACK}"),
        ((), "auto", "FAILED", "No sound"),
    ],
)
def test_the_doctor_tries_the_speaker(plug, names, setting, status, said):
    plug(*names)
    finding = check_speaker(Feedback(speaker=setting), speaks=False)
    assert (finding.status, said in finding.detail) == (status, True)
