"""Switches off what a killed service left on. It needs no configuration, which may have changed since."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from lipwire.errors import SettingError
from lipwire.service.config.values import AUTO_SPEAKER
from lipwire.service.gpio.header import Header
from lipwire.service.notices import Kind, Notice
from lipwire.service.supervision import CLAIM_FILE, PLC_FILE, write_status


def switch_off(runtime_dir: Path) -> None:
    claim_file, has_plc = runtime_dir / CLAIM_FILE, (runtime_dir / PLC_FILE).exists()
    if not (has_plc or claim_file.exists()):
        return
    claim: dict[str, Any] = {"active_high": {}, "tone_volume": 0}
    with suppress(FileNotFoundError):
        claim = json.loads(claim_file.read_text())
    header, failures = Header(), []
    for pin, active_high in claim["active_high"].items():
        try:
            header.output(int(pin), active_high=active_high)
        except SettingError as error:
            failures.append(error)
    if not failures:
        with suppress(OSError):
            claim_file.unlink()
    if has_plc:
        from lipwire.service.modbus.claim import make_plc_safe  # slow to import, so after the pins

        try:
            make_plc_safe(runtime_dir)
        except SettingError as error:
            failures.append(error)
    try:
        write_status(runtime_dir, {"online": False})
    except OSError as error:
        failures.append(
            SettingError(
                f"The pins are off, but {runtime_dir} cannot be written: {error.strerror}. Check the disk."
            )
        )
    if claim["tone_volume"]:
        from lipwire.service.outputs.speaker import Speaker  # slow to import, so after the pins

        speaker = Speaker(claim["tone_volume"], {}, lambda _: None, claim.get("speaker", AUTO_SPEAKER))
        speaker.tell(Notice(Kind.FAULT))
        speaker.close()
    if failures:
        raise failures[0]
