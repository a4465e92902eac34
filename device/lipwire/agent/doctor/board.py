"""Checks of the board and its operating system."""

import os
import platform
import shutil
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from lipwire.agent import layout, units, vitals
from lipwire.agent.reports import Finding

LIBRARIES = ("lipwire", "numpy", "numba", "av", "picamera2", "gpiozero", "lgpio", "pyaudio")
CPU_SAMPLE_SECONDS = 1.0
MAX_SERVICE_CPU = 0.7  # of one core, since recognition runs on one thread
MIN_AVAILABLE_MB = 50
MAX_CELSIUS = 75  # a Pi slows itself down from 80
MIN_FREE_MB = 200


def describe_system() -> Finding:
    board = layout.BOARD.read_text().rstrip("\0\n") if layout.BOARD.exists() else "Not a Raspberry Pi"
    parts = [board, platform.machine(), platform.freedesktop_os_release()["PRETTY_NAME"]]
    parts += [f"Linux {platform.release()}", f"Python {platform.python_version()}"]
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            parts.append(f"{library} {version(library)}")
    return Finding.of("system", ", ".join(parts))


def check_cpu() -> Finding:
    detail = f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f}"
    if status := units.status():
        with suppress(OSError):  # the service may end meanwhile
            began, before = time.monotonic(), vitals.cpu_seconds(status["pid"])
            time.sleep(CPU_SAMPLE_SECONDS)
            share = (vitals.cpu_seconds(status["pid"]) - before) / (time.monotonic() - began)
            advice = "Lower camera.fps or the size, or use a faster Pi." if share > MAX_SERVICE_CPU else None
            return Finding.of("cpu", f"{detail}. The service takes {share:.0%} of one", problem=advice)
    return Finding.skipped("cpu", f"{detail}. The service is not running")


def check_memory() -> Finding:
    if not (mb := vitals.memory_figures_mb()):
        return Finding.skipped("memory", "Linux does not report it")
    detail = f"{mb['MemAvailable']} of {mb['MemTotal']} MB available, and {mb['SwapFree']} MB of swap"
    if mb.get("CmaTotal"):
        detail += f". {mb['CmaFree']} of {mb['CmaTotal']} MB free for the camera"
    if status := units.status():
        with suppress(OSError):
            detail += f". The service takes {vitals.memory_mb(status['pid']):.0f} MB"
    advice = "Stop other programs, and the desktop." if mb["MemAvailable"] < MIN_AVAILABLE_MB else None
    return Finding.of("memory", detail, problem=advice)


def check_pin_release() -> Finding:
    if (persist := vitals.outputs_persist()) is None:
        return Finding.skipped("boot", "The kernel does not say what happens to a pin after a crash")
    if persist:
        return Finding.of("boot", "A pin would stay on after a crash", problem=vitals.PERSIST_ADVICE)
    return Finding.of("boot", "The kernel releases a pin when its process dies")


def check_power() -> Finding:
    was_low = vitals.had_low_voltage()
    if was_low is None:
        return Finding.skipped("power", "No Pi firmware answers")
    if was_low:
        return Finding.of(
            "power", "The voltage has been low", problem="Use a stronger supply and a shorter cable."
        )
    return Finding.of("power", "No low voltage since the boot")


def check_temperature() -> Finding:
    if (celsius := vitals.celsius()) is None:
        return Finding.skipped("heat", "There is no sensor")
    advice = "Give it a heat sink and a vented case." if celsius > MAX_CELSIUS else None
    return Finding.of("heat", f"{celsius:.0f} C", problem=advice)


def check_storage() -> Finding:
    free_mb = shutil.disk_usage(layout.STATE).free >> 20
    advice = "Free some space before the next flash." if free_mb < MIN_FREE_MB else None
    return Finding.of("storage", f"{free_mb} MB free", problem=advice)
