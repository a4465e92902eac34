"""Which sentences the recogniser must treat as stops, which fire on less evidence and through a flaw."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from lipwire.names import name_key
from lipwire.service.config.evidence import switches_on
from lipwire.service.config.schema import CommandRule, HeadsetConfig
from lipwire.service.config.sentence_checks import MAX_TUNED_SENTENCES

if TYPE_CHECKING:
    from lipwire.model.grammar import Grammar


def stop_sentences(
    config: HeadsetConfig,
    commands: Collection[str],
    grammar: "Grammar | None",
    receiver_stops: Iterable[Mapping[str, CommandRule]] = (),
) -> list[str]:
    """Of stop commands, here or at a receiver, and of commands that only switch outputs off.

    A receiver's table may name what the model lacks, which is left out.
    """
    confirmations = {name_key(rule.confirm) for rule in config.commands.values() if rule.confirm}
    tables: list[tuple[str, CommandRule]] = [
        (name, rule)
        for name, rule in config.commands.items()
        if rule.stop or (rule.actions and not switches_on(rule) and name_key(name) not in confirmations)
    ]
    known = set(map(name_key, commands))
    sentences: list[str] = []
    for name, rule in [*tables, *(table for stops in receiver_stops for table in stops.items())]:
        key = name_key(name)
        if grammar and rule.slots:
            sentences += map(" ".join, islice(grammar.sentences_with(rule.slots), MAX_TUNED_SENTENCES))
        elif grammar.slots_of(key.split()) is not None if grammar else key in known:
            sentences.append(key)
    return list(dict.fromkeys(map(name_key, sentences)))
