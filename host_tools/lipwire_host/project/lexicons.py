"""Operations on a project's lexicon, and on whether its grammar is learnt in words or in visemes."""

from lipwire.errors import SettingError
from lipwire.names import name_key
from lipwire_host.language.lexicon import Lexicon, UnknownWordError, parse_lexicon
from lipwire_host.project.fields import about, merging_into
from lipwire_host.project.folder import Project
from lipwire_host.project.grammars import tidy
from lipwire_host.project.history import Change
from lipwire_host.project.merging import merge_lines
from lipwire_host.project.settings import VISEMES, WORDS
from lipwire_host.training.data.sentences import in_words_of
from lipwire_host.training.data.vocabulary import recorded_words

MOST_NAMED = 8


def set_lexicon(
    project: Project, units: str, text: str, source: str = "The lexicon", shown: str | None = None
) -> Change:
    """`shown` is the lexicon that `text` was edited from. Changes made to the file since then are kept."""
    if units not in (WORDS, VISEMES):
        raise SettingError("Choose whole words or visemes.")
    with project.history.operation("") as change:
        text, current = tidy(text), tidy(project.lexicon_text())
        if shown is not None:
            with merging_into("lexicon", current):
                text = merge_lines(tidy(shown), text, current)
        with about("lexicon"):
            lexicon = parse_lexicon(text, source) if text else Lexicon()
            if units == VISEMES:
                check_spelt(project, lexicon)
        done = []
        if text != current:
            change.write(project.lexicon_path, text or None)
            done.append(f"Saved the lexicon. Words in it: {len(lexicon.own)}.")
        if units != project.settings().units:
            project.write_settings(change, units=units)
            done.append(f"The grammar is learnt in {'visemes' if units == VISEMES else 'whole words'}.")
        change.summary = " ".join(done)
    return change


def unspelt_words(project: Project, lexicon: Lexicon) -> list[str]:
    """Of the grammar and the examples, those that neither `lexicon` nor the English dictionary has."""
    recorded = recorded_words(in_words_of(project.grammar(), project.examples.recordings()), True)
    unspelt = []
    for word in ({name_key(word): word for word in project.commands()} | recorded).values():
        try:
            lexicon.pronunciations(word)
        except UnknownWordError:
            unspelt.append(word)
    return unspelt


def check_spelt(project: Project, lexicon: Lexicon) -> None:
    if unspelt := unspelt_words(project, lexicon):
        named = ", ".join(f'"{word}"' for word in unspelt[:MOST_NAMED])
        more = f" and {len(unspelt) - MOST_NAMED} more" if unspelt[MOST_NAMED:] else ""
        raise SettingError(
            f"Visemes need the sounds of every word, and the dictionary lacks {named}{more}. "
            "Give each a line in the lexicon under Choose, or learn whole words."
        )
