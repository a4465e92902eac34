"""The kinds of value that configuration keys take."""

import difflib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo

from lipwire.names import SENSOR_MODE

DEFAULT_MICROPHONE = "default"
AUTO_SPEAKER, DEFAULT_SPEAKER = "auto", "default"
PICAMERA = "picamera"
WIDEST = "widest"
# Beside a flashed configuration: what its plugins require.
LIBRARIES_FOLDER = "plugin-libraries"
# A name, extras and versions, as pip takes them. An option, a path or a URL is none.
REQUIREMENT = re.compile(
    r"[A-Z0-9]([\w.-]*[A-Z0-9])? *(\[[\w., -]+\])? *(([<>]=?|[=!~]=) *\d[\w.*+!]* *(, *(?=.)|$))*",
    re.ASCII | re.IGNORECASE,
)
COIL = re.compile(r"coil *(\d{1,5})", re.ASCII | re.IGNORECASE)
KEY_NAMES = frozenset(
    {"alt", "cmd", "ctrl", "shift", "backspace", "caps_lock", "delete", "enter", "esc", "space", "tab"}
    | {"up", "down", "left", "right", "home", "end", "page_up", "page_down"}
    | {
        f"media_{key}"
        for key in ("play_pause", "next", "previous", "volume_up", "volume_down", "volume_mute")
    }
    | {f"f{number}" for number in range(1, 21)}
)

# A pin is its number, and a coil is "coil ADDRESS".
OutputId = int | str


def suggest(word: str, known: Iterable[str], most: int = 40) -> str:
    """A sentence that names the nearest of `known`, or lists them."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    if not by_folded:
        return "There are none."
    listed = sorted(list(by_folded.values())[:most]) + ["…"] * (len(by_folded) > most)
    return f"Choose from: {', '.join(listed)}{'.' * (len(by_folded) <= most)}"


def _beside_config(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise ValueError("must be a path in quotes.")
    return Path(info.context or ".", value)


def _source(value: object, info: ValidationInfo) -> str | int | Path:
    text = str(value).strip()
    if isinstance(value, bool) or not isinstance(value, str | int | Path) or not text:
        raise ValueError('must be "picamera", a webcam\'s number, a V4L2 device, a URL or a video file.')
    if text.casefold() == PICAMERA:
        return PICAMERA
    if re.fullmatch(r"\d{1,3}", text):
        return int(text)
    if "://" in text:
        return _url(text, "http")
    return text if re.match(r"/dev/(video|v4l/)", text) else _beside_config(text, info)


def _url(text: str, *schemes: str) -> str:
    # No message repeats the URL, which may hold a password.
    try:
        parts = urlsplit(text.strip())
        usable = (
            parts.scheme in schemes and parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        )
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(f"must look like {' or '.join(f'{scheme}://HOST:PORT' for scheme in schemes)}.")
    return parts.geturl()


def _broker_url(text: str) -> str:
    if "@" in text:
        raise ValueError("must not hold a user or a password. Use the keys username and password_file.")
    return _url(text, "mqtt", "mqtts")


def _plc_url(text: str) -> str:
    if "@" in text:
        raise ValueError("must not hold a user or a password. Modbus TCP has neither.")
    return _url(text, "tcp")


def coil_id(address: int) -> str:
    return f"coil {address}"


def spelt_output(output: OutputId) -> str:
    return f"pin {output}" if isinstance(output, int) else output


def is_input(condition: OutputId) -> bool:
    """Whether an entry of `only_while` names an input rather than an output."""
    return isinstance(condition, str) and not COIL.fullmatch(condition)


def _condition(value: object) -> OutputId:
    if isinstance(value, str) and value.strip():
        coil = COIL.fullmatch(value.strip())
        return coil_id(int(coil[1])) if coil else value.strip()
    if type(value) is not int or not 2 <= value <= 27:
        raise ValueError('must be a pin\'s BCM number (2-27), a coil ("coil 3") or the name of an input.')
    return value


def _topic(text: str) -> str:
    if not text.isprintable() or text != text.strip() or set(text) & set("+#{"):
        raise ValueError("must be one fixed topic, without + # { or outer spaces. Put slots in the payload.")
    if text.startswith(("lipwire/", "$")):
        raise ValueError("belongs to lipwire or to the broker. Choose another topic.")
    return text


def _payload(value: object) -> object:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("cannot be written as JSON. Put it in quotes.") from None


def _topic_level(text: str) -> str:
    if not 0 < len(text) <= 64 or not text.isprintable() or text != text.strip() or set(text) & set("/+#"):
        raise ValueError("is part of MQTT topics. Use 1 to 64 visible characters, without / + or #.")
    return text


def split_chord(chord: str) -> list[str]:
    """The keys of "ctrl+c". The plus key itself is written as in "ctrl++"."""
    return [key.strip().lower() for key in re.split(r"(?<=[^+])\+", chord)]


def _chord(chord: str) -> str:
    for key in split_chord(chord):
        if len(key) != 1 and key not in KEY_NAMES:
            raise ValueError(f'has no key named "{key}". {suggest(key, KEY_NAMES)}')
    return chord


def _sensor_mode(text: str) -> str:
    mode = re.sub(r"\s*[x\xd7]\s*", "x", text)
    if mode != WIDEST and not re.fullmatch(SENSOR_MODE, mode):
        raise ValueError(f'must be "{WIDEST}", or a size from rpicam-hello --list-cameras: "2304x1296".')
    return mode


def _requirement(text: str) -> str:
    if not REQUIREMENT.fullmatch(text := text.strip()) or re.search(r"\.(whl|zip|gz|txt)$", text):
        raise ValueError('must name a library, with or without versions: "pyserial" or "pyserial>=3.5".')
    return text


def _plain_text(text: str) -> str:
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f]", text):
        raise ValueError("holds a control character. Remove it.")
    return text


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

Address = Annotated[int, Field(ge=0, le=65_535)]
BrokerUrl = Annotated[str, AfterValidator(_broker_url)]
Chord = Annotated[str, AfterValidator(_chord)]
Condition = Annotated[OutputId, PlainValidator(_condition)]
File = Annotated[Path, BeforeValidator(_beside_config)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, AfterValidator(_topic_level)]
Payload = Annotated[str, BeforeValidator(_payload), Field(max_length=4000)]
PinNumber = Annotated[int, Field(ge=2, le=27)]
PlcUrl = Annotated[str, AfterValidator(_plc_url)]
# A negative value is written in two's complement.
RegisterValue = Annotated[int, Field(ge=-32_768, le=65_535)]
Requirement = Annotated[str, Field(max_length=200), AfterValidator(_requirement)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
SensorMode = Annotated[str, AnyCase, AfterValidator(_sensor_mode)]
# A string is "picamera", a V4L2 device or a URL; an int is a webcam; a Path is a video file.
Source = Annotated[str | int | Path, BeforeValidator(_source)]
Text = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_plain_text)]
Topic = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_topic)]
