#!/usr/bin/env bats
# SequenceFile and MapFile. `make test-hadoop` exchanges them with Hadoop itself.

load common

DATA=$ROOT/test/data/seqfiles

# pairs COUNT: keys in order, as numbers and as text.
pairs() { seq -f '%07g' "$1" | awk '{ print $1 "\tvalue number " $1 * 7 }'; }

# Hadoop's listings have a tab before an empty value too.
listing() { mr-cat --to hadoop-text --key-class text --value-class text "$@"; }

@test "Hadoop's files read as Hadoop prints them" {
	for file in "$DATA"/*.seq; do
		echo "$file"
		listing "$file" | cmp - "${file%.seq}.expected"
	done
	listing --from mapfile "$DATA/mapfile" | cmp - "$DATA/mapfile.expected"
	listing - <"$DATA/mapfile/index" | cmp - "$DATA/mapfile.index.expected"
}

@test "raw reading gives the stored bytes, and text gives them back" {
	hex() { listing --writables raw --key-class bare-bytes --value-class bare-bytes "$1" | tr -d ' '; }
	for expected in "$DATA"/*.hex; do
		echo "$expected"
		hex "${expected%.hex}.seq" | cmp - "$expected"
		mr-cat --to seq -o copy "${expected%.hex}.seq"
		hex copy | cmp - "$expected"
	done
}

@test "what we write differs from Hadoop's file only in its marker" {
	mr-cat --from kv --to seq --value-class int -o ours "$DATA/text-int.expected"
	(($(cmp -l ours "$DATA/text-int.seq" 2>&1 | wc -l) == 16))
	mr-cat --to seq --metadata zeta=old --metadata zeta=last -o ours "$DATA/metadata.seq"
	(($(cmp -l ours "$DATA/metadata.seq" 2>&1 | wc -l) == 16))
}

@test "--info shows the classes and the metadata" {
	mr-cat --info "$DATA/metadata.seq" | tail -n 6 | cmp - "$DATA/metadata.header"
}

@test "every codec round-trips by record and by block" {
	{ pairs 20 && printf 'long\t%0300000d\nempty\n' 0; } >plain
	for codec in zlib gzip bzip2 snappy lz4 zstd; do
		for unit in record block; do
			mr-cat --from kv --to seq --compress "$codec" --seq-compression "$unit" plain >packed
			(($(wc -c <packed) < 30000))
			mr-cat packed | cmp - plain
		done
	done
}

@test "files do not depend on the threads, and split at sync markers" {
	pairs 100000 >plain
	for options in --compress=none --compress=lz4 '--compress=snappy --seq-compression=record'; do
		read -ra options <<<"$options"
		mr-cat --from kv --to seq "${options[@]}" -j 1 -o one plain
		mr-cat --from kv --to seq "${options[@]}" -j 4 plain | cmp - one
		mr-split --size 150K one >splits
		(($(wc -l <splits) >= 2))
		mr-map identity <splits | mr-cat | cmp - plain
	done
	mr-split --lines 999 "$DATA/sync5000-none.seq" >splits
	(($(wc -l <splits) == 6))
	mr-map identity <splits | listing | cmp - "$DATA/sync5000-none.expected"
}

@test "damage is an error that names the file" {
	head -c -1 "$DATA/text-int.seq" >short
	refused 'short: offset *ends inside a record' mr-cat short
	head -c 30 "$DATA/text-int.seq" >short
	refused 'short: *header is cut short' mr-cat short
	# patched FILE OFFSET BYTES
	patched() {
		cp "$DATA/$1" bad
		printf '%b' "$3" | dd of=bad bs=1 seek="$2" conv=notrunc status=none
	}
	patched text-text-none.seq 78 '\x7f'
	refused 'bad: offset 78: *impossible length' mr-cat bad
	patched text-text-none.seq 86 '\x70'
	refused 'bad: *a key is no org.apache.hadoop.io.Text' mr-cat bad
	patched text-text-block-default.seq 130 XX
	refused 'bad: offset 121: *sync marker' mr-cat bad
	patched text-text-block-default.seq 200 XX
	refused 'bad: offset 121: *damaged' mr-cat bad
	echo text >plain
	refused 'plain: not a SequenceFile' mr-cat --from seq plain
}

@test "a record that is not of the class is refused, and nothing is written" {
	printf 'a\t1\nb\t2147483648\n' >plain
	refused "plain:2: '2147483648' cannot be stored as IntWritable" \
		mr-cat --from kv --to seq --value-class int -o out plain
	refused 'unknown class' mr-cat --to seq --key-class integer -o out plain
	[[ ! -e out ]]
}

@test "lookups find every record of a key, in Hadoop's MapFile and in ours" {
	wanted=$(sed -n 200p "$DATA/mapfile.expected")
	[[ $(mr-cat --lookup "${wanted%$'\t'*}" "$DATA/mapfile") == "$wanted" ]]

	seq 60000 | awk '{ print int($1 / 300) - 50 "\tthe value that is number " $1 }' >plain
	for options in --compress=none --compress=zstd '--compress=lz4 --seq-compression=record'; do
		read -ra options <<<"$options"
		rm -rf map
		mr-cat --from kv --to mapfile --key-class vint "${options[@]}" -o map plain
		mr-cat --from mapfile map | cmp - plain
		mr-cat map --lookup=150 --lookup=-50 --lookup=999 --lookup=+07 |
			cmp - <(for key in 150 -50 7; do grep "^$key"$'\t' plain; done)
	done
	refused 'cannot be stored as VIntWritable' mr-cat --lookup x map
}

@test "a MapFile needs keys in order and a new directory" {
	printf '9\ta\n10\tb\n' >plain
	refused "'10'*order" mr-cat --from kv --to mapfile -o map plain
	refused '-o' mr-cat --from kv --to mapfile plain
	[[ $(ls -A) == plain ]]
	mr-cat --from kv --to mapfile --key-class int -o map plain
	refused 'exists' mr-cat --from kv --to mapfile --key-class int -o map plain
}
