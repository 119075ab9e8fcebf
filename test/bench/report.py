"""Judges results, and shows them as a table or as a chart."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import groupby
from statistics import geometric_mean

from results import Result
from workloads import MEAN_TARGETS, Workload

ROW = "{:<22} {:>7} {:>5} {:>6}  {:<14} {:>7} {:>6}  {}"
HEADING = ROW.format("workload", "seconds", "MiB", "copies", "fastest peer", "seconds", "ratio",
                     "target")
KEPT_NOTE = "* the peer's time was kept from an earlier run"


@dataclass(frozen=True)
class Standing:
    workload: Workload
    ours: Result
    copy: Result
    peer: Result | None  # the fastest that wrote the same bytes, or else one that was stopped
    fault: str

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds if self.peer and not self.fault else 0

    @property
    def kept(self) -> bool:
        return self.peer is not None and self.peer.race != self.ours.race


def judge(workload: Workload, size: int, results: list[Result]) -> Standing | None:
    rows = {r.runner: r for r in results if (r.workload, r.size) == (workload.id, size)}
    if "mrkit" not in rows:
        return None
    ours, copy = rows.pop("mrkit"), rows.pop("copy")
    finished = [r for r in rows.values() if r.digest]
    agreeing = [r for r in finished if r.digest == ours.digest]
    agreeing.sort(key=lambda r: r.seconds)
    stopped = sorted((r for r in rows.values() if r.outcome == "cut"), key=lambda r: r.seconds)
    fault = ""
    if ours.outcome != "ok":
        fault = "FAILED"
    elif not finished and (stopped or not rows):
        agreeing = stopped
    elif not finished:
        fault = "UNCHECKED"
    elif not agreeing or any(r.referee and r not in agreeing for r in finished):
        fault = "WRONG"
    return Standing(workload, ours, copy, agreeing[0] if agreeing else None, fault)


def verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"


def row(standing: Standing) -> str:
    workload, ours, peer = standing.workload, standing.ours, standing.peer
    if standing.fault:
        return f"{workload.id:<22} {standing.fault}"
    copies = ours.seconds / standing.copy.seconds
    places = 4 if ours.seconds < 0.1 else 2
    own = workload.id, f"{ours.seconds:.{places}f}", ours.peak_kib // 1024, f"{copies:.1f}"
    if not peer:
        return ROW.format(*own, "", "", "", "unchecked")
    targets = []
    if workload.target:
        targets.append(verdict(f"{workload.target:.2g}x", standing.ratio >= workload.target))
    if workload.most_copies:
        targets.append(verdict(f"{workload.most_copies} copies", copies <= workload.most_copies))
    if workload.most_seconds:
        targets.append(verdict(f"{workload.most_seconds} s", ours.seconds < workload.most_seconds))
    if peer.outcome == "cut":
        targets.append("or more; unchecked")
    return ROW.format(*own, peer.runner + "*" * standing.kept, f"{peer.seconds:.{places}f}",
                      f"{standing.ratio:.2f}", ", ".join(targets))


def text(standings: list[Standing], workloads: list[Workload]) -> Iterator[str]:
    yield HEADING
    for group, members in groupby(standings, lambda s: s.workload.group):
        ratios = []
        for standing in members:
            ratios.append(standing.ratio)
            yield row(standing)
        whole = len(ratios) == sum(w.group == group for w in workloads) and all(ratios)
        if whole and group in MEAN_TARGETS:
            mean, target = geometric_mean(ratios), MEAN_TARGETS[group]
            yield ROW.format("  geometric mean", *[""] * 5, f"{mean:.2f}",
                             verdict(f"{target}x", mean >= target))
    if any(standing.kept for standing in standings):
        yield KEPT_NOTE


def sizes(workloads: list[Workload], results: list[Result]) -> Iterator[str]:
    """A row for each workload, with a column for each size that the results have."""
    measured = sorted({result.size for result in results})
    yield f"{'':<22}" + "".join(f"{f'{size / 1e6:g} MB':>19}" for size in measured)
    yield f"{'workload':<22}" + "    ms copies ratio" * len(measured)
    for workload in workloads:
        cells = []
        for size in measured:
            standing = judge(workload, size, results)
            if not standing or standing.fault:
                cells.append(f"{standing.fault if standing else '':>19}")
                continue
            ours, peer = standing.ours.seconds, standing.peer
            ratio = f"{'>' * (peer.outcome == 'cut')}{standing.ratio:.1f}" if peer else ""
            cells.append(f"{ours * 1000:>7.{int(ours < 0.01)}f}"
                         f"{ours / standing.copy.seconds:>6.1f}{ratio:>6}")
        yield (f"{workload.id:<22}" + "".join(cells)).rstrip()


def svg(standings: list[Standing], size: int) -> Iterator[str]:
    """A pair of bars for each workload, ours and the fastest peer's, on one scale of seconds."""
    pairs = [(s, s.peer) for s in standings if s.peer and not s.fault]
    left, top, step, width = 130, 44, 34, 720
    scale = (width - left - 150) / max((max(s.ours.seconds, p.seconds) for s, p in pairs), default=1)
    title = f"Seconds for {size / 1e6:g} MB, beside the fastest peer (shorter is better)"
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
           f'height="{top + step * len(pairs) + 8}" font-family="sans-serif" font-size="12">')
    yield f'<title>{title}</title><rect width="100%" height="100%" fill="#fff"/>'
    yield f'<text x="12" y="24" font-size="15" font-weight="bold">{title}</text>'
    for index, (standing, peer) in enumerate(pairs):
        y = top + index * step
        yield f'<text x="{left - 8}" y="{y + 17}" text-anchor="end">{standing.workload.id}</text>'
        for result, offset, colour, note in (
            (standing.ours, 0, "#0b63c5", f", {standing.ratio:.1f}x"), (peer, 14, "#b4bac2", ""),
        ):
            length = result.seconds * scale
            yield (f'<rect x="{left}" y="{y + offset}" width="{length:.1f}" height="12" '
                   f'fill="{colour}"/><text x="{left + length + 5:.1f}" y="{y + offset + 10}">'
                   f'{escape(result.runner)} {result.seconds:.2f} s{note}</text>')
    yield "</svg>"
