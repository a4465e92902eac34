"""Lips and voice together: the published table on our recordings, and what a bystander can do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from bench import SITTINGS, Bench, heading, row
from matplotlib.figure import Figure
from scipy.signal import lfilter

from lipwire import ClipRecognizer, Frame, Model, Recognizer, read_video
from lipwire.arrays import Doubles
from lipwire.model.manifest import Audio
from lipwire.sound import SAMPLE_RATE_HZ, Sound
from lipwire.soundtrack import read_sound
from lipwire_host.export import save_model
from lipwire_host.language.jsgf import read_grammar
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.training.cache import Cache, default_folder
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train
from lipwire_host.trials import Trial, tally

PLOT = Path(__file__).resolve().parents[1] / "docs" / "sound.png"
SNRS_DB, WORKSHOP_DB, PUBLISHED_WEIGHT = (0, 10, 30), 5, 0.7
# Zhang, Mersereau and Clements: percent right for a known talker, at those SNRs.
PUBLISHED = {
    "video": (48.94, 48.94, 48.94),
    "only": (7.48, 34.90, 84.29),
    "early": (39.10, 72.19, 88.48),
    "late": (14.74, 57.06, 91.23),
    "multistream": (27.29, 75.06, 91.52),
    "coupled": (39.34, 75.27, 91.23),
}


class Dub:
    """A recording whose sound can be replaced."""

    def __init__(self, recording: Recording, seed: int) -> None:
        self.recording, self._random = recording, np.random.default_rng(seed)
        self.frames = [Frame(frame.luma.copy(), frame.seconds) for frame in read_video(recording.video)]
        blocks = list(read_sound(recording.video))
        late = round(blocks[0].seconds * SAMPLE_RATE_HZ)
        self.voice = np.concatenate([np.zeros(max(late, 0)), *(b.samples for b in blocks)])[max(-late, 0) :]
        edges = np.rint(np.array([label[:2] for label in recording.labels]) * SAMPLE_RATE_HZ).astype(int)
        self.words = [slice(*edge) for edge in edges.tolist()]

    def white(self) -> Doubles:
        return self._random.standard_normal(len(self.voice))

    def workshop(self) -> Doubles:
        """Rumble and mains hum in equal parts, and a bang about once a second."""
        seconds = np.arange(len(self.voice)) / SAMPLE_RATE_HZ
        rumble = lfilter([1], [1, -0.9], self.white())
        hum = sum(np.sin(2 * np.pi * 100 * n * seconds + n) / n for n in range(1, 12))
        struck = self._random.random(len(seconds)) < 1 / SAMPLE_RATE_HZ
        return rumble / rumble.std() + hum / hum.std() + 11 * lfilter([1], [1, -0.998], struck) * self.white()

    def in_noise(self, noise: Doubles, snr_db: float) -> list[Frame]:
        power = np.mean(np.concatenate([self.voice[word] for word in self.words]) ** 2)
        return dubbed(self.frames, self.voice + noise * np.sqrt(power / 10 ** (snr_db / 10)) / noise.std())

    def contradicted(self, turn: int) -> list[Frame]:
        """With each word the wearer's own voice says, just as loud, the one `turn` places on."""
        sound = self.white() * self.voice.std() / 100
        for own, other in zip(self.words, self.words[turn:] + self.words[:turn], strict=True):
            said = self.voice[other][: len(sound) - own.start]
            sound[own.start : own.start + len(said)] += said
        return dubbed(self.frames, sound)

    def lips_still(self) -> list[Frame]:
        first = [frame.luma for frame in self.frames[:6]]
        resting = zip(self.frames, cycle(first + first[-2:0:-1]))
        return dubbed([Frame(luma, frame.seconds) for frame, luma in resting], self.voice)


def dubbed(frames: list[Frame], sound: Doubles) -> list[Frame]:
    samples = np.rint(sound * 32767 / abs(sound).max()).astype(np.int16)
    edges = [round(frame.seconds * SAMPLE_RATE_HZ) for frame in frames]
    return [
        replace(frame, sound=Sound(samples[start:stop], start / SAMPLE_RATE_HZ))
        for frame, start, stop in zip(frames, [0, *edges], edges, strict=False)
    ]


def trained(bench: Bench, folder: str, recipe: Recipe) -> Model:
    model = train(find_recordings([bench.corpora / folder]), recipe, Cache(default_folder())).model
    save_model(model, bench.scratch / f"{Path(folder).name}-{recipe.audio}.lipwire")
    return model


def sentence_models(bench: Bench) -> Iterator[tuple[str, Model]]:
    grammar = read_grammar(bench.corpora / "grid-s1/grid.jsgf")
    for mode in (None, *Audio):
        # A best guess needs no threshold, and so no cross-validation.
        model = trained(bench, "grid-s1/train", Recipe(grammar=grammar, audio=mode, folds=1))
        yield mode or "video", model
        if mode and mode.has_two_scorers:  # the weight plays no part in training
            hearing = model.manifest.hearing.model_copy(update={"fixed_weight": PUBLISHED_WEIGHT})
            yield f"{mode}, fixed weight", model.amended(hearing=hearing)


def word_errors(model: Model, dubs: list[Dub], clips: list[list[Frame]]) -> float:
    """In percent. Every sentence of the grammar has the same six places."""
    recognizer = ClipRecognizer(model)
    wrong = [
        label.text != word
        for dub, frames in zip(dubs, clips, strict=True)
        for label, word in zip(
            dub.recording.labels, recognizer.recognize(frames).command.split(), strict=True
        )
    ]
    return 100 * float(np.mean(wrong))


def run(bench: Bench) -> None:
    dubs = [Dub(one, seed) for seed, one in enumerate(find_recordings([bench.corpora / "grid-s1/test"]))]
    conditions = {f"{snr} dB": [dub.in_noise(dub.white(), snr) for dub in dubs] for snr in SNRS_DB}
    conditions[f"workshop, {WORKSHOP_DB} dB"] = [dub.in_noise(dub.workshop(), WORKSHOP_DB) for dub in dubs]
    conditions["no voice"] = [dubbed(dub.frames, dub.white()) for dub in dubs]
    heading("word errors %", *conditions)
    errors = {}
    for name, model in sentence_models(bench):
        errors[name] = [word_errors(model, dubs, clips) for clips in conditions.values()]
        row(name, *(f"{percent:.1f}" for percent in errors[name]))
    plot(errors)


def plot(errors: dict[str, list[float]]) -> None:
    figure = Figure((9, 3.6), dpi=100, layout="constrained")
    ours, theirs = figure.subplots(1, 2, sharey=True)
    for (name, right), marker in zip(PUBLISHED.items(), "x+^vso", strict=True):
        style = {"marker": marker, "label": name, "linestyle": "--" if name in ("video", "only") else "-"}
        ours.plot(SNRS_DB, errors[name][: len(SNRS_DB)], **style)
        theirs.plot(SNRS_DB, 100 - np.array(right), **style)
    for axes, title in ((ours, "lipwire: GRID talker 1"), (theirs, "Published: 31 number words")):
        axes.set(title=title, xlabel="white noise, SNR in dB", xticks=SNRS_DB, yscale="symlog", ylim=(0, 100))
        axes.grid(alpha=0.3)
    ticks = (0, 1, 2, 5, 10, 20, 50, 100)
    ours.set_yticks(ticks, map(str, ticks))
    ours.set_ylabel("word errors %")
    theirs.legend(ncols=2, loc="lower left")
    figure.savefig(PLOT)


def run_commands(bench: Bench) -> None:
    scenes = {
        "spoken, white noise at 0 dB": lambda dub: [dub.in_noise(dub.white(), 0)],
        f"spoken, workshop at {WORKSHOP_DB} dB": lambda dub: [dub.in_noise(dub.workshop(), WORKSHOP_DB)],
        "no voice, workshop": lambda dub: [dubbed(dub.frames, dub.workshop())],
        "no microphone": lambda dub: [dub.frames],
        "a voice says other commands": lambda dub: map(dub.contradicted, (1, 7, 13)),
        "a voice, lips still": lambda dub: [dub.lips_still()],
    }
    modes = (None, Audio.MULTISTREAM, Audio.COUPLED)
    trials = {(scene, mode): [] for scene in scenes for mode in modes}
    for sitting in SITTINGS:
        models = {mode: trained(bench, f"names/enrol-{sitting}", Recipe(audio=mode)) for mode in modes}
        for seed, take in enumerate(bench.names(f"test-{sitting}")):
            dub = Dub(take, seed)
            for scene, stage in scenes.items():
                for frames in stage(dub):
                    for mode, model in models.items():
                        recognizer = Recognizer(model)
                        fired = [command for frame in frames for command in recognizer.push(frame)]
                        trials[scene, mode].append(Trial(take.video, take.labels, False, fired, []))
    heading("right / wrong", "words", *(mode or "video" for mode in modes))
    for scene in scenes:
        counts = [tally(trials[scene, mode], models[mode].knows) for mode in modes]
        row(scene, len(counts[0].known), *(f"{one.right} / {one.wrong}" for one in counts))
