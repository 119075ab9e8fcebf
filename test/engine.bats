#!/usr/bin/env bats
# The sort engine through mr-sort: hard shapes of input, the memory budget, and spilling.

load common

# shape NAME MEGABYTES: prints lines of that shape.
shape() {
	mawk -v shape="$1" -v bytes="$(($2 * 1000000))" '
	function repeat(text, size) { while (length(text) < size) text = text text; return substr(text, 1, size) }
	BEGIN {
		srand(1)
		pad = repeat("padding ", 1500000)
		for (i = 0; done < bytes; i++) {
			if (shape == "random") line = rand() substr(pad, 1, 80)
			else if (shape == "sorted") line = sprintf("%09d", i) substr(pad, 1, 80)
			else if (shape == "reversed") line = sprintf("%09d", 999999999 - i) substr(pad, 1, 80)
			else if (shape == "equal") line = substr(pad, 1, 90)
			else if (shape == "duplicated") line = (i % 2 ? int(1 / (rand() + 0.0001)) : rand()) substr(pad, 1, 40)
			else if (shape == "drifting") line = int(i / 8 + rand() * 2000) (i % 3 ? "" : ".0")
			else if (shape == "prefixed") line = substr(pad, 1, rand() < 0.99 ? 2000 : rand() * 2000) rand()
			else if (shape == "tiny") line = int(rand() * 100000)
			else if (shape == "long") line = substr(pad, 1, rand() * 1000000) rand()
			print line
			done += length(line) + 1
		}
	}'
}

# holds_up SHAPE MEGABYTES: right and within the smallest budget, from a file and from a pipe.
holds_up() {
	shape "$1" "$2" >input
	sort input >expected
	mr-sort input | cmp - expected
	within_budget 8 mr-sort -S 8M -j 1 --stats -o output input 2>stats
	cmp output expected
	(($(counter spilled_records stats) > 0))
	# shellcheck disable=SC2002 # the pipe is the point
	cat input | within_budget 8 mr-sort -S 8M -j 4 >output
	cmp output expected
}

@test "random lines are sorted within the budget" { holds_up random 30; }
@test "sorted lines are sorted within the budget" { holds_up sorted 20; }
@test "reversed lines are sorted within the budget" { holds_up reversed 20; }

@test "heavily duplicated lines are sorted within the budget" { holds_up duplicated 15; }
@test "lines with a long common prefix are sorted within the budget" { holds_up prefixed 30; }
@test "tiny lines are sorted within the budget" { holds_up tiny 8; }
@test "very long lines are sorted within the budget" { holds_up long 40; }

@test "copies of a line are counted, and so need no disk" {
	shape equal 20 >input
	within_budget 8 mr-sort -S 8M -T missing input | cmp - input
	[[ $(mr-sort -S 8M -T missing --count input) == "$(uniq -c input)" ]]
}

@test "counted copies keep their place under every option" {
	shape drifting 3 >input
	for options in '' -r -n -nu '-n -s'; do
		# shellcheck disable=SC2086 # several words
		mr-sort -S 8M -j 3 $options input | cmp - <(sort $options input)
	done
	sort -s -n input | mawk '$1 != last || NR == 1 { first[++n] = last = $1 } { count[n]++ }
		END { for (i = 1; i <= n; i++) printf "%7d %s\n", count[i], first[i] }' >expected
	mr-sort -S 8M -n --count < <(cat input) | cmp - expected
}

@test "long runs of copies are the same bytes in every format" {
	for copies in 1 47 48 49 255 256 257 5000 200000; do
		yes "a,\"$copies\"\\" | head -n "$copies"
	done | shuf --random-source=<(yes) >input
	sort input >expected
	for format in lines csv raw 'kv --escape'; do
		# shellcheck disable=SC2086 # several words
		mr-sort --to $format input | cmp - <(mr-cat --to $format expected)
	done
	for format in rec seq; do
		mr-sort --to "$format" input | mr-cat --to lines | cmp - expected
	done
	mr-sort --limit 400 input | cmp - <(head -n 400 expected)
}

@test "a bad key among counted copies is blamed on its own row" {
	{ seq 1 3 && yes 7 | head -n 400000 && echo seven && seq 1 9; } >input
	refused "input:400004:*seven" mr-sort --csv -k1,1n input
}

@test "64 threads stay right and within the budget" {
	shape random 60 >input
	sort input >expected
	for mib in 8 40 128; do
		within_budget "$mib" mr-sort -S "${mib}M" --parallel=64 -o output input
		cmp output expected
	done
}

@test "a pipe gets the same budget as a file" {
	shape random 20 | mr-sort -S 64M --stats 2>stats >/dev/null
	(($(counter input_records stats) > 0 && $(counter spilled_records stats) == 0))
}

@test "an ordered pipe is spilled only once" {
	for name in sorted reversed; do
		shape "$name" 30 >input
		for options in '' -r '-s -k1,1'; do
			# shellcheck disable=SC2002,SC2086 # the pipe is the point; several words
			cat input | mr-sort -S 16M -j 2 $options --stats 2>stats | cmp - <(sort $options input)
			spilled=$(counter spilled_records stats)
			((spilled > 0 && spilled <= $(counter input_records stats) * 11 / 10))
		done
	done
}

@test "a pipe whose head hides a crowded range is dealt again" {
	{ shape random 20 && shape sorted 30 | sed 's/^/0.5/'; } >input
	# shellcheck disable=SC2002 # the pipe is the point
	cat input | mr-sort -S 200M --stats 2>stats | cmp - <(sort input)
	(($(counter buckets_dealt_again stats) > 0))
}

@test "--limit needs no disk, even when every line is a new first" {
	shape reversed 30 >input
	mr-sort -S 8M -T missing --limit 1000 input | cmp - <(tail -n 1000 input | tac)
}

@test "several -T directories are all used, by files without names" {
	mkdir one two three
	mkfifo input
	mr-sort -S 8M -T one -T two -T three -o output input 3>&- &
	exec 4>input
	shape random 20 >&4
	readlink /proc/$!/fd/* >open
	[[ -z $(find one two three -mindepth 1) ]]
	exec 4>&-
	wait $!
	for directory in one two three; do grep -q "/$directory/.*(deleted)" open; done
	sort -c output
}

@test "a full temporary disk is named, with what to do about it" {
	shape random 20 >input
	ulimit -f 1000
	refused "temporary file in $TMPDIR*was spilled*-T*compress" mr-sort -S 8M input
}

@test "work that passes a second shows a bar on a terminal" {
	shape random 10 >input
	script -qec '{ cat input; sleep 1.6; } | mr-sort -S 8M -o output' screen </dev/null
	grep -q 'mr-sort: reading.*MiB/s' screen
	script -qec 'mr-sort -o output /dev/null' screen </dev/null
	run ! grep -q 'B/s' screen
}

@test "long lines are sorted where they lie, under every option" {
	mawk 'BEGIN {
		srand(2)
		for (pad = "x"; length(pad) < 40000; ) pad = pad pad
		for (i = 0; i < 170; i++) {
			for (j = rand() * 4; j > 1; j--) printf "%d%s", rand() * 2, substr(pad, 1, rand() < 0.8 ? 65000 : 45)
			print "", int(rand() * 3)
		}
	}' >input
	for options in '' -r -u '-s -k1,1' '-su -k1,1r'; do
		# shellcheck disable=SC2086 # several words
		{
			sort $options input >expected
			mr-sort $options input | cmp - expected
			within_budget 8 mr-sort -S 8M --stats -o output $options < <(cat input) 2>stats
		}
		cmp output expected
		(($(counter buckets_sorted_by_tags stats) > 0 && $(counter spilled_bytes stats) > 0))
	done
	mr-sort -S 8M --count input | cmp - <(sort input | uniq -c)
	mr-sort -S 8M --limit 150 input | cmp - <(sort input | head -n 150)
}
