"""The outside scorer's protocols, which drive the command line on the test folders."""

from typing import Any

from bench import Bench, heading, row

STREAMS = (
    "commands",
    "commands --shuffle",
    "unknown",
    "next-day",
    "one-shot",
    "not-words",
    "chatter",
    "causal",
)
WEARER_FIGURES = ("right", "wrong", "accepted", "guess")
DISTURBANCES = ("slip", "dim", "flicker", "bands", "shake", "fps15", "fps60", "drops", "small")


def describe(result: dict[str, Any]) -> str:
    parts = []
    for name, value in result.items():
        if name == "delay_ms":
            parts.append(f"delay {value['median']} / {value['p95']} ms")
        elif name != "seconds":
            shown = (
                "{percent:.1f}% ({interval[0]}-{interval[1]})".format(**value)
                if isinstance(value, dict)
                else value
            )
            parts.append(f"{name} {shown}")
    return "; ".join(parts)


def table(bench: Bench, protocols: list[str]) -> None:
    heading("protocol", "result (95% interval)")
    for protocol in protocols:
        row(f"`{protocol}`", describe(bench.score(*protocol.split())))


def run(bench: Bench) -> None:
    table(bench, list(STREAMS))


def run_disturbances(bench: Bench) -> None:
    table(bench, [f"commands --disturb {name}" for name in DISTURBANCES])


def run_wearers(bench: Bench) -> None:
    result = bench.score("wearers")
    heading("wearer", *WEARER_FIGURES)
    for name, figures in (result["each"] | {"mean": result}).items():
        row(name, *(f"{figures[figure]:.1f}" for figure in WEARER_FIGURES))
    print()
    table(bench, ["dark", "wander", "mouths"])
