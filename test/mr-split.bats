#!/usr/bin/env bats

load common

# Each split, read alone, with the options given.
each_split() {
	local line
	while IFS= read -r line; do mr-cat "$@" --split "$line" || return; done <splits
}

paths() { tr '\t' '\n' | sed -n 's/^path=\([^ ]*\).*/\1/p' | xargs; }

@test "splits of any size hold each line once" {
	{ seq 30000 && printf '\n\nlast'; } >in
	for size in 4096 65535 65536 100K 1G; do
		mr-split --size "$size" in >splits
		each_split | cmp - <(cat in && echo)
	done
	printf 'a\n\nbbbbbbbb\nc' >in
	for size in 1 2 3 11 12 13; do
		mr-split --size "$size" in | mr-cat | cmp - <(cat in && echo)
	done
}

@test "the default size follows the input's, from 4M to 64M" {
	for sizes in 9M:3 160M:20 2G:32; do
		truncate -s "${sizes%:*}" in
		[[ $(mr-split --from fixed:1 in | wc -l) == "${sizes#*:}" ]]
	done
}

@test "--lines and --count say how many" {
	seq 100 >in
	mr-split --lines 30 in >splits
	[[ $(wc -l <splits) == 4 && $(sed -n 2p splits | mr-cat) == "$(seq 31 60)" ]]
	[[ $(mr-split -n 7 in | wc -l) == 7 ]]
	refused 'choose one' mr-split -n 2 -l 2 in
}

@test "quoted rows stay whole, and every split has the header" {
	{ echo 'id;text' && seq 40 | sed 's/.*/&;"one\n2;two"/'; } >in
	mr-split --csv --column text --size 50 in >splits
	(($(wc -l <splits) > 5))
	[[ $(each_split --info | grep -c $'column\ttext') == "$(wc -l <splits)" ]]
	each_split | grep -vx 'id;text' | cmp - <(sed 1d in)
}

@test "binary formats split at their own boundaries" {
	seq 300000 | sed 's/$/\tv/' >plain
	for format in rec raw; do
		mr-cat --from kv --to "$format" plain >in
		mr-split --from "$format" --size 1M in >splits
		(($(wc -l <splits) > 1))
		each_split | cmp - plain
	done
	printf 'aaabbbcccddd' >in
	[[ $(mr-split --from fixed:3 --size 4 in | tail -n 1 | mr-cat --to lines) == $'ccc\nddd' ]]
}

@test "a compressed file stays whole" {
	seq 5000 | gzip >in
	mr-split --size 1K in >splits
	[[ $(wc -l <splits) == 1 && $(each_split) == "$(seq 5000)" ]]
	refused '--dir' mr-split --lines 10 in
}

@test "directories are read in byte order, without dot names, _SUCCESS and _logs" {
	mkdir -p d/sub d/_logs d/.git
	touch d/{b,B,__init__.py,_SUCCESS,.hidden,sub/a,_logs/x,.git/y}
	[[ $(mr-split d/ | paths) == 'd/B d/__init__.py d/b d/sub/a' ]]
}

@test "--pack lets small files share a split, up to the size" {
	for name in a b c; do echo 1234 >$name; done
	[[ $(mr-split a b c | wc -l) == 3 ]]
	[[ $(mr-split --pack --size 10 a b c | head -n 1 | paths) == 'a b' ]]
}

@test "any file name survives" {
	name=$'a b\t%41=\n\xff'
	seq 3 >"$name"
	[[ $(mr-split --size 2 "$name" | mr-cat) == $'1\n2\n3' ]]
}

@test "a changed file, a pipe and a missing file are refused, also by the reader" {
	seq 3 >in
	mr-split in >splits
	echo 4 >>in
	refused 'changed size' mr-cat <splits
	refused 'not a regular file' mr-split <(echo)
	refused 'bad split' bash -c 'mr-split missing 2>/dev/null | mr-cat'
}

@test "--dir writes the pieces, each with the header" {
	{ echo n && seq 10; } | gzip | mr-split --header --lines 4 --dir out
	[[ $(cat out/* | xargs) == 'n 1 2 3 4 n 5 6 7 8 n 9 10' ]]
	refused 'already holds' mr-split --dir out out/part-00000
	seq 2 >in
	mr-split -n 3 --dir three in
	[[ $(cat three/part-0000[012]) == $'1\n2' && -e three/part-00002 ]]
}
