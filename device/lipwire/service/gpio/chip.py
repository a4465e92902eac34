"""Which of the kernel's GPIO chips is the Pi's header. Its number varies: 0, 4 or 15 on a Pi 5."""

from pathlib import Path
from typing import NamedTuple

DEVICES = Path("/dev")
# The chip's label on a Pi 5, a Pi 4 and older boards, and the kernel module that drives it.
DRIVERS = {
    "pinctrl-rp1": "pinctrl_rp1",
    "pinctrl-bcm2711": "pinctrl_bcm2835",
    "pinctrl-bcm2835": "pinctrl_bcm2835",
}


class Chip(NamedTuple):
    number: int
    label: str


def header_chip() -> Chip:
    """Raises `OSError` if there is none, and `ImportError` without lgpio."""
    import lgpio

    others = []
    for number in sorted(int(path.name.removeprefix("gpiochip")) for path in DEVICES.glob("gpiochip[0-9]*")):
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error:
            others.append(f"gpiochip{number} cannot be opened")
            continue
        try:
            label = lgpio.gpio_get_chip_info(handle)[3]
        finally:
            lgpio.gpiochip_close(handle)
        if label in DRIVERS:
            return Chip(number, label)
        others.append(f"gpiochip{number} is {label}")
    raise OSError(f"no GPIO chip is a Pi's header: {', '.join(others) or 'there is none'}")
