"""From samples to cepstra and a weight."""

from types import SimpleNamespace

import av
import numpy as np
import pytest
from scipy.fft import dct
from scipy.signal import lfilter, spectrogram
from voice_rig import dubbed, voice

from lipwire import read_frames
from lipwire.audio import mfcc
from lipwire.audio.filterbank import SampleBuffer, all_powers, band_powers
from lipwire.audio.mfcc import MfccExtractor
from lipwire.audio.weighting import StreamWeighting
from lipwire.errors import VideoError
from lipwire.events import Frame
from lipwire.model.settings import FusionSettings, MfccSettings
from lipwire.model.tables import WHOLE_WEIGHT
from lipwire.sound import Sound
from lipwire.soundtrack import read_sound
from lipwire_host.synthetic import write_video

STILL = [Frame(np.zeros((16, 16), np.uint8), 7 + n / 30) for n in range(60)]


def powers_of(samples):
    blocks = [Sound(samples[at : at + 160], at / 16000) for at in range(0, len(samples), 160)]
    return all_powers(blocks, 0, len(samples) * 30 // 16000, 30)


def weights_of(samples, fixed=None):
    return (
        StreamWeighting(SimpleNamespace(fusion=FusionSettings(), fixed_weight=fixed), 30).push(
            MfccExtractor(MfccSettings(), 30).push(powers_of(samples)).audible_db
        )
        / WHOLE_WEIGHT
    )


def test_band_powers_agree_with_scipy():
    samples = voice(["faster"], 0)[16000:24000]
    hz, _, spectra = spectrogram(
        samples.astype(float), 16000, np.hanning(400), noverlap=0, nfft=512, detrend=False, mode="complex"
    )
    mels = np.linspace(2595 * np.log10(1 + 120 / 700), 2595 * np.log10(1 + 7600 / 700), 26)
    edges = 700 * (10 ** (mels[:, None] / 2595) - 1)
    rising, falling = (
        (hz - edges[:-2]) / np.diff(edges, axis=0)[:-1],
        (edges[2:] - hz) / np.diff(edges, axis=0)[1:],
    )
    power = abs(spectra) ** 2 * 16000 * (np.hanning(400) ** 2).sum()
    expected = np.maximum(np.minimum(rising, falling), 0) @ power
    np.testing.assert_allclose(band_powers(samples.reshape(-1, 400)), expected.T, rtol=1e-3)


def test_far_above_the_noise_the_cepstra_are_plain_mfccs():
    powers = np.full((31, 3, 24), 200, np.float32)
    powers[-1] = loud = 1e9 * np.random.default_rng(0).uniform(0.1, 1, 24)
    shares = (loud / loud.sum() + MfccSettings().added_noise) / MfccSettings().added_noise ** 0.5
    found = MfccExtractor(MfccSettings(), 30).push(powers).cepstra[-1] / mfcc.RAW_UNIT
    np.testing.assert_allclose(found, np.tile(dct(np.log(shares), norm="ortho")[:13], 3), atol=0.01)


def test_the_cepstra_are_causal_and_free_of_the_gain():
    powers = powers_of(voice(["faster", "lift"], 1, noise=300))
    whole, cleaner = MfccExtractor(MfccSettings(), 30).push(powers).cepstra, MfccExtractor(MfccSettings(), 30)
    assert np.array_equal(np.vstack([cleaner.push(tick[None]).cepstra for tick in powers]), whole)
    assert abs(MfccExtractor(MfccSettings(), 30).push(powers / 100).cepstra - whole).max() <= 1


@pytest.mark.parametrize("colour", [0, 0.95])
def test_steady_noise_and_hum_get_no_weight(colour):
    noise = lfilter([1], [1, -colour], np.random.default_rng(0).normal(0, 500, 160_000))
    hum = sum(2000 / n * np.sin(np.arange(160_000) * 2 * np.pi * 50 * n / 16000) for n in range(1, 9))
    assert weights_of((noise + hum).astype(np.int16))[30:].mean() < 0.02


def test_the_weight_falls_with_the_noise_unless_it_is_fixed():
    means = [weights_of(voice(["slow down"], 2, noise))[35:60].mean() for noise in (30, 4000, 8000)]
    assert means[0] > 0.6 > means[1] > means[2]
    assert weights_of(voice(["lift"], 2, 8000), 0.7)[3:] == pytest.approx(0.7, abs=0.01)
    assert not weights_of(np.zeros(16000, np.int16), 0.7).any()


@pytest.mark.parametrize("drift", [-2e-3, 2e-3])
def test_a_microphone_whose_clock_drifts_stays_in_step(drift):
    tape, size, rate_hz = SampleBuffer(30), 1600, 16000 * (1 + drift)
    for first in range(0, 16000 * 300, size):
        samples = (np.arange(first, first + size) % 30000).astype(np.int16)
        tape.push(Sound(samples, first / rate_hz))
    seconds = first / rate_hz
    assert tape.windows(seconds)[-1, -1] == pytest.approx(seconds * rate_hz % 30000, abs=3)
    assert tape.windows(seconds + 0.15).any()
    assert not tape.windows(seconds + 0.25).any()


@pytest.mark.parametrize(
    "sound",
    [Sound(np.zeros(9), 0), Sound(np.zeros((9, 2), np.int16), 0), Sound(np.zeros(9, np.int16), np.nan)],
)
def test_sound_of_another_kind_is_refused(sound):
    with pytest.raises(VideoError, match="mono int16"):
        SampleBuffer(30).push(sound)


def click_seconds(sounds):
    loudest = max(sounds, key=lambda sound: sound.samples.max(initial=0))
    return loudest.seconds + loudest.samples.argmax() / 16000


def test_a_recorded_click_keeps_its_time_across_a_gap(tmp_path):
    samples = np.zeros(16000 * 9, np.int16)
    samples[round(8.5 * 16000) :][:8] = 20000
    frames = dubbed(STILL, samples)
    write_video(tmp_path / "a.mp4", [*frames[:20], *STILL[20:30], *frames[30:]])
    heard = [frame.sound for frame in read_frames(tmp_path / "a.mp4", True) if frame.sound]
    assert click_seconds(heard) == pytest.approx(1.5, abs=0.002)
    assert not any(frame.sound for frame in read_frames(tmp_path / "a.mp4", False))
    write_video(tmp_path / "b.mp4", STILL)
    assert list(read_sound(tmp_path / "b.mp4")) == []


def test_stereo_that_starts_after_the_picture_keeps_its_time(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as file:
        picture, sound = file.add_stream("ffv1", 30, width=16, height=16), file.add_stream("pcm_s16le", 48000)
        for number in range(30, 90):
            frame = av.VideoFrame(16, 16, "yuv420p")
            frame.pts = number
            file.mux(picture.encode(frame))
        samples = np.zeros((48000, 2), np.int16)
        samples[24000] = 30000
        block = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", "stereo")
        block.sample_rate, block.pts = 48000, 60000
        file.mux([*sound.encode(block), *picture.encode(None)])
    assert click_seconds(list(read_sound(tmp_path / "a.mkv"))) == pytest.approx(0.75, abs=0.002)


def add_click(file, track, seconds):
    samples = np.zeros((1, 32000), np.int16)
    samples[0, round(seconds * 16000)] = 30000
    block = av.AudioFrame.from_ndarray(samples, "s16", "mono")
    block.sample_rate, block.pts = 16000, 0
    file.mux(track.encode(block))


def test_the_default_track_is_timed_from_the_first_frame_that_can_be_shown(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as file:
        picture = file.add_stream("libx264", 30, {"g": "30", "bf": "0"}, width=16, height=16)
        other, chosen = (file.add_stream("pcm_s16le", 16000, layout="mono") for _ in range(2))
        chosen.disposition = av.stream.Disposition.default
        frames = [av.VideoFrame.from_ndarray(np.zeros((24, 16), np.uint8), "yuv420p") for _ in range(60)]
        for number, frame in enumerate(frames):
            frame.pts = number
        file.mux([packet for frame in [*frames, None] for packet in picture.encode(frame)][10:])
        add_click(file, other, 1.1)
        add_click(file, chosen, 1.5)
    assert click_seconds(list(read_sound(tmp_path / "a.mkv"))) == pytest.approx(0.5, abs=0.002)
    (tmp_path / "b.mkv").write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"A_PCM/INT", b"A_XXX/XXX"))
    with pytest.raises(VideoError, match="sound in a format"):
        list(read_sound(tmp_path / "b.mkv"))
