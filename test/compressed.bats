#!/usr/bin/env bats
# Compressed input, as the usual commands write it.

load common

setup() {
	common_setup
	seq 30000 >plain
}

@test "every member is read, from a file or a pipe" {
	for compress in gzip zstd lz4 bzip2 bgzip; do
		{ "$compress" <plain && "$compress" </dev/null && "$compress" <plain; } >packed
		mr-cat --to lines packed | cmp - <(cat plain plain)
		mr-cat --to lines -j 3 <(cat packed) | cmp - <(cat plain plain)
	done
}

@test "gzip's optional fields, BGZF among plain members, and a leading skippable frame" {
	{ gzip -c plain && bgzip <plain && gzip -c plain; } >packed
	mr-cat --to lines packed | cmp - <(cat plain plain plain)
	{ printf 'P*M\x18\x02\0\0\0hi' && zstd <plain; } >packed
	mr-cat --to lines packed | cmp - plain
}

@test "cut, damaged and padded files are refused, with their name" {
	for compress in gzip zstd lz4 bzip2 bgzip; do
		"$compress" <plain >packed
		head -c -3 packed >short
		refused 'short: byte *cut short' mr-cat short
		cat packed plain >padded
		refused 'padded: byte *followed by other bytes' mr-cat padded
		printf 'XXXX' | dd of=packed bs=1 seek=2000 conv=notrunc status=none
		refused 'packed: byte *damaged' mr-cat packed
	done
	bgzip <plain | head -c -28 >short
	refused 'end block is missing' mr-cat short
}

@test "a bad code in the last bytes of a gzip file is an error like any other" {
	base64 -d >packed <<-END
		H4sIBhlvcmcuZWMAAAAAla/OtST2xdRDGvD3bsa01AAAQC0AAAAGBWFwh3BsZUJaaDkAAAAAAAAA
		AAAAAAAAAAARU8gAAAAzAABra2tra2tra2tra2tra2tra2tra2tra2tra+HDw8PDw8PDw8PDw8PD
		w8PDw8PDw8PDQkNuMZt4
	END
	refused 'packed: byte 12[23]: damaged gzip data' mr-cat packed # ISA-L reads further on arm64
}

@test "text that only starts like a compressed file is text" {
	for start in BZh BZh9 BZh91AY SEQ 'SEQ\x06 x y z' 'P*M\x18' '\x1f\x8b'; do
		printf '%b\n' "$start" >text
		mr-cat --to lines text | cmp - text
	done
}

@test "threads share members, even when one holds what looks like others" {
	seq 170000 >plain
	local -A codecs=([gz]=gzip [zst]=zstd [lz4]=lz4 [bz2]=bzip2)
	for suffix in "${!codecs[@]}"; do
		mr-cat -o "part.$suffix" plain
		# Compressed data is stored as it is, with its headers.
		{ cat "part.$suffix" && echo; } >inner
		mr-cat --no-detect --compress-output "${codecs[$suffix]}" inner >"outer.$suffix"
		cat {part,outer,part}."$suffix" >packed
		mr-cat -j4 -S1G packed | cmp - <(cat plain inner plain)
		[[ $suffix != bz2 ]] || continue # it is slow, and has the next test
		head -c -3 packed >short
		refused 'short: byte *cut short' mr-cat -j4 -S1G short
		printf XXXX | dd of=packed bs=1 seek=$(($(wc -c <packed) - 9000)) conv=notrunc status=none
		refused 'packed: byte *damaged' mr-cat -j4 -S1G packed
	done
}

@test "threads share bzip2's blocks, whatever their runs, and check the whole" {
	{ seq 100000 && head -c 3000000 /dev/zero && seq 50000; } >plain
	bzip2 -1 <plain >packed
	mr-cat -j3 -S1G packed | cmp - plain
	head -c 100000 packed >short
	refused 'short: byte *cut short' mr-cat -j3 -S1G short
	printf X | dd of=packed bs=1 seek=$(($(wc -c <packed) - 2)) conv=notrunc status=none
	refused 'packed: byte *damaged' mr-cat -j3 -S1G packed
}

@test "a bzip2 block may hold the mark that starts one" {
	# A block lists the bytes that it uses, as a bit each. These spell the mark.
	python3 -c 'import random, sys
used = [32 + i for i in range(48) if 0x314159265359 >> (47 - i) & 1]
random.seed(1)
sys.stdout.buffer.write(b"".join(bytes(random.sample(used, 20)) + b"\n" for _ in range(15000)))' >plain
	bzip2 -1 <plain >packed
	mr-cat -j3 -S1G packed | cmp - plain
}

has_open() { [[ $(readlink "/proc/$1/fd/"*) == *"/$2"* ]]; }

@test "threads that wait for one file decompress the next" {
	seq 1500000 >long
	gzip -1 <plain >last.gz
	mkfifo slow
	mr-cat -j2 -S1G -o out slow last.gz &
	exec {feed}>slow
	gzip -1 <long >&"$feed"
	eventually has_open $! last.gz
	exec {feed}>&-
	wait $!
	cat long plain | cmp - out
}

@test "files that were begun early come in order, and so do their faults" {
	seq 400000 >long
	local writers=(gzip zstd lz4 cat bzip2) files=({1..70})
	for i in "${files[@]}"; do
		if ((i % 23 == 1)); then cp long plain; else seq "$i" 2000 >plain; fi
		"${writers[i % 5]}" <plain >"$i"
		cat plain >>expected
	done
	mr-cat -j4 -S1G "${files[@]}" | cmp - expected
	(ulimit -n 20 && mr-cat -j4 -S1G "${files[@]}") | cmp - expected
	truncate -s -3 26 30
	refused ' 26: byte *cut short' mr-cat -j4 -S1G -o out "${files[@]}"
}
