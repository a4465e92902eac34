"""The JSON half of a model file. `models/format.md` describes every field."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from lipwire.model.grammar import Grammar
from lipwire.model.settings import (
    AcceptanceSettings,
    FollowerSettings,
    Fraction,
    FrontEndSettings,
    FusionSettings,
    MfccSettings,
    Name,
    ScoringSettings,
    Section,
)
from lipwire.names import SENSOR_MODE

FORMAT_VERSION = 2
MAX_COMMANDS = 1000
MAX_VISEMES = 2000  # counted once for each context
MAX_PICTURE_SIDE = 320

Side = Annotated[int, Field(ge=16, le=MAX_PICTURE_SIDE)]
Count = Annotated[int, Field(ge=0, le=1 << 20)]


class Audio(StrEnum):
    ONLY = "only"
    EARLY = "early"
    LATE = "late"
    MULTISTREAM = "multistream"
    COUPLED = "coupled"

    @property
    def has_two_scorers(self) -> bool:
        return self not in (Audio.ONLY, Audio.EARLY)


class Camera(Section):
    """The enrolment's camera."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    fps: float = Field(gt=0)
    sensor_mode: str | None = Field(default=None, pattern=f"^{SENSOR_MODE}$")


class Following(Section):
    """How the ROI follows a whole face. The enrolment showed `faces`, or a `headset`'s view, or both."""

    faces: bool
    headset: bool
    span_pixels: float = Field(ge=32, le=512)  # between the eyes' outer corners, in the ROI's pixels
    follower: FollowerSettings


class Geometry(Section):
    """Which part of a frame is used, as fractions of it, and the size and rate it is brought to."""

    left: Fraction
    top: Fraction
    right: Fraction
    bottom: Fraction
    width: Side
    height: Side
    rate_hz: int = Field(ge=10, le=120)
    following: Following | None = None  # None keeps the ROI fixed, whatever the picture shows


class Motion(Section):
    """The spatial-temporal template: what counts as a change, and how long one stays in it."""

    threshold: float = Field(gt=0)
    window_frames: int = Field(ge=1, le=1000)


class Stream(Section):
    """A named run of rows of the projection."""

    name: Name
    size: Count


class Features(Section):
    streams: tuple[Stream, ...] = Field(min_length=1, max_length=8)
    context_frames: tuple[Annotated[int, Field(ge=0, le=64)], ...] = Field(min_length=1, max_length=16)


class AudioSettings(Section):
    """The lips are delayed by `lag_frames`. Without a `fixed_weight`, the sound's follows the noise."""

    mode: Audio
    features: Features
    lag_frames: int = Field(ge=0, le=16)
    fixed_weight: Fraction | None = None
    mfcc: MfccSettings
    fusion: FusionSettings


class States(Section):
    """How many scored states follow the commands' own, in this order."""

    rest: int = Field(ge=1, le=1 << 10)
    decoy: Count


class Viseme(Section):
    """An MPEG-4 viseme as it looks in one context, or in any."""

    number: int = Field(ge=1, le=14)
    states: tuple[Count, ...] = Field(min_length=1, max_length=8)


class Enrolment(Section):
    """What a good picture of this wearer measures."""

    brightness: float
    sharpness: float
    sharpness_lag: int = Field(default=0, ge=0, le=8)  # that it was measured with, in pixels
    appearance_spread: float = Field(gt=0)
    good_match: float = Field(default=0, ge=0, le=1)  # of the tracker, which a mouth reaches now and then


class Validation(Section):
    """Counts from cross-validation on the enrolment."""

    folds: Count
    examples: Count
    right: Count
    wrong: Count
    nearest_right: Count


class Inputs(Section):
    """Digests of what a model was trained on. None depends on a file's name, place or order."""

    recordings: Name  # their content and their labels
    options: Name


class HeldOut(Section):
    """What `fired` on an example or a decoy while cross-validation held it out. Times are in its `video`."""

    video: Name
    start: float
    end: float
    label: str
    fired: tuple[str, ...]


class Training(Section):
    lipwire_version: Name
    seed: int
    recordings: Count
    examples: tuple[Count, ...]
    decoy_seconds: float
    validation: Validation | None
    unknown_accepted: Fraction | None = None  # an estimate
    updated_labels: Count = 0  # format 1 only
    inputs: Inputs | None = None
    videos: tuple[Name, ...] = ()  # the start of each one's SHA-256
    held_out: tuple[HeldOut, ...] = ()
    recipe: dict[Name, JsonValue] = Field(default_factory=dict)


class TableEntry(Section):
    dtype: Literal["int8", "int16", "int32"]
    shape: tuple[Count, ...] = Field(min_length=1, max_length=3)
    sha256: str


class Manifest(Section):
    format: int = FORMAT_VERSION
    method: Name
    commands: tuple[Name, ...] = Field(min_length=1, max_length=MAX_COMMANDS)
    look_alikes: tuple[tuple[Name, Name], ...] = ()
    grammar: Grammar | None = None
    visemes: tuple[Viseme, ...] = Field((), max_length=MAX_VISEMES)
    camera: Camera
    geometry: Geometry
    front_end: FrontEndSettings
    motion: Motion
    features: Features
    hearing: AudioSettings | None = None
    scoring: ScoringSettings
    states: States
    horizon_frames: int = Field(ge=8, le=2400)
    threshold: int = Field(ge=-(1 << 20), le=1 << 20)
    sure_lead: Count = 0
    acceptance: AcceptanceSettings
    enrolment: Enrolment
    training: Training | None = None
    tables: dict[str, TableEntry] = Field(default_factory=dict)
