"""Requests to `lipwire-agent` on a device."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress

from lipwire.agent import wire
from lipwire.agent.wire import Fields, Report
from lipwire.errors import DeviceError
from lipwire_host.remote import ssh


class NotSetUpError(DeviceError):
    """The device has no agent that this user may run."""


class CutOffError(ssh.UnreachableError):
    """The agent may have got the request, but its answer did not come."""


def replies(
    target: str, verb: str, payload: bytes = b"", **fields: object
) -> Generator[tuple[Fields, bytes], None, None]:
    """Every reply, of which the last has the "result". Closing this ends the connection."""
    done = threading.Event()
    with ssh.session(target, "lipwire-agent") as remote:

        def send_request() -> None:
            with suppress(OSError, ValueError):
                wire.send(remote.input, {"verb": verb, **fields}, payload)
                while not done.wait(wire.HEARTBEAT_SECONDS):
                    remote.input.write(b"\n")
                    remote.input.flush()

        if not any(line.endswith(wire.GREETING) for line in remote.output):
            raise NotSetUpError(f"{target} is not set up ({remote.finish()[1]}). Run lipwire setup {target}.")
        threading.Thread(target=send_request, daemon=True).start()
        try:
            reply: Fields = {}
            while "result" not in reply:
                reply, content = wire.receive(remote.output)
                if "error" in reply:
                    raise DeviceError(f"{target}: {reply['error']}")
                yield reply, content
        except EOFError:
            try:
                cause = remote.finish()[1] or "it was killed"
            except ssh.UnreachableError as error:
                raise CutOffError(str(error)) from None
            if cause == f"KeyError: {verb!r}":
                raise DeviceError(f"{target} has an older lipwire. Run lipwire setup {target}.") from None
            raise CutOffError(f"{target}: The agent ended early ({cause}).") from None
        finally:
            done.set()


def ask(
    target: str, verb: str, report: Report | None = None, payload: bytes = b"", **fields: object
) -> Fields:
    with closing(replies(target, verb, payload, **fields)) as stream:
        for reply, _ in stream:
            if report and "report" in reply:
                report(reply["report"])
    result: Fields = reply["result"]
    return result
