"""Learning from use: a new sitting is played through the service, and its review is answered from its labels.

The service runs with its journal and its recorder on. Only its clock is not real: each frame is handed
over as soon as the last has been dealt with. The CPU part runs `lipwire-device` itself, in real time.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench import SITTINGS, Bench, heading, pooled, row, tried
from false_wakes import EXAMPLES, PHRASES, opening, relabelled, spread

from lipwire import Recognizer, load_model, read_video
from lipwire.journal import recorder
from lipwire.journal.clip_store import ClipStore, Switch
from lipwire.names import DECOY
from lipwire.service.journaling import Journaling
from lipwire.service.launch import Options
from lipwire.service.plan import plan_headset
from lipwire.service.simulation import SimulatedHeadset
from lipwire_host.comparison import WorseModelError
from lipwire_host.evaluation.figures import share
from lipwire_host.project.candidate import adopt_candidate
from lipwire_host.project.folder import Project, Take
from lipwire_host.project.report import train_project
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.remote.logs import joined_entries
from lipwire_host.replay import Replay
from lipwire_host.review.inbox import Inbox
from lipwire_host.trials import Tally

ANSWERS = (20, 60)
CPU_ROUNDS = 3


def enrolled(folder: Path, recordings: list[Recording]) -> Project:
    project = Project.open(folder)
    project.add_takes(
        (Take(one.video.read_bytes(), one.labels, one.video.suffix) for one in recordings), "Enrolled."
    )
    train_project(project)
    return project


def use(project: Project, recordings: list[Recording], gate: dict[str, object]) -> dict[str, str | None]:
    """Plays them and fetches the clips. Returns the `truth` of each clip."""
    state, truths = Path(tempfile.mkdtemp(dir=project.folder.parent)), {}
    ClipStore(state).set_switch(Switch(on=True, clips=1000))
    plan = plan_headset({"model": project.model_path.name, "gate": gate}, project.folder)
    recorder.MAX_WAITING = sys.maxsize  # utterances come faster than in real time
    recorder.CLOSE_SECONDS = 600
    for recording in recordings:
        with ExitStack() as stack:
            journaling = Journaling(state, plan.config, Options(lambda _: None), stack)
            headset = SimulatedHeadset(
                plan.config, journaling.applied_to(plan).recognizer, journaling.options.tell
            )
            for frame in read_video(recording.video):
                headset.see(frame)
        for entry in joined_entries([str(state)], None, 300, False, print):
            if "clip" in entry:
                truths.setdefault(entry["clip"], truth(recording, entry["start"], entry["end"]))
    Inbox(project).fetch(str(state))
    return truths


def truth(recording: Recording, start: float, end: float) -> str | None:
    """The word that is mostly there; DECOY where there is none; and no answer for a part of one."""
    overlap, label = max((min(one.end, end) - max(one.start, start), one) for one in recording.labels)
    if overlap <= 0 or label.text == DECOY:
        return DECOY
    return label.text if overlap >= (label.end - label.start) / 2 else None


def answer(project: Project, truths: dict[str, str | None], count: int) -> None:
    """A skip counts as an answer."""
    inbox = Inbox(project)
    for _ in range(count):
        for question in inbox.questions()[:1]:
            text = truths[question.header.id]
            inbox.answer(question.header.id, text) if text else inbox.skip(question.header.id)


def retrained(project: Project) -> bool:
    """Whether the new model was taken."""
    try:
        train_project(project)
    except WorseModelError:
        return False
    return True


def sitting(bench: Bench, first: str, new: str, develop: bool) -> Iterator[tuple[int, Tally, Tally, bool]]:
    """After each number of answers: further takes of the new sitting, and the first sitting's."""
    enrolment, takes = bench.names(f"enrol-{first}"), bench.names(f"enrol-{new}")
    used, further = (takes[:3], takes[3:]) if develop else (takes, bench.names(f"test-{new}"))
    enrolment, old = (enrolment[:4], enrolment[4:]) if develop else (enrolment, bench.names(f"test-{first}"))
    project = enrolled(bench.scratch / f"{first}{new}", enrolment)
    truths, given = use(project, used, {"mode": "always"}), 0
    for answers in (0, *ANSWERS):
        answer(project, truths, answers - given)
        taken, given = not answers or retrained(project), answers
        model = load_model(project.model_path)
        yield answers, tried(model, further), tried(model, old), taken


def run(bench: Bench, develop: bool = False, pairs: tuple[str, ...] = ()) -> None:
    """To `develop`, only the enrolment folders are used."""
    heading("enrolled, used", "answers", "new: right", "wrong", "first: right", "wrong", "model taken")
    results: dict[int, list[tuple[Tally, Tally]]] = {}

    def show(name: str, answers: int, new: Tally, old: Tally, taken: object) -> None:
        row(
            name,
            answers,
            *(cell for one in (new, old) for cell in (share(one.right, len(one.known)), one.wrong)),
            taken,
        )

    for first, new in pairs or zip(SITTINGS, SITTINGS[1:] + SITTINGS[:1], strict=True):
        for answers, further, old, taken in sitting(bench, first, new, develop):
            results.setdefault(answers, []).append((further, old))
            show(f"{first}, {new}", answers, further, old, "yes" if taken else "no")
    for answers, both in results.items():
        show("all", answers, pooled([new for new, _ in both]), pooled([old for _, old in both]), None)


def run_false_wakes(bench: Bench) -> None:
    """Half of the other sentences are talk in use, whose false wakes are marked. The rest are the test."""
    sentences = find_recordings([bench.corpora / "grid-s1"])
    heading("wake phrase", "false wakes marked", "woke", "false wakes", "an hour of speech")
    for phrase in PHRASES:
        wakes = [one for one in sentences if opening(one) == phrase]
        others = [relabelled(one, phrase) for one in sentences if opening(one) != phrase]
        examples = spread(wakes, EXAMPLES)
        project = enrolled(bench.scratch / phrase, [relabelled(one, phrase) for one in examples])
        unseen = [one for one in wakes if one not in examples]
        row(phrase, 0, *wakings(project, unseen, others[1::2]))
        use(project, others[::2], {"wake": phrase})
        inbox = Inbox(project)
        false = [question.header.id for question in inbox.questions() if not question.header.rejected]
        for clip_id in false:
            inbox.answer(clip_id, DECOY)
        if not (taken := retrained(project)):
            adopt_candidate(project)
        row(
            phrase,
            f"{len(false)}{'' if taken else ', and the model had to be asked for'}",
            *wakings(project, unseen, others[1::2]),
        )


def wakings(project: Project, wakes: list[Recording], talk: list[Recording]) -> tuple[str, str, str]:
    recognizer = Recognizer(load_model(project.model_path))
    woke = sum(any(not refusal for _, refusal in Replay(recognizer, one.video)) for one in wakes)
    replays = [Replay(recognizer, one.video) for one in talk]
    false = sum(not refusal for replay in replays for _, refusal in replay)
    hours = sum(replay.seconds for replay in replays) / 3600
    return share(woke, len(wakes)), f"{false} in {hours * 60:.0f} min", f"{false / hours:.1f}"


def run_cpu(bench: Bench) -> None:
    """A take with a word every 1.3 s. The three services run side by side, so that all meet the same load."""
    project, take = enrolled(bench.scratch / "cpu", bench.names("enrol-a")), bench.names("test-a")[0].video
    project.wiring.path.write_text(
        f'model = "{project.model_path.name}"\ngate.mode = "always"\nfeedback.tones = false\n'
        f"camera.source = {json.dumps(str(take))}\n"
    )
    spent = dict.fromkeys(("no journal", "journal", "journal and recorder"), 0.0)
    state, seconds = bench.scratch / "cpu-state", 0.0
    for _ in range(CPU_ROUNDS):
        shutil.rmtree(state, ignore_errors=True)
        ClipStore(state / "on").set_switch(Switch(on=True))
        command = [sys.executable, "-m", "lipwire.service", "run", "--config", project.wiring.path]
        options = ([], ["--state-dir", state / "off"], ["--state-dir", state / "on"])
        with ExitStack() as stack:
            services = [
                stack.enter_context(subprocess.Popen([*command, *own], stdout=subprocess.PIPE))
                for own in options
            ]
            for service in services:
                next(line for line in service.stdout if b'"ready"' in line)
            before, began = [cpu_seconds(service.pid) for service in services], time.monotonic()
            time.sleep(15)
            for name, service, start in zip(spent, services, before, strict=True):
                assert service.poll() is None, "the take ended too soon: is the machine busy?"
                spent[name] += cpu_seconds(service.pid) - start
                service.terminate()
            seconds += time.monotonic() - began
    sizes = [path.stat().st_size for path in ClipStore(state / "on").paths()]
    heading("service", "CPU, of one core", "ratio")
    for name, own in spent.items():
        row(name, f"{own / seconds:.1%}", f"{own / spent['no journal']:.2f}")
    print(f"\nA clip has {sum(sizes) / len(sizes) / 1000:.0f} kB.")


def cpu_seconds(pid: int) -> float:
    """Of all its threads."""
    tasks = Path(f"/proc/{pid}/task")
    return sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat")) / 1e9
