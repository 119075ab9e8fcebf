"""Times each phase on one thread and on two, and projects it onto more.

The serial part of a phase is the CPU time that --stats says was spent in reading under the input's
lock, or in the ordered writer. It overlaps the rest, so on N cores the phase takes the longer of
that and an Nth of the whole. Sampling, starting and ending are taken to gain nothing beyond two.
"""

import argparse
import re
from pathlib import Path

import inputs
import measure
from workloads import ours

PROJECTED_CORES = 16
ROUNDS = 8
ROW = "{:<18} {:<8} {:>6} {:>6} {:>8} {:>7} {:>9}"

# Name, input, preparation, and a command in which {} stands for the options.
CASES = (
    ("sort hundred", "hundred", "", "mr-sort {} -o out in"),
    ("sort paths", "paths", "", "mr-sort {} -o out in"),
    ("sort -n", "integers", "", "mr-sort {} -n -o out in"),
    ("sort --csv", "csv", "", "mr-sort {} --csv -k3,3 -k4,4nr -o out in"),
    ("sort, spilling", "paths", "", "mr-sort {} -S 119M -o out in"),
    ("sort a pipe", "paths", "", "cat in | mr-sort {} -o out"),
    ("map and combine", "text", "", "mr-map {} words --combine sum -o out in"),
    ("partition", "bed", "", "mr-partition {} -r 64 -o out in"),
    ("merge", "pairs", "split -n r/16 in run-", "mr-merge {} --from kv -o out run-*"),
    ("reduce", "pairs", "mr-cat --from kv -o in.rec --to rec in", "mr-reduce {} sum -o out in.rec"),
    ("compress", "logs", "", "mr-cat {} --to lines --compress zstd -o out in"),
)


def timed(command: str, threads: int) -> dict[str, float]:
    """Seconds by the name of the counter, with the whole run's as "all"."""
    run = measure.run(ours(command.format(f"-j {threads} --stats")), bare=True)
    if run.outcome != "ok":
        raise SystemExit(f"{command}: {measure.complaint()}")
    counters = re.findall(r"(\w+)_us=(\d+)", Path("log").read_text())
    return {"all": run.seconds, **{name: int(us) / 1e6 for name, us in counters}}


def fastest_runs(command: str) -> list[dict[str, float]]:
    """On one thread and on two, by turns, so that a drift in the machine's speed hits both."""
    rounds = [(timed(command, 1), timed(command, 2)) for _ in range(ROUNDS)]
    return [min(runs, key=lambda seconds: seconds["all"]) for runs in zip(*rounds)]


def show(name: str, one: dict[str, float], two: dict[str, float]) -> None:
    def row(phase: str, serial: float, projected: float) -> None:
        print(ROW.format(name * (phase == "all"), phase, f"{one[phase]:.2f}", f"{two[phase]:.2f}",
                         f"{one[phase] / two[phase]:.2f}", f"{serial / one[phase]:.0%}",
                         f"{one[phase] / projected:.1f}"), flush=True)

    if "dealing" not in one:
        serial = max(two["serial_input"], two["serial_output"])
        row("all", serial, max(serial, one["all"] / PROJECTED_CORES))
        return
    serials = {"dealing": two["serial_input"], "sorting": two["serial_output"]}
    projections = {p: max(serial, one[p] / PROJECTED_CORES) for p, serial in serials.items()}
    rest = two["all"] - two["dealing"] - two["sorting"]
    row("all", rest + sum(serials.values()), rest + sum(projections.values()))
    row("sampling", two["sampling"], two["sampling"])
    for phase, serial in serials.items():
        row(phase, serial, projections[phase])


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-cores BENCH=", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the cases that hold one of these")
    inputs.add_arguments(parser, "500M")
    args = parser.parse_args()
    print(ROW.format("", "phase", "-j 1", "-j 2", "speed-up", "serial", f"on {PROJECTED_CORES}"))
    for name, kind, prepare, command in CASES:
        if any(word in name for word in args.names or [""]):
            with inputs.staged(kind, args.size, args.data, prepare):
                show(name, *fastest_runs(command))


if __name__ == "__main__":
    main()
