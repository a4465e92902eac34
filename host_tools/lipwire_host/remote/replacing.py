"""Whether a model may take the place of the one that a headset runs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lipwire.agent import bundle
from lipwire.agent.wire import Fields, Report
from lipwire.errors import ModelError
from lipwire.model import Model, load_model
from lipwire_host.comparison import WorseModelError, compare
from lipwire_host.recordings.find import VIDEO_SUFFIXES, find_recordings
from lipwire_host.remote.agent import replies
from lipwire_host.remote.release import Draft

ADVICE = "To install it all the same, add --accept-worse."


class Terms(NamedTuple):
    """`examples` are recordings on which to compare the models. `note` is for `lipwire status` to show."""

    note: str | None = None
    examples: Sequence[Path] = ()
    accept_worse: bool = False


USUAL_TERMS = Terms()


def examples_beside(config: Path) -> list[Path]:
    """A project's, if the configuration is one's and it has any."""
    folder = config.parent / "examples"
    has_videos = any(path.suffix.lower() in VIDEO_SUFFIXES for path in folder.rglob("[!.]*"))
    return [folder] if has_videos and (config.parent / "project.toml").exists() else []


def check_not_worse(target: str, draft: Draft, status: Fields, terms: Terms, report: Report) -> None:
    """`status` is the device's."""
    if not draft.manifest or not any(release["model"] for release in status.get("details", [])[:1]):
        return None
    (_, running), _ = replies(target, "fetch")
    if running == draft.files[bundle.MODEL_FILE]:
        return None
    report("Comparing the model with the one that the device runs")
    try:
        old = _loaded(running)
    except ModelError:
        return report("They cannot be compared: the device's is damaged, or from a newer lipwire")
    recordings = find_recordings(terms.examples) if terms.examples else []
    if not (comparison := compare(old, _loaded(draft.files[bundle.MODEL_FILE]), recordings)):
        return report("They cannot be compared: no example is known to be held out from both")
    for line in comparison.lines():
        report(f"  {line}")
    if comparison.is_worse and not terms.accept_worse:
        raise WorseModelError(
            f"{target} keeps its model, since this one is worse. {comparison.losses[0]} {ADVICE}"
        )
    for loss in comparison.losses:
        report(f"Warning: this model is worse. {loss}")
    return None


def _loaded(content: bytes) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, bundle.MODEL_FILE)).write_bytes(content)
        return load_model(path)
