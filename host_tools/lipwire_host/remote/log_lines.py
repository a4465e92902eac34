"""The journal for people: times as they type them, and an entry as a line."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from lipwire.errors import SettingError
from lipwire.journal.segments import Entry

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
AGO = re.compile(r"(\d+(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hour|d|day)s?(?: ago)?")
TIME_OF_DAY = re.compile(r"(\d\d?)[:.](\d\d)(?::(\d\d))?")
DAYS_BACK = {"today": 0, "yesterday": 1}
# Shown in a place of their own, or only in JSON.
UNSHOWN = {
    *("event", "time", "time_unsure", "device_time", "boot", "uptime", "device", "headset", "release"),
    *("start", "end", "emitted", "confidence", "id", "clip", "alternatives", "evidence", "needed", "test"),
    "choices",
}


def parse_since(text: str, now: datetime) -> float:
    """In seconds of the epoch. `now` is in local time, without a zone. A time yet to come is yesterday's."""
    spelt = " ".join(text.lower().split())
    day, _, rest = spelt.partition(" ")
    with suppress(ValueError, OverflowError, OSError):
        if ago := AGO.fullmatch(spelt):
            return now.timestamp() - timedelta(**{UNITS[ago[2][0]]: float(ago[1])}).total_seconds()
        if TIME_OF_DAY.fullmatch(spelt):
            moment = datetime.combine(now, _time_of_day(spelt))
            return (moment - timedelta(days=moment > now)).timestamp()
        if day in DAYS_BACK:
            return datetime.combine(now - timedelta(DAYS_BACK[day]), _time_of_day(rest or "0:00")).timestamp()
        return datetime.fromisoformat(spelt.upper()).timestamp()
    raise SettingError(
        f'--since "{text[:80]}" is not a time. Write it like 14:00, 30m, 2d, yesterday or "2027-01-04 14:00".'
    )


def _time_of_day(text: str) -> time:
    if not (found := TIME_OF_DAY.fullmatch(text)):
        raise ValueError(text)
    return time(int(found[1]), int(found[2]), int(found[3] or 0))


class Lines:
    """Formats entries. The day and each device's release get a line of their own when they change."""

    def __init__(self) -> None:
        self._day, self._width = "", 0
        self._releases: dict[str, object] = {}

    def of(self, entry: Entry) -> list[str]:
        moment, device = datetime.fromisoformat(entry["time"]).astimezone(), str(entry.get("device"))
        doubt, lines = "?" if entry.get("time_unsure") else " ", []
        day = f"{moment:%A %Y-%m-%d}" + (", or later: the clock was not set" if doubt == "?" else "")
        if day != self._day:
            self._day = day
            lines.append(f"-- {day}")
        if entry.get("release") != self._releases.get(device):
            self._releases[device] = entry.get("release")
            lines.append(f"-- {device} runs release {entry.get('release') or 'none'}")
        self._width = max(self._width, len(device))
        clock = f"{moment:%H:%M:%S.%f}"[:-3]
        said = _details(entry) + " [test]" * bool(entry.get("test"))
        return [*lines, f"{clock}{doubt} {device:<{self._width}}  {entry['event']:<10} {said}".rstrip()]


def _details(entry: Entry) -> str:
    event = entry["event"]
    with suppress(LookupError, TypeError, ValueError):
        if event == "utterance":
            return _utterance(entry)
        if event == "movement":
            return f"the lips moved for {entry['end'] - entry['start']:.1f} s, in a way that was no phrase"
        if event in ("pin", "coil"):
            return f"{entry[event]} {'on' if entry['on'] else 'off'}, because of: {entry['cause']}"
    rest = {key: value for key, value in entry.items() if key not in UNSHOWN}
    name = rest.pop("command", None) or rest.pop("heard", None)
    texts = [name and f'"{name}"', *(rest.pop(key, None) for key in ("reason", "detail"))]
    others = ", ".join(f"{key} {value}" for key, value in rest.items())
    return ": ".join(str(text) for text in [*texts, others] if text)


def _utterance(entry: Entry) -> str:
    verdict = f"rejected ({entry['rejected']})" if entry["rejected"] else "accepted"
    needed = "no threshold" if entry["needed"] is None else f"needed {entry['needed']:.2f}"
    guesses = ", ".join(f'"{one["command"]}" {one["confidence"]:.2f}' for one in entry["alternatives"])
    verdict += f' as the answer to "{entry["asked"]}"' if "asked" in entry else ""
    return f'"{entry["heard"]}" {verdict}: evidence {entry["evidence"]:.2f}, {needed}; guesses {guesses}'
