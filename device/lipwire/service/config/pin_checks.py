"""Checks that the pins, coils and inputs of a configuration can be wired together."""

from collections.abc import Iterator

from lipwire.errors import SettingError
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import Action, CommandRule, Config, HeadsetConfig, Pin, PinAction
from lipwire.service.config.values import OutputId, is_input, spelt_output, suggest

HIGH_AT_BOOT = frozenset({*range(9), 14})
PULLED_UP_ON_BOARD = frozenset({2, 3})


def pins_in_use(config: Config) -> dict[str, Pin]:
    """By the key that names each."""
    outputs = {key: action for key, action in _actions(config) if isinstance(action, PinAction)}
    return {**outputs, **_single_pins(config)}


def check_pins(config: Config) -> None:
    _check_wiring(config)
    actions = dict(_actions(config))
    switched_on = _check_sharing(actions)
    _check_exemptions(actions)
    _check_interlocks(config, switched_on)
    for name, command in config.commands.items():
        if command.stop and (command.only_while or command.lockout_seconds):
            raise SettingError(
                f"{key_path('commands', name)}: nothing may hold back a stop command. Keep only stop."
            )
        _check_conditions(config, key_path("commands", name, "only_while"), command, switched_on)


def _check_wiring(config: Config) -> None:
    first_use: dict[int, tuple[str, Pin]] = {}
    for key, use in pins_in_use(config).items():
        first_key, first = first_use.setdefault(use.pin, (key, use))
        if first is not use and not isinstance(use, PinAction):
            raise SettingError(
                f"{key}: pin {use.pin} is used twice, also by {first_key}. Choose another pin."
            )
        if first.active_high != use.active_high:
            raise SettingError(
                f"{key} and {first_key} give pin {use.pin} two polarities. Set active_high alike."
            )
        if use.active_high and use.pin in (
            HIGH_AT_BOOT if isinstance(use, PinAction) else PULLED_UP_ON_BOARD
        ):
            raise SettingError(
                f"{key}: pin {use.pin} is high while a Pi boots, which means on. Choose 9-13 or 15-27."
            )


def _check_conditions(config: Config, key: str, command: CommandRule, switched_on: set[OutputId]) -> None:
    outputs = [one for one in command.only_while if not is_input(one)]
    for name in command.only_while:
        if name not in outputs and name not in config.inputs:
            advice = suggest(str(name), config.inputs) if config.inputs else "Add it there."
            raise SettingError(f'{key}: "{name}" is not in [inputs]. {advice}')
    if idle := [one for one in outputs if one not in switched_on]:
        raise SettingError(
            f"{key}: no command in this file switches {spelt_output(idle[0])} on. "
            "Put only_while in the file that drives it, or name it in [inputs]."
        )
    own = [spelt_output(action.output) for action in command.actions if action.action != "off"]
    if own and outputs and set(outputs) <= _switched_off(config, command):
        raise SettingError(
            f"{key}: the command itself switches these outputs off, "
            f"so {own[0]} could not stay on. Add {own[0]} to only_while."
        )


def _switched_off(config: Config, command: CommandRule) -> set[OutputId]:
    """By its own actions, or by an interlock with an output that it switches on."""
    on = {action.output for action in command.actions if action.action != "off"}
    rivals = {one for lock in config.interlocks if on & set(lock.outputs) for one in lock.outputs}
    return (rivals | {action.output for action in command.actions}) - on


def _actions(config: Config) -> Iterator[tuple[str, Action]]:
    for name, command in config.commands.items():
        seen = set()
        for leaf, actions in (("gpio", command.gpio), ("coil", command.coil)):
            for index, action in enumerate(actions):
                key = key_path("commands", name, leaf, index)
                if command.stop and action.action != "off":
                    raise SettingError(
                        f"{key}: a stop command switches everything off, so it cannot switch on."
                    )
                if action.output in seen:
                    raise SettingError(
                        f"{key}: {spelt_output(action.output)} is used twice by one command. Remove one."
                    )
                seen.add(action.output)
                yield key, action


def _single_pins(config: Config) -> dict[str, Pin]:
    if isinstance(config, HeadsetConfig):
        gate = config.gate
        pins = {"gate.button": gate.button, "gate.permit": gate.permit, "feedback.led": config.feedback.led}
    else:
        pins = {"receive.permit": config.receive.permit}
    for name, one in config.inputs.items():
        if not is_input(name):
            raise SettingError(f"{key_path('inputs', name)} reads as an output. Name it for what it means.")
        if one.pin:
            pins[key_path("inputs", name)] = Pin(pin=one.pin, active_high=one.active_high)
    return {key: pin for key, pin in pins.items() if pin}


def _check_sharing(actions: dict[str, Action]) -> set[OutputId]:
    """Returns the outputs that some command switches on."""
    first_use: dict[OutputId, tuple[str, Action]] = {}
    for key, action in actions.items():
        if action.action != "off":
            first_key, first = first_use.setdefault(action.output, (key, action))
            if first is not action and not (first.shared and action.shared):
                raise SettingError(
                    f"{key}: {spelt_output(action.output)} is used twice, also by {first_key}. "
                    "Choose another, or add shared = true to both."
                )
            if first.exempt != action.exempt:
                raise SettingError(f"{key} and {first_key} differ in exempt. Set it alike.")
    return set(first_use)


def _check_exemptions(actions: dict[str, Action]) -> None:
    ended = {action.output for action in actions.values() if action.action in ("off", "toggle")}
    for key, action in actions.items():
        if action.exempt and action.latch and action.output not in ended:
            raise SettingError(
                f"{key} is latched and exempt from stops, so nothing would switch it off. "
                'Add a command with action = "off", or use max_seconds.'
            )


def _check_interlocks(config: Config, switched_on: set[OutputId]) -> None:
    for index, interlock in enumerate(config.interlocks):
        key, outputs = key_path("interlocks", index, "pins" if interlock.pins else "coils"), interlock.outputs
        if len(set(outputs)) < len(outputs):
            raise SettingError(f"{key} names a pin twice. List different ones.")
        if unused := [one for one in outputs if one not in switched_on]:
            raise SettingError(f"{key}: no command switches {spelt_output(unused[0])} on. Check the number.")
        for name, command in config.commands.items():
            if sum(action.output in outputs and action.action != "off" for action in command.actions) > 1:
                raise SettingError(
                    f"{key_path('commands', name, 'gpio' if command.gpio else 'coil')} switches on two of "
                    f"{key}. Remove one."
                )
