"""The settings that a model records, so that it recognises the same in every later release.

A default here is what training gives a new model. The runtime reads only the model's own values.
Each bound keeps the kernels inside their arrays and their integers, whatever a file says.
"""

from itertools import accumulate
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lipwire.model.tables import FEATURE_UNIT, HOG_BINS, MAX_RAW_FEATURES, MOMENTS, NAT
from lipwire.names import MAX_NAME_LENGTH

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-6, le=1e4)]
Seconds = Annotated[float, Field(ge=0.1, le=60)]
Score = Annotated[int, Field(ge=0, le=1 << 16)]  # in 1/NAT nat
Unit = Annotated[int, Field(ge=1, le=1 << 14)]  # the raw feature that stands for 1
Small = Annotated[int, Field(ge=1, le=16)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class TrackerSettings(Section):
    """Lengths are in pixels of the picture, but the band-pass filter's are at half its size."""

    fine_sigma: float = Field(default=0.7, ge=0.1, le=8)
    coarse_sigma: float = Field(default=3.2, ge=0.1, le=8)
    # Position follows quickly. Size and angle follow slowly, or they would undo the lips' own movement.
    position_gain: Fraction = 0.7
    scale_gain: Fraction = 0.04
    angle_gain: Fraction = 0.1
    max_log_scale: Fraction = 0.5
    max_angle: Fraction = 0.4
    search_log_scale: float = Field(default=0.25, ge=0, le=0.5)  # a search tries ± this too
    search_below_match: Fraction = 0.55
    search_every_frames: int = Field(default=6, ge=2, le=1000)
    search_must_gain: Fraction = 0.1
    # The last template shows the face around the lips, with pixels this large. With 0 there is no such one.
    face_pixel: int = Field(default=4, ge=0, le=8, multiple_of=2)
    face_scale_gain: Fraction = 0.1
    search_below_face_match: Fraction = 0.5
    # When the lips' match falls this far below its recent mean, the face leads; and this far, it is sought.
    face_after_drop: Fraction = 0.03
    search_after_drop: Fraction = 0.12
    # A mouth whose centre is this near the picture's edge counts as lost.
    edge_across: int = Field(default=20, ge=0, le=160)
    edge_down: int = Field(default=3, ge=0, le=160)


class FollowerSettings(Section):
    """How a whole face is followed. A span is the distance between the outer corners of its eyes."""

    # The landmarks are fitted again after fit_every_seconds, or sooner once the eyes' template matches badly.
    fit_every_seconds: Seconds = 2.0
    least_fit_seconds: Seconds = 0.2
    fit_below_match: Fraction = 0.85
    lost_below_match: Fraction = 0.55
    fit_gain: Fraction = 0.4
    # The detector runs this often while the face is lost, and while it is followed; half as often again
    # while that face has sure_likeness.
    search_every_seconds: Seconds = 0.4
    look_around_seconds: Seconds = 5.0
    sure_likeness: Fraction = 0.78
    # The ROI follows over smooth_seconds, but at once when it is much over quick_spans behind.
    smooth_seconds: Seconds = 0.3
    quick_spans: float = Field(default=0.06, ge=1e-3, le=1)
    # A face is the wearer's if it is as like the templates as before, less this margin for each patience.
    least_likeness: Fraction = 0.4
    likeness_margin: Fraction = 0.15
    # Once a face has had sure_likeness, a less sure one must also match that head this well.
    least_head_match: Fraction = 0.72
    patience_seconds: Seconds = 60.0
    bystander_seconds: Seconds = 60.0  # after a bystander was last seen


class FlickerSettings(Section):
    """Bands are removed while the typical row changes by `least_change` a frame, in log grey levels."""

    least_change: float = Field(default=0.015, ge=1e-4, le=1)
    memory_seconds: Seconds = 0.4


class CropSettings(Section):
    """The tracked mouth, cut out in log grey levels and normalised for light."""

    height: int = Field(default=36, ge=16, le=128, multiple_of=4)
    width: int = Field(default=64, ge=16, le=128, multiple_of=4)
    pixel: float = Field(default=1.1, ge=0.25, le=8)  # picture pixels to a crop pixel
    drop: float = Field(default=3.5, ge=-64, le=64)  # of its centre below the lip line
    skin_above: Small = 6  # rows that give the skin's brightness
    skin_below: Small = 4
    usual_contrast: Positive = 0.18  # the standard deviation around the lips

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


class HogStream(Section):
    """Histograms of oriented gradients, on a grid of (rows, columns) cells."""

    kind: Literal["hog"] = "hog"
    name: Name = "appearance"
    cells: tuple[Small, Small] = (6, 8)
    unit: Unit = 2048

    def width_in(self, crop: CropSettings) -> int:
        return HOG_BINS * self.cells[0] * (self.cells[1] // 2)


class FlowStream(Section):
    """Lucas-Kanade optical flow, on a grid of cells."""

    kind: Literal["flow"] = "flow"
    name: Name = "flow"
    cells: tuple[Small, Small] = (6, 8)
    unit: Unit = 1024
    damping: Positive = 0.03  # gives plain skin no flow rather than a noisy one
    knee: Positive = 30 / 7  # pixels a second, above which flow is compressed

    def width_in(self, crop: CropSettings) -> int:
        return 2 * self.cells[0] * (self.cells[1] // 2)


class ZernikeStream(Section):
    """Zernike moments of the motion template: the signed cosine terms, or the magnitudes."""

    kind: Literal["zernike"] = "zernike"
    name: Name = "moments"
    signed: bool = True
    unit: Unit = 512

    def width_in(self, crop: CropSettings) -> int:
        return MOMENTS


class IntensityStream(Section):
    """Mean grey levels, in blocks of (rows, columns) pixels."""

    kind: Literal["intensity"] = "intensity"
    name: Name = "intensity"
    block: tuple[Small, Small] = (3, 2)
    unit: Unit = 1024

    def width_in(self, crop: CropSettings) -> int:
        return crop.height // self.block[0] * (crop.width // self.block[1] // 2)


class HostStream(Section):
    """Features that only the host's extractor for the model's method can make."""

    kind: Literal["host"] = "host"
    name: Name
    size: int = Field(ge=1, le=MAX_RAW_FEATURES)

    def width_in(self, crop: CropSettings) -> int:
        return self.size


RawStream = Annotated[
    HogStream | FlowStream | ZernikeStream | IntensityStream | HostStream, Field(discriminator="kind")
]
DEFAULT_STREAMS = (HogStream(), FlowStream(), ZernikeStream(), IntensityStream())


class Adaptation(Section):
    """Mean and gain normalisation, and the measure of how unlike the enrolment the mouth looks."""

    mean_seconds: Seconds = 1.1
    # A projected stream is multiplied by level_gain / sqrt(its mean square + level_floor).
    level_floor: Unit = FEATURE_UNIT**2 // 2
    level_gain: Unit = round(FEATURE_UNIT * 1.5**0.5)
    novelty_seconds: Seconds = 3.3
    novelty_stream: Name | None = "appearance"  # None is all of them


class FrontEndSettings(Section):
    """Without a `tracker`, streams are taken from the whole picture, and `crop` is not used."""

    colour: bool = False
    whole_utterance: bool = False  # one feature vector for an utterance, not one for each frame
    flicker: FlickerSettings | None = FlickerSettings()
    tracker: TrackerSettings | None = TrackerSettings()
    crop: CropSettings = CropSettings()
    streams: Annotated[tuple[RawStream, ...], Field(min_length=1, max_length=8)] = DEFAULT_STREAMS
    adaptation: Adaptation | None = Adaptation()

    @property
    def on_host(self) -> bool:
        return any(isinstance(stream, HostStream) for stream in self.streams)

    @property
    def columns(self) -> dict[str, slice]:
        """Where each stream lies among the raw features."""
        edges = [0, *accumulate(stream.width_in(self.crop) for stream in self.streams)]
        return {stream.name: slice(*edges[i : i + 2]) for i, stream in enumerate(self.streams)}

    @property
    def size(self) -> int:
        return sum(stream.width_in(self.crop) for stream in self.streams)

    @property
    def novelty_columns(self) -> slice:
        name = self.adaptation.novelty_stream if self.adaptation else None
        return self.columns[name] if name else slice(None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.columns) < len(self.streams) or not 0 < self.size <= MAX_RAW_FEATURES:
            raise ValueError(
                f"its streams need different names, and up to {MAX_RAW_FEATURES} features in all"
            )
        if self.adaptation and self.adaptation.novelty_stream not in (None, *self.columns):
            raise ValueError("its novelty_stream is not one of its streams")
        if not self.tracker and any(stream.kind != "zernike" for stream in self.streams):
            raise ValueError("only Zernike moments can do without a tracker")
        if self.colour and not self.on_host:
            raise ValueError("only the host's streams use colour")
        return self


class ScoringSettings(Section):
    network_divisor: Small = 2  # a state's cost falls by the network's evidence, divided by this


class AcceptanceSettings(Section):
    """How a phrase's evidence is computed, before it is compared with the manifest's threshold."""

    # It is at most that of the lowest-scoring run of part_nodes (about 0.6 s), plus part_slack.
    part_nodes: int = Field(default=14, ge=1, le=1000)
    part_slack: Score = 1 * NAT
    # It is also at most that of the lowest-scoring word, plus this for each node under part_nodes.
    short_word_slack: Score = round(0.22 * NAT)
    # It loses up to margin_penalty as its margin over the next phrase, per second, falls below clear_margin.
    margin_penalty: Score = round(1.5 * NAT)
    clear_margin: Unit = 20 * NAT
    # A new light or pose lowers all evidence. Up to novelty_bonus is added, over this range of novelty.
    novelty_bonus: Score = round(0.85 * NAT)
    usual_novelty: Score = 30
    novelty_range: Unit = 100
    confidence_slope: Positive = 0.4 * NAT  # this much more evidence multiplies the odds by e
    latest_seconds: float = Field(default=0.5, ge=0.1, le=5)  # after its end, a phrase can fire for this long


class MfccSettings(Section):
    """Spectral subtraction and gain control, before the cepstra are taken."""

    # A band's noise floor is the minimum of its smoothed power over floor_seconds, times floor_bias.
    smooth_seconds: Seconds = 0.1
    floor_seconds: float = Field(default=2.4, ge=0.5, le=60)
    floor_bias: Positive = 1.6
    least_floor: Positive = 100.0  # the rounding noise of 16 bits
    # The level follows the loudest recent sound, and is at least least_level times the noise.
    level_fall_db_a_second: Positive = 10.0
    least_level: Positive = 6.0
    # These shares of the floor and of the level replace the subtracted noise.
    kept_noise: Fraction = 0.1
    added_noise: Positive = 1e-3
    audible_db: float = Field(default=4.0, ge=0, le=60)  # steady noise seldom rises further above its floor


class FusionSettings(Section):
    """How much the sound counts against the lips."""

    # The weight is interpolated between these points, by how far the sound has lately been above the noise.
    audible_db: tuple[Positive, Positive, Positive] = (0.3, 1.0, 4.0)
    weights: tuple[Fraction, Fraction, Fraction] = (0.0, 0.6, 0.7)
    hold_seconds: Seconds = 0.3  # bridges the gaps within a word
    most_cost: Score = 4 * NAT  # for one frame of sound, so that a bang cannot rule out every state
    # Sound adds its evidence beyond `neutral` to the lips', within these bounds.
    neutral: Score = 1 * NAT
    most_harm: Score = round(0.5 * NAT)
    most_help: Score = round(1.5 * NAT)
    # The weight falls to zero as the joint evidence of both streams falls this far below chance.
    disagreement: Unit = 4 * NAT
