"""Checks that the pins of a configuration can be wired together."""

from collections.abc import Iterator

from lipwire.errors import SettingError
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import Config, HeadsetConfig, Pin, PinAction, PinCommand

HIGH_AT_BOOT = frozenset({*range(9), 14})
PULLED_UP_ON_BOARD = frozenset({2, 3})


def pins_in_use(config: Config) -> dict[str, Pin]:
    """By the key that names each."""
    return {**dict(_actions(config)), **_single_pins(config)}


def check_pins(config: Config) -> None:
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
    switched_on = _check_sharing(dict(_actions(config)))
    _check_interlocks(config, switched_on)
    for name, command in config.commands.items():
        if command.stop and (command.only_while or command.lockout_seconds):
            raise SettingError(
                f"{key_path('commands', name)}: nothing may hold back a stop command. Keep only stop."
            )
        if idle := set(command.only_while) - switched_on:
            raise SettingError(
                f"{key_path('commands', name, 'only_while')}: no command in this file switches "
                f"pin {min(idle)} on. Put only_while in the file that drives the pin."
            )
        own = [action.pin for action in command.gpio if action.action != "off"]
        if own and command.only_while and set(command.only_while) <= _switched_off(config, command):
            raise SettingError(
                f"{key_path('commands', name, 'only_while')}: the command itself switches these pins off, "
                f"so pin {own[0]} could not stay on. Add pin {own[0]} to only_while."
            )


def _switched_off(config: Config, command: PinCommand) -> set[int]:
    """By its own actions, or by an interlock with a pin that it switches on."""
    on = {action.pin for action in command.gpio if action.action != "off"}
    rivals = {pin for interlock in config.interlocks if on & set(interlock.pins) for pin in interlock.pins}
    return (rivals | {action.pin for action in command.gpio}) - on


def _actions(config: Config) -> Iterator[tuple[str, PinAction]]:
    for name, command in config.commands.items():
        for index, action in enumerate(command.gpio):
            key = key_path("commands", name, "gpio", index)
            if command.stop and action.action != "off":
                raise SettingError(f"{key}: a stop command switches everything off, so it cannot switch on.")
            if action.pin in (earlier.pin for earlier in command.gpio[:index]):
                raise SettingError(f"{key}: pin {action.pin} is used twice by one command. Remove one.")
            yield key, action


def _single_pins(config: Config) -> dict[str, Pin]:
    if isinstance(config, HeadsetConfig):
        gate = config.gate
        pins = {"gate.button": gate.button, "gate.permit": gate.permit, "feedback.led": config.feedback.led}
    else:
        pins = {"receive.permit": config.receive.permit}
    return {key: pin for key, pin in pins.items() if pin}


def _check_sharing(actions: dict[str, PinAction]) -> set[int]:
    """Returns the pins that some command switches on."""
    first_use: dict[int, tuple[str, PinAction]] = {}
    for key, action in actions.items():
        if action.action != "off":
            first_key, first = first_use.setdefault(action.pin, (key, action))
            if first is not action and not (first.shared and action.shared):
                raise SettingError(
                    f"{key}: pin {action.pin} is used twice, also by {first_key}. "
                    "Choose another pin, or add shared = true to both."
                )
    return set(first_use)


def _check_interlocks(config: Config, switched_on: set[int]) -> None:
    for index, interlock in enumerate(config.interlocks):
        key = key_path("interlocks", index, "pins")
        if len(set(interlock.pins)) < len(interlock.pins):
            raise SettingError(f"{key} names a pin twice. List different pins.")
        if unused := set(interlock.pins) - switched_on:
            raise SettingError(f"{key}: no command switches pin {min(unused)} on. Check the number.")
        for name, command in config.commands.items():
            if sum(action.pin in interlock.pins and action.action != "off" for action in command.gpio) > 1:
                raise SettingError(
                    f"{key_path('commands', name, 'gpio')} switches on two of {key}. Remove one."
                )
