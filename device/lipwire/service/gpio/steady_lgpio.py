"""gpiozero's lgpio back end, on the right chip and without its two ways of switching a relay on by itself."""

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
from gpiozero.pins.local import LocalPiFactory

from lipwire.service.gpio.chip import Chip


class SteadyPin(LGPIOPin):  # type: ignore[misc]
    def output_with_state(self, state: bool) -> None:
        # gpiozero claims the line low and then sets it, which blips an active-low relay.
        # The pull holds the same level once the kernel has taken the line back.
        pull = lgpio.SET_PULL_UP if state else lgpio.SET_PULL_DOWN
        lgpio.gpio_free(self.factory._handle, self._number)
        lgpio.gpio_claim_output(self.factory._handle, self._number, int(state), pull)

    def close(self) -> None:
        """Leave the line as it is: gpiozero would let it float."""


class SteadyFactory(LGPIOFactory):  # type: ignore[misc]
    def __init__(self, chip: Chip) -> None:
        # Not LGPIOFactory's own: in gpiozero 2.0.1 it ignores its argument, and opens chip 0 or 4.
        LocalPiFactory.__init__(self)
        self._handle, self._chip = lgpio.gpiochip_open(chip.number), chip.number
        self.pin_class = SteadyPin
