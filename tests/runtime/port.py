"""The integer stages, written from models/format.md alone. It imports nothing of lipwire.

`python port.py FOLDER...` checks each folder of `lipwire export` against its self-test.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np


class Port:
    def __init__(self, folder):
        self.manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
        self.tables = {name: table.astype(np.int64) for name, table in np.load(folder / "tables.npz").items()}
        self.rate_hz = self.manifest["geometry"]["rate_hz"]

    def parts(self, name):
        return (self.tables[f"{name}.{part}"] for part in ("weights", "gains", "bias"))

    def linear(self, name, x):
        weights, gains, bias = self.parts(name)
        return np.clip(((weights @ x * gains + (1 << 23)) >> 24) + bias, -32767, 32767)

    def features(self, raw):
        adaptation, layout = self.manifest["front_end"]["adaptation"], self.manifest["features"]
        mean = np.trunc(raw.mean(0)).astype(np.int64) << 12
        edges = np.cumsum([stream["size"] for stream in layout["streams"]])[:-1]
        frames = []
        for row in raw:
            if adaptation:
                mean += (
                    ((row << 12) - mean) * (65536 // round(adaptation["mean_seconds"] * self.rate_hz))
                ) >> 16
            projected = self.linear("projection", row - (mean >> 12 if adaptation else self.tables["mean"]))
            frames.append(np.concatenate([levelled(run, adaptation) for run in np.split(projected, edges)]))
        context = layout["context_frames"]
        return np.array(
            [np.concatenate([frames[max(t - back, 0)] for back in context]) for t in range(len(raw))]
        )

    def logits(self, x):
        for layer in ("hidden", "middle", "output"):
            if f"network.{layer}.weights" in self.tables:
                weights, gains, bias = self.parts(f"network.{layer}")
                scaled = [
                    rescaled(int(total), int(gain))
                    for total, gain in zip(weights @ x + bias, gains, strict=True)
                ]
                x = np.clip(scaled, *((-128, 127) if layer == "output" else (0, 255)))
        return x

    def scores(self, x):
        point = np.clip(self.linear("gaussians.axes", x), -127, 127)
        weights, gains, bias = self.parts("gaussians.precisions")
        distances = (weights * (point - self.tables["gaussians.means"]) ** 2).sum(1)
        costs = np.clip(((distances * gains) >> 24) + bias, -65536, 65536)
        if "network.log_priors" not in self.tables:
            return costs, log_softmax(-costs) + round(64 * math.log(len(costs)))
        evidence = (log_softmax(self.logits(x) * 64 // 6) - self.tables["network.log_priors"])[: len(costs)]
        return costs - evidence // self.manifest["scoring"]["network_divisor"], evidence

    def guess(self, costs):
        names = ("emission", "final", "first_arc", "source", "cost", "word")
        emission, final, first_arc, source, arc_cost, word = (
            self.tables[f"graph.{n}"].tolist() for n in names
        )
        rest = costs.shape[1] - self.manifest["states"]["rest"] - self.manifest["states"]["decoy"]
        frames = [*costs, *[costs[-1]] * round(0.2 * self.rate_hz)]
        if self.manifest["grammar"]:
            frames += [np.where(np.arange(costs.shape[1]) < rest, 65536, 0)] * self.rate_hz
        first_look = len(frames) - bool(self.manifest["grammar"])
        frames += [costs[-1]] * self.manifest["horizon_frames"]
        tokens = {0: (0, 0, 0, ())}  # by node: cost, start, end and words
        for t, row in enumerate(frames):
            paid, new = [*row[:rest].tolist(), int(row[rest:].min())], {}
            for node, state in enumerate(emission):
                old = new if state == -1 else tokens
                arcs = [a for a in range(first_arc[node], first_arc[node + 1]) if source[a] in old]
                if arcs := [arc for arc in arcs if node or not source[arc]]:
                    arc = min(arcs, key=lambda arc: old[source[arc]][0] + arc_cost[arc])
                    cost, start, end, words = old[source[arc]]
                    new[node] = (
                        cost + arc_cost[arc] + (0 if state == -1 else paid[state]),
                        start if node else t + 1,
                        end if state in (-1, rest) else t + 1,
                        words if word[arc] == -1 else (*words, max(word[arc], -2 - word[arc])),
                    )
            tokens = new
            finished = [token for node, token in tokens.items() if final[node]]
            if t >= first_look and finished:
                _, start, end, words = min(finished, key=lambda token: token[0])
                return [start, end, *words]
        raise AssertionError("no phrase ends")


def levelled(run, adaptation):
    gain = 65536
    if adaptation and adaptation["level_gain"]:
        power = int((run**2).sum()) // len(run) + adaptation["level_floor"]
        gain = (adaptation["level_gain"] << 20) // math.isqrt(256 * power)
    return np.clip((run * gain + 32768) >> 16, -127, 127)


def rescaled(total, gain):
    bits = min(gain.bit_length(), 24)
    high = (total * gain + (1 << bits >> 1)) >> bits
    return (high + (1 << 24 - bits >> 1)) >> 24 - bits


EXP = np.array([round(2**22 * math.exp((k - 896) / 64)) for k in range(1792)])


def log_softmax(values):
    total = EXP[np.maximum(896 + values - values.max(), 0)].sum()
    return values - (values.max() + int((total > EXP).sum()) - 896)


def check(folder):
    port = Port(folder)
    test = {name.removeprefix("self_test."): table for name, table in port.tables.items()}
    np.testing.assert_array_equal(port.features(test["raw"]), test["stacked"])
    if "logits" in test:
        np.testing.assert_array_equal([port.logits(row) for row in test["features"]], test["logits"])
    costs, evidence = np.array([port.scores(row) for row in test["features"]]).transpose(1, 0, 2)
    np.testing.assert_array_equal(costs, test["costs"])
    np.testing.assert_array_equal(evidence, test["evidence"])
    assert port.guess(costs) == test["guess"].tolist()


if __name__ == "__main__":
    sys.modules.update(lipwire=None, lipwire_host=None)  # importing either now fails
    for name in sys.argv[1:]:
        check(Path(name))
        print(name, "passes")
