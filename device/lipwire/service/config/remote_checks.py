"""Checks of what a configuration sends to a PLC, or publishes on topics of its own."""

from lipwire.errors import SettingError
from lipwire.service.bindings import PLACEHOLDER
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import Config, Register

MAX_COILS = 200


def check_plc(config: Config) -> None:
    users = {
        key_path("commands", name, "coil" if rule.coil else "register"): rule.coil or rule.registers
        for name, rule in config.commands.items()
    }
    keys = [key for key, used in users.items() if used]
    keys += [key_path("inputs", name) for name, one in config.inputs.items() if one.pin is None]
    if not config.modbus:
        if keys:
            raise SettingError(f'{keys[0]} needs a PLC. Add [modbus] with url = "tcp://HOST:502".')
        return
    owners = {
        action.address: key_path("commands", name, "coil", index)
        for name, rule in config.commands.items()
        for index, action in enumerate(rule.coil)
    }
    if len(owners) > MAX_COILS:
        raise SettingError(f"[commands] drives over {MAX_COILS} coils. Use fewer.")
    others = {"modbus.heartbeat_coil": config.modbus.heartbeat_coil}
    others |= {key_path("inputs", name): one.coil for name, one in config.inputs.items()}
    for key, address in others.items():
        if address is not None and (first := owners.setdefault(address, key)) != key:
            raise SettingError(f"{key}: coil {address} is used twice, also by {first}. Choose another coil.")
    _check_registers(config)


def check_publications(config: Config) -> None:
    for name, rule in config.commands.items():
        key = key_path("commands", name, "publish")
        if rule.publish and not config.mqtt:
            raise SettingError(f'{key} needs a broker. Add [mqtt] with url = "mqtt://HOST:1883".')
        if rule.stop and any(
            found["slot"] for one in rule.publish for found in PLACEHOLDER.finditer(one.payload)
        ):
            raise SettingError(f"{key} is also sent on a fault, which has no slots. Remove the slot.")


def _check_registers(config: Config) -> None:
    first_safe: dict[int, tuple[str, Register]] = {}
    for name, rule in config.commands.items():
        for index, register in enumerate(rule.registers):
            key = key_path("commands", name, "register", index)
            if rule.stop:
                raise SettingError(f"{key}: a stop sets no value. Put safe_value where the register is set.")
            if register.address in (earlier.address for earlier in rule.registers[:index]):
                raise SettingError(f"{key}: one command sets register {register.address} twice. Remove one.")
            if register.safe_value is not None:
                first_key, first = first_safe.setdefault(register.address, (key, register))
                if first.safe_value != register.safe_value:
                    raise SettingError(f"{key} and {first_key} differ in safe_value. Set it alike.")
