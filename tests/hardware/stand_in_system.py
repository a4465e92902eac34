"""The stand-in's `sudo` and `systemctl`. It runs the units' own command lines, unconfined.

Its `sudo` runs nothing that it is given. In place of the installer, it notes which kit came.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(os.environ["LIPWIRE_ROOT"])
UNITS = Path(__file__).parents[2] / "systemd"
JOURNAL = ROOT / "journal"


def setting(unit, key):
    value = re.search(rf"(?m)^{key}=(.*)", (UNITS / unit).read_text())[1]
    value = re.sub(r"(?<!\S)/(?=run|opt)", f"{ROOT}/", value)
    return value.replace("${RUNTIME_DIRECTORY}", str(ROOT / "run" / Path(unit).stem))


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def stop(unit):
    pid_file = ROOT / f"{unit}.pid"
    if pid_file.exists():
        pid = int(pid_file.read_text())
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        while is_alive(pid):
            time.sleep(0.02)
        pid_file.unlink()
    shutil.rmtree(ROOT / "run" / Path(unit).stem, ignore_errors=True)


def start(unit):
    if not Path(setting(unit, "ConditionPathExists")).exists():
        return
    with JOURNAL.open("ab") as journal:
        service = subprocess.Popen(
            setting(unit, "ExecStart").split(),
            env=os.environ | {"LIPWIRE_STATE_DIR": f"{ROOT}{setting(unit, 'Environment=LIPWIRE_STATE_DIR')}"},
            stdin=subprocess.DEVNULL,
            stdout=journal,
            stderr=journal,
            start_new_session=True,
        )
    (ROOT / f"{unit}.pid").write_text(str(service.pid))
    while not (ROOT / "run" / Path(unit).stem / "status.json").exists():
        if service.poll() is not None:
            sys.exit(f"Job for {unit} failed.")
        time.sleep(0.02)


def systemctl(verb, *units):
    for unit in units:
        stop(unit)
    for unit in units if verb == "restart" else ():
        start(unit)


def sudo(*words):
    if words[1] == "systemctl":
        return systemctl(*words[2:])
    if words[1] == "journalctl":
        return print(JOURNAL.read_text())
    if password := (ROOT / "sudo-password").read_text():
        if "-n" in words:
            sys.exit("sudo: a password is required")
        if sys.stdin.readline() != f"{password}\n":
            sys.exit("sudo: 1 incorrect password attempt")
    if words[-1].endswith("/deploy/install.sh"):
        print("step: Installing the stand-in's agent")
        shutil.copy(Path(words[-1]).parents[1] / "digest", ROOT / "opt/lipwire/installed")
    return None


{"sudo": sudo, "systemctl": systemctl}[sys.argv[1]](*sys.argv[2:])
