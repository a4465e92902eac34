"""Whether a project's model has learnt its present examples, judged by the model's own record."""

from enum import Enum, auto

from lipwire.errors import LipwireError
from lipwire.model import Model, load_model
from lipwire.names import name_key
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import Recording
from lipwire_host.training.inputs import digest_inputs
from lipwire_host.training.recipe import Recipe

COPYING_SECONDS = 60  # copying a project gives its files new times, in any order


class Freshness(Enum):
    MISSING = auto()  # or unreadable
    STALE = auto()
    UNVERIFIED = auto()  # nothing contradicts it, but it has no digest, or the project has no examples
    CURRENT = auto()


def freshness(project: Project) -> Freshness:
    try:
        model = load_model(project.model_path)
    except LipwireError:
        return Freshness.MISSING
    recordings, training = project.examples.recordings(), model.manifest.training
    if not _has_same_commands(model, project) or not _sees_oval(model, project):
        return Freshness.STALE
    if not _has_same_units(model, project):
        return Freshness.STALE
    if not recordings or not training:
        return Freshness.UNVERIFIED
    if model.hears != bool(project.settings().microphone):
        return Freshness.STALE
    if training.inputs:
        same = training.inputs.recordings == digest_inputs(recordings, Recipe()).recordings
        return Freshness.CURRENT if same else Freshness.STALE
    # A model of format 1 has only counts. If the project could not train it again, it came from elsewhere.
    counts = {name_key(name): len(labels) for name, labels in project.commands().items()}
    learnt = dict(zip(map(name_key, model.commands), training.examples, strict=True))
    differs = (training.recordings, learnt) != (len(recordings), counts)
    if all(counts.values()) and (differs or _changed_since_training(project, recordings)):
        return Freshness.STALE
    return Freshness.UNVERIFIED


def is_stale(project: Project) -> bool:
    return freshness(project) is Freshness.STALE


def is_trained(project: Project) -> bool:
    return freshness(project) in (Freshness.CURRENT, Freshness.UNVERIFIED)


def _changed_since_training(project: Project, recordings: list[Recording]) -> bool:
    paths = [path for one in recordings for path in (one.video, one.label_file) if path]
    return max(path.stat().st_mtime for path in paths) > project.model_path.stat().st_mtime + COPYING_SECONDS


def _has_same_commands(model: Model, project: Project) -> bool:
    if model.grammar or project.grammar():
        return model.grammar == project.grammar()
    return set(map(name_key, model.commands)) == set(map(name_key, project.commands_to_learn()))


def _has_same_units(model: Model, project: Project) -> bool:
    """Unless the project has chosen, any will do."""
    if not (project.settings().units and model.grammar):
        return True
    if not project.learns_visemes():
        return not model.manifest.visemes
    spelt_by = model.manifest.training.recipe.get("lexicon") if model.manifest.training else None
    try:
        return bool(model.manifest.visemes) and spelt_by in (None, project.lexicon().digest)
    except LipwireError:  # Choose shows the mistake, and must open for that
        return False


def _sees_oval(model: Model, project: Project) -> bool:
    """A model that was given no oval found the mouth itself, and is as good if it found the same one."""
    mouth, roi, training = project.settings().placed_mouth, model.manifest.geometry, model.manifest.training
    if mouth and training and (recorded := training.recipe.get("mouth")):
        return recorded == list(mouth)
    return mouth is None or (roi.left < mouth.x < roi.right and roi.top < mouth.y < roi.bottom)
