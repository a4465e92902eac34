"""Runs deploy/install.sh on a device."""

import shlex
import time
from contextlib import suppress

from lipwire.agent.bundle import digest
from lipwire.agent.wire import Report
from lipwire.errors import DeviceError
from lipwire_host.remote import ssh
from lipwire_host.remote.agent import NotSetUpError, ask
from lipwire_host.remote.kit import kit_archive, kit_files

UNPACK = 'folder=$(mktemp -d) && tar -xzmf - -C "$folder" && echo "$folder"'
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
# The installer starts each line for the user with STEP. After REBOOTING, the connection drops.
STEP, REBOOTING = "step: ", "Rebooting"
REBOOT_SECONDS = 300.0
RETRY_SECONDS = 2.0


class SudoPasswordError(DeviceError):
    """`sudo` on the device wants a password, or another one. Nothing has been changed."""


def is_set_up(target: str) -> bool:
    """Whether the device has just what `set_up` would install."""
    try:
        return bool(ask(target, "status")["installed"] == digest(kit_files()))
    except NotSetUpError:
        return False


def set_up(target: str, report: Report, sudo_password: str | None = None, *, dry_run: bool = False) -> None:
    """Installs or repairs everything but a release, and reboots if the boot settings changed."""
    if dry_run:
        _install(target, kit_archive(with_sample=False), "sh {}/deploy/install.sh --dry-run", b"", report)
        return
    with suppress(NotSetUpError):
        ask(target, "idle")
    # The password goes to sudo's input, where no list of processes shows it.
    sudo, secret = (
        ("sudo -n", b"") if sudo_password is None else ("sudo -S -p ''", f"{sudo_password}\n".encode())
    )
    _check_sudo(target, sudo, secret)
    boot_id = ssh.run(target, BOOT_ID)
    report("Packing the runtime")
    if _install(target, kit_archive(with_sample=True), f"{sudo} sh {{}}/deploy/install.sh", secret, report):
        _await_boot(target, boot_id)
    if not is_set_up(target):
        raise DeviceError(
            f"{target}: The installed agent does not answer. See /var/log/lipwire-setup.log there."
        )
    report("Set up")


def _check_sudo(target: str, sudo: str, secret: bytes) -> None:
    status, error_line = ssh.run(target, f"env LC_ALL=C {sudo} true", secret)
    if status and "password" in error_line:
        problem = "refused the password. Give the right one" if secret else "needs a password"
        raise SudoPasswordError(f"{target}: sudo {problem}.")
    if status:
        raise DeviceError(f"{target}: sudo failed ({error_line}). Log in as a user who may use sudo.")


def _install(target: str, archive: bytes, command: str, secret: bytes, report: Report) -> bool:
    """Returns whether the device is about to reboot."""
    status, folder = ssh.run(target, _in_sh(UNPACK), archive)
    if status:
        raise DeviceError(f"{target}: The installer cannot be unpacked ({folder}). Free some space there.")
    folder, step = shlex.quote(folder), ""
    with ssh.session(target, _in_sh(f"{command.format(folder)}; s=$?; rm -rf {folder}; exit $s")) as remote:
        remote.feed(secret)
        for line in remote.output:
            if (text := line.decode(errors="replace").strip()).startswith(STEP):
                report(step := text.removeprefix(STEP))
        if step.startswith(REBOOTING):
            return True
        status, error_line = remote.finish()
    if status:
        raise DeviceError(f"{target}: {error_line}")
    return False


def _in_sh(script: str) -> str:
    """The login shell may not be a POSIX shell."""
    return f"sh -c {shlex.quote(script)}"


def _await_boot(target: str, old_boot_id: tuple[int, str]) -> None:
    deadline = time.monotonic() + REBOOT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(RETRY_SECONDS)
        with suppress(ssh.UnreachableError):
            if (boot_id := ssh.run(target, BOOT_ID)) != old_boot_id and boot_id[0] == 0:
                return
    raise DeviceError(f"{target} has not come back from its reboot. Check its power, then run this again.")
