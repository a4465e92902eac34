"""A newly trained model is a candidate. It replaces the project's at once, or if worse, when asked to."""

from contextlib import suppress

from lipwire.errors import LipwireError, SettingError
from lipwire.model import Model, load_model
from lipwire_host.comparison import Comparison, compare
from lipwire_host.files import replace_file
from lipwire_host.progress import Progress
from lipwire_host.project.folder import Project
from lipwire_host.project.history import changing
from lipwire_host.recordings.find import Recording
from lipwire_host.training.inputs import digest_inputs
from lipwire_host.training.recipe import Recipe

# The report on the project's model; the candidate, and the report on that.
REPORT, CANDIDATE, CANDIDATE_REPORT = ".report.json", ".candidate.lipwire", ".candidate.json"


def compare_with_present(
    project: Project, model: Model, recordings: list[Recording], progress: Progress
) -> Comparison | None:
    try:
        present = load_model(project.model_path)
    except LipwireError:
        return None
    return compare(present, model, recordings, progress)


def has_candidate(project: Project) -> bool:
    """One that has learnt the examples as they are now."""
    with suppress(LipwireError):
        training = load_model(project.folder / CANDIDATE).manifest.training
        now = digest_inputs(project.examples.recordings(), Recipe())
        return bool(training and training.inputs and training.inputs.recordings == now.recordings)
    return False


def adopt_candidate(project: Project) -> None:
    if not (project.folder / CANDIDATE).exists():
        raise SettingError("No new model is waiting. Train again.")
    with changing(project.model_path):
        replace_file(project.folder / CANDIDATE, project.model_path)
        replace_file(project.folder / CANDIDATE_REPORT, project.folder / REPORT)
