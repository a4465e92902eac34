"""Claims the pins and coils of a headset or a receiver, and switches them off however the service ends."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from lipwire.errors import RestartError, SettingError
from lipwire.service.config.schema import Config, Input, Pin
from lipwire.service.config.values import AUTO_SPEAKER, OutputId
from lipwire.service.gpio.bank import PinBank
from lipwire.service.gpio.header import Header, Line
from lipwire.service.modbus.claim import connect
from lipwire.service.modbus.plc import Plc, PlcMap
from lipwire.service.notices import Tell, describe
from lipwire.service.supervision import CLAIM_FILE, write_json


class ClaimedPins:
    """Closing `stack` switches the pins off and releases them."""

    def __init__(
        self,
        config: Config,
        header: Header,
        runtime_dir: Path | None,
        tell: Tell,
        stack: ExitStack,
        *,
        led: Pin | None = None,
        tone_volume: float = 0.0,
        speaker: str = AUTO_SPEAKER,
        simulate_plc: bool = False,
    ) -> None:
        self._header, self._simulate_plc = header, simulate_plc
        self._timer_failure: Exception | None = None
        polarity = {act.pin: act.active_high for command in config.commands.values() for act in command.gpio}
        claimed = polarity | ({led.pin: led.active_high} if led else {})
        real = {pin: high for pin, high in claimed.items() if header.is_real(pin)}
        self._claim_file = (
            runtime_dir / CLAIM_FILE if runtime_dir and (real or not header.simulated) else None
        )
        if runtime_dir:
            try:
                runtime_dir.mkdir(parents=True, exist_ok=True)
                if self._claim_file:
                    claim = {"active_high": real, "tone_volume": tone_volume, "speaker": speaker}
                    write_json(self._claim_file, claim)
            except OSError as error:
                raise SettingError(
                    f"{runtime_dir} cannot be written: {error.strerror}. Choose another."
                ) from error
        stack.callback(header.close)
        lines: dict[OutputId, Line] = {
            pin: header.output(pin, active_high=high) for pin, high in polarity.items()
        }
        self.led = header.output(led.pin, active_high=led.active_high) if led else None
        owned = PlcMap.of(config)
        self.plc = plc = Plc(owned, config.inputs.values(), tell) if owned else None
        self.bank = PinBank(
            {**lines, **(plc.lines if plc else {})},
            config.interlocks,
            tell,
            inputs={name: self._input(source) for name, source in config.inputs.items()},
            confirmed_off_at=plc.confirmed_off_at if plc else lambda _: -math.inf,
        )
        if plc and not simulate_plc:
            plc.on_dropped = self.bank.switch_off
            connect(plc, runtime_dir, tell, stack)
        stack.callback(self._close)
        threading.Thread(target=self._run_timers, name="pins", daemon=True).start()

    def reader(self, pin: Pin | None, *, absent: bool) -> Callable[[], bool]:
        """Reads an input, or gives `absent` where none is configured."""
        return self._header.input(pin.pin, active_high=pin.active_high) if pin else lambda: absent

    def check(self) -> None:
        """Call from the main loop. Raises if the thread that keeps the time limits has failed."""
        if self._timer_failure:
            raise RestartError(f"A pin cannot be switched: {describe(self._timer_failure)}")

    def _input(self, source: Input) -> Callable[[], bool]:
        if source.pin:
            return self._header.input(source.pin, active_high=source.active_high)
        assert self.plc
        return (lambda: True) if self._simulate_plc else partial(self.plc.is_active, source)

    def _run_timers(self) -> None:
        try:
            self.bank.run_timers()
        except Exception as error:
            self._timer_failure = error

    def _close(self) -> None:
        try:
            self.bank.close()
            if self.led:
                self.led.value = False
        except Exception as error:
            raise RestartError(f"A pin cannot be switched off: {describe(error)}") from error
        if self._claim_file:
            with suppress(OSError):
                self._claim_file.unlink()
