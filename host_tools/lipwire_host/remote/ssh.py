"""Commands on a device, through the system's `ssh` with the user's own keys, settings and known hosts."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from lipwire.errors import DeviceError, SettingError

TARGET = re.compile(r"(?!-)[\w.@:%/\[\]+-]{1,300}")
OPTIONS = {
    "BatchMode": "yes",
    "ConnectTimeout": "15",
    "ServerAliveInterval": "5",
    "ServerAliveCountMax": "4",
    "RemoteCommand": "none",
    "ClearAllForwardings": "yes",
}
SSH_FAILED = 255
ADVICE = {
    "IDENTIFICATION HAS CHANGED": "If its card is new, forget the old key with ssh-keygen -R.",
    "Host key verification": "Connect once with ssh, to check and accept its key.",
    "Permission denied": "Check the user's name, and install your key there with ssh-copy-id.",
    "Could not resolve": "Check the name, or give its address. With a port, write ssh://USER@HOST:PORT.",
    "Connection refused": "Check the port, and that SSH is switched on there.",
}


class UnreachableError(DeviceError):
    """`ssh` could not connect, or lost the connection."""


@dataclass(frozen=True)
class Session:
    target: str
    process: subprocess.Popen[bytes]
    input: IO[bytes]
    output: IO[bytes]
    _errors: IO[bytes]

    def feed(self, content: bytes) -> None:
        """Gives the command all of its input. If it has ended already, `finish` says why."""
        with suppress(OSError), self.input:
            self.input.write(content)

    def finish(self) -> tuple[int, str]:
        """The command's exit status and the last line of its standard error."""
        status = self.process.wait()
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip()
        last = said.rpartition("\n")[2].strip()
        if status == SSH_FAILED:
            general = "Check that it is on, and on this network."
            advice = next((advice for sign, advice in ADVICE.items() if sign in said), general)
            raise UnreachableError(
                f"{self.target}: {last.rstrip('.') or 'The connection was lost'}. {advice}"
            )
        return status, last


def check_target(target: str) -> str:
    if not TARGET.fullmatch(target):
        raise SettingError(f"{target[:80]!r} is not an SSH destination. Write it like pi@headset.local.")
    return target


@contextmanager
def session(target: str, command: str) -> Iterator[Session]:
    """`command` goes to a shell, so it must hold nothing that a user wrote."""
    options = [f"-o{name}={value}" for name, value in OPTIONS.items()]
    arguments = ["ssh", "-T", *options, "--", check_target(target), command]
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )
        except FileNotFoundError as error:
            raise SettingError("There is no ssh program on this computer. Install OpenSSH.") from error
        assert process.stdin and process.stdout
        try:
            yield Session(target, process, process.stdin, process.stdout, errors)
        finally:
            process.kill()
            process.wait()
            process.stdout.close()
            with suppress(OSError):
                process.stdin.close()


def run(target: str, command: str, given: bytes = b"") -> tuple[int, str]:
    """The exit status, with the last line of standard output, or on failure of standard error."""
    with session(target, command) as remote:
        remote.feed(given)
        output = remote.output.read().decode(errors="replace").strip().rpartition("\n")[2]
        status, error_line = remote.finish()
    return status, error_line if status else output
