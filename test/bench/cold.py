"""Sorts with input, spills and output out of the page cache, and compares with the disk's own time.

While the sort spills, this process holds all but a little of the free memory, so that the kernel
cannot cache them. Nothing else should be running.
"""

import argparse
import mmap
import os
import re
import resource
import subprocess
import time
from pathlib import Path

import inputs

ROW = "{:<22} {:>8} {:>8} {:>10} {:>10}"
LEFT_FREE_BYTES = 1500 << 20


def evict(name: str) -> None:
    with open(name, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def timed(command: str) -> tuple[float, int]:
    """Seconds until all is on the disk, and the bytes that really came from it."""
    evict("in")
    Path("out").unlink(missing_ok=True)
    os.sync()
    blocks, start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock, time.perf_counter()
    subprocess.run(command, shell=True, check=True)
    os.sync()
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - blocks) * 512


def hold_memory() -> mmap.mmap:
    Path("/proc/self/oom_score_adj").write_text("1000")  # if one must go, let it be this
    available = int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0]) << 10
    held = mmap.mmap(-1, available - LEFT_FREE_BYTES, mmap.MAP_PRIVATE)
    held.madvise(mmap.MADV_HUGEPAGE)
    for offset in range(0, len(held), mmap.PAGESIZE):
        held[offset] = 1
    return held


def show(name: str, options: str, disk_seconds: float) -> None:
    seconds, read = min(timed(f"mr-sort {options} -o out in") for _ in range(2))
    subprocess.run("mr-sort -c out", shell=True, check=True)
    if os.path.getsize("out") != os.path.getsize("in"):
        raise SystemExit(f"{name}: the output has the wrong size")
    print(ROW.format(name, f"{seconds:.1f}", f"{read / 1e9:.1f}", f"{disk_seconds:.1f}",
                     f"{seconds / disk_seconds:.2f}"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-cold BENCH=", description=__doc__)
    inputs.add_arguments(parser, "4G")
    args = parser.parse_args()
    with inputs.staged("hundred", args.size, args.data):
        direct = "dd status=none bs=4M iflag=direct if=in"
        read = min(timed(f"{direct} of=/dev/null")[0] for _ in range(2))
        copy = min(timed(f"{direct} oflag=direct of=out")[0] for _ in range(2))
        print(f"dd reads {args.size / read / 1e6:.0f} MB/s, and copies {args.size / copy / 1e6:.0f}")
        print(ROW.format("", "seconds", "GB read", "the disk's", "multiple"))
        show("in memory", f"-S {args.size * 5 // 4}b", copy)
        with hold_memory():
            show("-S 256M", "-S 256M", 2 * copy)


if __name__ == "__main__":
    main()
