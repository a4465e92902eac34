"""Asking back, and other words around a sentence, on streams that are spliced from GRID's clips."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from bench import Bench, heading, row

from lipwire import Frame, Model, Reason, Recognizer, read_video
from lipwire_host.evaluation.figures import share
from lipwire_host.language.jsgf import read_grammar
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.training.cache import Cache, default_folder
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train

FPS, NOISE = 25, 1.5
FADE_FRAMES = 3  # a word that is cut from running speech has no way in from rest, or back

Pictures = list[np.ndarray]


def run(bench: Bench) -> None:
    folder = bench.corpora / "grid-s1"
    examples, tests = (find_recordings([folder / part]) for part in ("train", "test"))
    examples.sort(key=lambda one: one.video.stem[3:] + one.video.stem)  # by letter, so that all come
    recipe = Recipe(grammar=read_grammar(folder / "grid.jsgf"))
    models = {
        len(part): train(part, recipe, Cache(default_folder())).model for part in (examples[::7], examples)
    }
    asking_table(models, tests)
    print()
    other_words_table(models[len(examples)], tests)


def asking_table(models: dict[int, Model], tests: list[Recording]) -> None:
    columns = "right", "wrong", "asked", "answered right", "answered wrong"
    heading("trained on", *columns, "right in all", "fired on another word")
    for sentences, model in models.items():
        count = Counter[str]()
        for sentence in tests:
            count.update(events := list(conversation(model, sentence, tests)))
            if "asked" in events:
                mistaken = conversation(model, sentence, tests, places_off=1)
                count["other"] += sum(event.startswith("answered") for event in mistaken)
        in_all = share(count["right"] + count["answered right"], len(tests))
        row(sentences, *(count[column] for column in columns), in_all, count["other"])


def conversation(
    model: Model, sentence: Recording, others: list[Recording], places_off: int = 0
) -> Iterator[str]:
    """The wearer always answers, even if the question has another word wrong."""
    said, clip = [label.text for label in sentence.labels], pictures_of(sentence.video)
    recognizer, due = Recognizer(model), deque(rested(clip))
    for frame in stream(due):
        for command in recognizer.push(frame):
            verdict = "right" if command.command.split() == said else "wrong"
            yield f"answered {verdict}" if command.answered else verdict
        for question in (one.question for one in recognizer.rejections):
            if question and recognizer.ask(question):
                yield "asked"
                word = cut_out(said[(question.place + places_off) % len(said)], sentence, others)
                due.clear()
                due += rested([*fade(clip[-1], word[0]), *word, *fade(word[-1], clip[-1]), clip[-1]], 2)


def other_words_table(model: Model, tests: list[Recording]) -> None:
    count = Counter()
    for sentence, other in zip(tests, [*tests[1:], tests[0]], strict=True):
        clip, extra = pictures_of(sentence.video), cut_out(other.labels[-1].text, sentence, tests)
        start, within, end = (
            round(FPS * t)
            for t in (sentence.labels[0].start, sentence.labels[2].start, sentence.labels[-1].end)
        )
        spliced = {
            "none": clip,
            "just before": clip[:start] + extra + clip[start:],
            "0.25 s before": clip[:start] + extra + clip[max(start - FPS // 4, 0) :],
            "within": clip[:within] + extra + clip[within:],
            "just after": clip[:end] + extra + clip[end:],
        }
        for place, pictures in spliced.items():
            recognizer = Recognizer(model)
            for frame in stream(deque(rested(pictures, 2))):
                count[place, "fired"] += len(recognizer.push(frame))
                count[place, "among"] += sum(
                    one.reason is Reason.AMONG_WORDS for one in recognizer.rejections
                )
    heading("extra word", "fired", "rejected for it")
    for place in spliced:
        row(place, count[place, "fired"], count[place, "among"])


def cut_out(word: str, sentence: Recording, others: list[Recording]) -> Pictures:
    """From the next recording after `sentence` that has this word."""
    at = others.index(sentence)
    for other in others[at + 1 :] + others[:at]:
        for label in (label for label in other.labels if label.text == word):
            return pictures_of(other.video)[round(FPS * label.start) : round(FPS * label.end) + 1]
    raise LookupError(f"No other recording has {word}.")


@cache
def pictures_of(video: Path) -> Pictures:
    return [frame.luma.copy() for frame in read_video(video)]


def fade(first: np.ndarray, last: np.ndarray) -> Pictures:
    return list(np.linspace(first, last, FADE_FRAMES + 1, endpoint=False))


def rested(pictures: Pictures, seconds_after: float = 1.2) -> Pictures:
    return [pictures[0]] * FPS + pictures + [pictures[-1]] * round(FPS * seconds_after)


def stream(due: deque[np.ndarray]) -> Iterator[Frame]:
    """With a sensor's noise. `due` may be changed meanwhile."""
    random, number = np.random.default_rng(0), 0
    while due:
        picture = due.popleft()
        noisy = picture + random.normal(0, NOISE, picture.shape)
        yield Frame(np.clip(noisy, 0, 255).astype(np.uint8), number / FPS)
        number += 1
