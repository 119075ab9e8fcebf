#!/usr/bin/env bats
# The benchmark's own honesty: it checks our output, and says when it has not run the peers.

load common

race() {
	python3 -B "$ROOT/test/bench/race.py" --size 200K --rounds 0 --data data --results results "$@"
}

@test "a race is kept, and a rerun against it says so" {
	run -0 race lines/hundred
	[[ $output == *lines/hundred*4x* && $output != *kept* ]]
	run -0 race lines/hundred --ours-only
	[[ $output == *"kept from an earlier run"* ]]
	race --report svg | python3 -c 'import sys, xml.dom.minidom as x; x.parse(sys.stdin)'
}

@test "wrong output fails the benchmark" {
	mkdir -p faulty/bin
	ln -s "$BUILD/bench" faulty/bench
	printf '#!/bin/sh\nsort in | sed 1d >out\n' >faulty/bin/mr-sort
	chmod +x faulty/bin/mr-sort
	MRKIT_BUILD=$PWD/faulty run -1 race lines/hundred
	[[ $output == *WRONG* ]]
}

@test "the scale test's digest ignores order, and notices disorder and loss" {
	"$BUILD/bench/generate" hundred 600000 | "$BUILD/bench/digest" copy 2>summary >lines
	sort lines | "$BUILD/bench/digest" sorted | cmp - summary
	[[ $(sort lines | sed '7s/.$/x/' | "$BUILD/bench/digest" sorted) != "$(<summary)" ]]
	run -1 "$BUILD/bench/digest" sorted <lines
}

@test "the survey's workloads agree with their peers" {
	run -0 race --survey --size 20K file/short 'read/*' write/seq 'reduce-*/first' 'tools/*'
	[[ $output == *read/rec* && $output != *unchecked* ]]
	run -0 race --survey --size 30K --lead 0 read/rec
	[[ $output == *unchecked* ]]
	[[ $(race --survey --size 20K --report sizes) == *'0.02 MB'*'0.03 MB'*read/rec* ]]
}

@test "each phase's serial share is measured" {
	run -0 python3 -B "$ROOT/test/bench/cores.py" --size 1M --data data 'sort hundred' merge
	[[ $output == *dealing*%*sorting*%*merge*%* ]]
}
