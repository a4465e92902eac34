"""Where things are on a device. deploy/install.sh and the units use the same paths."""

import os
from pathlib import Path

ROOT = Path(os.environ.get("LIPWIRE_ROOT", "/"))

# The runtime that `lipwire setup` installed last, and the digest of all that it installed.
RUNTIME = ROOT / "opt/lipwire/runtime"
INSTALLED = ROOT / "opt/lipwire/installed"

STATE = ROOT / "var/lib/lipwire"
RELEASES = STATE / "releases"
CURRENT = STATE / "current"
LIBRARIES = STATE / "libraries"
CLIP = STATE / "clip"
# Pairing keys are outside the releases, so that a rollback does not bring an old one back.
KEYS = STATE / "keys"
NOTES = STATE / "notes"
# The journal and the clips: all that a service may write to.
RECORDS = STATE / "records"
# A link to the release that the last rollback aimed for, until the host has shown the outcome.
UNREPORTED_ROLLBACK = STATE / "unreported-rollback"

# The units start ACTIVE. It is in memory, and each boot points it at CURRENT: so no trial survives one.
ACTIVE = ROOT / "run/lipwire-agent/active"
REHEARSAL = ROOT / "run/lipwire-agent/rehearsal"
LOCK = ROOT / "run/lipwire-agent/lock"
SERVICE_FOLDERS = (ROOT / "run/lipwire", ROOT / "run/lipwire-receiver")

KERNEL_MODULES = ROOT / "sys/module"
MEMORY = ROOT / "proc/meminfo"
BOARD = ROOT / "proc/device-tree/model"
TEMPERATURE = ROOT / "sys/class/thermal/thermal_zone0/temp"
