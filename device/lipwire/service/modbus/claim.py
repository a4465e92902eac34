"""Connects to the PLC of a headset or a receiver, and makes it safe however the service ends."""

from contextlib import ExitStack, suppress
from pathlib import Path

from lipwire.errors import SettingError
from lipwire.service.modbus.plc import Plc, PlcMap
from lipwire.service.notices import Tell, warning
from lipwire.service.supervision import PLC_FILE, write_json

NOT_MADE_SAFE = "Its coils may still be on"


def connect(plc: Plc, runtime_dir: Path | None, tell: Tell, stack: ExitStack) -> None:
    """Closing `stack` writes the safe state."""
    from lipwire.service.modbus.link import PlcLink

    def close() -> None:
        if not link.close():
            tell(warning(f"{plc.problem or 'The PLC does not answer'}. {NOT_MADE_SAFE}."))
        elif runtime_dir:
            with suppress(OSError):
                (runtime_dir / PLC_FILE).unlink()

    if runtime_dir:
        try:
            write_json(runtime_dir / PLC_FILE, plc.owned.model_dump(mode="json"))
        except OSError as error:
            raise SettingError(
                f"{runtime_dir} cannot be written: {error.strerror}. Choose another."
            ) from error
    link = PlcLink(plc)
    stack.callback(close)
    link.start()


def make_plc_safe(runtime_dir: Path) -> None:
    """For the PLC of a service that was killed, or that could not reach it at its end."""
    from lipwire.service.modbus.link import PlcLink

    plc = Plc(PlcMap.model_validate_json((runtime_dir / PLC_FILE).read_bytes()), (), lambda _: None)
    link = PlcLink(plc)
    link.start()
    if not link.close():
        raise SettingError(f"{plc.problem or 'The PLC does not answer'}. {NOT_MADE_SAFE}.")
    with suppress(OSError):
        (runtime_dir / PLC_FILE).unlink()
