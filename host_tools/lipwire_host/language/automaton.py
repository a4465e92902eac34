"""A grammar's sentences as the smallest deterministic automaton: what the decoder and the prompts walk."""

from dataclasses import dataclass
from functools import cached_property

from lipwire.errors import SettingError
from lipwire.model.grammar import END, START, Grammar, steps_from

MAX_GRAPH_ARCS = 2000
MAX_STEPS = 400_000

Moves = list[dict[int, int]]  # for each state, the state that each word leads to


@dataclass(frozen=True)
class WordGraph:
    """Arcs are (source, word, target). State 0 is the start and is never final; every state can end."""

    arcs: tuple[tuple[int, str, int], ...]
    finals: frozenset[int]

    @cached_property
    def leaving(self) -> dict[int, dict[str, int]]:
        """The state that each word leads to, for each state that has any."""
        moves: dict[int, dict[str, int]] = {}
        for source, word, target in self.arcs:
            moves.setdefault(source, {})[word] = target
        return moves

    def shortest_beginnings(self) -> dict[int, tuple[str, ...]]:
        """The fewest words that reach each state."""
        said: dict[int, tuple[str, ...]] = {0: ()}
        for source, word, target in self.arcs:  # which are in breadth-first order
            if target not in said:
                said[target] = (*said[source], word)
        return said

    def words_to_end(self) -> dict[int, int]:
        return steps_from(self.finals, ((target, source) for source, _, target in self.arcs))


def word_graph(grammar: Grammar) -> WordGraph:
    moves, finals = _determinise(grammar)
    block_of = _equivalent_states(moves, finals)
    numbers, kept, arcs = {block_of[0]: 0}, [0], []
    for source, state in enumerate(kept):  # breadth first: `kept` grows
        for word, target in sorted(moves[state].items()):
            if block_of[target] not in numbers:
                numbers[block_of[target]] = len(kept)
                kept.append(target)
            arcs.append((source, grammar.words[word], numbers[block_of[target]]))
    if len(arcs) > MAX_GRAPH_ARCS:
        raise _too_large(f"{len(arcs)} places for words, and the limit is {MAX_GRAPH_ARCS}")
    return WordGraph(tuple(arcs), frozenset(numbers[block_of[state]] for state in finals))


def _determinise(grammar: Grammar) -> tuple[Moves, set[int]]:
    """The subset construction. The start is never returned to, so that it alone can be made not final."""
    subsets = [frozenset([START])]
    # A state that only passes on, as after each tagged word, would make a subset of its own.
    passing = {
        at: arcs[0].target for at, arcs in grammar.leaving.items() if [arc.word for arc in arcs] == [None]
    }
    numbers: dict[frozenset[int], int] = {}
    moves: Moves = []
    finals, steps = set(), 0
    for number, subset in enumerate(subsets):  # `subsets` grows
        reached, stack = set(subset), list(subset)
        targets: dict[int, set[int]] = {}
        while stack:
            for arc in grammar.leaving.get(stack.pop(), ()):
                steps += 1
                if arc.word is not None:
                    target = arc.target
                    while target in passing and (steps := steps + 1) <= MAX_STEPS:
                        target = passing[target]
                    targets.setdefault(arc.word, set()).add(target)
                elif arc.target not in reached:
                    reached.add(arc.target)
                    stack.append(arc.target)
        steps += 8 * len(targets)  # a new arc costs about as much as following eight
        if steps > MAX_STEPS:
            raise _too_large(f"too many places for words to work out (the limit is {MAX_GRAPH_ARCS})")
        if number and END in reached:
            finals.add(number)
        moves.append({})
        for word, states in targets.items():
            if (onward := frozenset(states)) not in numbers:
                numbers[onward] = len(subsets)
                subsets.append(onward)
            moves[-1][word] = numbers[onward]
    return moves, finals


def _equivalent_states(moves: Moves, finals: set[int]) -> list[int]:
    """Hopcroft's refinement: states get the same number if the same words can follow them."""
    arriving: list[list[tuple[int, int]]] = [[] for _ in moves]
    for source, onward in enumerate(moves):
        for word, target in onward.items():
            arriving[target].append((word, source))
    block_of = [int(state in finals) for state in range(len(moves))]
    blocks = [set(range(len(moves))) - finals, set(finals)]
    waiting = {0, 1}
    while waiting:
        sources: dict[int, list[int]] = {}
        for state in blocks[waiting.pop()]:
            for word, source in arriving[state]:
                sources.setdefault(word, []).append(source)
        for states in sources.values():
            parts: dict[int, set[int]] = {}
            for state in states:
                parts.setdefault(block_of[state], set()).add(state)
            for old, part in parts.items():
                if len(part) < len(blocks[old]):
                    blocks[old] -= part
                    for state in part:
                        block_of[state] = len(blocks)
                    waiting.add(len(blocks) if old in waiting or len(part) <= len(blocks[old]) else old)
                    blocks.append(part)
    return block_of


def _too_large(need: str) -> SettingError:
    return SettingError(f"the grammar needs {need}. Use fewer alternatives, optional parts or repetitions.")
