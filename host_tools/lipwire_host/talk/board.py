"""The phrases on the screen, and a project that is ready to show them."""

from pathlib import Path
from typing import NamedTuple

from lipwire_host.project.folder import Project
from lipwire_host.project.settings import BROWSER, TALK
from lipwire_host.project.starters import start_from
from lipwire_host.project.wiring import rule_for

STARTER = "bedside"


class Phrase(NamedTuple):
    """`speech` is what is shown and said for it. An `urgent` one sounds the alarm."""

    text: str
    speech: str
    urgent: bool
    examples: int


def open_for_talk(folder: Path) -> Project:
    """A new project gets everyday phrases. One that was made in the studio keeps all that it has."""
    project = Project.open(folder)
    settings = project.settings()
    if not settings.use and not project.model_path.exists():
        project.change("Said what the project is for.", use=TALK)
        if not project.commands():
            start_from(project, STARTER)
    if settings.camera == "":
        project.change("Chose the camera.", camera="0" if settings.microphone else BROWSER)
    return project


def phrases_of(project: Project) -> list[Phrase]:
    """A grammar has too many sentences to show."""
    if project.grammar():
        return []
    config = project.wiring.config()
    return [
        Phrase(name, (rule := rule_for(config, name)).say or name, rule.urgent, len(labels))
        for name, labels in project.commands().items()
    ]
