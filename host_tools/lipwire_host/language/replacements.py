"""Suggests English phrases that mean the same as a command, and show better on the lips."""

from collections.abc import Iterable
from itertools import islice

from lipwire.names import MAX_NAME_LENGTH, name_key
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.vocabulary import check_phrases

# Each alternative closes or rounds the lips.
SYNONYMS = {
    "on": ("power up",),
    "off": ("power down",),
    "start": ("begin work", "power up"),
    "go": ("move off", "begin work"),
    "stop": ("freeze", "full stop"),
    "halt": ("freeze", "full stop"),
    "yes": ("I approve", "of course"),
    "no": ("no way", "never mind"),
    "up": ("upward", "above"),
    "down": ("below", "lower"),
    "left": ("port side",),
    "right": ("starboard",),
    "back": ("reverse", "backward"),
    "next": ("move forward",),
    "fast": ("full speed",),
    "faster": ("more speed", "speed up"),
    "slow": ("half speed",),
    "slower": ("half speed", "ease off"),
    "light": ("lamp",),
    "lights": ("lamps",),
    "close": ("pull shut",),
    "help": ("help me now",),
    "listen": ("wake up",),
}
LONGER_FORMS = ("{} please", "{} for me", "now {} please", "I want {}")
MOST_SUGGESTED = 3


def replacements_for(command: str, commands: Iterable[str], lexicon: Lexicon) -> list[str]:
    """Phrases that the dictionary tells apart from the other `commands`. Synonyms come first."""
    words, others = command.split(), [other for other in commands if other != command]
    candidates = [
        " ".join([*words[:place], synonym, *words[place + 1 :]])
        for place, word in enumerate(words)
        for synonym in SYNONYMS.get(name_key(word), ())
    ] + [form.format(command) for form in LONGER_FORMS]

    def is_usable(candidate: str) -> bool:
        if len(candidate) > MAX_NAME_LENGTH or name_key(candidate) in map(name_key, others):
            return False
        groups = [[candidate], *([candidate, other] for other in others)]
        return not any(candidate in one.phrases for group in groups for one in check_phrases(group, lexicon))

    return list(islice(filter(is_usable, candidates), MOST_SUGGESTED))
