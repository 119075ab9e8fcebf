#!/usr/bin/env bats
# Record files, which are read by range and probed.

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	seq -f '%07g	a value of some length' 300000 >text
	mr-cat --from kv --to rec -o plain text
	mr-cat --to rec --compress-output lz4 -o packed plain
}

setup() {
	common_setup
	ln -s "$BATS_FILE_TMPDIR"/{text,plain,packed} .
}

@test "long, short and compressed blocks are read and counted on several threads" {
	echo short | mr-cat --to rec | cat plain - packed >mixed
	mr-cat -j4 -S8M mixed | cmp - <(cat text <(echo short) text)
	[[ $(mr-cat -j4 -S8M --info mixed | xargs) == \
		'format rec records 600001 key_bytes 4200005 value_bytes 13200000' ]]
}

@test "damage far into a file is found on several threads" {
	head -c 5000000 plain >short
	refused 'short: offset 5000000: *cut short' mr-cat -j4 --verify short
	cp plain damaged
	printf X | dd of=damaged bs=1 seek=5000000 conv=notrunc status=none
	refused 'damaged: offset 49*bad checksum' mr-cat -j4 --verify damaged
	refused 'damaged: offset 49*bad checksum' mr-sort -j4 damaged
}

@test "a sorted record file is probed, so that the sort deals it only once" {
	for file in plain packed; do
		mr-sort -S8M --stats --to kv "$file" 2>stats | cmp - text
		(($(counter spilled_records stats) > 0 && $(counter buckets_dealt_again stats) == 0))
	done
}

@test "a probe that meets a block inside a value does no harm" {
	{ printf '\0\0\0\1b\0\x08\0\0' && head -c 524288 packed && printf '\0\0\0\1a\0\0\0\0'; } |
		mr-cat --from raw --to rec -o nested
	mr-sort --to raw nested | cmp - <(printf '\0\0\0\1a\0\0\0\0\0\0\0\1b\0\x08\0\0' && head -c 524288 packed)
}
