"""Opens a project, and reads its commands, examples and settings. Nothing is held but in its files."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from lipwire.errors import LipwireError, SettingError
from lipwire.events import Frame
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import Camera
from lipwire.names import name_key
from lipwire.service.config.reading import read_toml, validate
from lipwire.service.plan import blaming
from lipwire.video import read_video
from lipwire_host.files import write_atomically
from lipwire_host.language.automaton import word_graph
from lipwire_host.language.cover import word_beyond
from lipwire_host.language.jsgf import compile_text, grammar_text
from lipwire_host.language.lexicon import Lexicon, parse_lexicon, read_lexicon_text
from lipwire_host.project.documents import editing, put
from lipwire_host.project.history import Change, History, changing
from lipwire_host.project.settings import FORMAT, MAX_COMMANDS, TALK, VISEMES, Settings
from lipwire_host.project.shelf import Shelf
from lipwire_host.project.wiring import Wiring
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.footage import captured_at, encode
from lipwire_host.recordings.labels import Label, clean_name
from lipwire_host.recordings.markers import is_marker
from lipwire_host.training.cache import Cache, default_folder, file_fingerprint
from lipwire_host.training.data.framing import camera_of
from lipwire_host.training.data.locate import Mouth
from lipwire_host.training.data.survey import first_without_face

SETTINGS, CONFIG, MODEL = "project.toml", "device.toml", "commands.lipwire"
GRAMMAR, LEXICON = "commands.jsgf", "commands.dict"
# Hidden, so that `lipwire train` on the whole project passes it by.
TRASH, REVIEW = ".trash", ".review"
CACHE_ID = ".cache-id"
MOST_PROMPTED_WORDS = 10


class Take(NamedTuple):
    """A video that is yet to be stored."""

    video: bytes
    labels: Sequence[Label]
    suffix: str = ".mp4"


class Added(NamedTuple):
    change: Change
    recordings: list[Recording]


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model_path, self.grammar_path = folder / MODEL, folder / GRAMMAR
        self.lexicon_path = folder / LEXICON
        self.wiring = Wiring(folder / CONFIG)
        self.examples, self.trash = Shelf(folder / "examples"), Shelf(folder / TRASH)
        self.under_review = Shelf(folder / REVIEW)
        self.history = History(folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """A folder that is missing or empty becomes a new project."""
        with changing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / SETTINGS).exists():
                if any(folder.glob("[!.]*")):
                    raise SettingError(f"{folder} holds files but no {SETTINGS}. Name a new or empty folder.")
                write_atomically(folder / SETTINGS, f"format = {FORMAT}\n".encode())
            project = cls(folder.absolute())
            project.history.recover()
            project.settings()
            if not project.wiring.path.exists():
                write_atomically(project.wiring.path, f'name = "headset"\nmodel = "{MODEL}"\n'.encode())
        return project

    def settings(self) -> Settings:
        path = self.folder / SETTINGS
        stored = read_toml(path)
        if isinstance(stored.get("format"), int) and stored["format"] > FORMAT:
            raise SettingError(f"{path} is from a newer lipwire. Upgrade this one to open it.")
        with blaming(path):
            return validate(Settings, stored, self.folder)

    def change(self, summary: str = "Changed the settings.", /, **values: object) -> Change:
        """Sets keys of project.toml."""
        with self.history.operation(summary) as change:
            self.write_settings(change, **values)
        return change

    def write_settings(self, change: Change, **values: object) -> None:
        with editing(change, self.folder / SETTINGS) as stored:
            for key, value in values.items():
                put(stored, key, value)
            validate(Settings, stored, self.folder)

    def place_mouth(self, mouth: Mouth) -> Change:
        shares = {name: round(float(share), 3) for name, share in mouth._asdict().items()}
        return self.change("Moved the oval.", mouth=shares)

    def camera(self) -> Camera | None:
        """The picture of the first example."""
        recordings = self.examples.recordings()
        return camera_of(next(read_video(recordings[0].video))) if recordings else None

    def headset_camera(self) -> Camera | None:
        """The picture of the examples that show no whole face. Every further one must be shaped like it."""
        recordings = tuple(one for one in self.examples.recordings() if one.has_words)
        return _headset_camera(recordings, tuple(file_fingerprint(one.video) for one in recordings))

    def cache(self) -> Cache:
        """The feature cache, which knows this project's entries by an id that moves with its folder."""
        with changing(path := self.folder / CACHE_ID):
            if not path.exists():
                write_atomically(path, secrets.token_bytes(8))
            return Cache(default_folder(), owner=path.read_bytes()[:8].hex())

    def grammar_text(self) -> str:
        return grammar_text(self.grammar_path) if self.grammar_path.exists() else ""

    def grammar(self) -> Grammar | None:
        text = self.grammar_text()
        return compiled_grammar(text, str(self.grammar_path)) if text.strip() else None

    def lexicon_text(self) -> str:
        return read_lexicon_text(self.lexicon_path) if self.lexicon_path.exists() else ""

    def lexicon(self) -> Lexicon:
        text = self.lexicon_text()
        return _parsed_lexicon(text, str(self.lexicon_path)) if text.strip() else Lexicon()

    def learns_visemes(self) -> bool:
        return self.settings().units == VISEMES and self.grammar() is not None

    def sentences(self) -> list[Label]:
        """What every example says."""
        return [label for one in self.examples.recordings() for label in one.labels if not is_decoy(label)]

    def commands(self) -> dict[str, list[Label]]:
        """The labels of each command that was chosen or has examples; under a grammar, of each word."""
        if grammar := self.grammar():
            holding: dict[str, list[Label]] = {name_key(word): [] for word in grammar.words}
            for label in self.sentences():
                for word in name_key(label.text).split():
                    holding.get(word, []).append(label)
            return dict(zip(grammar.words, holding.values(), strict=True))
        spellings = {name_key(name): clean_name(name, SETTINGS) for name in self.settings().commands}
        labels: dict[str, list[Label]] = {name: [] for name in spellings.values()}
        for label in self.sentences():
            labels.setdefault(spellings.setdefault(name_key(label.text), label.text), []).append(label)
        return labels

    def commands_to_learn(self) -> dict[str, list[Label]]:
        """For talking, a phrase may wait for its first example while the others are in use."""
        commands = self.commands()
        if self.settings().use != TALK or self.grammar():
            return commands
        return {name: labels for name, labels in commands.items() if labels} or commands

    def decoys(self) -> list[Recording]:
        """The recordings of decoys alone."""
        return [one for one in self.examples.recordings() if one.labels and not one.has_words]

    def known_command(self, text: str) -> str:
        if name := self.spelling(text):
            return name
        raise SettingError(f'There is no phrase "{text}". Choose one from the list.')

    def known_utterance(self, text: str) -> str:
        """A command, or under a grammar a whole sentence."""
        if not (grammar := self.grammar()):
            return self.known_command(text)
        if grammar.slots_of(text.split()) is None:
            raise SettingError(f'"{text}" is no sentence of the grammar. Type one, word for word.')
        return clean_name(text, "The sentence")

    def spelling(self, text: str) -> str | None:
        return next((name for name in self.commands() if name_key(name) == name_key(text)), None)

    def check_has_no_grammar(self) -> None:
        if self.grammar():
            raise SettingError(f"This project's commands come from {GRAMMAR}. Change them there.")

    def take_of(self, frames: Sequence[Frame], label: Label, title: str = "") -> Take:
        """`label` is on the clock of `frames`. `title` is the video's."""
        if self.settings().microphone and not any(frame.sound for frame in frames):
            raise SettingError("The microphone gave no sound. Connect it, or stop recording the voice.")
        origin = frames[0].seconds
        start, end = max(label.start, origin) - origin, min(label.end, frames[-1].seconds) - origin
        return Take(encode(frames, title), [Label(start, end, label.text)])

    def add_example(self, frames: Sequence[Frame], label: Label) -> Recording:
        what = "talking and chewing" if is_decoy(label) else f'an example of "{label.text}"'
        return self.add_takes([self.take_of(frames, label)], f"Recorded {what}.").recordings[0]

    def add_takes(
        self,
        takes: Iterable[Take],
        summary: str,
        shelf: Shelf | None = None,
        also: Callable[[Change], None] = lambda _: None,
    ) -> Added:
        """All or none. They are written to the trash and moved from there, so undoing puts them in it.

        `also` may add steps to the same change.
        """
        written: list[Recording] = []
        try:
            for take in takes:
                written.append(self.trash.add(*take))
            with self.history.operation(summary) as change:
                also(change)
                added = [
                    self.trash.hand_over(change, recording, shelf or self.examples) for recording in written
                ]
        except LipwireError:
            self.trash.erase(one for one in written if one.video.exists())
            raise
        return Added(change, added)

    def discard(self, change: Change, shelf: Shelf, recording: Recording) -> None:
        """Moves it to the trash."""
        change.readers.add(shelf.recordings)  # a second video may have the same label file
        shelf.hand_over(change, recording, self.trash)


def command_name(text: str) -> str:
    name = clean_name(text, "The phrase")
    if is_marker(name):
        raise SettingError(f'In label files, "{name}" marks what is no phrase. Choose another.')
    if name.startswith('"'):
        raise SettingError("Label files drop quotation marks around a name. Type it without them.")
    return name


@lru_cache(maxsize=2)  # every page asks several times
def compiled_grammar(text: str, source: str) -> Grammar:
    grammar, lines, _ = compile_text(text, source)
    for number, (word, line) in enumerate(lines.items()):
        with blaming(f"{source}, line {line}"):
            if number == MAX_COMMANDS:
                raise SettingError(f"a project holds up to {MAX_COMMANDS} different words. Use fewer.")
            command_name(word)
    if remote := word_beyond(word_graph(grammar), MOST_PROMPTED_WORDS):
        raise SettingError(
            f'{source}, line {lines[remote]}: every sentence with "{remote}" has over '
            f"{MOST_PROMPTED_WORDS} words, too many to mouth at a prompt. Shorten one."
        )
    return grammar


_parsed_lexicon = lru_cache(maxsize=1)(parse_lexicon)


@lru_cache(maxsize=1)  # it opens every video, and runs the face networks
def _headset_camera(recordings: tuple[Recording, ...], _fingerprints: tuple[str, ...]) -> Camera | None:
    first = first_without_face([one for one in recordings if not captured_at(one.video)])
    return camera_of(next(read_video(first.video))) if first else None
