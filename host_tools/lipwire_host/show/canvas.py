"""One frame of the show: the camera's picture, the method's view enlarged, its curves and the events."""

from collections import deque
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lipwire.arrays import Bytes, Doubles
from lipwire.events import Command, Frame, Reason
from lipwire.model.manifest import Geometry
from lipwire_host.methods.window import by_index
from lipwire_host.resources import font_file
from lipwire_host.show.sketches import BLUE, GREEN, WHITE, Colour, Line, Sketch, corners

WIDTH, HEIGHT = 960, 600
PANEL, PANEL_TOP = (480, 320), 30
CURVES_LEFT, CURVES_TOP, CURVES_BOTTOM = 150, 356, 562
HISTORY_SECONDS = 4.0
BACKGROUND, DIM, AMBER = (22, 24, 28), (170, 175, 185), (255, 170, 60)
SUBPIXEL_BITS = 4


class Canvas:
    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._history: deque[tuple[float, list[float]]] = deque()
        self._events: deque[tuple[Command, Reason | None]] = deque(maxlen=16)

    def note(self, command: Command, refusal: Reason | None) -> None:
        self._events.append((command, refusal))

    def draw(self, frame: Frame, sketch: Sketch, status: str) -> Bytes:
        """In RGB, shape (HEIGHT, WIDTH, 3)."""
        image = np.full((HEIGHT, WIDTH, 3), BACKGROUND, np.uint8)
        image[PANEL_TOP : PANEL_TOP + PANEL[1]] = np.hstack(self._panels(frame, sketch))
        _write(image, f"{frame.seconds:.2f} s   {status}", 8, 6, DIM)
        _write(image, sketch.title, PANEL[0] + 8, 6, DIM)
        self._history.append((frame.seconds, list(sketch.curves.values())))
        while not frame.seconds - HISTORY_SECONDS <= self._history[0][0] <= frame.seconds:
            self._history.popleft()
        self._draw_events(image, frame.seconds)
        self._draw_curves(image, list(sketch.curves), frame.seconds)
        return image

    def _panels(self, frame: Frame, sketch: Sketch) -> list[Bytes]:
        seen = np.ascontiguousarray(frame.colour() if frame.colour else np.dstack([frame.luma] * 3))
        view, size = self._geometry, seen.shape[1::-1]
        whole = corners(0, 0, view.width, view.height)
        roi = corners(view.left, view.top, view.right, view.bottom)
        to_frame = _mapping(whole, roi * size)
        box = _moved(sketch.box, to_frame)
        panels = []
        for shown, enlarged in ((corners(0, 0, *size), False), (box, True)):
            from_frame = _mapping(shown, _fitted(shown))
            panel, to_panel = _warped(seen, from_frame, cv2.INTER_LINEAR), from_frame @ to_frame
            if enlarged and sketch.tint is not None:
                from_tint = _mapping(corners(0, 0, *sketch.tint.shape[1::-1]), _fitted(shown))
                tint = _warped(sketch.tint, from_tint, cv2.INTER_NEAREST)
                opacity = tint[..., 3].astype(np.float32) / 255
                panel = np.asarray(cv2.blendLinear(tint[..., :3], panel, opacity, 1 - opacity), np.uint8)
            outlines = [
                Line(whole, WHITE),
                Line(sketch.box, BLUE),
                *(one for one in sketch.lines if one.closed),
            ]
            for line in sketch.lines if enlarged else outlines:
                _line(panel, _moved(line.points, to_panel), line.colour, line.closed)
            for dot in _moved(sketch.dots, to_panel) if enlarged else ():
                _line(panel, np.array([dot, dot]), WHITE, thickness=6)
            panels.append(panel)
        return panels

    def _draw_events(self, image: Bytes, now: float) -> None:
        for command, refusal in self._events:
            if command.end > now - HISTORY_SECONDS:
                left, right = (
                    max(round(_across(time, now)), CURVES_LEFT) for time in (command.start, command.end)
                )
                image[CURVES_TOP:CURVES_BOTTOM, left:right] = np.array(AMBER if refusal else GREEN) // 4
        if self._events:
            command, refusal = self._events[-1]
            outcome = f"rejected ({refusal}): " if refusal else ""
            text = f"{command.emitted:.2f} s   {outcome}{command.command}   ({command.confidence:.2f})"
            _write(image, text, 8, CURVES_BOTTOM + 6, AMBER if refusal else GREEN, size=20)

    def _draw_curves(self, image: Bytes, names: list[str], now: float) -> None:
        across = [_across(seconds, now) for seconds, _ in self._history]
        values = np.array([row for _, row in self._history])
        lane = (CURVES_BOTTOM - CURVES_TOP) / len(names)
        for number, (name, curve) in enumerate(zip(names, (values - values.mean(0)).T, strict=True)):
            middle = CURVES_TOP + (number + 0.5) * lane
            _write(image, name, 8, round(middle) - 9, DIM, size=13)
            _line(image, np.column_stack([across, middle - np.clip(curve, -1, 1) * lane / 2]), BLUE)


def _across(seconds: float, now: float) -> float:
    return WIDTH - 8 - (now - seconds) / HISTORY_SECONDS * (WIDTH - 8 - CURVES_LEFT)


def _fitted(box: Doubles) -> Doubles:
    """As large as it fits in the middle of a panel, upright."""
    sides = np.linalg.norm(box[[1, 3]] - box[0], axis=1)
    size = sides * (PANEL / sides).min()
    return np.asarray(corners(0, 0, *size) + (PANEL - size) / 2, np.float64)


def _mapping(source: Doubles, target: Doubles) -> Doubles:
    """The affine map of one box onto another: shape (3, 3)."""
    affine = cv2.getAffineTransform(source[:3].astype(np.float32), target[:3].astype(np.float32))
    return np.vstack([affine, (0, 0, 1)])


def _moved(points: Doubles, mapping: Doubles) -> Doubles:
    return points @ mapping[:2, :2].T + mapping[:2, 2]


def _warped(image: Bytes, mapping: Doubles, interpolation: int) -> Bytes:
    return np.asarray(cv2.warpAffine(image, by_index(mapping[:2]), PANEL, flags=interpolation), np.uint8)


def _line(image: Bytes, points: Doubles, colour: Colour, closed: bool = False, thickness: int = 1) -> None:
    fixed = np.rint((points - 0.5) * (1 << SUBPIXEL_BITS)).astype(np.int32)
    cv2.polylines(image, [fixed], closed, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


@lru_cache(maxsize=64)
def _lettering(text: str, size: int) -> Doubles:
    font = ImageFont.truetype(font_file(), size)
    mask = Image.new("L", (min(round(font.getlength(text)) + 1, WIDTH), size * 3 // 2))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font)
    return np.asarray(np.asarray(mask)[..., None] / 255, np.float64)


def _write(image: Bytes, text: str, left: int, top: int, colour: Colour, size: int = 15) -> None:
    mask = _lettering(text, size)[: HEIGHT - top, : WIDTH - left]
    under = image[top : top + mask.shape[0], left : left + mask.shape[1]]
    under[:] = under * (1 - mask) + mask * colour
