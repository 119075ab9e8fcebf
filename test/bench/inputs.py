"""Makes each input once, keeps it, and sets up the directory in which it is used."""

import argparse
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from measure import SHELL
from workloads import ROOT, SORT

BUILD = Path(os.environ.get("MRKIT_BUILD", ROOT / "build"))
TOOL_PATH = f"{BUILD / 'bin'}:{os.environ['PATH']}"
DICTIONARY = Path("/usr/share/dict/american-english-insane")


class Unavailable(Exception):
    """This machine lacks something that a workload needs."""


def byte_count(text: str) -> int:
    unit = {"K": 10**3, "M": 10**6, "G": 10**9}.get(text[-1:].upper())
    return int(float(text[:-1]) * unit) if unit else int(text)


def add_arguments(parser: argparse.ArgumentParser, size: str) -> None:
    parser.add_argument("--size", type=byte_count, default=size, help=f"of each input ({size})")
    parser.add_argument("--data", type=lambda text: Path(text).resolve(),
                        default=str(BUILD / "bench-data"), help="where inputs are kept")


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
        directory.mkdir(parents=True, exist_ok=True)
        command = recipe(kind, size, directory)
        unfinished = path.with_suffix(".new")
        with unfinished.open("wb") as file:
            subprocess.run([*SHELL, command], stdout=file, check=True)
            os.fsync(file.fileno())  # or it would be written back during a timed run
        unfinished.rename(path)
    return path


@contextmanager
def staged(kind: str, size: int, data: Path, prepare: str = "") -> Iterator[None]:
    """Works in an empty directory that has the input as ./in, with our tools on PATH."""
    os.environ.update(LC_ALL="C", PATH=TOOL_PATH)
    for name in "MAKEFLAGS", "MFLAGS", "MAKELEVEL":
        os.environ.pop(name, None)
    source = make(kind, size, data)
    with tempfile.TemporaryDirectory(prefix="race-", dir=data) as directory, chdir(directory):
        os.environ["TMPDIR"] = directory
        os.link(source, "in")
        if prepare and subprocess.call([*SHELL, f"{prepare} && sync -- *"]) != 0:
            raise Unavailable(f"could not run: {prepare}")
        try:
            yield
        finally:
            del os.environ["TMPDIR"]
