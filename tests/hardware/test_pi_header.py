"""The real gpiozero over a model of lgpio and of the kernel's chips."""

import importlib
import sys
import types

import pytest
from gpiozero import OutputDevice

from lipwire.agent import layout
from lipwire.agent.doctor.board import check_pin_release
from lipwire.errors import SettingError
from lipwire.service.gpio.header import Header

OTHERS_ON_A_PI_5 = {number: f"gpio-brcmstb@{number}" for number in range(10, 14)}
# The revision, the label of each chip, and the header's chip.
BOARDS = {
    "Zero 2 W": (0x902120, {0: "pinctrl-bcm2835", 1: "brcmvirt-gpio"}, 0),
    "4": (0xC03114, {0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"}, 0),
    "5, early kernel": (0xC04170, {0: "gpio-brcmstb@107d508500", 4: "pinctrl-rp1"}, 4),
    "5, from 6.6.45": (0xC04170, {0: "pinctrl-rp1", **OTHERS_ON_A_PI_5}, 0),
    "5, recent kernel": (0xC04170, {**OTHERS_ON_A_PI_5, 15: "pinctrl-rp1"}, 15),
}


class Lgpio(types.ModuleType):
    """The calls that gpiozero makes, recording what each does to the line."""

    SET_PULL_NONE, SET_PULL_UP, SET_PULL_DOWN = 128, 32, 64
    RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 1, 2, 3
    error = type("error", (Exception,), {})

    def __init__(self, labels):
        super().__init__("lgpio")
        self.labels, self.driven, self.pull, self.is_output, self.chip = labels, [], None, False, None

    def gpiochip_open(self, chip):
        if chip not in self.labels:
            raise self.error("can not open gpiochip")
        return chip << 16

    def gpiochip_close(self, handle):
        pass

    def gpio_get_chip_info(self, handle):
        return [0, 54, f"gpiochip{handle >> 16}", self.labels[handle >> 16]]

    def gpio_free(self, handle, gpio):
        self.is_output = False

    def gpio_claim_input(self, handle, gpio, flags=0):
        self.is_output, self.pull = False, flags

    def gpio_claim_output(self, handle, gpio, level=0, flags=0):
        self.is_output, self.pull, self.chip = True, flags, handle >> 16
        self.driven.append(int(level))

    def gpio_write(self, handle, gpio, level):
        self.driven.append(int(level))

    def gpio_get_mode(self, handle, gpio):
        return 2 * self.is_output


@pytest.fixture
def board(monkeypatch, tmp_path):
    def boot(name):
        revision, labels, _ = BOARDS[name]
        for number in labels:
            (tmp_path / f"gpiochip{number}").touch()
        monkeypatch.setitem(sys.modules, "lgpio", Lgpio(dict(labels)))
        monkeypatch.setattr("gpiozero.pins.local.LocalPiFactory._get_revision", lambda _: revision)
        return sys.modules["lgpio"]

    monkeypatch.setattr("lipwire.service.gpio.chip.DEVICES", tmp_path)
    monkeypatch.setattr("gpiozero.Device.pin_factory", None)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    yield boot
    importlib.import_module("gpiozero.pins.local").LocalPiFactory.pins.clear()
    for module in ("gpiozero.pins.lgpio", "lipwire.service.gpio.steady_lgpio"):
        sys.modules.pop(module, None)


@pytest.mark.parametrize("name", BOARDS)
def test_the_header_is_found_by_its_label(board, name):
    lgpio, header = board(name), Header()
    header.output(17, active_high=True).value = True
    header.close()
    assert (lgpio.chip, lgpio.driven) == (BOARDS[name][2], [0, 1])


def test_no_other_chip_is_ever_driven(board):
    lgpio = board("5, early kernel")
    del lgpio.labels[4]
    with pytest.raises(SettingError, match=r"gpiochip0 is gpio-brcmstb.*gpiochip4 cannot be opened"):
        Header().output(17, active_high=True)
    assert lgpio.driven == []


def test_gpiozero_alone_blips_an_active_low_relay(board):
    """When this fails, gpiozero is mended and `SteadyPin.output_with_state` may not be needed."""
    lgpio = board("4")
    factory = importlib.import_module("gpiozero.pins.lgpio").LGPIOFactory()
    OutputDevice(17, active_high=False, pin_factory=factory).close()
    assert lgpio.driven == [0, 1]


@pytest.mark.parametrize(("active_high", "level", "pull"), [(False, 1, 32), (True, 0, 64)])
def test_a_line_is_claimed_at_its_safe_level_and_left_pulled_there(board, active_high, level, pull):
    lgpio, header = board("4"), Header()
    header.output(17, active_high=active_high)
    header.close()
    assert (lgpio.driven, lgpio.pull) == ([level], pull)


@pytest.mark.parametrize(
    ("name", "persist", "status"),
    [
        ("4", {"bcm2835": "N", "rp1": "Y"}, "ok"),
        ("4", {"bcm2835": "Y"}, "FAILED"),
        ("5, recent kernel", {"bcm2835": "Y", "rp1": "N"}, "ok"),
        ("5, recent kernel", {"bcm2835": "N", "rp1": "Y"}, "FAILED"),
        ("5, early kernel", {}, "skipped"),
    ],
)
def test_the_headers_own_driver_says_whether_a_crash_frees_a_pin(
    board, tmp_path, monkeypatch, name, persist, status
):
    board(name)
    monkeypatch.setattr(layout, "KERNEL_MODULES", tmp_path)
    for driver, value in persist.items():
        (folder := tmp_path / f"pinctrl_{driver}/parameters").mkdir(parents=True)
        (folder / "persist_gpio_outputs").write_text(f"{value}\n")
    assert check_pin_release().status == status
