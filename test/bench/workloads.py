"""What is raced, against whom, and the targets.

Every command is shell text, run in a directory where it reads ./in and writes ./out.
"""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
GNU_SORT = os.environ.get("MRKIT_GNU_SORT", "sort")
DUCKDB = os.environ.get("MRKIT_DUCKDB", "duckdb")
SORT = f"{shlex.quote(GNU_SORT)} --parallel={CORES}"

WORDCOUNT = shlex.quote(str(ROOT / "examples/wordcount"))
BUILD_PLUGIN = f"cc -O2 -shared -fPIC -I{WORDCOUNT}/../../lib/plugin -o words.so {WORDCOUNT}/words.c"

# The least geometric mean of a group's ratios.
MEAN_TARGETS = {"lines": 6, "keyed": 5, "keyed-tight": 5, "jobs": 3, "jobs-tight": 3}


@dataclass(frozen=True)
class Runner:
    name: str
    command: str
    needs: tuple[str, ...] = ()  # programs, without which it is left out
    after: str = ""  # not timed: brings ./out into the form that is compared
    referee: bool = False  # if it disagrees with us, we are wrong, whatever the others say


@dataclass(frozen=True)
class Workload:
    group: str
    name: str
    kind: str  # of input
    ours: Runner
    peers: tuple[Runner, ...]  # the likely winner first, so that the others can be cut short
    target: float = 0  # the least ratio
    most_copies: float = 0
    most_seconds: float = 0
    size: int = 0  # if the input's size is part of the workload
    prepare: str = ""

    @property
    def id(self) -> str:
        return f"{self.group}/{self.name}"


COPY = Runner("copy", "dd bs=256K status=none if=in of=out")


def ours(command: str, after: str = "") -> Runner:
    return Runner("mrkit", command, after=after)


def gnu(options: str, budget: str, frame: str = "{} -o out in") -> tuple[Runner, ...]:
    return tuple(
        Runner(f"sort -S {size}", frame.replace("{}", f"{SORT} -S {size} {options}"),
               (GNU_SORT,), referee=True)
        for size in ([budget] if budget else ["128M", "8G"])
    )


def table(types: str, separator: str, path: str = "in", quote: str = "") -> str:
    columns = ", ".join(f"c{i}: '{name}'" for i, name in enumerate(types.split(), 1))
    return (f"read_csv('{path}', columns={{{columns}}}, delim='{separator}', quote='{quote}', "
            "escape='', header=false, auto_detect=false)")


def lines(path: str = "in") -> str:
    return table("varchar", "\x01", path)


def duckdb(query: str, separator: str, budget: str, frame: str = "{}") -> Runner:
    limit = f"set memory_limit='{budget}iB'; " if budget else ""
    to = "out" if frame == "{}" else "/dev/stdout"
    script = f"{limit}copy ({query}) to '{to}' (header false, quote '', delimiter '{separator}')"
    return Runner("duckdb", frame.replace("{}", shlex.join([DUCKDB, "-c", script])), (DUCKDB,))


def limited(budget: str) -> str:
    return f"-S {budget} " if budget else ""


def whole_lines(group: str, budget: str) -> Iterator[Workload]:
    duck = duckdb(f"from {lines()} order by c1 nulls first", "\x01", budget)
    for kind in "hundred", "urls", "words", "logs", "source", "paths":
        sorts = gnu("", budget)
        peers = (*sorts, duck) if kind == "logs" or budget else (duck, *sorts)
        yield Workload(group, kind, kind, ours(f"mr-sort {limited(budget)}-o out in"), peers, 4,
                       most_copies=3 if kind == "hundred" and not budget else 0)


def keyed(group: str, budget: str) -> Iterator[Workload]:
    sales = "int varchar varchar decimal(9,2) varchar varchar"
    by_customer = "order by c3, c4 desc, c1"
    bed = table("varchar int varchar varchar varchar varchar", "\t")
    logs = table("varchar " * 5 + "int varchar varchar", " ")
    for name, kind, options, query, separator in (
        ("integers", "integers", "-n", f"from {table('bigint', ',')} order by c1", ","),
        ("bed", "bed", "-k1,1 -k2,2n", f"from {bed} order by c1, c2, c3, c4", "\t"),
        ("commas", "csv", "-t, -k3,3 -k4,4nr", f"from {table(sales, ',')} {by_customer}", ","),
        ("csv", "csv", "--csv -k3,3 -k4,4nr",
         f"from {table(sales, ',', quote=chr(34))} {by_customer}", ","),
        ("logs", "logs", "-s -k2,2 -k6,6nr",
         f"from {logs} order by c2, c6 desc, row_number() over ()", " "),
    ):
        peers = (duckdb(query, separator, budget), *gnu(options.replace("--csv", "-t,"), budget))
        yield Workload(group, name, kind, ours(f"mr-sort {limited(budget)}{options} -o out in"),
                       peers, 3)


def options() -> Iterator[Workload]:
    for name, kind, option, query in (
        ("unique", "words", "-u", f"select distinct c1 from {lines()} order by c1"),
        ("fold", "paths", "-f", f"from {lines()} order by upper(c1), c1"),
        ("version", "paths", "-V", ""),
        ("general", "floats", "-g", f"from {lines()} order by c1::double, c1"),
        ("human", "sizes", "-h", ""),
    ):
        duck = (duckdb(query, "\x01", ""),) if query else ()
        yield Workload("options", name, kind, ours(f"mr-sort {option} -o out in"),
                       (*duck, *gnu(option, "")), 3)
    english = "LOCPATH=. LC_ALL=en_US.UTF-8"
    yield Workload("options", "locale", "paths", ours(f"{english} mr-sort --locale -o out in"),
                   gnu("", "", english + " {} -o out in"), 3,
                   prepare="localedef -i en_US -f UTF-8 ./en_US.UTF-8")


def streams() -> Iterator[Workload]:
    piped = "cat in | {} | cat >out"
    duck = duckdb(f"from {lines('/dev/stdin')} order by c1", "\x01", "", piped)
    yield Workload("streams", "pipe", "hundred", ours(piped.format("mr-sort")),
                   (duck, *gnu("", "", piped)), 2.5)
    duck = duckdb(f"from {lines('in.gz')} order by c1", "\x01", "")
    yield Workload("streams", "gzip", "hundred", ours("mr-sort -o out in.gz"),
                   (duck, *gnu("", "", "gzip -dc in.gz | {} -o out")), 2.5,
                   prepare="gzip -1 <in >in.gz")
    yield Workload("streams", "merge", "hundred", ours("mr-merge -o out run-*"),
                   gnu("-m", "", "{} -o out run-*"), 2.5,
                   prepare="split -n l/16 --filter='sort >$FILE' in run-")


def counting(keys: str, budget: str, *needs: str) -> tuple[Runner, ...]:
    """The pipelines that count the lines which the command `keys` prints."""
    by_sort = Runner(
        "sort | uniq",
        f"""{keys} | {SORT} -S {budget or "128M"} | uniq -c | mawk '{{print $2 "\\t" $1}}' >out""",
        ("mawk", *needs), referee=True)
    by_table = Runner(
        "mawk table",
        f"""{keys} | mawk '{{n[$0]++}} END {{for (k in n) print k "\\t" n[k]}}' | {SORT} >out""",
        ("mawk", *needs), referee=True)
    return (by_sort,) if budget else (by_table, by_sort)


def jobs(group: str, budget: str) -> Iterator[Workload]:
    def count(key: str) -> Runner:
        return duckdb(f"select k, count(*) from (select {key} as k from {lines()}) "
                      "group by k order by k", "\t", budget)

    def job(name: str, kind: str, words: str, *peers: Runner) -> Workload:
        return Workload(group, name, kind,
                        ours(f"mr-run {limited(budget)}{words} --reduce sum in >out"), peers, 2)

    yield job("words", "text", "--map words", count("unnest(string_split(c1, ' '))"),
              *counting("tr ' ' '\\n' <in", budget))
    yield job("urls", "urls", "--map lines", count("c1"), *counting("cat in", budget))

    sales = table("varchar varchar varchar decimal(9,2) varchar varchar", ",", quote='"')
    flush = r'printf "%s\t%.2f\n", key, sum'
    add = f'$3 "" != key {{if (NR > 1) {flush}; key = $3 ""; sum = 0}} {{sum += $4}} END {{{flush}}}'
    yield job("sum", "csv", "--csv --map fields:3:4",
              duckdb(f"select c3, sum(c4) from {sales} group by c3 order by c3", "\t", budget),
              Runner("sort | mawk",
                     f"{SORT} -S {budget or '128M'} -s -t, -k3,3 in | mawk -F, '{add}' >out",
                     ("mawk",), referee=True))

    literal = "0x[0-9a-fA-F]+"
    yield job("hex", "source", f"--map 'grep:{literal}'",
              count(f"unnest(regexp_extract_all(c1, '{literal}'))"),
              *counting(f"rg -ao '{literal}' in", budget, "rg"))


def user_code() -> Iterator[Workload]:
    mapper, reducer = "mawk -f map.awk", "mawk -f reduce.awk"
    gather, scripts = "sort -m parts/part-* >out && rm -r parts", f"cp {WORDCOUNT}/*.awk ."
    job = ours(f"mr-run --map 'exec:{mapper}' --reduce 'exec:{reducer}' -r {CORES} -o parts in",
               gather)
    yield Workload("code", "streaming", "text", job,
                   gnu("", "", f"{mapper} in | {{}} | {reducer} >out"), 2, prepare=scripts)
    alone = (f"mkdir parts && for f in piece-*; do {mapper} $f >/dev/null & done; wait; "
             f"for f in part-*; do {reducer} $f >parts/$f & done; wait")
    yield Workload(
        "code", "streaming-cost", "text", job, (Runner("mawk alone", alone, (), gather, True),), 0.8,
        prepare=f"{scripts} && split -n l/{CORES} in piece- && "
                f"{mapper} in | mr-sort --from kv | mr-partition -r {CORES} --dir .")
    built_in = Runner("built-in", "mr-run --map words --reduce sum in >out", referee=True)
    words = "plugin:./words.so"
    for name, reducer in ("plugin", "sum"), ("all-plugin", f"{words} --combine {words}"):
        yield Workload("code", name, "text", ours(f"mr-run --map {words} --reduce {reducer} in >out"),
                       (built_in,), 1 / 1.5, prepare=BUILD_PLUGIN)


def small() -> Iterator[Workload]:
    sort = (Runner("sort", f"{shlex.quote(GNU_SORT)} -o out in", referee=True),)
    mr_sort = ours("mr-sort -o out in")
    yield Workload("small", "100-lines", "hundred", mr_sort, sort, 1 / 1.3, size=10_000)
    yield Workload("small", "1-MB", "hundred", mr_sort, sort, 1, size=1_000_000)
    yield Workload("small", "job", "text", ours("mr-run --map words --reduce sum in >out"),
                   counting("tr ' ' '\\n' <in", "128M"), most_seconds=0.1, size=1)


def hadoop() -> Iterator[Workload]:
    copy = (replace(COPY, name="dd", referee=True),)
    to_seq = "mr-cat --from kv --to seq -o {} in"
    yield Workload("hadoop", "to-seq", "bed",
                   ours(to_seq.format("out"), "mr-cat -o text out && mv text out"), copy, 1 / 3)
    yield Workload("hadoop", "from-seq", "bed", ours("mr-cat -o out in.seq"), copy, 1 / 3,
                   prepare=to_seq.format("in.seq"))
    if os.environ.get("HADOOP_JARS"):
        command = shlex.join([str(ROOT / "test/hadoop/wordcount"), "in", "parts"])
        peer = Runner("hadoop", command, ("java",), "mv parts/part-r-00000 out && rm -r parts", True)
        yield Workload("hadoop", "words", "text", ours("mr-run --map words --reduce sum in >out"),
                       (peer,), 40)


def tight_budget(size: int) -> str:
    return f"{max(size // 4 >> 20, 8)}M"


def all_workloads(size: int) -> list[Workload]:
    tight = tight_budget(size)
    return [
        *whole_lines("lines", ""), *whole_lines("lines-tight", tight),
        *keyed("keyed", ""), *keyed("keyed-tight", tight), *options(), *streams(),
        *jobs("jobs", ""), *jobs("jobs-tight", tight), *user_code(), *small(), *hadoop(),
    ]
