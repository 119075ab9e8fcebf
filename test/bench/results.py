"""The results file: a row for each runner of each workload at each size."""

import csv
from dataclasses import astuple, dataclass, fields
from pathlib import Path


@dataclass
class Result:
    workload: str
    size: int
    runner: str
    outcome: str  # ok, cut (stopped, having lost), failed, or differs (from our output)
    seconds: float
    peak_kib: int
    runs: int
    digest: str
    referee: bool
    race: str  # when the race began


def load(path: Path) -> list[Result]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return [
            Result(r["workload"], int(r["size"]), r["runner"], r["outcome"], float(r["seconds"]),
                   int(r["peak_kib"]), int(r["runs"]), r["digest"], r["referee"] == "True",
                   r["race"])
            for r in csv.DictReader(file, delimiter="\t")
        ]


def save(path: Path, results: list[Result]) -> None:
    unfinished = path.with_name(path.name + ".new")
    with unfinished.open("w", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(field.name for field in fields(Result))
        writer.writerows(map(astuple, results))
    unfinished.replace(path)
