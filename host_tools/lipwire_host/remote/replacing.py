"""Whether a model may take the place of the one that a headset runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lipwire.agent import bundle
from lipwire.agent.wire import Fields, Report
from lipwire.errors import ModelError
from lipwire_host.comparison import WorseModelError, compare
from lipwire_host.recordings.find import VIDEO_SUFFIXES, find_recordings
from lipwire_host.remote.installed import fetch, model_from
from lipwire_host.remote.release import Draft

ADVICE = "To install it all the same, add --accept-worse."


class FlashOptions(NamedTuple):
    """`examples` are recordings on which to compare the models. `note` is for `lipwire status` to show."""

    note: str | None = None
    examples: Sequence[Path] = ()
    accept_worse: bool = False


DEFAULT_OPTIONS = FlashOptions()


def examples_beside(config: Path) -> list[Path]:
    """The examples of the project that `config` belongs to, if there are any."""
    folder = config.parent / "examples"
    has_videos = any(path.suffix.lower() in VIDEO_SUFFIXES for path in folder.rglob("[!.]*"))
    return [folder] if has_videos and (config.parent / "project.toml").exists() else []


def check_not_worse(target: str, draft: Draft, status: Fields, options: FlashOptions, report: Report) -> None:
    """`status` is the device's."""
    if not draft.manifest or not any(release["model"] for release in status.get("details", [])[:1]):
        return
    running, _ = fetch(target)
    if running == draft.files[bundle.MODEL_FILE]:
        return
    report("Comparing the model with the one that the device runs")
    try:
        old = model_from(running)
    except ModelError:
        report("They cannot be compared: the device's is damaged, or from a newer lipwire")
        return
    recordings = find_recordings(options.examples) if options.examples else []
    if not (comparison := compare(old, model_from(draft.files[bundle.MODEL_FILE]), recordings)):
        report("They cannot be compared: no example is known to be held out from both")
        return
    for line in comparison.lines():
        report(f"  {line}")
    if comparison.is_worse and not options.accept_worse:
        raise WorseModelError(
            f"{target} keeps its model, since this one is worse. {comparison.losses[0]} {ADVICE}"
        )
    for loss in comparison.losses:
        report(f"Warning: this model is worse. {loss}")
