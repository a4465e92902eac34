"""Operations on a project's examples: whole recordings, and the single words of a take.

A recording is named as `Shelf.name_of` names it, and a word is the `Label` that the user was shown.
The operations on words take a `shelf` for a take that is still under review.
"""

from math import inf, isclose

from lipwire.errors import RecordingError
from lipwire.names import DECOY, name_key
from lipwire.video import stated_seconds
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change, Move
from lipwire_host.project.label_files import rewrite_labels
from lipwire_host.project.shelf import Shelf
from lipwire_host.project.undoing import undo
from lipwire_host.recordings.find import OVERRUN_SECONDS, Recording
from lipwire_host.recordings.labels import Label

SAME_TIME_SECONDS = 0.002  # labels are written to the millisecond


def delete_example(project: Project, name: str) -> Change:
    """The whole recording goes to the trash."""
    with project.history.operation("") as change:
        recording = project.examples.find(name)
        change.summary = f"Deleted {_described(recording)}."
        project.discard(change, project.examples, recording)
    return change


def restore_example(project: Project, name: str) -> Change:
    """If it was removed with its phrase, the phrase comes back whole, with its wiring."""
    with project.history.locked():
        recording = project.trash.find(name)
        if not all(project.spelling(label.text) for label in recording.labels) and (
            removal := _removal_of(project, recording)
        ):
            return undo(project, removal.id)
        with project.history.operation(f"Restored {_described(recording)}.") as change:
            project.trash.hand_over(change, recording, project.examples)
    return change


def erase_deleted(project: Project) -> None:
    """The one change that cannot be undone."""
    with project.history.locked():
        project.trash.erase(project.trash.recordings())


def move_word(
    project: Project, name: str, word: Label, start: float, end: float, shelf: Shelf | None = None
) -> Change:
    shelf = shelf or project.examples
    with project.history.operation(f'Moved "{word.text}" to {start:.2f}-{end:.2f} s.') as change:
        recording, stored = _find(shelf, name, word)
        if recording.is_clip:
            raise RecordingError(f"{name} is labelled as a whole, so its word has no times to move.")
        if not 0 <= start < end < inf:
            raise RecordingError("A word must start at 0 s or later, and end after that. Correct the times.")
        seconds = stated_seconds(recording.video) or inf
        if start >= seconds or end > seconds + OVERRUN_SECONDS:
            raise RecordingError(f"The video is only {seconds:.2f} s long. Correct the times.")
        for other in recording.labels:
            if other != stored and min(end, other.end) - max(start, other.start) > SAME_TIME_SECONDS:
                raise RecordingError(
                    f'It would overlap "{other.text}", at {other.start:.2f}-{other.end:.2f} s. '
                    "Correct the times, or move that word first."
                )
        rewrite_labels(change, shelf, recording, {stored: stored._replace(start=start, end=end)})
    return change


def relabel_word(project: Project, name: str, word: Label, text: str, shelf: Shelf | None = None) -> Change:
    """`text` is a command, a sentence of the grammar, another word of the take, or DECOY."""
    shelf = shelf or project.examples
    with project.history.operation("") as change:
        recording, stored = _find(shelf, name, word)
        if text not in (label.text for label in recording.labels):
            text = DECOY if name_key(text) == DECOY else project.known_utterance(text)
        change.summary = f"Relabelled {_quoted(stored.text)} as {_quoted(text)}."
        rewrite_labels(change, shelf, recording, {stored: stored._replace(text=text)})
    return change


def delete_word(project: Project, name: str, word: Label, shelf: Shelf | None = None) -> Change:
    """Its label is removed. With its last word, the recording goes to the trash."""
    shelf = shelf or project.examples
    with project.history.operation(f"Deleted an example of {_quoted(word.text)}.") as change:
        recording, stored = _find(shelf, name, word)
        if len(recording.labels) == 1:
            project.discard(change, shelf, recording)
        else:
            rewrite_labels(change, shelf, recording, {stored: None})
    return change


def _find(shelf: Shelf, name: str, word: Label) -> tuple[Recording, Label]:
    recording = shelf.find(name)
    for label in recording.labels:
        times = zip(label[:2], word[:2], strict=True)
        if label.text == word.text and all(isclose(*pair, abs_tol=SAME_TIME_SECONDS) for pair in times):
            return recording, label
    raise RecordingError(f'That example of "{word.text}" has been changed elsewhere. Look at it again.')


def _removal_of(project: Project, recording: Recording) -> Change | None:
    """The change that last put a recording in the trash, if that did more than move recordings."""
    name = recording.video.relative_to(project.folder).as_posix()
    for change in project.history.changes():
        moves = [step for step in change.steps if isinstance(step, Move)]
        if any(move.target == name for move in moves):
            return change if len(moves) < len(change.steps) else None
    return None


def _described(recording: Recording) -> str:
    labels = recording.labels
    return (
        f"an example of {_quoted(labels[0].text)}" if len(labels) == 1 else f"a take of {len(labels)} words"
    )


def _quoted(text: str) -> str:
    return "talking and chewing" if name_key(text) == DECOY else f'"{text}"'
