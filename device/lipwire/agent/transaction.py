"""Flash and rollback. A release becomes current only after it has passed its checks and run healthily."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO

from lipwire.agent import bundle, details, layout, libraries, releases, units, vitals
from lipwire.agent.keys import KeyChange
from lipwire.agent.reports import problems_of
from lipwire.agent.wire import Fields, Report
from lipwire.errors import DeviceError, LipwireError
from lipwire.service.pairing import Key

HEALTHY_SECONDS = 2.0
TRIAL_TIMEOUT_SECONDS = 20.0
# The check may have to compile kernels, which takes about 270 MB. deploy/install.sh has the same limit.
COMPILE_MB = 450
# As the unit's TimeoutStartSec.
EXAMINE_SECONDS = 900


def flash(packed: bytes, report: Report) -> str:
    with units.locked() as lock:
        files, current = dict(bundle.unpack(packed)), releases.at(layout.CURRENT)
        key = Key(files.pop(bundle.KEY_FILE)) if bundle.KEY_FILE in files else None
        about = files.pop(bundle.ABOUT_FILE, None)
        if current and _is_running(current, files) and not KeyChange.needed(current, key):
            report("Nothing has changed")
            details.keep(current, about)
            return current.name
        units.refuse_while_on()
        try:
            report("Writing the release beside the running one")
            release = releases.write(files)
            _install_libraries(release, report)
            _switch_to(release, lock, report, KeyChange.needed(release, key), keep_broker=True)
            details.keep(release, about)
        finally:
            releases.prune()
    return release.name


def roll_back(report: Report) -> str:
    """The host calls `mark_reported` afterwards. Until then, a repeat goes no further back."""
    with units.locked() as lock:
        history = releases.history()
        if history and releases.at(layout.UNREPORTED_ROLLBACK) == history[0]:
            report(
                "The last rollback lost its connection, but it did finish. Run this again to go further back"
            )
            return history[0].name
        units.refuse_while_on()
        if len(history) < 2:
            raise DeviceError("There is no earlier release to return to. Flash the one that you want.")
        releases.point(layout.UNREPORTED_ROLLBACK, history[1].folder)
        _switch_to(history[1], lock, report, None, keep_broker=False)
    return history[1].name


def mark_reported() -> None:
    layout.UNREPORTED_ROLLBACK.unlink(missing_ok=True)


def _install_libraries(release: releases.Release, report: Report) -> None:
    with _adding_outcome():
        plugins = release.config().plugins
        if requirements := [requirement for plugin in plugins for requirement in plugin.requirements]:
            releases.add_libraries(release, libraries.install(requirements, report))


@contextmanager
def _adding_outcome() -> Iterator[None]:
    """Adds to an error which release the device keeps."""
    old = releases.at(layout.CURRENT)
    try:
        yield
    except LipwireError as error:
        outcome = f"Release {old.name} stays." if old else "Nothing was installed."
        raise DeviceError(f"{error} {outcome}") from error


def _is_running(current: releases.Release, files: bundle.Files) -> bool:
    same_runtime = (current.folder / releases.RUNTIME_LINK).resolve() == layout.RUNTIME.resolve()
    is_healthy = releases.at(layout.ACTIVE) == current and not _problem(units.status(), needs_broker=False)
    return same_runtime and is_healthy and current.files() == files


def _switch_to(
    release: releases.Release, lock: IO[bytes], report: Report, change: KeyChange | None, *, keep_broker: bool
) -> None:
    with _adding_outcome():
        report("Verifying checksums")
        release.verify()
        if change:
            change.prepare()
        has_room = vitals.memory_figures_mb().get("MemAvailable", COMPILE_MB) >= COMPILE_MB
        if has_room:
            _examine(release, report)
        needs_broker = keep_broker and (units.status() or {}).get("broker") is True
        report("Stopping the service")
        with units.service_paused(lock) as pause, change.on_trial() if change else nullcontext():
            if not has_room:
                _examine(release, report)
            report(f"Starting release {release.name} on trial")
            pause.start(release)
            report("Waiting for it to be healthy")
            status = _await_health(needs_broker)
            if status["broker"] is False:
                report("Warning: it has not reached its broker, and keeps trying")
            for problem in problems_of(status):
                report(f"Warning: {problem}")
            report("Making it the current release")
            releases.point(layout.CURRENT, release.folder)
            pause.keep = True
    if vitals.outputs_persist():
        report(f"Warning: a pin would stay on after a crash. {vitals.PERSIST_ADVICE}")
    if change and change.old:
        report(
            f'Warning: its pairing key was replaced. Flash "{change.headset}" and each of its receivers '
            "from this computer"
        )


def _examine(release: releases.Release, report: Report) -> None:
    report("Checking the configuration" + (" and running the self-test" if release.is_headset else ""))
    python = release.folder / releases.RUNTIME_LINK / "python"
    command = [str(python), "-m", "lipwire.agent.examine", str(release.config_file)]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=EXAMINE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise DeviceError("The check did not finish. Importing a plugin must not wait or loop.") from None
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        raise DeviceError(said or f"The check was killed ({done.returncode}). Is the device out of memory?")


def _await_health(needs_broker: bool) -> Fields:
    """One process must stay healthy for a while: a service that keeps restarting does not pass."""
    deadline, first, problem = time.monotonic() + TRIAL_TIMEOUT_SECONDS, None, None
    while time.monotonic() < deadline:
        now = units.status()
        problem = _problem(now, needs_broker)
        if now is None or problem:
            first = None
        elif first is None or first["pid"] != now["pid"]:
            first = now
        elif now["monotonic"] - first["monotonic"] >= HEALTHY_SECONDS:
            return now
        time.sleep(units.POLL_SECONDS)
    cause = problem if units.status() and problem else f"it keeps stopping: {units.last_error()}"
    raise DeviceError(f"The release did not become healthy ({cause}). See lipwire doctor.")


def _problem(status: Fields | None, needs_broker: bool) -> str | None:
    if status is None:
        return "not running"
    if needs_broker and status["broker"] is False:
        return "it cannot reach its broker, and the last one could"
    # Not "healthy", which a missing speaker clears. A rollback may start release 0.1, which has only that.
    return None if status.get("operational", status["healthy"]) else status.get("fault") or "not ready"
