"""What a full training leaves in the cache, so that a few corrections need only the final fit.

The states, their alignment and the scorer are always made afresh, so nothing of a wrong label stays in them.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from lipwire.decoding.spotter import Hypothesis
from lipwire.errors import LipwireError
from lipwire.model import Model, load_model
from lipwire.model.manifest import Method
from lipwire.names import DECOY, name_key
from lipwire.video import stated_seconds
from lipwire_host.export import write_model
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.cache import Arrays, Cache, file_fingerprint, fingerprint
from lipwire_host.training.calibration.validation import FoldResult, listen
from lipwire_host.training.data.framing import Framing
from lipwire_host.training.features.augment import BROKEN, UNUSED, WHOLE
from lipwire_host.training.features.takes import Take
from lipwire_host.training.recipe import Recipe

MOST_CHANGED, MOST_NEW_VIDEO = 0.1, 0.25  # as shares of the labels and of the length of the full training
ANCHORS = 3  # a memo is found by any of its videos with the lowest hashes
SEAM_SECONDS = 0.25  # for so long after a cut, a copy's features still show what came before it
COPY_COLUMNS = ("frames", "source", "role")

Names = dict[Recording, str]


class KeptTake(BaseModel):
    """In frames: where its stretches begin, its words' cores, and the lengths of its copies."""

    cuts: list[int]
    cores: list[tuple[int, int]]
    copies: list[int]
    heard: dict[int, list[Hypothesis | None]]  # by the first frame of each held-out stretch


class Index(BaseModel):
    labels: list[str]
    frames: int
    takes: dict[str, KeptTake]


@dataclass(frozen=True)
class Memo:
    """`changed` counts the labels that differ from those that `model` was trained on."""

    model: Model
    changed: int
    names: Names
    takes: dict[str, KeptTake]
    arrays: Arrays

    @property
    def framing(self) -> Framing:
        return Framing(self.model.camera, self.model.manifest.geometry, self.model.tables.mouths)

    @property
    def copies(self) -> int:
        return max(len(kept.copies) for kept in self.takes.values())

    @property
    def folds(self) -> int:
        training = self.model.manifest.training
        return training.validation.folds if training and training.validation else 0

    def knows(self, recording: Recording) -> bool:
        return self.names[recording] in self.takes

    def copies_of(self, take: Take) -> list[Arrays]:
        """They were cut and broken by the old labels, so the frames that this spoils now teach nothing."""
        name, frames = self.names[take.recording], len(take.raw)
        kept, seam = self.takes[name], round(SEAM_SECONDS * self.model.manifest.geometry.rate_hz)
        spoilt = np.zeros((UNUSED + 1, frames), bool)
        cores = {(span.core.start, span.core.stop) for span in take.layout.spans}
        for start, stop in set(kept.cores) - cores:
            spoilt[BROKEN, start:stop] = True
        for start, stop in cores - set(kept.cores):
            for cut in kept.cuts:
                spoilt[WHOLE, cut : cut + seam] |= start < cut < stop
        projected, source, role = (self.arrays[f"{name}.{column}"] for column in COPY_COLUMNS)
        role = np.where(spoilt[role, source], UNUSED, role).astype(np.int8)
        parts = (np.split(column, np.cumsum(kept.copies)[:-1]) for column in (projected, source, role))
        return [dict(zip(COPY_COLUMNS, copy, strict=True)) for copy in zip(*parts, strict=True)]

    def heard(self, fitter: Fitter) -> list[FoldResult]:
        """Still held out: an old stretch as its fold heard it, and a new one by the old model."""
        corpus, counts = fitter.corpus, fitter.corpus.counts
        heard = [one for take in corpus.takes if self.knows(take.recording) for one in self._recalled(take)]
        new = {example.stretch for example in corpus.examples if not self.knows(example.take.recording)}
        heard += listen(fitter, self.model, sorted(new))
        numbers = {name_key(command): number for number, command in enumerate(corpus.vocabulary.commands)}
        now = [numbers.get(name_key(command), -1) for command in self.model.commands]
        # A command that is new, gone or down to one example cannot be judged by the old models.
        untested = {n for n in numbers.values() if n not in now or counts[n] < 2}
        valid = []
        for one in heard:
            found = [h and replace(h, words=tuple(now[word] for word in h.words)) for h in one.hypotheses]
            said = {word for label in one.labels for word in corpus.vocabulary.numbers(label.text)}
            if said and not said & untested and not any(-1 in h.words for h in found if h):
                valid.append(one._replace(hypotheses=found))
        return valid

    def _recalled(self, take: Take) -> Iterator[FoldResult]:
        kept, spans = self.takes[self.names[take.recording]], take.layout.spans
        homes = [kept.cuts[bisect_right(kept.cuts, (s.core.start + s.core.stop) // 2) - 1] for s in spans]
        for first, hypotheses in kept.heard.items():
            labels = tuple(span.label for span, home in zip(spans, homes, strict=True) if home == first)
            yield FoldResult(take.recording, labels, first, take.recording.is_clip, hypotheses)


class Memos:
    """The memos that could serve these recordings. Sound, visemes and other methods always train in full."""

    def __init__(self, recordings: list[Recording], recipe: Recipe, cache: Cache) -> None:
        self._cache = cache
        usable = cache.keeps and recipe.method is Method.DEFAULT and not (recipe.audio or recipe.lexicon)
        self._names = _names(recordings if usable else [])
        self._labels = [
            f"{name} {label.start:.3f} {label.end:.3f} {name_key(label.text)}"
            for recording, name in self._names.items()
            for label in recording.labels or [Label(0, 0, "")]
        ]
        self._kind = fingerprint(recipe) if usable else ""
        self._anchors = [fingerprint(self._kind, name) for name in sorted(self._names.values())[:ANCHORS]]

    def recall(self) -> Memo | None:
        pointers = (self._cache.load(anchor) for anchor in self._anchors)
        keys = dict.fromkeys(str(pointer["key"]) for pointer in pointers if pointer)
        return next(filter(None, map(self._open, keys)), None)

    def keep(self, fitter: Fitter, model: Model, heard: list[FoldResult]) -> None:
        takes = {self._names[one.recording]: one for one in fitter.corpus.takes} if self._names else {}
        if not takes or not all(take.copies for take in takes.values()):
            return
        kept = {
            name: KeptTake(
                cuts=[stretch.start for stretch in take.layout.stretches],
                cores=[(span.core.start, span.core.stop) for span in take.layout.spans],
                copies=[len(copy["role"]) for copy in take.copies],
                heard={},
            )
            for name, take in takes.items()
        }
        for one in heard:
            kept[self._names[one.recording]].heard[one.first_frame] = one.hypotheses
        index = Index(labels=self._labels, frames=len(fitter.corpus.decoy), takes=kept)
        arrays = {
            f"{name}.{column}": np.concatenate([copy[column] for copy in take.copies])
            for name, take in takes.items()
            for column in COPY_COLUMNS
        }
        key = fingerprint(self._kind, self._labels)
        self._cache.store(key, {"index": np.frombuffer(index.model_dump_json().encode(), np.uint8), **arrays})
        self._cache.write(f"{key} model", lambda path: write_model(model, path))
        for anchor in self._anchors:
            self._cache.store(anchor, {"key": np.array(key)})

    def _open(self, key: str) -> Memo | None:
        if (arrays := self._cache.load(key)) is None:
            return None
        index = Index.model_validate_json(arrays["index"].tobytes())
        then, now = set(index.labels), set(self._labels)
        changed = max(len(then - now), len(now - then))
        if changed > MOST_CHANGED * len(then):
            return None
        try:
            model = load_model(self._cache.path(f"{key} model"))
        except LipwireError:
            return None
        memo = Memo(model, changed, self._names, index.takes, arrays)
        new_seconds = sum(stated_seconds(one.video) for one in self._names if not memo.knows(one))
        short = new_seconds * model.manifest.geometry.rate_hz <= MOST_NEW_VIDEO * index.frames
        return memo if short and not self._has_new_command(model) else None

    def _has_new_command(self, model: Model) -> bool:
        """One that could be cross-validated, which takes a full training."""
        said = Counter(name_key(label.text) for one in self._names for label in one.labels)
        return not model.grammar and any(
            count > 1 and text != DECOY and not model.knows(text) for text, count in said.items()
        )


def _names(recordings: list[Recording]) -> Names:
    """By content, so that a file may be renamed or moved."""
    names, seen = {}, Counter[str]()
    for recording in recordings:
        content = fingerprint(file_fingerprint(recording.video), recording.is_clip)
        names[recording] = f"{content}-{seen[content]}"
        seen[content] += 1
    return names
