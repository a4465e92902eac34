import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from lipwire import Frame, Picture, Recognizer
from lipwire.frontend.pipeline import FrontEnd
from lipwire_host.synthetic import talk

WORDS = ["listen", "stop", "light on"]
LONG_REST = [""] * 6


def hear(recognizer, frames):
    return [command for frame in frames for command in recognizer.push(frame)]


@pytest.fixture(scope="module")
def take():
    frames, labels = talk([part for word in WORDS for part in (*LONG_REST, word)], seed=40)
    return frames, [label for label in labels if label.text]


@pytest.fixture(scope="module")
def rest():
    return talk(LONG_REST, seed=41)[0]


@pytest.fixture
def worked(monkeypatch):
    """Gets an entry for each picture that goes through the front end."""
    pictures, push = [], FrontEnd.push
    monkeypatch.setattr(FrontEnd, "push", lambda self, block: (pictures.append(None), push(self, block))[1])
    return pictures


@pytest.mark.parametrize("every", [1, 2], ids=["30 fps", "15 fps"])
def test_words_after_long_rests_fire_as_without_dozing_and_at_their_true_times(model, take, worked, every):
    frames, labels = take[0][::every], take[1]
    awake = hear(Recognizer(model, doze=False), frames)
    all_ticks = len(worked)
    dozing = hear(Recognizer(model), frames)
    assert len(worked) - all_ticks < 0.7 * all_ticks
    assert [command.command for command in dozing] == [command.command for command in awake] == WORDS
    for one, other, label in zip(dozing, awake, labels, strict=True):
        assert (one.start, one.end, one.emitted) == pytest.approx(
            (other.start, other.end, other.emitted), abs=0.11
        )
        assert (one.start, one.end) == pytest.approx(label[:2], abs=0.3)
        assert one.confidence == pytest.approx(other.confidence, abs=0.1)


def test_the_caller_may_reuse_its_buffer(model, take):
    buffer = np.empty_like(take[0][0].luma)

    def refilled():
        for frame in take[0]:
            buffer[:] = frame.luma
            yield Frame(buffer, frame.seconds)

    assert hear(Recognizer(model), refilled()) == hear(Recognizer(model), take[0])


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        (Picture.FROZEN, lambda frames: [replace(frame, luma=frames[0].luma) for frame in frames]),
        (Picture.TOO_DARK, lambda frames: [replace(frame, luma=frame.luma // 8) for frame in frames]),
        (Picture.TOO_SLOW, lambda frames: frames[::4]),
    ],
)
@pytest.mark.parametrize("onset", range(70, 75))
def test_a_camera_fault_is_reported_while_dozing(model, rest, worked, fault, spoil, onset):
    recognizer = Recognizer(model)
    hear(recognizer, rest[:onset])
    assert recognizer.picture is Picture.OK
    assert len(worked) < 0.7 * onset
    hear(recognizer, spoil(rest[onset : onset + 30]))
    assert recognizer.picture is fault


@pytest.mark.parametrize("onset", range(70, 75))
def test_a_gap_that_may_hide_a_stop_is_reported_as_soon_as_without_dozing(model, onset):
    frames = talk([""] * 12, seed=41)[0]

    def reported_at(recognizer):
        for frame in (*frames[:onset], *frames[onset + 5 :]):
            recognizer.push(frame)
            if recognizer.may_have_missed_stop:
                return frame.seconds
        pytest.fail("The gap was not reported")

    awake, dozing = (
        reported_at(Recognizer(model, stop_commands=["stop"], doze=doze)) for doze in (False, True)
    )
    assert dozing <= awake + 0.1


def test_memory_does_not_grow_while_dozing(model, rest):
    recognizer, sizes, there_and_back = Recognizer(model), np.zeros(3000), rest + rest[-2:0:-1]
    recognizer.warm_up()
    tracemalloc.start()
    for number in range(len(sizes)):
        recognizer.push(Frame(there_and_back[number % len(there_and_back)].luma, number / 30))
        sizes[number] = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert max(sizes[2000:]) - max(sizes[:1000]) < 10_000
