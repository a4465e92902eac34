"""What a receiver knows of its headset's process: its clock, its heartbeat and how often it has stopped."""

import math
import secrets
from collections import deque
from collections.abc import Callable

from lipwire.service.mqtt.messages import CommandMessage, Heartbeat, Pong, Stamped

PONGS_KEPT = 40
# More than the clocks drift, or NTP slews one of them, while a pong is kept.
MAX_AHEAD_SECONDS = 0.5


class HeadsetSession:
    """Give it only messages that are known to come from the headset.

    The two clocks are not synchronised. A pong is made after its ping was sent, so each pong gives the
    earliest local time that an `uptime` of the headset can mean, and so an upper bound on a message's age.
    """

    def __init__(self, clock: Callable[[], float], *, signed: bool) -> None:
        self.id: str | None = None
        # Whether the newest heartbeat said that the headset can recognise a stop.
        self.ready = False
        self._clock, self._signed = clock, signed
        self._stops = 0
        self._offsets: deque[float] = deque(maxlen=PONGS_KEPT)
        self._pings: deque[tuple[float, str]] = deque(maxlen=PONGS_KEPT)
        self._beat_uptime = self._command_uptime = self._stopped_at = -math.inf

    @property
    def silent_seconds(self) -> float:
        return self._clock() - self._earliest(self._beat_uptime)

    def new_ping(self) -> tuple[float, str]:
        """Its clock and its nonce. A headset answers anybody's ping, so ours must be impossible to guess."""
        self._pings.append((self._clock(), secrets.token_hex(8)))
        return self._pings[-1]

    def take_pong(self, pong: Pong) -> bool:
        """Returns whether it shows that the headset has restarted."""
        if not any(
            at == pong.clock and (nonce == pong.nonce or not self._signed) for at, nonce in self._pings
        ):
            return False
        # Forgetting the earlier pings too keeps a recorded pong from bringing an old session back.
        while self._pings and self._pings[0][0] <= pong.clock:
            self._pings.popleft()
        restarted = self.id not in (None, pong.session)
        if pong.session != self.id:
            self.id, self._stops = pong.session, pong.stops
            self._offsets.clear()
            # An earlier receiver process may already have carried out the commands sent so far.
            self._beat_uptime, self._command_uptime = -math.inf, pong.uptime
        self._offsets.append(pong.clock - pong.uptime)
        return restarted

    def take_stamp(self, message: Stamped) -> bool:
        """Returns whether the headset has sent a stop since the last message."""
        if message.session != self.id:
            return False
        if self._earliest(message.uptime) > self._clock() + MAX_AHEAD_SECONDS:
            self._offsets.clear()  # this clock has stood still, as it does while a laptop sleeps
        if isinstance(message, Heartbeat) and message.uptime >= self._beat_uptime:
            self._beat_uptime, self.ready = message.uptime, message.ready
        known, self._stops = self._stops, max(self._stops, message.stops)
        return self._stops > known

    def take_command(self, message: CommandMessage) -> str | None:
        """Why it is too old to switch anything on. A command that was refused once is refused again."""
        if message.session != self.id:
            return "no heartbeat"
        if message.uptime <= self._command_uptime:
            return "repeated"
        self._command_uptime, made_at = message.uptime, self._earliest(message.uptime)
        if not self._offsets:
            return "no heartbeat"
        if message.stops < self._stops or made_at <= self._stopped_at:
            return "overtaken by a stop"
        return "late" if self._clock() - made_at > message.ttl else None

    def note_other_stop(self) -> None:
        """A stop that the headset has not counted. It voids any command that may be older."""
        self._stopped_at = self._clock()

    def lose_heartbeat(self) -> None:
        self._beat_uptime = -math.inf

    def _earliest(self, uptime: float) -> float:
        return uptime + max(self._offsets, default=-math.inf)
