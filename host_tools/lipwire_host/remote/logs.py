"""The journals of a headset and its receivers, as one."""

import heapq
import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from lipwire.agent.wire import Report
from lipwire.errors import LipwireError
from lipwire.journal.clock import epoch_seconds
from lipwire.journal.segments import Entry
from lipwire_host.remote import receivers, records

# New entries are held back and sorted: a receiver's may arrive before the headset's that caused it.
HOLD_SECONDS, WAKE_SECONDS = 0.5, 0.1


class _Source:
    """One device's journal. `past` is oldest first. With a `headset`, only the entries about it count."""

    def __init__(self, target: str, request: dict[str, object], headset: str | None = None) -> None:
        self.headset, self._stream = headset, records.replies(target, "logs", **request)
        self.past: list[Entry] = []
        while "past" in (reply := next(self._stream)[0]):
            self.past += self._own(reply["past"])
        self.past.reverse()
        self.name: str | None = reply["newest"].get("device")
        self.receivers: list[str] = reply.get("receivers", [])

    def follow(self, news: "queue.Queue[Entry | tuple[_Source, Exception]]", done: threading.Event) -> None:
        try:
            with closing(self._stream):
                while not done.is_set():
                    for entry in self._own(next(self._stream)[0]["news"]):
                        news.put(entry)
        except Exception as error:
            news.put((self, error))

    def close(self) -> None:
        self._stream.close()

    def _own(self, entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if self.headset in (None, entry.get("headset"))]


def joined_entries(
    targets: Sequence[str], since: float | None, count: int | None, follow: bool, warn: Report
) -> Generator[Entry, None, None]:
    """In order of time. A receiver that was not named, and cannot be reached, is only warned of."""
    request: dict[str, object] = {"since": since, "count": count, "follow": follow}
    sources = [_Source(target, request) for target in dict.fromkeys(targets)]
    for named in list(sources):
        _add_receivers(named, targets, request, sources, warn)
    pasts = (source.past for source in sources)
    yield from deque(heapq.merge(*pasts, key=lambda entry: epoch_seconds(entry["time"])), count)
    if follow:
        yield from _following(sources, warn)
    else:
        for source in sources:
            source.close()


def _add_receivers(
    headset: _Source, named: Sequence[str], request: dict[str, object], sources: list[_Source], warn: Report
) -> None:
    unreachable = False
    for target in receivers.targets_of(headset.name or ""):
        if target in named:
            continue
        try:
            source = _Source(target, request, headset.name)
        except LipwireError as error:
            unreachable = True
            warn(f"A receiver's events are missing. {error}")
            continue
        if any(source.name == other.name for other in sources):  # one device under two addresses
            source.close()
        else:
            sources.append(source)
    found = {source.name for source in sources}
    for name in headset.receivers:
        if name not in found and not unreachable:
            warn(f'The events of the receiver "{name}" are missing. Give its address as a further TARGET.')


def _following(sources: list[_Source], warn: Report) -> Iterator[Entry]:
    news: queue.Queue[Entry | tuple[_Source, Exception]] = queue.Queue()
    done = threading.Event()
    for source in sources:
        threading.Thread(target=source.follow, args=(news, done), daemon=True).start()
    held: list[tuple[float, Entry]] = []  # each with when it is due
    try:
        while True:
            while held and held[0][0] <= time.monotonic():
                earliest = min(held, key=lambda pair: epoch_seconds(pair[1]["time"]))
                held.remove(earliest)
                yield earliest[1]
            try:
                item = news.get(timeout=WAKE_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, dict):
                held.append((time.monotonic() + HOLD_SECONDS * (len(sources) > 1), item))
            elif item[0].headset and isinstance(item[1], LipwireError):
                warn(f"A receiver's events are missing from here on. {item[1]}")
            else:
                yield from (entry for _, entry in held)
                raise item[1]
    finally:
        done.set()
