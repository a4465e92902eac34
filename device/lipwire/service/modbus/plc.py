"""What a PLC's coils and registers should be, and what is known of it. It does no I/O."""

import math
import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from lipwire.service.config.schema import Config, Input, Modbus, Table
from lipwire.service.config.values import OutputId, coil_id
from lipwire.service.notices import Kind, Notice, Tell

# The heartbeat changes this often, and ends if the main loop has been silent for BEAT_VALID_SECONDS.
HEARTBEAT_SECONDS, BEAT_VALID_SECONDS = 0.25, 0.5

BitTable = Literal["coil", "discrete input"]


class PlcMap(Table):
    """The addresses that lipwire owns: enough to make the PLC safe without the configuration."""

    modbus: Modbus
    coils: list[int]
    safe_values: dict[int, int]

    @classmethod
    def of(cls, config: Config) -> Self | None:
        if not config.modbus:
            return None
        rules = config.commands.values()
        registers = [one for rule in rules for one in rule.registers]
        return cls(
            modbus=config.modbus,
            coils=sorted({action.address for rule in rules for action in rule.coil}),
            safe_values={one.address: one.safe_value for one in registers if one.safe_value is not None},
        )


class Write(NamedTuple):
    """One that could start something has the time of its decision, and must not be made long after it."""

    table: Literal["coil", "register"]
    address: int
    value: int
    decided_at: float | None = None


@dataclass
class Coil:
    """A `Line` whose value is what the coil should be."""

    plc: "Plc"
    address: int

    @property
    def value(self) -> bool:
        return self.plc.wants_on(self.address)

    @value.setter
    def value(self, on: bool) -> None:
        self.plc.set_coil(self.address, on=on)


class Plc:
    """Thread-safe. The service says what it wants, and a `PlcLink` takes the writes and reports back.

    A write that could start something is made once or never. A coil that is found on, unwanted, is
    switched off. One that is found off is reported to `on_dropped`, and stays off.
    """

    def __init__(self, owned: PlcMap, inputs: Collection[Input], tell: Tell) -> None:
        self.owned = owned
        self.problem: str | None = None
        self.on_dropped: Callable[[list[OutputId], str], None] = lambda _coils, _cause: None
        self.on_work: Callable[[], object] = lambda: None
        self.bits: dict[BitTable, set[int]] = {
            "coil": {*owned.coils, *(one.coil for one in inputs if one.coil is not None)},
            "discrete input": {one.discrete_input for one in inputs if one.discrete_input is not None},
        }
        self._tell, self._lock = tell, threading.Lock()
        self._failure: str | None = None
        self._wanted: set[int] = set()
        # Coils that the PLC has been told to switch on, and when each other one was known to be off.
        self._written: set[int] = set()
        self._off_at: dict[OutputId, float] = {coil_id(address): -math.inf for address in owned.coils}
        self._set_registers: set[int] = set()
        self._safe_writes: dict[tuple[str, int], Write] = {}
        self._other_writes: dict[tuple[str, int], Write] = {}
        self._readings: dict[tuple[BitTable, int], tuple[bool, float]] = {}
        self._well_until = self._beat_at = -math.inf
        self._beat_level = False

    # For the service.

    @property
    def lines(self) -> dict[OutputId, Coil]:
        return {coil_id(address): Coil(self, address) for address in self.owned.coils}

    def wants_on(self, address: int) -> bool:
        return address in self._wanted

    def confirmed_off_at(self, output: OutputId) -> float:
        return self._off_at.get(output, -math.inf)

    def is_active(self, source: Input) -> bool:
        """An input that has not been read lately is inactive, whatever its polarity."""
        bit: tuple[BitTable, int | None] = ("coil", source.coil)
        bit = ("discrete input", source.discrete_input) if source.coil is None else bit
        assert bit[1] is not None
        level, read_at = self._readings.get((bit[0], bit[1]), (False, -math.inf))
        is_fresh = time.monotonic() - read_at <= 2 * self.owned.modbus.timeout_seconds + HEARTBEAT_SECONDS
        return is_fresh and level == source.active_high

    def set_coil(self, address: int, *, on: bool) -> None:
        with self._lock:
            if on:
                self._wanted.add(address)
                self._other_writes["coil", address] = Write("coil", address, True, time.monotonic())
            else:
                self._wanted.discard(address)
                if self._other_writes.pop(("coil", address), None):
                    self._tell(Notice(Kind.REFUSED, {"coil": address, "reason": "ended before it was sent"}))
                if address in self._written:
                    self._safe_writes["coil", address] = Write("coil", address, False)
        self.on_work()

    def set_register(self, address: int, value: int, cause: str) -> None:
        with self._lock:
            self._set_registers.add(address)
            self._other_writes["register", address] = Write("register", address, value, time.monotonic())
        self._tell(Notice(Kind.REGISTER, {"register": address, "value": value, "cause": cause}))
        self.on_work()

    def reset_registers(self, cause: str, addresses: Collection[int] | None = None) -> None:
        """Drops values that are not yet written, and writes the `safe_value` of those that have one."""
        with self._lock:
            for address in sorted(self._set_registers):
                if addresses is None or address in addresses:
                    self._set_registers.remove(address)
                    self._other_writes.pop(("register", address), None)
                    if (value := self.owned.safe_values.get(address)) is not None:
                        self._safe_writes["register", address] = Write("register", address, value)
                        self._tell(
                            Notice(Kind.REGISTER, {"register": address, "value": value, "cause": cause})
                        )
        self.on_work()

    def beat(self, *, well: bool) -> None:
        self._well_until = time.monotonic() + BEAT_VALID_SECONDS if well else -math.inf

    def take_failure(self) -> str | None:
        with self._lock:
            failure, self._failure = self._failure, None
            return failure

    # For the link.

    def safe_state(self) -> list[Write]:
        """The writes with which each connection begins and ends."""
        heartbeat = self.owned.modbus.heartbeat_coil
        coils = [*self.owned.coils, *([] if heartbeat is None else [heartbeat])]
        registers = (Write("register", *register) for register in self.owned.safe_values.items())
        return [*(Write("coil", address, False) for address in coils), *registers]

    def next_write(self) -> Write | None:
        """What makes safe comes first. The write stays pending until `begin` takes it."""
        with self._lock:
            pending = next(iter((self._safe_writes or self._other_writes).values()), None)
        return pending or self._heartbeat()

    def begin(self, write: Write) -> bool:
        """Whether to make the write. Something may have replaced or overtaken it since `next_write`."""
        key = write.table, write.address
        with self._lock:
            if write.decided_at is None:
                self._safe_writes.pop(key, None)
                return True
            if self._safe_writes or self._other_writes.get(key) != write:
                return False
            del self._other_writes[key]
            if write.table == "coil":
                self._written.add(write.address)
                self._off_at[coil_id(write.address)] = math.inf
            return True

    def confirm(self, write: Write) -> None:
        if write.table == "coil" and write.address == self.owned.modbus.heartbeat_coil:
            self._beat_level, self._beat_at = bool(write.value), time.monotonic()
        elif write.table == "coil" and not write.value:
            with self._lock:
                self._written.discard(write.address)
                self._off_at[coil_id(write.address)] = time.monotonic()

    def take_reading(self, table: BitTable, levels: Mapping[int, bool]) -> None:
        self._readings |= {(table, address): (level, time.monotonic()) for address, level in levels.items()}
        dropped: list[OutputId] = []
        with self._lock:
            for address in levels.keys() & self.owned.coils if table == "coil" else ():
                if levels[address] and address not in self._written:
                    self._off_at[coil_id(address)] = math.inf
                    self._safe_writes["coil", address] = Write("coil", address, False)
                elif not levels[address] and address in self._written and not self._is_pending(address):
                    dropped.append(coil_id(address))
        if dropped:
            self.on_dropped(dropped, "the PLC switched it off")

    def lose(self, problem: str) -> None:
        with self._lock:
            self._failure = self._failure if self.problem else problem
            self.problem, self._readings = problem, {}
        self._drop_all()

    def regain(self) -> None:
        """Call once the safe state has been written."""
        if self.problem:
            self._drop_all()
        self.problem = None

    def _drop_all(self) -> None:
        self.on_dropped(list(self.lines), "PLC lost")
        with self._lock:
            self._safe_writes.clear()
            self._other_writes.clear()

    def _is_pending(self, address: int) -> bool:
        return ("coil", address) in self._safe_writes or ("coil", address) in self._other_writes

    def _heartbeat(self) -> Write | None:
        """It rests low."""
        address, now = self.owned.modbus.heartbeat_coil, time.monotonic()
        is_due = now - self._beat_at >= HEARTBEAT_SECONDS if now <= self._well_until else self._beat_level
        return Write("coil", address, not self._beat_level) if is_due and address is not None else None
