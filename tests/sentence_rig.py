"""The real recogniser under any grammar, with scores that follow a script in place of a trained scorer."""

from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np

from lipwire import Frame, Recognizer, load_model
from lipwire.activity import ActivityGate
from lipwire.decoding.graphs import with_graph
from lipwire.decoding.spotter import Spotter
from lipwire.frontend.extractor import DeviceExtractor, FeatureSetup
from lipwire.model.tables import NAT
from lipwire.recognizer import Parts
from lipwire.scoring.scorer import Scores
from lipwire_host.language.automaton import word_graph
from lipwire_host.language.jsgf import compile_text
from lipwire_host.synthetic import talk
from lipwire_host.training.graph.builder import Step, sentence_graph
from lipwire_host.training.recipe import Recipe

STORED = Path(__file__).parent / "fixtures" / "format-1"
RATE_HZ, STATES, FRAMES_A_STATE = 30, 4, 3
LATHE = """
public <switch> = switch (spindle | pump) {device} (on | off) {state};
public <speed> = speed (four {rpm=4} | five {rpm=5} | zero {rpm=0})+;
public <other> = listen | yes | stop | lamp [on];
"""


@cache
def model_of(grammar_text):
    """Word n has the states from n * STATES on."""
    stored, grammar = load_model(STORED / "commands" / "commands.lipwire"), compile_text(grammar_text).grammar
    automaton, number = word_graph(grammar), grammar.words.index
    assert STATES * (len(grammar.words) + 1) <= stored.first_rest
    steps = [
        Step(at, to, number(word), range(number(word) * STATES, (number(word) + 1) * STATES))
        for at, word, to in automaton.arcs
    ]
    graph = sentence_graph(steps, automaton.finals, stored.first_rest, Recipe(), RATE_HZ, breakable=True)
    learnt = {"threshold": 3 * NAT, "sure_lead": 5 * NAT, "horizon_frames": 405, "look_alikes": ()}
    return with_graph(stored, graph).amended(grammar=grammar, commands=grammar.words, training=None, **learnt)


class Script:
    """A number is so many seconds of rest. "on/off" fits both words alike, and an unknown word fits none.

    A word in capitals is drawn out to twice its length.
    """

    def __init__(self, *steps, grammar=LATHE):
        self.model, self._tick = model_of(grammar), 0
        self._states = []
        for step in (0.5, *steps):
            if isinstance(step, str):
                self._states += [states for word in step.split() for states in self._frames_of(word)]
            else:
                self._states += [[self.model.first_rest]] * round(step * RATE_HZ)

    def recognizer(self, model=None, **settings):
        model = model or self.model
        parts = Parts(DeviceExtractor(FeatureSetup.of(model)), self, Spotter(model))
        return Recognizer(model, parts=parts, **settings)

    def dozing_recognizer(self):
        """It skips frames at rest, and is woken by the script's words."""
        extractor, spotter = DeviceExtractor(FeatureSetup.of(self.model)), Spotter(self.model)
        extractor.change = lambda _picture: self._states[self._newest] != [self.model.first_rest]
        recognizer = Recognizer(
            self.model, parts=Parts(extractor, self, spotter, ActivityGate(extractor, spotter))
        )
        recognizer.on_tick = lambda seconds, *_: setattr(self, "_tick", round(seconds * RATE_HZ))
        recognizer._score_block = lambda _frames: None  # the script scores one tick at a time
        return recognizer

    def frames(self):
        for tick, picture in zip(range(len(self._states)), cycle(_resting())):
            self._tick = self._newest = tick
            yield Frame(picture, self._tick / RATE_HZ)

    def score(self, _features):
        fits = np.isin(np.arange(self.model.columns), self._states[self._tick])[None]
        return Scores(
            np.where(fits, 0, 8 * NAT).astype(np.int32), np.where(fits, 6, -3).astype(np.int32) * NAT
        )

    def _frames_of(self, word):
        words, each = self.model.commands, FRAMES_A_STATE * (1 + word.isupper())
        numbers = [words.index(one) if one in words else len(words) for one in word.lower().split("/")]
        return [[n * STATES + tick // each for n in numbers] for tick in range(STATES * each)]


@cache
def _resting():
    return [frame.luma for frame in talk([])[0]]


def heard(recognizer, frames, ask=False):
    """Each utterance's words, and why it was rejected or None."""
    found = []
    for frame in frames:
        commands = recognizer.push(frame)
        for rejection in recognizer.rejections:
            found.append((str(rejection.question or rejection.nearest.command), rejection.reason))
            if ask and rejection.question:
                recognizer.ask(rejection.question)
        found += [(command.command, None) for command in commands]
    return found
