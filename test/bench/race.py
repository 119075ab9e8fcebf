"""Races mrkit against its peers. mr-performance(7) gives the method."""

import argparse
import os
import shutil
import subprocess
import sys
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path

import inputs
import measure
import report
import results
import survey
from results import Result
from workloads import COPY, CORES, DUCKDB, GNU_SORT, Runner, Workload, all_workloads

RACE = datetime.now().isoformat(timespec="milliseconds")
SMALL_ROUNDS = 50
SMALL_BYTES = 10_000_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="groups, workloads or patterns: lines, keyed/bed, 'jobs*'")
    add("--survey", action="store_true", help="choose from the survey, and rank the results")
    inputs.add_arguments(parser, "500M")
    add("--rounds", type=int, default=3, help="runs after the first (3)")
    add("--peer-rounds", type=int, help="the same for the peers (as --rounds)")
    add("--margin", type=float, default=1.5,
        help="stop a peer that has taken this multiple of the best peer's time (1.5)")
    add("--lead", type=float,
        help="stop any peer that has taken this multiple of our time; 0 runs none")
    add("--patience", type=float, default=20,
        help="do not repeat a peer that takes more seconds than this (20)")
    add("--results", type=Path, default=inputs.BUILD / "bench.tsv", help="the results file")
    add("--ours-only", action="store_true", help="keep the peers' results where there are any")
    add("--report", choices=["text", "mdoc", "sizes", "svg"], help="run nothing; show the results file")
    add("--list", action="store_true", help="run nothing; show the commands")
    return parser.parse_args()


def first_run(workload: Workload, runner: Runner, size: int, limit: float | None = None) -> Result:
    run = measure.run(runner, limit)
    if run.outcome == "failed":
        print(f"  {workload.id}: {runner.name} failed: {measure.complaint()}", file=sys.stderr)
    digest = measure.output_digest() if run.outcome == "ok" and runner is not COPY else ""
    return Result(workload.id, size, runner.name, run.outcome, run.seconds, run.peak_kib, 1,
                  digest, runner.referee, RACE)


def repeat(workload: Workload, runner: Runner, result: Result, rounds: int) -> None:
    for _ in range(SMALL_ROUNDS if workload.size else rounds):
        run = measure.run(runner, bare=(workload.size or result.size) <= SMALL_BYTES)
        if run.outcome != "ok":
            result.outcome = run.outcome
            return
        result.seconds = round(min(result.seconds, run.seconds), 6)
        result.peak_kib = max(result.peak_kib, run.peak_kib)
        result.runs += 1


def race_us(workload: Workload, args: argparse.Namespace) -> list[Result]:
    copy = first_run(workload, COPY, args.size)
    repeat(workload, COPY, copy, args.rounds)
    ours = first_run(workload, workload.ours, args.size)
    if ours.outcome == "ok":
        repeat(workload, workload.ours, ours, args.rounds)
    if ours.outcome == "ok" and ours.runs > 1 and measure.output_digest() != ours.digest:
        ours.outcome = "differs"
    return [ours, copy]


def race_peers(workload: Workload, ours: Result, args: argparse.Namespace) -> list[Result]:
    rows = []
    best: float | None = None
    for peer in workload.peers:
        if not all(map(shutil.which, peer.needs)):
            continue
        limit = best * args.margin if best else args.lead and ours.seconds * args.lead
        # Half a second more, so that noise cannot cut a short run.
        result = first_run(workload, peer, args.size, limit and limit + 0.5)
        rows.append(result)
        if result.outcome == "ok" and result.digest != ours.digest:
            result.outcome = "differs"
            print(f"  {workload.id}: {peer.name} wrote other bytes than mrkit", file=sys.stderr)
        elif result.outcome == "ok":
            if result.seconds <= args.patience:
                rounds = args.rounds if args.peer_rounds is None else args.peer_rounds
                repeat(workload, peer, result, rounds)
            best = min(best or result.seconds, result.seconds)
    return rows


def race(workload: Workload, kept: list[Result], args: argparse.Namespace) -> list[Result]:
    with inputs.staged(workload.kind, workload.size or args.size, args.data, workload.prepare):
        rows = race_us(workload, args)
        if args.ours_only and kept or args.lead == 0 or rows[0].outcome != "ok":
            return rows + kept
        return rows + race_peers(workload, rows[0], args)


def describe_peers() -> None:
    print(f"{CORES} cores")
    for program, flag in ((GNU_SORT, "--version"), (DUCKDB, "--version"), ("rg", "--version"),
                          ("mawk", "-Wversion")):
        version = "not installed"
        if shutil.which(program):
            version = subprocess.run([program, flag], capture_output=True, text=True).stdout
        print(f"{Path(program).name}: {version.splitlines()[0]}")
    if not os.environ.get("HADOOP_JARS"):
        print("hadoop: not raced, since HADOOP_JARS is not set")


def race_all(chosen: list[Workload], args: argparse.Namespace) -> list[Workload]:
    """Returns the workloads that could be run."""
    describe_peers()
    table, raced = results.load(args.results), []
    for workload in chosen:
        old = [r for r in table if (r.workload, r.size) == (workload.id, args.size)]
        try:
            new = race(workload, [r for r in old if r.runner not in ("mrkit", "copy")], args)
        except inputs.Unavailable as reason:
            print(f"{workload.id:<22} skipped: {reason}")
            continue
        table = [r for r in table if r not in old] + new
        results.save(args.results, table)
        raced.append(workload)
        if standing := report.judge(workload, args.size, table):
            print(report.row(standing), file=sys.stderr)
    return raced


def main() -> int:
    args = parse_arguments()
    workloads = (survey.all_workloads if args.survey else all_workloads)(args.size)
    matches = {name: [w for w in workloads if fnmatch(w.id, name) or w.group == name]
               for name in args.names or ["*"]}
    if unknown := [name for name, found in matches.items() if not found]:
        sys.exit(f"no workload matches {', '.join(unknown)}; see --list")
    chosen = [w for w in workloads if any(w in found for found in matches.values())]

    if args.list:
        for workload in chosen:
            print(f"{workload.id}, on {workload.kind}")
            for runner in workload.ours, *workload.peers:
                print(f"  {runner.name}: {runner.command}")
        return 0
    if not args.report:
        chosen = race_all(chosen, args)

    table = results.load(args.results)
    standings = [s for w in chosen if (s := report.judge(w, args.size, table))]
    if args.survey:
        standings.sort(key=lambda standing: standing.ratio)
    if args.report == "svg":
        print(*report.svg(standings, args.size), sep="\n")
    elif args.report == "sizes":
        print(*report.sizes(chosen, table), sep="\n")
    elif args.report == "mdoc":
        print(".Bd -literal", *report.text(standings, workloads), ".Ed", sep="\n")
    else:
        print(*report.text(standings, workloads), sep="\n")
    return int(not standings or any(standing.fault for standing in standings))


if __name__ == "__main__":
    sys.exit(main())
