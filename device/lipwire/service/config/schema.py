"""Every configuration key, with its default and its range. Stored files depend on these names."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from lipwire.service.config.values import (
    AUTO_SPEAKER,
    DEFAULT_MICROPHONE,
    PICAMERA,
    AnyCase,
    BrokerUrl,
    Chord,
    File,
    Fraction,
    Name,
    OneOrMore,
    PinNumber,
    Requirement,
    Seconds,
    SensorMode,
    Source,
    Text,
    suggest,
)

TOGGLE_LOCKOUT_SECONDS = 2.0
# How much longer than the allowed delay a camera or the main loop may be silent.
SILENCE_MARGIN_SECONDS = 0.6


class Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                context = {"key": key, "advice": suggest(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "is not a key. {advice}", context)
        return given


class Pin(Table):
    pin: PinNumber
    active_high: bool = True


class Button(Pin):
    active_high: bool = False


class PinAction(Pin):
    action: Annotated[Literal["on", "off", "toggle", "pulse"], AnyCase]
    seconds: Seconds = 0.25
    max_seconds: Seconds | None = None
    latch: bool = False
    shared: bool = False

    @property
    def on_seconds(self) -> float | None:
        """How long the pin may stay on, or None for a latch."""
        if self.action == "pulse":
            return min(self.seconds, self.max_seconds or self.seconds)
        return self.max_seconds

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        stays_on = self.action in ("on", "toggle")
        if "seconds" in self.model_fields_set and self.action != "pulse":
            raise ValueError('has seconds, which is for action = "pulse". Use max_seconds.')
        if self.latch and (self.max_seconds or not stays_on):
            raise ValueError('has latch, which is for "on" or "toggle" without max_seconds. Remove it.')
        if stays_on and not (self.latch or self.max_seconds):
            raise ValueError("would stay on for ever. Add max_seconds, or latch = true if you mean it.")
        return self


class Interlock(Table):
    pins: Annotated[list[PinNumber], Field(min_length=2)]
    dead_seconds: Seconds = 0.5


class PinCommand(Table):
    slots: dict[str, Text] = {}
    gpio: Annotated[list[PinAction], OneOrMore] = []
    stop: bool = False
    only_while: Annotated[list[PinNumber], OneOrMore] = []
    lockout_seconds: Annotated[float, Field(ge=0, le=3600)] | None = None

    @property
    def locked_for_seconds(self) -> float:
        if self.lockout_seconds is not None:
            return self.lockout_seconds
        return TOGGLE_LOCKOUT_SECONDS if any(action.action == "toggle" for action in self.gpio) else 0

    def unmet(self, pins_on: Collection[int]) -> str | None:
        """Why the pins that are on do not allow this command."""
        if self.only_while and not any(pin in pins_on for pin in self.only_while):
            return f"pin {self.only_while[0]} is off"
        return None


class HeadsetCommand(PinCommand):
    urgent: bool = False
    confirm: str | None = None
    contexts: Annotated[list[str], OneOrMore] = []
    enter: str | None = None
    sensitivity: Fraction | None = None
    keys: Annotated[list[Chord], OneOrMore, Field(max_length=100)] = []
    text: Text | None = None
    say: Text | None = None
    play: File | None = None


class Camera(Table):
    source: Source = PICAMERA
    width: Annotated[int, Field(ge=32, le=4096)] | None = None
    height: Annotated[int, Field(ge=32, le=4096)] | None = None
    fps: Annotated[float, Field(ge=10, le=240)] | None = None
    sensor_mode: SensorMode | None = None
    focus_cm: Annotated[float, Field(ge=3, le=200)] | None = None
    mains_hz: Literal[50, 60] | None = None
    max_delay_seconds: Annotated[float, Field(ge=0.05, le=5)] = 0.4

    @property
    def timeout_seconds(self) -> float:
        return self.max_delay_seconds + SILENCE_MARGIN_SECONDS


class Microphone(Table):
    use: bool = True
    source: Text = DEFAULT_MICROPHONE


class Recognition(Table):
    sensitivity: Fraction = 0.5
    adapt: bool = True


class Gate(Table):
    mode: Annotated[Literal["wake", "button", "always"], AnyCase] = "wake"
    wake: str | None = None
    sleep: str | None = None
    open_seconds: Seconds = 5
    stay_awake: bool = False
    confirm_seconds: Annotated[float, Field(gt=0, le=60)] = 5
    context: str = "default"
    button: Button | None = None
    permit: Pin | None = None


class Broker(Table):
    url: BrokerUrl
    username: Text | None = None
    password_file: File | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    pairing_file: File | None = None


class Mqtt(Broker):
    ttl_seconds: Annotated[float, Field(ge=0.1, le=10)] = 1
    receivers: Annotated[list[Name], OneOrMore] = []
    home_assistant: bool = False
    discovery_prefix: Name = "homeassistant"


class Feedback(Table):
    tones: bool = True
    speaker: Annotated[Text, AnyCase] = AUTO_SPEAKER
    volume: Fraction = 0.5
    voice: Text = "en"
    led: Pin | None = None


class Plugin(Table):
    factory: str
    options: dict[str, Any] = {}
    requirements: Annotated[list[Requirement], OneOrMore, Field(max_length=50)] = []


class Receive(Table):
    headset: Name
    silence_seconds: Annotated[float, Field(ge=0.5, le=30)] = 1.5
    permit: Pin | None = None


class HeadsetConfig(Table):
    name: Name = "headset"
    model: File
    camera: Camera = Camera()
    microphone: Microphone = Microphone()
    recognition: Recognition = Recognition()
    gate: Gate = Gate()
    mqtt: Mqtt | None = None
    feedback: Feedback = Feedback()
    commands: dict[str, HeadsetCommand] = {}
    interlocks: list[Interlock] = []
    plugins: list[Plugin] = []


class ReceiverConfig(Table):
    name: Name
    receive: Receive
    mqtt: Broker
    commands: dict[str, PinCommand] = {}
    interlocks: list[Interlock] = []


Config = HeadsetConfig | ReceiverConfig
