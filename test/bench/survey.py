"""The survey: every tool, format, key type, codec and built-in, on input that nothing was tuned to.

It has no targets. Commands are as in workloads.py.
"""

from collections.abc import Iterator
from dataclasses import replace

from workloads import (BUILD_PLUGIN, COPY, CORES, SORT, Runner, Workload, counting, duckdb, gnu,
                       limited, lines, ours, table, tight_budget)

DD = replace(COPY, name="dd", referee=True)
PIPED = "cat in | {} | cat >out"


def tool(name: str, command: str, *needs: str) -> Runner:
    return Runner(name, command, needs, referee=True)


def shapes(group: str, budget: str, frame: str) -> Iterator[Workload]:
    path = "/dev/stdin" if frame == PIPED else "in"
    duck = duckdb(f"from {lines(path)} order by c1 nulls first", "\x01", budget,
                  PIPED if frame == PIPED else "{}")
    for kind in ("dictionary", "packages", "short", "long", "skewed", "sorted", "reversed", "same"):
        yield Workload(group, kind, kind, ours(frame.format(f"mr-sort {limited(budget)}")),
                       (*gnu("", budget, frame), duck))


def keys() -> Iterator[Workload]:
    for name, kind, options in (
        ("field", "packages", "-k2"), ("blanks", "source", "-b"), ("letters", "packages", "-d"),
        ("printable", "packages", "-i"), ("fold", "dictionary", "-f"), ("month", "packages", "-M"),
        ("version", "packages", "-V -k2"), ("numeric", "packages", "-n -k2"),
        ("general", "packages", "-g -k2"), ("human", "packages", "-h -k2"),
        ("reverse", "dictionary", "-r"), ("stable", "packages", "-s -k1,1"),
        ("unique", "packages", "-u"), ("unique-key", "packages", "-u -k1,1"),
        ("long-key", "long", "-k1,1r"),
    ):
        yield Workload("keys", name, kind, ours(f"mr-sort {options} -o out in"), gnu(options, ""))
    yield Workload("keys", "count", "dictionary", ours("mr-sort --count -o out in"),
                   gnu("", "", "{} in | uniq -c >out"))
    yield Workload("keys", "limit", "packages", ours("mr-sort --limit 1000 -o out in"),
                   gnu("", "", "{} in | sed -n 1,1000p >out"))
    yield Workload("keys", "check", "sorted", ours("mr-sort -c in && echo >out"),
                   gnu("-c", "", "{} in && echo >out"))


def formats() -> Iterator[Workload]:
    for name in "rec", "raw", "seq", "csv", "fixed:99":
        text = "lines" if name.startswith("fixed") else "kv"
        kind = "hundred" if name.startswith("fixed") else "bed"
        write, read = f"mr-cat --from {text} --to {name}", f"mr-cat --from {name} --to {text}"
        if name == "csv":
            write, read = "mr-cat --tsv --to csv", "mr-cat --csv --to tsv"
        name, stored = name.partition(":")[0], f"{write} -o stored in"
        yield Workload("write", name, kind,
                       ours(f"{write} -o out in", f"{read} -o text out && mv text out"), (DD,))
        yield Workload("read", name, kind, ours(f"{read} -o out stored"), (DD,), prepare=stored)
    yield Workload("read", "verify", "bed", ours("mr-cat --verify stored", "cp in out"), (DD,),
                   prepare="mr-cat --from kv --to rec -o stored in")
    yield Workload("read", "sort-rec", "sorted", ours("mr-sort --to lines -o out stored"),
                   gnu("", ""), prepare="mr-cat --to rec -o stored in")


def codecs() -> Iterator[Workload]:
    for codec, writer in ("gzip", "pigz"), ("zstd", "zstd -T0"), ("lz4", "lz4"), ("bzip2", "lbzip2"):
        program, unpack = writer.split()[0], f"{codec} -dc <out >text && mv text out"
        yield Workload("compress", codec, "packages",
                       ours(f"mr-cat --to lines --compress {codec} -o out in", unpack),
                       (Runner(program, f"{writer} <in >out", (program,), unpack, True),))
        yield Workload("decompress", codec, "packages", ours("mr-cat --to lines -o out stored"),
                       (tool(program, f"{writer} -dc <stored >out", program),),
                       prepare=f"{writer} -1 <in >stored")


def mappers() -> Iterator[Workload]:
    def mapper(name: str, kind: str, words: str, script: str, *more: Runner) -> Workload:
        return Workload("map", name, kind, ours(f"mr-map --to kv {words} -o out in"),
                        (*more, tool("mawk", f"mawk {script} in >out", "mawk")))

    ones = r"""'{{for (i = {}; i <= NF; i++) print {}$i "\t1"}}'"""
    yield mapper("words", "packages", "words", ones.format(1, ""))
    yield mapper("ngrams", "packages", "ngrams:2", ones.format(2, '$(i - 1) " " '))
    yield mapper("lines", "dictionary", "lines", r"""'{print $0 "\t1"}'""")
    yield mapper("fields", "bed", "fields:4:2", r"""'{print $4 "\t" $2}'""")
    yield mapper("swap", "pairs", "--from kv swap", r"""'{print $2 "\t" $1}'""")
    yield Workload("map", "grep", "packages", ours("mr-map --to lines 'grep:lib[^ ,]+' -o out in"),
                   (tool("rg", "rg --no-unicode -ao 'lib[^ ,]+' in >out", "rg"),))
    yield Workload("map", "exec", "pairs", ours("mr-map --to kv exec:cat -o out in"),
                   (DD,))
    yield replace(mapper("plugin", "packages", "plugin:./words.so", ones.format(1, "")),
                  prepare=BUILD_PLUGIN)


def reducers() -> Iterator[Workload]:
    """On sorted text, in groups of a few records and in one."""
    for kind in "pairs", "giant":
        pairs = table("varchar bigint", "\t")
        for name, columns in (
            ("count,sum,min,max", "count(*), sum(c2), min(c2), max(c2)"),
            ("distinct", "count(distinct c2)"),
        ):
            yield Workload(
                f"reduce-{kind}", name.partition(",")[0], kind, ours(f"mr-reduce {name} -o out in"),
                (duckdb(f"select c1, {columns} from {pairs} group by c1 order by c1", "\t", ""),))
        yield Workload(
            f"reduce-{kind}", "first", kind, ours("mr-reduce first -o out in"),
            (tool("mawk", "mawk '$1 != key {print; key = $1}' in >out", "mawk"),))
        yield Workload(f"reduce-{kind}", "exec", kind, ours("mr-reduce exec:cat -o out in"),
                       (DD,))


def tools(budget: str) -> Iterator[Workload]:
    gather = f"{SORT} -m parts/* >out && rm -r parts"
    split = Runner("split", "mkdir parts && split -n r/64 in parts/", (), gather, True)
    for how in "hash", "range":
        yield Workload("tools", f"partition-{how}", "sorted",
                       ours(f"mr-partition -r 64 --by {how} --dir parts in", gather), (split,))
    yield Workload("tools", "split", "packages",
                   ours("mr-split -n 64 --dir parts in", "cat parts/* >out && rm -r parts"), (DD,))
    listed = "--files0-from list"
    yield Workload("tools", "small-files", "source", ours(f"mr-sort {listed} -o out"),
                   gnu(listed, "", "{} -o out"),
                   prepare="mkdir d && split -a5 -l500 in d/ && find d -type f -print0 >list")
    yield Workload("tools", "sort-zstd", "packages", ours("mr-sort -o out in.zst"),
                   gnu("", "", "zstd -dc in.zst | {} -o out"), prepare="mr-cat -o in.zst in")
    yield Workload("tools", "sort-gzips", "packages", ours("mr-sort -o out in-*.gz"),
                   (duckdb(f"from {lines('in-*.gz')} order by c1 nulls first", "\x01", ""),
                    *gnu("", "", "pigz -dc in-*.gz | {} -o out")),
                   prepare="split -n l/32 --filter='pigz -1 >$FILE.gz' in in-")
    for count in 2, 500:
        yield Workload("tools", f"merge-{count}", "sorted", ours("mr-merge -o out run-*"),
                       gnu("-m", "", "{} -o out run-*"), prepare=f"split -a3 -n r/{count} in run-")
    yield Workload("tools", "join", "pairs", ours("mr-join -o out in names"),
                   (tool("join", "join -t $'\\t' in names >out"),),
                   prepare="""mawk '$1 != key {key = $1; print key "\\t" NR}' in >names""")
    for group, limit in ("run", ""), ("run-tight", budget):
        for kind in "dictionary", "same":
            query = f"select c1, count(*) from {lines()} group by c1 order by c1"
            yield Workload(group, kind, kind,
                           ours(f"mr-run {limited(limit)}--map lines --reduce sum in >out"),
                           (duckdb(query, "\t", limit), *counting("cat in", limit)))
        yield Workload(
            group, "parts", "pairs",
            ours(f"mr-run {limited(limit)}--from kv --map identity --reduce max -r {2 * CORES} in >out"),
            (duckdb(f"select c1, max(c2) from {table('varchar bigint', chr(9))} "
                    "group by c1 order by c1", "\t", limit),
             tool("sort", f"{SORT} -S {limit or '128M'} -k1,1 -k2,2nr in | {SORT} -mu -k1,1 >out")))


def all_workloads(size: int) -> list[Workload]:
    tight = tight_budget(size)
    return [
        *shapes("file", "", "{} -o out in"), *shapes("file-tight", tight, "{} -o out in"),
        *shapes("pipe", "", PIPED), *shapes("pipe-tight", tight, PIPED),
        *keys(), *formats(), *codecs(), *mappers(), *reducers(), *tools(tight),
    ]
