"""A whole prompted enrolment with no picture to look at, as a stream of cues."""

from collections.abc import Iterator
from contextlib import closing

from lipwire_host.enrolment.cameras import LiveCamera, check_can_prompt, source_for
from lipwire_host.enrolment.meter import mouth_in
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.prompting import Cue, Phase
from lipwire_host.enrolment.prompts import Prompt
from lipwire_host.project.folder import Project

TALK_SECONDS = 5


def cues(project: Project, prompts: list[Prompt]) -> Iterator[Cue]:
    """Each cue as it changes. The first asks for some talk, if the mouth has yet to be found."""
    prompter, shown = Prompter(project, prompts), None
    if not prompts:
        yield prompter.cue
        return
    check_can_prompt(project)
    with closing(LiveCamera(source_for(project))) as camera:
        frames = camera.pictures()
        monitor = MouthMonitor(project.headset_camera(), project.settings().placed_mouth)
        monitor.push(first := next(frames))
        if not project.settings().mouth:
            yield Cue(Phase.REST, "Talk for a few seconds, so that the mouth can be found", "", False, 0, 0)
            while monitor.seconds - first.seconds < TALK_SECONDS:
                monitor.push(next(frames))
            monitor.move_to(mouth_in(monitor.frames))
        while prompter.cue.phase is not Phase.DONE:
            prompter.step(monitor, monitor.push(next(frames)))
            # Stored only after the first example, so that a wrong mouth is looked for again next time.
            if prompter.cue != shown and prompter.cue.done == 1:
                project.place_mouth(monitor.mouth)
            if prompter.cue != shown:
                yield (shown := prompter.cue)
