"""Claims pins on the Pi's header, or simulated ones."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Protocol

from gpiozero import Device, Factory, InputDevice, OutputDevice
from gpiozero.pins.mock import MockFactory, MockPin

from lipwire.errors import SettingError
from lipwire.service.gpio.chip import header_chip


class Line(Protocol):
    value: bool


class _SimulatedPin(MockPin):  # type: ignore[misc]
    def _set_state(self, value: bool) -> None:
        super()._set_state(value)
        self.clear_states()  # the mock's history would grow for ever


class Header:
    def __init__(self, *, simulated: bool = False, real_pins: Collection[int] = ()) -> None:
        """`real_pins` are exempt from being `simulated`."""
        self.simulated = simulated
        self._simulator = MockFactory(pin_class=_SimulatedPin) if simulated else None
        self._real_pins = real_pins
        self._factory: Factory | None = None
        self._claimed: list[Device] = []

    def is_real(self, pin: int) -> bool:
        return not self.simulated or pin in self._real_pins

    def output(self, pin: int, *, active_high: bool) -> Line:
        """An output that starts off."""
        with self._claiming(pin):
            device = OutputDevice(
                pin,
                active_high=active_high,
                initial_value=False,
                pin_factory=self._factory if self.is_real(pin) else self._simulator,
            )
        self._claimed.append(device)
        line: Line = device
        return line

    def input(self, pin: int, *, active_high: bool) -> Callable[[], bool]:
        """Reads an input, which is pulled so that a broken wire is inactive. Simulated inputs are active."""
        if not self.is_real(pin):
            return lambda: True
        with self._claiming(pin):
            device = InputDevice(pin, pull_up=not active_high, pin_factory=self._factory)
        self._claimed.append(device)
        return lambda: bool(device.is_active)

    def close(self) -> None:
        for device in self._claimed:
            device.close()

    @contextmanager
    def _claiming(self, pin: int) -> Iterator[None]:
        try:
            # A back end that the user has chosen through gpiozero stands.
            chosen = self._factory or Device.pin_factory or os.environ.get("GPIOZERO_PIN_FACTORY")
            if self.is_real(pin) and not chosen:
                from lipwire.service.gpio.steady_lgpio import SteadyFactory

                self._factory = SteadyFactory(header_chip())
            yield
        except Exception as error:  # each back end has exceptions of its own
            raise SettingError(
                f"Pin {pin} cannot be claimed ({error}). On a Pi, install python3-lgpio, join the group gpio "
                "and stop whatever else uses the pin. Elsewhere, add --simulate-pins."
            ) from error
