"""Checks of the tables in `[commands]` against a model's grammar."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice
from typing import TYPE_CHECKING

from lipwire.errors import SettingError
from lipwire.names import ANY_VALUE, name_key
from lipwire.service.bindings import JOINED, PLACEHOLDER, gives, keyed, spelt
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import CommandRule, HeadsetCommand, HeadsetConfig
from lipwire.service.config.values import suggest

if TYPE_CHECKING:
    from lipwire.model.grammar import Grammar

# The recogniser is told each sentence that has a threshold of its own.
MAX_TUNED_SENTENCES = 500
SUGGESTED_FROM = 500


def sentences_of(name: str, rule: CommandRule, grammar: "Grammar | None") -> Iterator[str]:
    """What a table is for, shortest first."""
    if grammar and rule.slots:
        return map(" ".join, grammar.sentences_with(rule.slots))
    return iter([name])


def check_sentences(config: HeadsetConfig, roles: Mapping[str, str], grammar: "Grammar") -> None:
    """`roles` gives the command that each key names: a table, or else a whole sentence."""
    tables = {key_path("commands", name): (name, rule) for name, rule in config.commands.items()}
    named = {name_key(name) for name in config.commands}
    for key, name in roles.items():
        if name_key(name) not in named:
            named.add(name_key(name))
            tables[key] = (name, HeadsetCommand())
    for key, (name, rule) in tables.items():
        if rule.slots:
            _check_slots(key, name, rule, grammar)
        elif grammar.slots_of(name.split()) is None:
            known = islice(map(" ".join, grammar.sentences_with({})), SUGGESTED_FROM)
            advice = suggest(name, [*known, *(one for one, it in config.commands.items() if it.slots)], 3)
            raise SettingError(f'{key}: "{name}" is no sentence of the grammar, and has no slots. {advice}')
        _check_placeholders(key, rule, grammar)
    steering = {name_key(name) for key, name in roles.items() if not key.endswith(".stop")}
    for (key, first), (other_key, second) in combinations(tables.items(), 2):
        if (first[1].slots or second[1].slots) and (shared := _shared_sentence(first, second, grammar)):
            (_, stop), (name, other) = sorted((first, second), key=lambda table: not table[1].stop)
            always_loses = not other.slots or (stop.slots and gives(other.slots, stop.slots))
            if not (other.stop or (stop.stop and not always_loses and name_key(name) not in steering)):
                raise SettingError(
                    f'{other_key}: "{shared}" would also match {key}. Narrow the slots of one, or remove it.'
                )


def confused(
    name: str, rule: HeadsetCommand, look_alikes: Iterable[tuple[str, str]], grammar: "Grammar"
) -> tuple[str, str] | None:
    """A sentence of this table and one that is not, which differ only by words that look alike."""
    swaps = {(name_key(a), name_key(b)) for pair in look_alikes for a, b in (pair, pair[::-1])}
    for sentence in islice(sentences_of(name, rule, grammar), MAX_TUNED_SENTENCES) if swaps else ():
        words = name_key(sentence).split()
        for place, word in enumerate(words):
            for other in sorted(second for first, second in swaps if first == word):
                mistake = [*words[:place], other, *words[place + 1 :]]
                slots = grammar.slots_of(mistake)
                if slots is not None and not (rule.slots and gives(slots, rule.slots)):
                    return sentence, " ".join(mistake)
    return None


def _check_slots(key: str, name: str, rule: HeadsetCommand, grammar: "Grammar") -> None:
    for slot, value in rule.slots.items():
        _check_slot_name(f"{key}.slots", slot, grammar)
        if not grammar.sentence_with({slot: value}):
            samples = islice(grammar.sentences_with({slot: ANY_VALUE}), SUGGESTED_FROM)
            values = [keyed(grammar.slots_of(words) or {})[name_key(slot)] for words in samples]
            advice = suggest(value, values, 10) if values else "Check the grammar's tags."
            raise SettingError(f'{key}.slots: no sentence sets {slot} to "{value}". {advice}')
    count = len(list(islice(grammar.sentences_with(rule.slots), MAX_TUNED_SENTENCES + 1)))
    if not count:
        raise SettingError(f"{key}.slots: no sentence sets all of {spelt(rule.slots)} at once. Remove one.")
    if count > MAX_TUNED_SENTENCES and rule.sensitivity is not None:
        raise SettingError(
            f"{key}.sensitivity would cover over {MAX_TUNED_SENTENCES} sentences. Narrow the slots, "
            "or set it under [recognition]."
        )
    if (own := grammar.slots_of(name.split())) is not None and not gives(own, rule.slots):
        raise SettingError(f'{key}: "{name}" is a sentence, but not one with these slots. Rename the table.')


def _check_placeholders(key: str, rule: HeadsetCommand, grammar: "Grammar") -> None:
    for slot in filter(None, (register.slot for register in rule.registers)):
        _check_slot_name(f"{key}.register", slot, grammar)
    payloads = (("publish", one.payload) for one in rule.publish)
    for leaf, text in (("text", rule.text), ("say", rule.say), *payloads):
        for found in PLACEHOLDER.finditer(text or ""):
            if found["slot"]:
                _check_slot_name(f"{key}.{leaf}", found["slot"], grammar)
            if found["form"] not in (None, JOINED):
                raise SettingError(
                    f'{key}.{leaf}: {found[0]} is unknown. Only ":{JOINED}" may follow a slot.'
                )


def _check_slot_name(key: str, slot: str, grammar: "Grammar") -> None:
    if name_key(slot) not in map(name_key, grammar.slot_names):
        advice = suggest(slot, grammar.slot_names) if grammar.slot_names else "Add tags to it."
        raise SettingError(f'{key}: the grammar has no slot "{slot}". {advice}')


def _shared_sentence(
    first: tuple[str, HeadsetCommand], second: tuple[str, HeadsetCommand], grammar: "Grammar"
) -> str | None:
    (name, rule), (_, other) = sorted((first, second), key=lambda table: bool(table[1].slots))
    if not rule.slots:
        return name if gives(grammar.slots_of(name.split()) or {}, other.slots) else None
    both = keyed(rule.slots)
    for slot, value in keyed(other.slots).items():
        if both.get(slot, ANY_VALUE) == ANY_VALUE:
            both[slot] = value
        elif value not in (ANY_VALUE, both[slot]):
            return None
    return " ".join(grammar.sentence_with(both) or ()) or None
