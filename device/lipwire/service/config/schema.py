"""Every configuration key, with its default and its range. Stored files depend on these names."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from lipwire.service.config.values import (
    AUTO_SPEAKER,
    DEFAULT_MICROPHONE,
    PICAMERA,
    Address,
    AnyCase,
    BrokerUrl,
    Chord,
    Condition,
    File,
    Fraction,
    Name,
    OneOrMore,
    OutputId,
    Payload,
    PinNumber,
    PlcUrl,
    RegisterValue,
    Requirement,
    Seconds,
    SensorMode,
    Source,
    Text,
    Topic,
    coil_id,
    is_input,
    spelt_output,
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
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in keys:
                context = {"key": key, "advice": suggest(key, keys)}
                raise PydanticCustomError("unknown_key", "is not a key. {advice}", context)
        return given


class Pin(Table):
    pin: PinNumber
    active_high: bool = True


class Button(Pin):
    active_high: bool = False


class Input(Table):
    """A pin, or a bit of the PLC."""

    pin: PinNumber | None = None
    discrete_input: Address | None = None
    coil: Address | None = None
    active_high: bool = True

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.pin, self.discrete_input, self.coil].count(None) != 2:
            raise ValueError("needs exactly one of pin, discrete_input and coil.")
        return self


class Action(Table):
    """What a command does to a pin or a coil."""

    action: Annotated[Literal["on", "off", "toggle", "pulse"], AnyCase]
    seconds: Seconds = 0.25
    max_seconds: Seconds | None = None
    latch: bool = False
    shared: bool = False
    exempt: bool = False

    @property
    def output(self) -> OutputId:
        raise NotImplementedError

    @property
    def on_seconds(self) -> float | None:
        """How long the output may stay on, or None for a latch."""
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


class PinAction(Action, Pin):
    @property
    def output(self) -> OutputId:
        return self.pin


class CoilAction(Action):
    address: Address

    @property
    def output(self) -> OutputId:
        return coil_id(self.address)


class Register(Table):
    """A holding register takes a fixed `value`, or that of a `slot` from `min` to `max`."""

    address: Address
    value: RegisterValue | None = None
    slot: Text | None = None
    min: RegisterValue | None = None
    max: RegisterValue | None = None
    safe_value: RegisterValue | None = None

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if (self.value is None) == (self.slot is None):
            raise ValueError("needs either value or slot.")
        if self.slot is None:
            if (self.min, self.max) != (None, None):
                raise ValueError("has min or max, which are for a slot. Remove them.")
        elif self.min is None or self.max is None:
            raise ValueError("takes a slot, so it needs min and max: the values that the machine can bear.")
        elif self.min > self.max:
            raise ValueError("has a min above its max. Swap them.")
        elif self.min < 0 and self.max > 32_767:
            raise ValueError("does not fit 16 bits. With a negative min, max may be 32767 at most.")
        return self


class Publication(Table):
    topic: Topic
    payload: Payload = ""


class Interlock(Table):
    pins: list[PinNumber] = []
    coils: list[Address] = []
    dead_seconds: Seconds = 0.5

    @property
    def outputs(self) -> list[OutputId]:
        return [*self.pins, *map(coil_id, self.coils)]

    @model_validator(mode="after")
    def _has_two(self) -> Self:
        if len(self.outputs) < 2:
            raise ValueError("needs at least 2 outputs, in pins or coils. Add the other.")
        return self


class CommandRule(Table):
    """A table of `[commands]`, as a receiver has it."""

    slots: dict[str, Text] = {}
    stop: bool = False
    only_while: Annotated[list[Condition], OneOrMore] = []
    lockout_seconds: Annotated[float, Field(ge=0, le=3600)] | None = None
    gpio: Annotated[list[PinAction], OneOrMore] = []
    coil: Annotated[list[CoilAction], OneOrMore] = []
    # Every model class has a method called `register`.
    registers: Annotated[list[Register], OneOrMore, Field(alias="register", max_length=16)] = []
    publish: Annotated[list[Publication], OneOrMore, Field(max_length=16)] = []
    keys: Annotated[list[Chord], OneOrMore, Field(max_length=100)] = []
    text: Text | None = None
    say: Text | None = None
    play: File | None = None

    @property
    def actions(self) -> list[Action]:
        return [*self.gpio, *self.coil]

    @property
    def locked_for_seconds(self) -> float:
        if self.lockout_seconds is not None:
            return self.lockout_seconds
        return TOGGLE_LOCKOUT_SECONDS if any(action.action == "toggle" for action in self.actions) else 0


def unmet(only_while: Collection[OutputId], active: Collection[OutputId]) -> str | None:
    """Why `only_while` does not hold. It needs each of its inputs, and any one of its outputs."""
    outputs = [one for one in only_while if not is_input(one)]
    if inactive := [one for one in only_while if is_input(one) and one not in active]:
        return f'input "{inactive[0]}" is off'
    if outputs and not any(one in active for one in outputs):
        return f"{spelt_output(outputs[0])} is off"
    return None


class HeadsetCommand(CommandRule):
    urgent: bool = False
    confirm: str | None = None
    contexts: Annotated[list[str], OneOrMore] = []
    enter: str | None = None
    read_back: bool | None = None
    sensitivity: Fraction | None = None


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
    mode: Annotated[Literal["wake", "button", "both", "either", "always"], AnyCase] = "wake"
    wake: str | None = None
    sleep: str | None = None
    open_seconds: Seconds = 5
    stay_awake: bool = False
    confirm_seconds: Annotated[float, Field(gt=0, le=60)] = 5
    context: str = "default"
    button: Button | None = None
    permit: Pin | None = None

    @property
    def has_wake(self) -> bool:
        return self.mode in ("wake", "both", "either")

    @property
    def has_button(self) -> bool:
        return self.mode in ("button", "both", "either")

    @property
    def needs_button(self) -> bool:
        return self.mode in ("button", "both")


class Modbus(Table):
    url: PlcUrl
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    heartbeat_coil: Address | None = None
    timeout_seconds: Annotated[float, Field(ge=0.05, le=10)] = 0.5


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


class Speech(Table):
    speaker: Annotated[Text, AnyCase] = AUTO_SPEAKER
    voice: Text = "en"


class Feedback(Speech):
    tones: bool = True
    volume: Fraction = 0.5
    led: Pin | None = None
    ask: bool = True
    read_back: bool = True
    read_back_seconds: Annotated[float, Field(ge=0.3, le=30)] = 1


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
    modbus: Modbus | None = None
    inputs: dict[Text, Input] = {}


class ReceiverConfig(Table):
    name: Name
    receive: Receive
    mqtt: Broker
    feedback: Speech = Speech()
    commands: dict[str, CommandRule] = {}
    interlocks: list[Interlock] = []
    plugins: list[Plugin] = []
    modbus: Modbus | None = None
    inputs: dict[Text, Input] = {}


Config = HeadsetConfig | ReceiverConfig
