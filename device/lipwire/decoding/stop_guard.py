"""Decides whether a flaw in the picture could have hidden a stop command."""

from collections import deque
from dataclasses import replace

import numpy as np

from lipwire.arrays import Int32s
from lipwire.decoding.acceptance import Hypothesis, Thresholds
from lipwire.decoding.spotter import Spotter
from lipwire.decoding.viterbi import UNREACHABLE
from lipwire.events import Flaw
from lipwire.model import Model
from lipwire.model.tables import NAT, NO_WORD

WINDOW_SECONDS = 4.0  # the longest stop that is looked for around a flaw
CONTEXT_SECONDS = 0.3  # a flaw spoils the features for this long after it
VERDICT_SECONDS = 0.3  # how long a suspected stop is given to fire by itself
# Near a flaw, a stop needs less evidence: by FLAW_SLACK, and TICK_SLACK for each flawed tick.
FLAW_SLACK, TICK_SLACK, MOST_SLACK = round(0.4 * NAT), round(0.4 * NAT), round(3.5 * NAT)


class StopGuard:
    """Around a flaw, a second decoder that knows only the stops takes the hidden ticks to have shown one.

    It runs only then, starting from the stored scores of the last seconds.
    """

    def __init__(self, model: Model, needed: Thresholds) -> None:
        graph, rate_hz = model.tables.graph, model.manifest.geometry.rate_hz
        allowed = np.isin(graph.word, [NO_WORD, *(word for stop in needed.stops for word in stop)])
        # No path stays in a final node, so that each tick offers the best stop that ends there.
        allowed &= (graph.source != graph.target) | (graph.final[graph.source] == 0)
        stops_only = replace(graph, cost=np.where(allowed, graph.cost, UNREACHABLE).astype(np.int32))
        window = min(round(WINDOW_SECONDS * rate_hz), model.manifest.horizon_frames)
        self._spotter = Spotter(replace(model, tables=replace(model.tables, graph=stops_only)), window)
        self._needed, self._rate_hz, self._threshold = needed, rate_hz, model.manifest.threshold
        self._recent: deque[tuple[Int32s, Int32s, int]] = deque(maxlen=window)
        self._flawed: deque[int] = deque(maxlen=window)
        self.reset()

    def reset(self) -> None:
        self._recent.clear()
        self._flawed.clear()
        self._ticks = self._fired_until = 0
        self._first_tick: int | None = None  # of the second decoder, while it runs
        self._alarm_tick: int | None = None

    def fired(self) -> None:
        """A stop was recognised, so no flaw before now matters."""
        self._fired_until, self._alarm_tick = self._ticks, None
        self._flawed.clear()

    def step(self, costs: Int32s, evidence: Int32s, novelty: int, flaw: Flaw) -> bool:
        """Take one tick, and return whether a stop may have been lost."""
        if flaw:
            self._flawed.append(self._ticks)
        if flaw is Flaw.HIDDEN:
            costs, evidence = np.zeros_like(costs), np.full_like(evidence, self._threshold)
        self._recent.append((costs, evidence, novelty))
        self._ticks += 1
        if self._alarm_tick is None and self._finds_stop():
            self._alarm_tick = self._ticks + round(VERDICT_SECONDS * self._rate_hz)
        if self._alarm_tick is None or self._ticks < self._alarm_tick:
            return False
        self._alarm_tick = None
        self._flawed.clear()
        return True

    def _finds_stop(self) -> bool:
        if not self._flawed or self._ticks - self._flawed[-1] > WINDOW_SECONDS * self._rate_hz:
            self._first_tick = None
            return False
        if self._first_tick is None or self._first_tick + self._spotter.ticks != self._ticks - 1:
            self._first_tick = self._ticks - len(self._recent)
            self._spotter.reset()
            for earlier in list(self._recent)[:-1]:
                self._spotter.advance(*earlier[:2])
        costs, evidence, novelty = self._recent[-1]
        self._spotter.advance(costs, evidence)
        return any(self._may_be_stop(phrase, self._first_tick) for phrase in self._spotter.finished(novelty))

    def _may_be_stop(self, phrase: Hypothesis, first_tick: int) -> bool:
        start, end = first_tick + phrase.start, first_tick + phrase.end
        reach = CONTEXT_SECONDS * self._rate_hz
        flawed = sum(start - reach <= tick < end + reach for tick in self._flawed)
        if not flawed or phrase.words not in self._needed.stops or start < self._fired_until:
            return False
        slack = min(FLAW_SLACK + TICK_SLACK * flawed, MOST_SLACK)
        return phrase.evidence >= self._needed.own[phrase.words] - slack
