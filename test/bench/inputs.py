"""Makes each input once, and keeps it."""

import os
import shlex
import subprocess
from pathlib import Path

from workloads import ROOT, SORT

BUILD = Path(os.environ.get("MRKIT_BUILD", ROOT / "build"))
DICTIONARY = Path("/usr/share/dict/american-english-insane")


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
    if kind == "dictionary":
        if not DICTIONARY.exists():
            raise Unavailable("needs Debian's wamerican-insane package")
        return f"{generate} <{DICTIONARY}"
    if kind == "packages":
        return f"head -c {size} <(while apt-cache dumpavail; do :; done) | sed '$d'"
    if kind in ("sorted", "reversed"):
        paths = shlex.quote(str(make("paths", size, directory)))
        return f"{SORT} {'-r' * (kind == 'reversed')} {paths}"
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
