"""Makes each input once, and keeps it."""

import os
import shlex
import subprocess
from pathlib import Path

from workloads import ROOT

BUILD = Path(os.environ.get("MRKIT_BUILD", ROOT / "build"))


class Unavailable(Exception):
    """This machine lacks something that a workload needs."""


def linux_archive() -> str:
    archives = sorted(Path("/usr/src").glob("linux-source-*.tar.xz"))
    if not archives:
        raise Unavailable("needs Debian's linux-source package")
    return shlex.quote(str(archives[-1]))


def recipe(kind: str, size: int, directory: Path) -> str:
    generate = shlex.join([str(BUILD / "bench/generate"), kind, str(size)])
    if kind == "linux-paths":
        return f"tar -tf {linux_archive()} | cut -d/ -f2- | grep -v -e '/$' -e '^$'"
    if kind == "paths":
        return f"{generate} <{shlex.quote(str(make('linux-paths', 0, directory)))}"
    if kind == "source":
        return f"head -c {size} <(tar -xOf {linux_archive()} --wildcards '*.[ch]') | sed '$d'"
    return generate


def make(kind: str, size: int, directory: Path) -> Path:
    path = directory / (f"{kind}-{size}" if size else kind)
    if not path.exists():
        command = recipe(kind, size, directory)
        unfinished = path.with_suffix(".new")
        with unfinished.open("wb") as file:
            subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=file, check=True)
            os.fsync(file.fileno())  # or it would be written back during a timed run
        unfinished.rename(path)
    return path
