"""The camera, the ROI, the size and rate of the picture, and what a good picture looks like.

All come from the first few recordings, which are enough and take a bounded time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int16s
from lipwire.errors import NoMouthError, SettingError, VideoError
from lipwire.events import Frame
from lipwire.frontend.face import MOUTH_TO_SPAN
from lipwire.frontend.face_view import new_view
from lipwire.frontend.flicker import without_flicker
from lipwire.frontend.resample import all_pictures
from lipwire.frontend.view import MIN_SIDE, View
from lipwire.model import Model
from lipwire.model.manifest import MAX_PICTURE_SIDE, Camera, Following, Geometry
from lipwire.model.settings import FollowerSettings, TrackerSettings
from lipwire.service.sources.source import standard_fps
from lipwire.video import naming, read_video
from lipwire_host.locating.lips import Lips, Sighting
from lipwire_host.locating.search import evenly
from lipwire_host.recordings.copies import Sketch, sketch_row
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.footage import common_sensor_mode
from lipwire_host.recordings.rate import RATE_HZ
from lipwire_host.training.cache import Arrays, Cache, file_fingerprint, fingerprint
from lipwire_host.training.data.locate import Mouth, sight_mouth, usual_mouth
from lipwire_host.training.data.survey import Seen, by_size, sample_of, survey
from lipwire_host.training.data.templates import MOUTH_PIXELS, learn_templates
from lipwire_host.training.parallel import cancellable, parallel_map
from lipwire_host.training.recipe import Recipe, Roi

MAX_RECORDING_SECONDS = 3600
LEAD_WORDS = 30
LEAD_FRAMES = 1500
UNTRACKED_SIDE = 64
# The ROI, in mouth widths. The default method leaves the mouth room to move.
ROOM, UNTRACKED_ROOM = (3.0, 2.2), (2.0, 1.6)
FOLLOWED_ROOM = (2.5, 1.7)
CENTRED_STILLS = 24


@dataclass(frozen=True)
class Framing:
    camera: Camera
    geometry: Geometry
    mouths: Int16s | None
    colour: bool = False
    tracker: TrackerSettings | None = None  # with the `mouths`, it tells the wearer's face from others
    # The recordings that the mouth's templates were learnt from, kept so that they are not decoded again.
    decoded: dict[Recording, tuple[Bytes, Sketch]] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model) -> "Framing":
        settings = model.manifest.front_end
        return cls(
            model.camera, model.manifest.geometry, model.tables.mouths, settings.colour, settings.tracker
        )

    def pictures(self, recording: Recording, frames: Iterable[Frame] | None = None) -> Bytes:
        view = new_view(self.camera, self.geometry, self.tracker, self.mouths, self.colour)
        rate_hz = self.geometry.rate_hz
        with naming(recording.video):
            pictures = all_pictures(
                cancellable(frames or read_video(recording.video)), view, rate_hz, MAX_RECORDING_SECONDS
            )
        recording.check_length(len(pictures) / rate_hz)
        return pictures

    def sketched_pictures(self, recording: Recording) -> tuple[Bytes, Sketch]:
        rows = []

        def sketched() -> Iterator[Frame]:
            for frame in read_video(recording.video):
                rows.append(sketch_row(frame))
                yield frame

        return self.decoded.pop(recording, None) or (self.pictures(recording, sketched()), Sketch.of(rows))

    def spoken_part(self, recording: Recording) -> Bytes:
        pictures = self.decoded[recording][0] if recording in self.decoded else self.pictures(recording)
        first = round(recording.labels[0].start * self.geometry.rate_hz)
        return pictures[min(first, len(pictures) - 1) :][:LEAD_FRAMES].copy()


def find_framing(recordings: list[Recording], recipe: Recipe, cache: Cache) -> Framing:
    sensor_mode = common_sensor_mode(recording.video for recording in recordings)
    decoded = dict[Recording, tuple[Bytes, Sketch]]()
    spoken = [recording for recording in recordings if recording.has_words]
    groups = by_size(spoken) if recipe.front_end.tracker and not recipe.roi else []

    def make() -> Arrays:
        found = survey(groups, recipe.mouth)
        fixed = _fixed_roi(
            _lead(found.without_face if found.faces else recordings), recipe, bool(found.faces)
        )
        face_lead = _lead(found.with_face)
        camera, geometry, lead, sightings = fixed or _followed_roi(face_lead[0], found.faces)
        if groups:
            geometry = geometry.model_copy(update={"following": _following(found.faces, bool(fixed))})
        arrays: Arrays = {
            "camera": np.array(camera.model_dump_json()),
            "geometry": np.array(geometry.model_dump_json()),
        }
        if recipe.front_end.tracker:
            grey, lead = Framing(camera, geometry, None, decoded=decoded), face_lead + lead
            decoded.update(zip(lead, parallel_map(grey.sketched_pictures, lead), strict=True))
            parts = map(grey.spoken_part, lead)
            footage = [without_flicker(part, recipe.front_end.flicker, RATE_HZ) for part in parts]
            arrays["mouths"] = learn_templates(
                footage,
                _viewed(sightings, camera, geometry) if fixed else _centred(footage),
                recipe.front_end.tracker,
                np.random.default_rng(recipe.seed),
            )
            if found.faces:  # with the templates, the follower may choose another of several faces
                decoded.clear()
        return arrays

    used = _lead(recordings) + [one for group in groups for one in _lead(group) + sample_of(group)]
    sources = [(file_fingerprint(r.video), [label[:2] for label in r.labels]) for r in used]
    found = cache.fetch(
        fingerprint("framing", sources, recipe.front_end, recipe.roi, recipe.mouth, recipe.seed), make
    )
    camera, geometry = str(found["camera"]), str(found["geometry"])
    return Framing(
        Camera.model_validate_json(camera).model_copy(update={"sensor_mode": sensor_mode}),
        Geometry.model_validate_json(geometry),
        found.get("mouths"),
        recipe.front_end.colour,
        recipe.front_end.tracker,
        {} if recipe.front_end.colour else decoded,
    )


def region_around(mouth: Mouth, camera: Camera) -> Roi:
    """The ROI, which leaves the mouth room to move."""
    size = np.array([camera.width, camera.height])
    centre, reach = size * mouth[:2], np.maximum(mouth.width * camera.width * np.array(ROOM) / 2, MIN_SIDE)
    low, high = np.maximum(np.floor(centre - reach), 0), np.minimum(np.ceil(centre + reach), size)
    x, y, width, height = np.append(low, high - low).astype(int).tolist()
    return x, y, width, height


def camera_of(frame: Frame) -> Camera:
    height, width = frame.luma.shape
    return Camera(width=width, height=height, fps=RATE_HZ, sensor_mode=frame.sensor_mode)


def _lead(recordings: list[Recording]) -> list[Recording]:
    lead, words = [], 0
    for recording in recordings:
        if words < LEAD_WORDS and (count := sum(not is_decoy(label) for label in recording.labels)):
            lead.append(recording)
            words += count
    return lead


def _recorded_camera(recording: Recording) -> Camera:
    frames = [(camera_of(frame), frame.seconds) for frame in islice(read_video(recording.video), 60)]
    camera, periods = frames[-1][0], np.diff([seconds for _, seconds in frames])
    if not (periods := np.sort(periods[periods > 0])).size or min(camera.height, camera.width) < MIN_SIDE:
        raise VideoError(f"{recording.video} is a single picture or a tiny one. Record the word again.")
    whole = periods[periods < 1.75 * periods[len(periods) // 2]]  # a longer one has lost a frame
    return camera.model_copy(update={"fps": float(standard_fps(1 / whole.mean()))})


def _searched_part(first: Recording, camera: Camera, roi: Roi | None) -> tuple[Doubles, Doubles]:
    """Its two corners, as shares of the frame."""
    x, y, width, height = roi or (0, 0, camera.width, camera.height)
    if (
        min(x, y) < 0
        or min(width, height) < MIN_SIDE
        or x + width > camera.width
        or y + height > camera.height
    ):
        raise SettingError(
            f"The ROI {x},{y},{width},{height} does not fit the {camera.width}x{camera.height} picture of "
            f"{first.video}. Give x, y, width and height in pixels, at least {MIN_SIDE} each way."
        )
    frame = np.array([camera.width, camera.height])
    return (x, y) / frame, (x + width, y + height) / frame


def _viewed(sightings: list[Sighting], camera: Camera, geometry: Geometry) -> list[Sighting]:
    """In the model's pictures."""
    view, viewed = View(camera, geometry), []
    across = geometry.width / (geometry.right - geometry.left)
    down = geometry.height / (geometry.bottom - geometry.top)
    for picture, lips in sightings:
        x, y, width = Mouth.of(lips, picture.shape)
        moved = Lips((x - geometry.left) * across, (y - geometry.top) * down, width * across, lips.angle)
        viewed.append(Sighting(view.picture(picture), moved))
    return viewed


def _geometry(first: Recording, camera: Camera, recipe: Recipe, mouth: Mouth) -> Geometry:
    frame, mouth_pixels = np.array([camera.width, camera.height]), mouth.width * camera.width
    if recipe.roi:
        low, high = np.array(recipe.roi[:2]), np.add(recipe.roi[:2], recipe.roi[2:])
    else:
        centre = frame * (mouth.x, mouth.y)
        reach = mouth_pixels * np.array(ROOM if recipe.front_end.tracker else UNTRACKED_ROOM) / 2
        low, high = np.maximum(np.floor(centre - reach), 0), np.minimum(np.ceil(centre + reach), frame)
    shape = 2 * np.rint((high - low) * MOUTH_PIXELS / mouth_pixels / 2).astype(int)
    if not recipe.front_end.tracker:
        shape[:] = UNTRACKED_SIDE
    if shape.max() > MAX_PICTURE_SIDE:
        raise SettingError(
            f"The mouth in {first.video} is only about {mouth_pixels:.0f} pixels wide, too small a part of "
            "the ROI. Give one about twice as wide as the mouth, or leave --roi out."
        )
    (left, top), (right, bottom) = (low / frame).tolist(), (high / frame).tolist()
    columns, rows = np.maximum(shape, MIN_SIDE).tolist()
    return Geometry(
        left=left, top=top, right=right, bottom=bottom, width=columns, height=rows, rate_hz=RATE_HZ
    )


class _Placed(NamedTuple):
    """An ROI, with the recordings and the sightings that a fixed one was placed by."""

    camera: Camera
    geometry: Geometry
    lead: list[Recording]
    sightings: list[Sighting]


def _fixed_roi(lead: list[Recording], recipe: Recipe, beside_faces: bool) -> _Placed | None:
    """None if other recordings show faces, and these no mouth. The oval then belongs to the faces."""
    if not lead:
        return None
    camera, oval = _recorded_camera(lead[0]), None if beside_faces else recipe.mouth
    try:
        sightings = sight_mouth(lead, *_searched_part(lead[0], camera, recipe.roi), oval)
    except NoMouthError:
        if beside_faces:
            return None
        raise
    return _Placed(
        camera, _geometry(lead[0], camera, recipe, oval or usual_mouth(sightings)), lead, sightings
    )


def _centred(footage: list[Bytes]) -> list[Sighting]:
    """The follower puts the lips in the middle."""
    stills = evenly([picture for pictures in footage for picture in pictures], CENTRED_STILLS)
    return [Sighting(still, Lips(still.shape[1] / 2, still.shape[0] / 2, MOUTH_PIXELS)) for still in stills]


def _followed_roi(first: Recording, faces: list[Seen]) -> _Placed:
    """Where the face usually is. The ROI is there until the follower has found it."""
    camera = _recorded_camera(first)
    frame = np.array([camera.width, camera.height])
    x, y, width = np.median([seen.mouth for seen in faces], axis=0)
    mouth_pixels = width * camera.width
    size = np.minimum(mouth_pixels * np.array(FOLLOWED_ROOM), frame)
    low = np.clip(frame * (x, y) - size / 2, 0, frame - size)
    columns, rows = (
        np.maximum(2 * np.rint(size * MOUTH_PIXELS / mouth_pixels / 2), MIN_SIDE).astype(int).tolist()
    )
    (left, top), (right, bottom) = (low / frame).tolist(), np.minimum((low + size) / frame, 1).tolist()
    geometry = Geometry(
        left=left, top=top, right=right, bottom=bottom, width=columns, height=rows, rate_hz=RATE_HZ
    )
    return _Placed(camera, geometry, [], [])


def _following(faces: list[Seen], headset: bool) -> Following:
    shares = [seen.face.mouth_width / abs(seen.face.span) for seen in faces] or [MOUTH_TO_SPAN]
    span_pixels = MOUTH_PIXELS / float(np.clip(np.median(shares), 0.75 * MOUTH_TO_SPAN, 1.3 * MOUTH_TO_SPAN))
    return Following(faces=bool(faces), headset=headset, span_pixels=span_pixels, follower=FollowerSettings())
