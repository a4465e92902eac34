"""The connection to a PLC, on a thread of its own. Importing it loads pymodbus."""

import asyncio
import logging
import math
import socket
import struct
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import PDUexception

from lipwire.service.modbus.plc import BitTable, Plc, Write
from lipwire.service.notices import describe

DEFAULT_PORT = 502
POLL_SECONDS, RETRY_SECONDS = 0.05, 0.25
MAX_BITS_A_READ = 256
REFUSALS = {
    1: "it has no such function",
    2: "it has no such address",
    3: "it does not take the value",
    6: "it is busy",
    **dict.fromkeys((10, 11), "no device answers as that unit"),
}

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would print each failed retry


class PlcError(Exception):
    """The message follows "The PLC at HOST"."""


class PlcRefusalError(PlcError):
    pass


class PlcLink:
    """Reconnects by itself. Each connection begins with the safe state, and the last one ends with it.

    A request cannot be taken back, and a frozen PLC carries it out when it wakes. So a write that could start
    something is sent only straight after an answer, and only if another as slow would still be in time.
    """

    def __init__(self, plc: Plc) -> None:
        self._plc, self._settings = plc, plc.owned.modbus
        self._url = urlsplit(self._settings.url)
        self._reads = [(table, run) for table, addresses in plc.bits.items() for run in _runs(addresses)]
        self._closing, self._tried = False, threading.Event()
        self._ended_safe = False
        # When the last write was answered, and how long that took.
        self._written_at, self._write_seconds = -math.inf, 0.0
        self._loop, self._work = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="PLC", daemon=True)
        plc.on_work = self._wake

    def start(self) -> None:
        """Waits for the first attempt, so that a PLC that is there causes no fault."""
        self._thread.start()
        if not self._tried.wait(self._patience_seconds):
            self._plc.lose(self._about("is slow to answer"))

    def close(self) -> bool:
        """Returns whether the PLC has confirmed the safe state."""
        self._closing = True
        self._wake()
        self._thread.join(self._patience_seconds)
        return self._ended_safe

    @property
    def _patience_seconds(self) -> float:
        return min(4 * self._settings.timeout_seconds, 4.0)

    def _about(self, problem: str) -> str:
        return f"The PLC at {self._url.netloc} {problem}"

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(self._work.set)

    def _run(self) -> None:
        self._loop.run_until_complete(self._stay_connected())
        self._loop.close()

    async def _stay_connected(self) -> None:
        while True:
            is_last = self._closing
            self._client = AsyncModbusTcpClient(
                str(self._url.hostname),
                port=self._url.port or DEFAULT_PORT,
                timeout=self._settings.timeout_seconds,
                retries=0,
                reconnect_delay=0,
            )
            try:
                await self._serve()
                self._ended_safe = is_last = True
            except PlcError as error:
                self._plc.lose(self._about(str(error)))
            except (ModbusException, OSError):
                self._plc.lose(self._about("does not answer"))
            except Exception as error:
                self._plc.lose(self._about(f"cannot be used ({describe(error)})"))
            self._client.close()
            self._tried.set()
            await asyncio.sleep(0 if self._closing else RETRY_SECONDS)
            if is_last:
                return

    async def _serve(self) -> None:
        if not await self._client.connect():
            raise PlcError("cannot be reached. Check that it is on, and modbus.url")
        # Closing then discards what TCP has not delivered, which it would deliver late.
        connection = self._client.ctx.transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        await self._make_safe()
        for table, addresses in self._reads:
            await self._read(table, addresses)
        if not self._reads:
            await self._probe()
        self._plc.regain()
        self._tried.set()
        await self._exchange()
        await self._make_safe()

    async def _exchange(self) -> None:
        """One request at a time, so that a write never waits for more than one read."""
        unread: list[tuple[BitTable, range]] = []
        poll_at, may_beat = 0.0, True
        while not self._closing:
            self._work.clear()
            write = self._plc.next_write()
            is_beat = write is not None and write[:2] == ("coil", self._settings.heartbeat_coil)
            if write and (may_beat or not is_beat):
                may_beat = not is_beat  # or, with a slow PLC, the heartbeat would crowd out the reads
                await self._write(write)
                continue
            may_beat = True
            if unread:
                await self._read(*unread.pop())
            elif time.monotonic() >= poll_at:
                unread, poll_at = list(self._reads), time.monotonic() + POLL_SECONDS
                if not unread:
                    await self._probe()
            elif not write:
                timer = self._loop.call_later(poll_at - time.monotonic(), self._work.set)
                await self._work.wait()
                timer.cancel()

    async def _make_safe(self) -> None:
        """One wrong address does not keep the others on."""
        refusals = []
        for write in self._plc.safe_state():
            try:
                await self._write(write)
            except PlcRefusalError as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]

    async def _write(self, write: Write) -> None:
        if write.decided_at is not None:
            is_fresh = self._written_at > write.decided_at
            round_trip_seconds = self._write_seconds if is_fresh else await self._probe(write)
            if time.monotonic() + round_trip_seconds - write.decided_at > self._settings.timeout_seconds:
                raise PlcError("answers too slowly for modbus.timeout_seconds")
        if not self._plc.begin(write):
            return
        asked_at, unit = time.monotonic(), self._settings.unit
        if write.table == "coil":
            answer = await self._client.write_coil(write.address, bool(write.value), device_id=unit)
        else:
            answer = await self._client.write_register(write.address, write.value & 0xFFFF, device_id=unit)
        if isinstance(answer, PDUexception):
            raise _refusal(f"{write.table} {write.address}", answer.exception_code)
        self._written_at = time.monotonic()
        self._write_seconds = self._written_at - asked_at
        self._plc.confirm(write)

    async def _read(self, table: BitTable, addresses: range) -> None:
        read = self._client.read_coils if table == "coil" else self._client.read_discrete_inputs
        answer = await read(addresses.start, count=len(addresses), device_id=self._settings.unit)
        if isinstance(answer, PDUexception):
            raise _refusal(f"to read {table} {addresses.start}", answer.exception_code)
        self._plc.take_reading(table, dict(zip(addresses, answer.bits[: len(addresses)], strict=True)))

    async def _probe(self, ahead_of: Write | None = None) -> float:
        """A harmless request, and the seconds until its answer. A refusal is an answer too."""
        asked_at, unit = time.monotonic(), self._settings.unit
        if ahead_of and ahead_of.table == "coil":
            # The coil is off already. A read would not do: a gateway may answer that from its cache.
            await self._client.write_coil(ahead_of.address, False, device_id=unit)
        else:
            await self._client.read_holding_registers(ahead_of.address if ahead_of else 0, device_id=unit)
        return time.monotonic() - asked_at


def _refusal(what: str, code: int) -> PlcRefusalError:
    reason = REFUSALS.get(code, f"Modbus exception {code}")
    return PlcRefusalError(f"refuses {what}: {reason}. Check the address, counted from 0, and modbus.unit")


def _runs(addresses: Iterable[int]) -> Iterator[range]:
    """Neighbours are read together. An address between two others may not exist."""
    run = range(0)
    for address in sorted(addresses):
        if run and (address != run.stop or len(run) == MAX_BITS_A_READ):
            yield run
            run = range(0)
        run = range(run.start if run else address, address + 1)
    if run:
        yield run
