"""What Linux tells of a process and of the board."""

import os
import re
import subprocess
from pathlib import Path

from lipwire.agent import layout
from lipwire.service.gpio.chip import DRIVERS, header_chip

# Bits of `vcgencmd get_throttled`: now, and at some time since the boot.
LOW_VOLTAGE_BITS = 1 << 0 | 1 << 16
PERSIST_ADVICE = "Run lipwire setup again and reboot. If that does not help, upgrade the system with apt."


def memory_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory_figures_mb() -> dict[str, int]:
    """By their names in /proc/meminfo."""
    text = layout.MEMORY.read_text() if layout.MEMORY.exists() else ""
    return {name: int(kb) >> 10 for name, kb in re.findall(r"(?m)^(\w+): +(\d+) kB", text)}


def outputs_persist() -> bool | None:
    """Whether the kernel keeps driving a pin after its process has died. config.txt does not tell."""
    try:
        # A Pi 5 has both drivers, and strict_gpiod changes only the header's.
        driver = layout.KERNEL_MODULES / DRIVERS[header_chip().label]
        return (driver / "parameters/persist_gpio_outputs").read_text().strip() != "N"
    except (ImportError, OSError):
        return None


def celsius() -> float | None:
    return int(layout.TEMPERATURE.read_text()) / 1000 if layout.TEMPERATURE.exists() else None


def had_low_voltage() -> bool | None:
    """None where no Pi firmware answers."""
    try:
        answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout
    except FileNotFoundError:
        return None
    flags = re.match(r"throttled=0x([0-9a-f]+)", answer)
    return bool(int(flags[1], 16) & LOW_VOLTAGE_BITS) if flags else None
