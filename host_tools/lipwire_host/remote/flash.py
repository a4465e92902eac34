"""Flashes a release over SSH or onto a card, and rolls one back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lipwire.agent.wire import Fields, Report
from lipwire.errors import DeviceError, SettingError
from lipwire.service import pairing
from lipwire_host.files import write_atomically
from lipwire_host.remote import receivers
from lipwire_host.remote.agent import CutOffError, ask
from lipwire_host.remote.release import Draft, build_release, draft_release
from lipwire_host.remote.replacing import DEFAULT_OPTIONS, FlashOptions, check_not_worse
from lipwire_host.remote.setup import is_set_up, set_up
from lipwire_host.remote.ssh import check_target

# On the card's boot partition. The installer leaves CARD_MARK, and deploy/card.sh takes CARD_RELEASE.
CARD_MARK, CARD_RELEASE, CARD_RESULT = "lipwire-ready.txt", "lipwire-release.zip", "lipwire-result.txt"
OUTCOME_UNKNOWN = "The device finishes or rolls back by itself: see lipwire status."


def flash(
    target: str,
    model: Path | None,
    config: Path,
    report: Report,
    sudo_password: str | None = None,
    options: FlashOptions = DEFAULT_OPTIONS,
) -> None:
    """Sets the device up first if needed. Only that uses `sudo_password`."""
    check_target(target)
    with reporting_interrupt(report):
        report("Checking the model and the configuration")
        draft = draft_release(model, config)
    send_release(target, draft, report, sudo_password, options)


def send_release(
    target: str,
    draft: Draft,
    report: Report,
    sudo_password: str | None = None,
    options: FlashOptions = DEFAULT_OPTIONS,
) -> None:
    with reporting_interrupt(report):
        if not is_set_up(target):
            set_up(target, report, sudo_password)
        adopt_key(target, draft, report)
        release, before = draft.packed(report, options.note), ask(target, "status")
        check_not_worse(target, draft, before, options, report)
        report("Uploading")
    _switch(target, "flash", release, before, report)
    receivers.remember(target, draft.config)


def adopt_key(target: str, draft: Draft, report: Report) -> None:
    """A computer without the pairing key takes the device's, so that the device stays paired."""
    path = pairing.key_path_of(draft.config)
    if not draft.takes_key or os.path.lexists(path):
        return
    if secret := ask(target, "key", headset=pairing.headset_name(draft.config))["key"]:
        pairing.write_key(path, pairing.Key(bytes.fromhex(secret)))
        report(f"Copied the pairing key of {target} to {path}")


def roll_back(target: str, report: Report) -> None:
    with reporting_interrupt(report):
        before = ask(target, "status")
    _switch(target, "rollback", b"", before, report)
    # If this fails, the next rollback only reports this one again.
    with suppress(DeviceError):
        ask(target, "mark reported")


def flash_card(card: Path, model: Path | None, config: Path, report: Report, note: str | None = None) -> None:
    if not (card / CARD_MARK).is_file():
        raise SettingError(
            f"{card} is not the boot partition of a device that is set up: it has no {CARD_MARK}. "
            "Give the drive named bootfs, or run lipwire setup on the device first."
        )
    write_atomically(card / CARD_RELEASE, build_release(model, config, report, note))
    (card / CARD_RESULT).unlink(missing_ok=True)  # it would be read as the outcome of this release
    report(f"Eject the card and start the device. It writes the outcome to {CARD_RESULT}.")


@contextmanager
def reporting_interrupt(report: Report) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        report("Interrupted. No release was sent, so the device keeps the one that it has.")
        raise


def _switch(target: str, verb: str, release: bytes, before: Fields, report: Report) -> None:
    """The device finishes a request without the host, so after an interruption this asks for the outcome."""
    try:
        report(f"Release {ask(target, verb, report, release)['release']} is running")
    except KeyboardInterrupt:
        report(f"Interrupted, but the device may go on with the {verb}. Waiting for it (Ctrl+C to leave)")
        report(_outcome(target, verb, before))
        raise
    except CutOffError as error:
        report("The connection has ended. Asking the device what it runs")
        raise CutOffError(f"{error} {_outcome(target, verb, before)}") from error


def _outcome(target: str, verb: str, before: Fields) -> str:
    try:
        now = ask(target, "final status")
    except (DeviceError, KeyboardInterrupt):
        return OUTCOME_UNKNOWN
    if not now["releases"]:
        return "Nothing was installed."
    result = "changed nothing" if now["releases"][:1] == before["releases"][:1] else "did finish"
    state = "running" if now["service"] else "current, but not running"
    return f"The {verb} {result}: release {now['releases'][0]} is {state}."
