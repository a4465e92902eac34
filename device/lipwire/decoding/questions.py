"""Asking back: which word of a sentence is in doubt, and the decoding of its one-word answer."""

from dataclasses import replace

import numpy as np

from lipwire.arrays import Int32s
from lipwire.decoding.acceptance import Decision, Hypothesis, Thresholds, Verifier, limited_by_margin
from lipwire.decoding.endpointer import AFTER_SECONDS, PAUSE_SECONDS, Endpointer, Words, lacks_only_lead
from lipwire.decoding.graphs import with_one_word
from lipwire.decoding.spotter import Spotter
from lipwire.events import Question
from lipwire.model import Model

# Words take a little over one. Lips that are only held apart would otherwise pass for a faint word.
MOST_FRAMES_A_STATE = 3


def question_about(model: Model, words: Words, unsure_places: list[int]) -> Question | None:
    """There is one only if the other words are sure, and no answer could be taken for a sentence."""
    grammar, said = model.grammar, tuple(model.commands[word] for word in words)
    if not grammar or len(unsure_places) != 1:
        return None
    (place,) = unsure_places
    choices = grammar.replacements(said, place)
    if len(choices) < 2 or any(map(model.knows, choices)):
        return None
    readings = [grammar.slots_of([*said[:place], word, *said[place + 1 :]]) or {} for word in choices]
    slots = (slot for slot in grammar.slot_names if len({reading.get(slot) for reading in readings}) > 1)
    return Question(said, place, next(slots, None), choices)


class AnswerListener:
    """Decodes single words from tick `first_tick` of the stream on, and puts one into `sentence`."""

    def __init__(
        self, model: Model, needed: Thresholds, question: Question, sentence: Hypothesis, first_tick: int
    ) -> None:
        assert model.grammar
        self.question, self.sentence, self.first_tick = question, sentence, first_tick
        self._needed = needed
        choices = [model.commands.index(word) for word in question.choices]
        openers = [model.commands.index(word) for word in model.grammar.words_after([])]
        openers += sentence.words[: question.place]
        completed: dict[Words, Words] = {(word,): self._completed((word,)) for word in choices}
        own = {answer: needed.own[whole] for answer, whole in completed.items() if whole in needed.own}
        stops = frozenset(answer for answer, whole in completed.items() if whole in needed.stops)
        self._model = with_one_word(model, choices)
        self._spotter = Spotter(self._model)
        self._endpointer = Endpointer(
            model,
            Thresholds(needed.usual, own, stops),
            # Such a word may instead begin a new sentence, or a repeat of the whole number.
            lambda words: PAUSE_SECONDS if words[0] in openers else AFTER_SECONDS,
            chained=False,
        )

    @property
    def is_holding(self) -> bool:
        return self._endpointer.is_holding

    def step(self, costs: Int32s, evidence: Int32s, novelty: int, trusted_from: float) -> Decision | None:
        """The whole sentence, over the answer's ticks, once a word has clearly been one of the choices."""
        self._endpointer.note(costs)
        word = self._spotter.step(costs, evidence, novelty)
        trusted_from -= self.first_tick
        for answer, refusal in self._endpointer.step(
            word and self._as_in_sentence(word), self._spotter.ticks, trusted_from
        ):
            if lacks_only_lead(answer, self._endpointer.needed) or not refusal:
                whole = self._whole(answer)
                return Decision(whole, refusal or Verifier(self._needed).refusal(whole))
        return None

    def _as_in_sentence(self, word: Hypothesis) -> Hypothesis | None:
        """A short word needs no more evidence alone than it does within a sentence. It must be as brief."""
        assert word.path
        nodes = word.path.nodes
        if len(nodes) > MOST_FRAMES_A_STATE * (nodes[-1] - nodes[0] + 1):
            return None
        settings = self._model.manifest.acceptance
        size = int(np.count_nonzero(self._model.tables.graph.weight[np.unique(nodes)]))
        slack = settings.short_word_slack * max(settings.part_nodes - size, 0)
        return limited_by_margin(self._model, replace(word, evidence=word.evidence + slack))

    def _completed(self, answer: Words) -> Words:
        words, place = self.sentence.words, self.question.place
        return (*words[:place], *answer, *words[place + 1 :])

    def _whole(self, answer: Hypothesis) -> Hypothesis:
        """It is no surer than the words that were kept."""
        kept = self.sentence.evidence + self.sentence.shortfall
        start, end = self.first_tick + answer.start, self.first_tick + answer.end
        words, evidence = self._completed(answer.words), min(answer.evidence, kept)
        return replace(answer, words=words, start=start, end=end, evidence=evidence, rivals=(), path=None)
