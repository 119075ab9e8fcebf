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

@test "text that only starts like a compressed file is text" {
	for start in BZh BZh9 BZh91AY SEQ 'SEQ\x06 x y z' 'P*M\x18' '\x1f\x8b'; do
		printf '%b\n' "$start" >text
		mr-cat --to lines text | cmp - text
	done
}
