"""Runs one command once, and says what it cost and what it wrote."""

import hashlib
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import Runner

SHELL = ["bash", "-o", "pipefail", "-c"]


@dataclass(frozen=True)
class Run:
    outcome: str  # ok, cut or failed
    seconds: float
    peak_kib: int = 0


def run(runner: Runner, limit_seconds: float | None = None, bare: bool = False) -> Run:
    """A bare run has no memory meter, nor a shell if it can do without: both take milliseconds."""
    Path("out").unlink(missing_ok=True)
    argv = [*SHELL, runner.command]
    if not bare:
        argv = ["/usr/bin/time", "-q", "-f", "%M", "-o", "peak", *argv]
    elif not re.search(r"[<>|&*$]", runner.command):
        argv = shlex.split(runner.command)
    argv[0] = shutil.which(argv[0]) or argv[0]  # or Python's search of PATH would be timed

    with open("log", "wb") as log:
        start = time.perf_counter()
        child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                 start_new_session=True)
    handle = os.pidfd_open(child.pid)
    ended = False
    try:
        ended = bool(select.select([handle], [], [], limit_seconds)[0])
        seconds = time.perf_counter() - start
    finally:
        os.close(handle)
        if not ended:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()

    if not ended:
        return Run("cut", seconds)
    if child.returncode != 0 or (runner.after and subprocess.call([*SHELL, runner.after]) != 0):
        return Run("failed", seconds)
    return Run("ok", seconds, 0 if bare else int(Path("peak").read_text()))


def output_digest() -> str:
    digest = hashlib.sha256()
    with open("out", "rb") as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()[:24]


def complaint() -> str:
    return " ".join(Path("log").read_text(errors="replace").split())[:200]
