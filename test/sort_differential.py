"""Compare mr-sort with GNU sort over random options and awkward data.

usage: sort_differential.py small|large|locale ROUNDS

Round N depends only on MRKIT_SEED + N, so a failure prints the seed that repeats it.
"""

import os
import random
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

GNU_SORT = os.environ.get("MRKIT_GNU_SORT") or "sort"
# -g compares long doubles, and those of the emulated CPU have more digits than GNU sort's here.
EMULATED = os.environ.get("MRKIT_INSTRUMENTED") == "qemu"

WORDS = (
    b"a A b B ab aB Ab abc z Z _ ~ . .. - + k K 0 00 -0 -0.0 007 +8 .5 -.5 5. 1.50 1.5 1e3 4e-9 1e "
    b"1e+ 1E-500 1e5000 -1e5000 1e-4940 1e-5000 nan -nan NaN inf -inf Infinity 0x1p3 0x10 0x 0xg "
    b"1G 5000M 1k 1K 1m 0K -1K -2M 1.K .K 2Q 2R 1,000 1,5 1.000,5 1,,0K 1,K ,5 jan JAN February "
    b"Dec ma mayb Okt Dez M\xc3\xa4r .a .a1 ..a a.b a.tar.gz a1.tar a01.tar a~ a~1 a.~ a.1 a0 a0.b "
    b"1.2.10 1.2.9 1.0~rc1 9999999999999999 10000000000000000 0.1 0.10000000000000000001 "
    b"0.100000000000000000001 18446744073709551616 18446744073709551617 18446744073709551618 "
    b"\x01 \x01\x01 \x02 \x7f \x80 \xff \xef\xbb\xbf \r \x0b1 \xc3\xa9 \xc3\x89 \xc3\x9f"
).split(b" ")
TYPES = ["", "", "", "n", "n", "g", "h", "M", "V", "V", "d", "i", "dV", "di"]


def digits(rng: random.Random) -> bytes:
    count = rng.choice([1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 18, 19, 20, 33, 40, 80, 130])
    return bytes(rng.choices(rng.choice([b"0123456789", b"01", b"09", b"0001"]), k=count))


def number(rng: random.Random) -> bytes:
    fraction = b"." + digits(rng) if rng.random() < 0.4 else b""
    ending = rng.choice([b"", b"", b"", b"K", b"M", b"e5", b"e-70", b"E+61", b"e300"])
    return rng.choice([b"", b"", b"-"]) + digits(rng) + fraction + ending


def scrap(rng: random.Random) -> bytes:
    alphabet = rng.choice([b"ab", b"aA0.~", b"0.-", b"a1._-~Z{", b"a\0\1\2", bytes(range(11, 256))])
    return bytes(rng.choices(alphabet, k=rng.choice([0, 1, 2, 3, 5, 8, 31, 32, 33, 63, 64, 65])))


def word(rng: random.Random) -> bytes:
    return b"".join(rng.choices(WORDS, k=rng.choice([1, 1, 1, 2])))


def is_text(token: bytes) -> bool:
    text = token.decode(errors="replace")
    return all(" " <= c <= "~" or c in "éÉßä" for c in text)


def make_lines(rng: random.Random, count: int, separator: bytes, text_only: bool) -> list[bytes]:
    makers: list[Callable[[random.Random], bytes]] = rng.choices([word, word, number, scrap], k=3)
    pool = [rng.choice(makers)(rng) for _ in range(rng.choice([4, 20, 300]))]
    if text_only:
        pool = [token for token in pool if is_text(token)] or [b""]
    gaps = [separator] * 6 + [b" ", b"\t", b"  ", separator * 2, separator + b" "]
    cells = [gap + token for token in pool for gap in rng.choices(gaps, k=2)]
    return [
        rng.choice([b"", b"", b"", b" "]) + rng.choice(pool)
        + b"".join(rng.choices(cells, k=rng.randrange(6)))
        for _ in range(count)
    ]


def modifiers(rng: random.Random) -> str:
    letters = rng.choice(TYPES) + "".join(c for c in "bfr" if rng.random() < 0.2)
    return letters + (rng.choice("nMd") if rng.random() < 0.01 else "")


def position(rng: random.Random, field: int, least_byte: int) -> str:
    byte = f".{rng.choice([least_byte, 1, 2, 3, 10, 70])}" if rng.random() < 0.25 else ""
    return f"{field}{byte}"


def make_key(rng: random.Random) -> list[str]:
    first = rng.choice([1, 1, 2, 2, 3, 5])
    last = max(1, first + rng.choice([0, 0, 0, 1, 2, -1]))
    start, end = modifiers(rng) if rng.random() < 0.7 else "", rng.choice(["", "", "", "b", "r"])
    has_end = rng.random() < 0.8
    if rng.random() < 0.1:
        plus = [f"+{position(rng, first - 1, 0)}{start}"]
        return plus + [f"-{position(rng, last - rng.randrange(2), 0)}{end}"] * has_end
    return [f"-k{position(rng, first, 1)}{start}" + f",{position(rng, last, 0)}{end}" * has_end]


def make_options(rng: random.Random, separator: str) -> list[str]:
    options = [f"-{letter}" for letter in modifiers(rng)] if rng.random() < 0.6 else []
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        options += make_key(rng)
    options += [flag for flag in ("-s", "-u", "-r") if rng.random() < 0.2]
    return options + ([f"-t{separator}"] if separator else [])


def run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)


def compare(ours: list[str], arguments: list[str]) -> subprocess.CompletedProcess[bytes]:
    expected, actual = run([GNU_SORT, *arguments]), run(ours + arguments)
    same = (expected.returncode, expected.stdout) == (actual.returncode, actual.stdout)
    if same and expected.returncode == 1:
        same = expected.stderr.partition(b": ")[2] == actual.stderr.partition(b": ")[2]
    if not same:
        Path("expected").write_bytes(expected.stdout + expected.stderr)
        Path("actual").write_bytes(actual.stdout + actual.stderr)
        raise AssertionError(
            f"{shlex.join(ours + arguments)}: status {actual.returncode}, "
            f"expected {expected.returncode}; {actual.stderr[:300]!r}"
        )
    return actual


def write_files(rng: random.Random, lines: list[bytes], ending: bytes) -> list[str]:
    names = [f"in{i}" for i in range(rng.choice([1, 1, 2, 4]))]
    for i, name in enumerate(names):
        Path(name).write_bytes(ending.join(lines[i :: len(names)]) + rng.choice([ending, b""]))
    return names


def check_large(rng: random.Random, lines: list[bytes], options: list[str], ending: bytes) -> None:
    size = sum(len(line) + 1 for line in lines)
    lines = [line + b" " + b"x" * rng.randrange(200) if size < 150_000 else line for line in lines]
    count = 9_000_000 * len(lines) // sum(len(line) + 1 for line in lines)
    names = write_files(rng, rng.choices(lines, k=count), ending)
    spills = rng.random() < 0.7
    ours = ["mr-sort", "--stats", "-S8M" if spills else "-S500M", f"-j{rng.choice([1, 2, 5])}"]
    result = compare(ours, options + names)
    if result.returncode == 0 and "-u" not in options:
        stats = dict(line.strip().partition(b"=")[::2] for line in result.stderr.splitlines())
        assert (int(stats.get(b"spilled_bytes", 0)) > 0) == spills, "the wrong path ran"


def check_small(rng: random.Random, ours: list[str], options: list[str], names: list[str]) -> None:
    mode = rng.choice(["sort"] * 5 + ["debug", "check", "merge", "merge unsorted"])
    if mode in ("check", "merge"):
        for name in names[mode == "check" and rng.random() < 0.5 :]:
            run([GNU_SORT, *(o for o in options if o != "-u"), "-o", name, name])
    if mode == "check":
        compare(ours, [rng.choice(["-c", "-C"]), *options, names[0]])
    elif mode == "merge unsorted":
        compare(["./sort"], ["-m", *options, *names])
    else:
        compare(ours, {"debug": ["--debug"], "merge": ["-m"]}.get(mode, []) + options + names)


def play(rng: random.Random, kind: str) -> None:
    separator = rng.choice(["", "", "", ",", ":", "\t", " ", ".", "0"])
    options = make_options(rng, separator)
    count = 3000 if kind == "large" else rng.choice([0, 1, 5, 40, 40, 300, 700])
    lines = make_lines(rng, count, separator.encode() or b" ", kind == "locale")
    if EMULATED and any("g" in option for option in options):
        lines = [re.sub(rb"([0-9.,]{15})[0-9.,]+", rb"\1", line) for line in lines]
    ending = b"\n"
    if rng.random() < 0.1 and kind != "locale":
        options.append("-z")
        ending, lines = b"\0", [line.replace(b"\0", b"\n") for line in lines]
    if kind == "large":
        check_large(rng, lines, options, ending)
    else:
        ours = ["mr-sort", "--locale"] if kind == "locale" else ["mr-sort"]
        check_small(rng, ours, options, write_files(rng, lines, ending))


def main() -> None:
    os.environ["LANGUAGE"] = "en"  # or GNU translates the marks of --debug
    first = int(os.environ.get("MRKIT_SEED", "1"))
    for seed in range(first, first + int(sys.argv[2])):
        try:
            play(random.Random(seed), sys.argv[1])
        except AssertionError as failure:
            sys.exit(f"MRKIT_SEED={seed}: {failure}")


if __name__ == "__main__":
    main()
