"""Operations on a project's grammar, whose sentences replace its phrases. Examples and wiring stay."""

from lipwire.text import read_text
from lipwire_host.language.jsgf import MAX_GRAMMAR_BYTES
from lipwire_host.project.fields import merging_into
from lipwire_host.project.folder import Project, compiled_grammar
from lipwire_host.project.history import Change
from lipwire_host.project.merging import ConflictError, merge_lines


def set_grammar(project: Project, text: str, source: str = "The grammar", shown: str | None = None) -> Change:
    """An empty `text` leaves the grammar, and keeps a copy.

    `shown` is the grammar that `text` was edited from. Changes made to the file since then are kept.
    """
    with project.history.operation("Saved the grammar.") as change:
        text, current = tidy(text), tidy(project.grammar_text())
        if text and shown is not None:
            text = _merged(tidy(shown), text, current)
        if text:
            compiled_grammar(text, source)
        if text != current:
            is_edit = text and shown and tidy(shown) == current
            if current and not is_edit and current not in earlier_grammars(project):
                change.write(project.trash.new_path(project.grammar_path.suffix), current)
            change.write(project.grammar_path, text or None)
        if not text:
            change.summary = "Left the grammar, and kept a copy. Each recorded sentence is now a command."
    return change


def earlier_grammars(project: Project) -> list[str]:
    """Newest first."""
    paths = project.trash.folder.glob(f"*{project.grammar_path.suffix}")
    newest_first = sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path), reverse=True)
    return list(dict.fromkeys(tidy(read_text(path, MAX_GRAMMAR_BYTES)) for path in newest_first))


def tidy(text: str) -> str:
    text = text.replace("\r\n", "\n").strip("\ufeff").rstrip()
    return text and text + "\n"


def _merged(shown: str, text: str, current: str) -> str:
    with merging_into("grammar", current):
        if current and not shown and current != text:
            raise ConflictError
        return merge_lines(shown, text, current)
