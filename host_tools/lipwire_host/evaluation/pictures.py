"""The report's plots and motion templates, as data URLs."""

import base64
import io
from functools import lru_cache
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from lipwire.arrays import Floats
from lipwire.frontend.descriptors import light_normaliser
from lipwire.frontend.motion import MotionTemplate
from lipwire.model import Model
from lipwire_host.evaluation.figures import Figures
from lipwire_host.recordings.find import Recording
from lipwire_host.training.data.crops import tracked_crops

RIGHT, WRONG, ACCEPTED = "#1b7f4b", "#b3261e", "#8a5a00"


class Templates:
    """Where and when the picture changed during an utterance. They show no skin, so no face."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._crops = lru_cache(maxsize=1)(self._read)

    def of(self, video: Path, start: float, end: float) -> str:
        manifest, crops = self._model.manifest, self._crops(video)
        first, last = (
            round(min(seconds * manifest.geometry.rate_hz, len(crops) - 1)) for seconds in (start, end)
        )
        shown = crops[first : last + 1]
        whole = manifest.motion.model_copy(update={"window_frames": len(shown)})
        template = MotionTemplate(whole, shown[0].size).push(shown, shown[0])[-1].reshape(shown[0].shape)
        return _data_url(
            "image/png", cv2.imencode(".png", cv2.applyColorMap(template, cv2.COLORMAP_INFERNO))[1].tobytes()
        )

    def _read(self, video: Path) -> Floats:
        crops, settings = tracked_crops(self._model, Recording(video, ())), self._model.manifest.front_end
        if settings.tracker:
            light_normaliser(settings.crop)(crops)
        return crops


def trade_off_plot(figures: Figures, sensitivity: float) -> str:
    return _svg(trade_off_figure(figures, sensitivity))


def trade_off_figure(figures: Figures, sensitivity: float) -> Figure:
    """The rings mark the headline's figures, which were measured at `sensitivity`."""
    figure = Figure(figsize=(5.2, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.axvline(sensitivity, color="grey", linestyle=":", label=f"measured at {sensitivity:g}")
    sensitivities = [*map(float, figures.trade_off)]
    for field, name, colour, marker in (
        ("right", "right", RIGHT, "o"),
        ("wrong", "wrong", WRONG, "x"),
        ("accepted", "unknown words accepted", ACCEPTED, "s"),
    ):
        if headline := getattr(figures, field):
            percents = [getattr(rates, field).percent for rates in figures.trade_off.values()]
            axes.plot(sensitivities, percents, color=colour, marker=marker, markersize=4, label=name)
            axes.scatter(sensitivity, headline.percent, 160, "none", edgecolors=colour, clip_on=False)
    axes.set(xlabel="sensitivity", ylabel="%", xlim=(0, 1), ylim=(-3, 103))
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    return figure


def delay_plot(delays_ms: list[float]) -> str:
    figure = Figure(figsize=(5.2, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.hist(delays_ms, bins=15, color=RIGHT, rwidth=0.9)
    axes.set(xlabel="milliseconds from the label's end to the command", ylabel="words")
    return _svg(figure)


def _svg(figure: Figure) -> str:
    figure.axes[0].spines[["top", "right"]].set_visible(False)
    figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return _data_url("image/svg+xml", content.getvalue())


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
