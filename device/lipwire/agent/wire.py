"""How host and agent talk: a line of JSON, then as many bytes as it announces.

All text from a user is sent this way, so no shell interprets it.
"""

import json
from collections.abc import Callable, Mapping
from typing import IO, Any

# The agent's first line. A login script may print others before it.
GREETING = b"lipwire-agent 1\n"
MAX_LINE_BYTES = 16 << 20
MAX_PAYLOAD_BYTES = 128 << 20
HEARTBEAT_SECONDS = 1.0

Fields = dict[str, Any]
Report = Callable[[str], None]


def send(stream: IO[bytes], fields: Mapping[str, object], payload: bytes = b"") -> None:
    stream.write(json.dumps({**fields, "bytes": len(payload)}).encode() + b"\n")
    stream.write(payload)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[Fields, bytes]:
    """Raises `EOFError` unless a whole message comes."""
    line = stream.readline(MAX_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise EOFError
    fields: Fields = json.loads(line)
    size = fields.pop("bytes")
    payload = stream.read(min(size, MAX_PAYLOAD_BYTES))
    if len(payload) != size:
        raise EOFError
    return fields, payload
