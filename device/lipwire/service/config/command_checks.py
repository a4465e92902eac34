"""Checks that the gate and the commands make sense, with each other and with the model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lipwire.errors import SettingError
from lipwire.names import name_key
from lipwire.service.bindings import keyed
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import CommandRule, HeadsetCommand, HeadsetConfig
from lipwire.service.config.sentence_checks import check_sentences, confused
from lipwire.service.config.values import WIDEST, suggest

if TYPE_CHECKING:
    from lipwire.model.grammar import Grammar

NOT_FOR_STOP = ("confirm", "contexts", "enter", "read_back")


def check_spellings(rules: Mapping[str, CommandRule]) -> None:
    first_spelling: dict[object, str] = {}
    for name, rule in rules.items():
        key, slots = key_path("commands", name), frozenset(keyed(rule.slots).items())
        for identity in filter(None, (name_key(name), slots)):
            if (first := first_spelling.setdefault(identity, name)) != name:
                raise SettingError(f'{key} is the same command as "{first}". Keep one.')
        if len(slots) < len(rule.slots):
            raise SettingError(f"{key}.slots names a slot twice. Keep one.")
        if rule.say and rule.play:
            raise SettingError(f"{key} has both say and play. Keep one.")


def check_commands(
    config: HeadsetConfig,
    known: Sequence[str],
    look_alikes: Sequence[tuple[str, str]],
    grammar: "Grammar | None" = None,
) -> None:
    """`known` are the model's commands or words, and `look_alikes` the pairs of them that it confuses."""
    _check_gate(config)
    roles = _roles(config)
    if grammar:
        check_sentences(config, roles, grammar)
    else:
        _check_known(config, roles, known)
    _check_roles(config, roles)
    rules = {name_key(name): rule for name, rule in config.commands.items()}
    for key, name in roles.items():
        if grammar:
            pair = confused(name, rules.get(name_key(name), HeadsetCommand()), look_alikes, grammar)
        else:
            pair = next((pair for pair in look_alikes if name_key(name) in map(name_key, pair)), None)
        if pair and key != "gate.sleep":
            raise SettingError(
                f'{key}: the model confuses "{pair[0]}" with "{pair[1]}". '
                "Replace one with a phrase that looks different, and train again."
            )
    _check_contexts(config)
    _check_sensitivities(config, roles)


def check_sensor_mode(config: HeadsetConfig, enrolled: str | None) -> None:
    if enrolled and config.camera.sensor_mode not in (None, WIDEST, enrolled):
        raise SettingError(
            f"camera.sensor_mode: the model was enrolled in {enrolled}, and another mode changes the zoom. "
            "Remove this key, or enrol again."
        )


def _check_known(config: HeadsetConfig, roles: dict[str, str], known: Sequence[str]) -> None:
    for name, rule in config.commands.items():
        has_slot = any(register.slot for register in rule.registers)
        given = {"slots": rule.slots, "register": has_slot, "read_back": rule.read_back}
        for key in (key_path("commands", name, leaf) for leaf, value in given.items() if value):
            raise SettingError(f"{key}: the model has no grammar. Train it with --grammar, or remove this.")
    known_keys = {name_key(name) for name in known}
    for key, name in ({key_path("commands", name): name for name in config.commands} | roles).items():
        if name_key(name) not in known_keys:
            raise SettingError(f'{key}: the model has no command "{name}". {suggest(name, known)}')


def _roles(config: HeadsetConfig) -> dict[str, str]:
    """The commands that steer the gate, by the key that says so."""
    roles = {"gate.wake": config.gate.wake, "gate.sleep": config.gate.sleep}
    for name, command in config.commands.items():
        roles[key_path("commands", name, "stop")] = name if command.stop else None
        roles[key_path("commands", name, "confirm")] = command.confirm
    return {key: name for key, name in roles.items() if name is not None}


def _check_gate(config: HeadsetConfig) -> None:
    gate = config.gate
    if gate.has_wake and gate.wake is None:
        raise SettingError(
            'gate.wake is missing. Name the wake command, or set mode to "button" or "always".'
        )
    if gate.has_button and gate.button is None:
        raise SettingError("gate.button is missing. Add its pin: button = { pin = 23 }.")
    if gate.button and not gate.has_button:
        raise SettingError(
            'gate.button does nothing in this mode. Set mode = "button", "both" or "either", or remove it.'
        )
    if gate.stay_awake and gate.sleep is None:
        raise SettingError("gate.stay_awake needs gate.sleep. Name the command that closes the gate.")
    if not gate.has_wake and gate.sleep is not None:
        raise SettingError('gate.sleep does nothing in this mode. Set mode = "wake", or remove it.')


def _check_roles(config: HeadsetConfig, roles: dict[str, str]) -> None:
    first_role: dict[str, str] = {}
    for key, name in roles.items():
        first = first_role.setdefault(name_key(name), key)
        if first.rpartition(".")[2] != key.rpartition(".")[2]:
            raise SettingError(f'{key}: "{name}" already serves as {first}. Choose another command.')
    for name, command in config.commands.items():
        key = key_path("commands", name)
        given = command.model_dump(exclude_defaults=True, by_alias=True).keys() - {"sensitivity", "slots"}
        role = first_role.get(name_key(name), "")
        if given and role.startswith("gate.") and config.gate.has_wake:
            raise SettingError(f"{key}.{min(given)} would never act: {role} only steers the gate. Remove it.")
        if command.stop and (held_back := given.intersection(NOT_FOR_STOP)):
            raise SettingError(f"{key}.{min(held_back)} cannot apply to a stop command. Remove it.")
        if command.read_back and not (config.feedback.tones and config.feedback.volume):
            raise SettingError(f"{key}.read_back needs sound, but [feedback] has it off. Change one of them.")
        if command.confirm is not None and name_key(command.confirm) == name_key(name):
            raise SettingError(f"{key}.confirm must be another command, or one mistake confirms itself.")


def _check_sensitivities(config: HeadsetConfig, roles: dict[str, str]) -> None:
    rules = {name_key(name): rule for name, rule in config.commands.items()}
    for key, name in roles.items():
        rule = rules.get(name_key(name), HeadsetCommand())
        if rule.sensitivity == 0 or (
            rule.sensitivity is None and config.recognition.sensitivity == 0 and not rule.stop
        ):
            raise SettingError(f'{key}: "{name}" has a sensitivity of 0, so it would never fire. Raise it.')


def _check_contexts(config: HeadsetConfig) -> None:
    entered = {config.gate.context}
    for _ in config.commands:  # each round reaches at least one more context, or none ever will
        keys = set(map(name_key, entered))
        live = [
            one
            for one in config.commands.values()
            if not one.contexts or keys & set(map(name_key, one.contexts))
        ]
        entered |= {command.enter for command in live if command.enter}
    for name, command in config.commands.items():
        for context in command.contexts:
            if name_key(context) not in map(name_key, entered):
                raise SettingError(
                    f"{key_path('commands', name, 'contexts')}: neither gate.context nor any reachable "
                    f'enter is "{context}". {suggest(context, entered)}'
                )
