"""Serves one request on standard input and output, or with `card`, flashes the bundle on standard input."""

import errno
import os
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import IO

from lipwire.agent import bundle, details, keys, layout, records, releases, transaction, units, wire
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError, LipwireError, RestartError
from lipwire.service.supervision import Watchdog

HOST_SILENCE_SECONDS = 10.0
STORAGE_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO}


class Host:
    """The connection to the host. Flash and rollback finish if it closes; other requests end."""

    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies

    def send(self, fields: Fields, payload: bytes = b"") -> None:
        with suppress(OSError):
            wire.send(self._replies, fields, payload)

    def report(self, line: str) -> None:
        self.send({"report": line})

    def exit_when_gone(self) -> None:
        """Exits without cleaning up, since a write or a camera may hang. `RESTORE_SCRIPT` still runs."""
        watchdog = Watchdog(HOST_SILENCE_SECONDS, lambda: os._exit(1))

        def listen() -> None:
            while os.read(sys.stdin.fileno(), 1024):
                watchdog.feed()
            os._exit(1)

        threading.Thread(target=listen, daemon=True).start()


def _status(_host: Host, _request: Fields, _payload: bytes) -> Fields:
    active, history = releases.at(layout.ACTIVE), releases.history()
    return {
        "installed": layout.INSTALLED.read_text().strip() if layout.INSTALLED.exists() else None,
        "releases": [release.name for release in history],
        "details": [details.of(release) for release in history],
        "recorder": records.recorder_state(layout.RECORDS) if history and history[0].is_headset else None,
        "active": active and active.name,
        "service": units.status(),
        "busy": units.is_locked(),
    }


def _final_status(host: Host, request: Fields, payload: bytes) -> Fields:
    """The status once the work under way has ended."""
    with units.locked():
        return _status(host, request, payload) | {"busy": False}


def _key(_host: Host, request: Fields, _payload: bytes) -> Fields:
    key = keys.stored_key(request["headset"])
    return {"key": key and key.secret.hex()}


def _mark_reported(_host: Host, _request: Fields, _payload: bytes) -> Fields:
    transaction.mark_reported()
    return {}


def _idle(_host: Host, _request: Fields, _payload: bytes) -> Fields:
    units.refuse_while_on()
    return {}


def _flash(host: Host, _request: Fields, payload: bytes) -> Fields:
    return {"release": transaction.flash(payload, host.report)}


def _rollback(host: Host, _request: Fields, _payload: bytes) -> Fields:
    return {"release": transaction.roll_back(host.report)}


def _preview(host: Host, request: Fields, _payload: bytes) -> Fields:
    from lipwire.agent.camera import camera_frames
    from lipwire.service.sources.microphone import Microphone

    host.exit_when_gone()
    microphone = Microphone(request["microphone"]) if request["microphone"] else None
    frames = camera_frames(request["camera"], microphone, sensor_mode=request.get("sensor_mode"))
    with units.locked() as lock, units.service_paused(lock), closing(frames):
        for frame in frames:
            fields = {"seconds": frame.seconds, "shape": frame.luma.shape, "sensor_mode": frame.sensor_mode}
            samples = b""
            if frame.sound:
                fields["sound_seconds"], samples = frame.sound.seconds, frame.sound.samples.tobytes()
            host.send(fields, frame.luma.tobytes() + samples)
    return {}


def _fetch(host: Host, _request: Fields, _payload: bytes) -> Fields:
    release = releases.current_headset()
    host.send({}, (release.folder / bundle.MODEL_FILE).read_bytes())
    return {"release": release.name, "config": release.config_file.read_text("utf-8")}


def _rehearse(host: Host, request: Fields, payload: bytes) -> Fields:
    from lipwire.agent.watch import watch_rehearsal
    from lipwire.service.rehearsal import Script

    host.exit_when_gone()
    return watch_rehearsal(Script.model_validate(request["script"]), payload).model_dump()


def _diagnose(host: Host, _request: Fields, _payload: bytes) -> Fields:
    from lipwire.agent.doctor.run import examine_device

    host.exit_when_gone()
    for finding, public in examine_device():
        host.send({"finding": finding.model_dump(), "public": public})
    return {}


def _records(host: Host, request: Fields, _payload: bytes) -> Fields:
    if request["verb"] != "recorder":
        host.exit_when_gone()
    elif request["changes"].get("on") and "recording" not in (units.status() or {}):
        releases.current_headset()  # raises the more exact error, if no headset is installed
        raise DeviceError("No service that can record is running. See lipwire status, and flash it again.")
    for reply, content in records.VERBS[request["verb"]](layout.RECORDS, request):
        if "newest" in reply:
            reply["receivers"] = list((units.status() or {}).get("receivers", []))
        if "result" not in reply:
            host.send(reply, content)
    result: Fields = reply["result"]
    return result


VERBS: dict[str, Callable[[Host, Fields, bytes], Fields]] = {
    "status": _status,
    "final status": _final_status,
    "key": _key,
    "idle": _idle,
    "flash": _flash,
    "rollback": _rollback,
    "mark reported": _mark_reported,
    "preview": _preview,
    "fetch": _fetch,
    "rehearse": _rehearse,
    "diagnose": _diagnose,
    **dict.fromkeys(records.VERBS, _records),
}


def _explain(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if error.errno in STORAGE_ERRORS:
        return f"The device's storage failed: {error.strerror}. Free some space or replace its card."
    return f"The device failed ({error}). See lipwire doctor."


def _serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not enter the replies
    replies.write(wire.GREETING)
    replies.flush()
    host = Host(replies)
    try:
        request, payload = wire.receive(sys.stdin.buffer)
        host.send({"result": VERBS[request["verb"]](host, request, payload)})
    except EOFError:
        host.send({"error": "The upload was cut short. Try again."})
    except (LipwireError, RestartError, OSError) as error:
        host.send({"error": _explain(error)})


def _flash_from_card() -> None:
    try:
        release = transaction.flash(sys.stdin.buffer.read(wire.MAX_PAYLOAD_BYTES), print)
        print(f"Release {release} is running.")
    except (LipwireError, OSError) as error:
        print(f"Failed: {_explain(error)}")


if __name__ == "__main__":
    os.umask(0o077)  # a release may hold passwords
    if sys.argv[1:] == ["card"]:
        _flash_from_card()
    else:
        _serve()
