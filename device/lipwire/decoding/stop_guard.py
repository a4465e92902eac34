"""Decides whether a flaw in the picture could have hidden a stop command."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int32s
from lipwire.decoding.acceptance import Hypothesis, Thresholds
from lipwire.decoding.graphs import with_graph
from lipwire.decoding.spotter import Spotter
from lipwire.decoding.viterbi import UNREACHABLE
from lipwire.events import Flaw
from lipwire.model import Model
from lipwire.model.tables import NAT, NO_WORD

WINDOW_SECONDS = 4.0  # the longest stop that is looked for around a flaw
CONTEXT_SECONDS = 0.3  # a flaw spoils the features for this long after it
GRACE_SECONDS = 0.3  # how long a suspected stop is given to fire by itself
# Near a flaw, a stop needs less evidence: by FLAW_SLACK, and TICK_SLACK for each flawed tick.
FLAW_SLACK, TICK_SLACK, MOST_SLACK = round(0.4 * NAT), round(0.4 * NAT), round(3.5 * NAT)
# One spoilt frame can turn a stop into a rejected stop, or into a phrase with less than this margin over the
# next best. On real takes the largest such margin was 4 nat.
ONE_FRAME_MARGIN = 8 * NAT
ONE_FRAME_GRACE_SECONDS = 0.6  # longer, so that another word that began like a stop can end


class _Suspect(NamedTuple):
    """A possible stop over ticks `start` to `end`, which is reported at tick `due`."""

    start: int
    end: int
    due: int
    by_one_frame: bool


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
        self._spotter = Spotter(with_graph(model, stops_only), window)
        self._needed, self._rate_hz, self._threshold = needed, rate_hz, model.manifest.threshold
        self._recent: deque[tuple[Int32s, Int32s, int]] = deque(maxlen=window)
        self._flawed: deque[int] = deque(maxlen=window)
        self._frame_ticks = math.ceil(rate_hz / model.camera.fps - 0.1)
        self._offered: deque[Hypothesis] = deque(maxlen=window)
        self.reset()

    def reset(self) -> None:
        self._recent.clear()
        self._flawed.clear()
        self._ticks = self._fired_until = 0
        self._last_hidden = -math.inf
        self._first_tick: int | None = None  # of the second decoder, while it runs
        self._offered.clear()
        self._suspects: list[_Suspect] = []

    @property
    def is_watching(self) -> bool:
        """Whether a flaw is recent enough to be part of a stop."""
        return self._first_tick is not None or bool(self._suspects)

    @property
    def needs_every_frame(self) -> bool:
        """After a mere change of light the mouth may doze, which shows that it made no stop."""
        was_hidden = self._ticks - self._last_hidden <= WINDOW_SECONDS * self._rate_hz
        return bool(self._suspects) or (was_hidden and self.is_watching)

    def fired(self) -> None:
        """A stop was recognised, so no flaw before now matters."""
        self._fired_until, self._suspects = self._ticks, []
        self._flawed.clear()

    def step(
        self, costs: Int32s, evidence: Int32s, novelty: int, flaw: Flaw, best: Hypothesis | None
    ) -> bool:
        """Take one tick and the full decoder's `best` phrase. Returns whether a stop may have been lost."""
        if best:
            self._offered.append(best)
        if flaw:
            self._flawed.append(self._ticks)
        if flaw is Flaw.HIDDEN:
            self._last_hidden = self._ticks
            costs, evidence = np.zeros_like(costs), np.full_like(evidence, self._threshold)
        self._recent.append((costs, evidence, novelty))
        self._ticks += 1
        self._suspects += self._find_stops()
        due = [suspect for suspect in self._suspects if suspect.due <= self._ticks]
        self._suspects = [suspect for suspect in self._suspects if suspect.due > self._ticks]
        if not any(map(self._may_have_been_stop, due)):
            return False
        self._suspects = []
        self._flawed.clear()
        return True

    def _may_have_been_stop(self, suspect: _Suspect) -> bool:
        """One frame hides so little that the full decoder's view of those ticks still counts."""
        if not suspect.by_one_frame:
            return True
        middle = (suspect.start + suspect.end) / 2
        offered = [phrase for phrase in self._offered if phrase.start <= middle < phrase.end]
        others = (phrase for phrase in offered if phrase.words not in self._needed.stops)
        return bool(offered) and all(phrase.margin < ONE_FRAME_MARGIN for phrase in others)

    def _find_stops(self) -> list[_Suspect]:
        if not self._flawed or self._ticks - self._flawed[-1] > WINDOW_SECONDS * self._rate_hz:
            self._first_tick = None
            return []
        if self._first_tick is None or self._first_tick + self._spotter.ticks != self._ticks - 1:
            self._first_tick = self._ticks - len(self._recent)
            self._spotter.reset()
            for earlier in list(self._recent)[:-1]:
                self._spotter.advance(*earlier[:2])
        costs, evidence, novelty = self._recent[-1]
        self._spotter.advance(costs, evidence)
        suspects = (self._suspect(phrase, self._first_tick) for phrase in self._spotter.finished(novelty))
        return list(filter(None, suspects))

    def _suspect(self, phrase: Hypothesis, first_tick: int) -> _Suspect | None:
        start, end = first_tick + phrase.start, first_tick + phrase.end
        reach = CONTEXT_SECONDS * self._rate_hz
        flawed = sum(start - reach <= tick < end + reach for tick in self._flawed)
        if not flawed or phrase.words not in self._needed.stops or start < self._fired_until:
            return None
        if phrase.evidence < self._needed.of(phrase) - min(FLAW_SLACK + TICK_SLACK * flawed, MOST_SLACK):
            return None
        by_one_frame = flawed <= self._frame_ticks
        wait_seconds = ONE_FRAME_GRACE_SECONDS if by_one_frame else GRACE_SECONDS
        return _Suspect(start, end, self._ticks + round(wait_seconds * self._rate_hz), by_one_frame)
