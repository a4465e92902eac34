"""What a headset knows of its receivers, from their pings."""

from typing import NamedTuple

from lipwire.service.config.values import OutputId
from lipwire.service.mqtt.messages import Ping

SILENCE_SECONDS = 3.0
# Signed and unsigned ones are counted apart, so that unsigned pings cannot push out a paired receiver.
MAX_RECEIVERS = 64

# The slots of each stop in a receiver's file, by the stop's name.
StopTables = dict[str, dict[str, str]]


class _LastPing(NamedTuple):
    ping: Ping
    seconds: float
    signed: bool


class ReceiverTable:
    """If the headset has no key, every message counts as signed."""

    def __init__(self) -> None:
        self._last: dict[str, _LastPing] = {}

    def must_sign(self, name: str) -> bool:
        """A receiver that has signed once must always sign. Others, such as a PLC, need not."""
        return name in self._last and self._last[name].signed

    def record(self, ping: Ping, seconds: float, *, signed: bool) -> None:
        self._last[ping.receiver] = _LastPing(ping, seconds, signed)
        alike = [name for name, last in self._last.items() if last.signed == signed]
        if len(alike) > MAX_RECEIVERS:
            del self._last[min(alike, key=lambda name: self._last[name].seconds)]

    def pins_on(self, seconds: float) -> dict[str, list[OutputId]]:
        """Of each receiver that is in touch."""
        oldest = seconds - SILENCE_SECONDS
        return {name: last.ping.pins_on for name, last in self._last.items() if last.seconds > oldest}

    def stop_tables(self, seconds: float) -> dict[str, StopTables]:
        """Anybody may declare a stop. Those of a receiver that signs are kept when it falls silent."""
        return {
            name: last.ping.stop_commands
            for name, last in self._last.items()
            if last.ping.stop_commands and (last.signed or last.seconds > seconds - SILENCE_SECONDS)
        }
