#!/usr/bin/env bats
# mr-cat, and through it the formats that all the tools share.

load common

records() { printf '%b' "$1" | mr-cat --from kv --escape --to rec "${@:2}"; }

@test "files of format version 1 are read" {
	mr-cat --escape "$ROOT/test/data/version1.rec" | cmp - "$ROOT/test/data/version1.kv"
}

@test "a reader written from the manual page reads what the tools write" {
	seq 30000 | mr-cat --to rec --compress zlib >numbers.rec
	cat numbers.rec numbers.rec | python3 "$ROOT/test/read_rec.py" | cmp - <(seq 30000 && seq 30000)
}

@test "record streams can be concatenated" {
	records 'a\t1\n' >a.rec
	records '' >empty.rec
	records 'b\t2\n' --compress zstd >b.rec
	[[ $(cat a.rec empty.rec b.rec | mr-cat) == $'a\t1\nb\t2' ]]
}

@test "a cut stream is an error with its file and offset, and its copy gets no end marker" {
	seq 100000 | mr-cat --to rec | head -c 200000 >cut.rec
	refused 'cut.rec: offset 200000: *cut short' mr-cat --verify cut.rec
	run ! bash -c 'mr-cat --to rec cut.rec >copy.rec'
	refused 'cut short' mr-cat --verify copy.rec
	records 'a\n' | cat cut.rec - >joined.rec
	refused 'joined.rec: offset' mr-cat --verify joined.rec
}

@test "a tool that fails early makes the next one fail too" {
	refused 'cut short' bash -c 'mr-cat --to rec missing 2>/dev/null | mr-cat'
	refused 'cut short' bash -c 'mr-map words missing 2>/dev/null | mr-sort 2>/dev/null | mr-cat'
	refused 'cut short' bash -c 'mr-map --frob 2>/dev/null | mr-cat'
	refused 'cut short' bash -c 'mr-cat --frob --to rec 2>/dev/null | mr-cat'
	records 'a\n' >a.rec
	refused 'cut short' bash -c 'mr-merge missing a.rec 2>/dev/null | mr-cat'
}

@test "a missing input beside a record file makes the next tool fail too" {
	echo a | mr-cat --to rec >a.rec
	refused 'cut short' bash -c 'mr-sort a.rec missing 2>/dev/null | mr-cat'
	refused 'cut short' bash -c 'mr-sort missing a.rec 2>/dev/null | mr-cat'
}

@test "standard input is read once, however often it is named" {
	seq 50000 >numbers
	echo last >last
	mr-cat - - last - <numbers >out
	cat numbers last | cmp - out
}

@test "partial states cannot be mixed with plain values of another format" {
	echo a a | mr-map --combine count words >partial.rec
	printf 'a\t5\n' | mr-cat --from kv --to seq >plain.seq
	refused 'plain.seq: holds plain values' mr-cat partial.rec plain.seq
	refused 'partial.rec: holds partial states' mr-cat plain.seq partial.rec
}

@test "escaped newlines do not count as lines in messages" {
	printf '%s\t1\n' 'a\nb\nc' xx >escaped
	refused 'escaped:2:' mr-cat --from kv --escape --to fixed:6 escaped
}

@test "a quote in a comment cannot hide the rows below it" {
	printf '%s\n' h,i a,b '#x,"y' c,d '#z,"w"' e,f >table.csv
	refused 'table.csv:3: a comment opens a quote' mr-sort --csv --header --comments '#' table.csv
}

@test "text that begins like a compressed or Hadoop file is text" {
	for text in BZh9 SEQ SEQUENCE MRK; do
		[[ $(echo "$text" | mr-cat) == "$text" ]]
	done
}

@test "text and records cannot be mixed" {
	records 'a\n' >a.rec
	echo b >b.txt
	refused 'cannot be mixed' mr-cat a.rec b.txt
	refused 'cannot be mixed' mr-cat b.txt a.rec
}

@test "a newline in a record needs --escape, and tabs do not" {
	records 'k\tone\\ttwo\nline\tbreak\\nhere\n' >a.rec
	refused "a.rec:2: *'line'*--escape" mr-cat a.rec
	[[ $(mr-cat --records 1 a.rec) == $'k\tone\ttwo' ]]
	[[ $(mr-cat --escape --records 2 a.rec) == $'line\tbreak\\nhere' ]]
}

@test "records sent to a terminal are shown as text" {
	script -qec "printf 'a\\tb\\n' | mr-cat --from kv --to rec" screen </dev/null
	grep -q $'^a\tb' screen
}

@test "lines stay apart at every buffer edge, from files and pipes" {
	echo next >next
	for edge in 512 65536 131072 262144 1048576; do
		for size in $((edge - 1)) $edge $((edge + 1)); do
			yes line | head -c "$size" >first
			mawk 1 first next >expected
			mr-cat -S 8M first next | cmp - expected
			mr-cat - next < <(cat first) | cmp - expected
		done
	done
}

@test "tables convert, with their header" {
	printf 'name;note\r\n"a;b";"say ""hi"""\r\n' >table.csv
	[[ $(mr-cat --csv --header --to tsv table.csv) == $'name\tnote\na;b\t"say ""hi"""' ]]
	[[ $(printf 'a,b\nkg,m\n1,2\n' | mr-cat --csv --header=2 --to tsv) == $'a\tb\nkg\tm\n1\t2' ]]
	[[ $(records 'a,b\t1\t2\n' | mr-cat --to csv) == '"a,b",1,2' ]]
}

@test "raw is Hadoop's rawbytes, and a length that lies is refused at once" {
	records 'k\tvalue\n' | mr-cat --to raw | cmp - <(printf '\0\0\0\1k\0\0\0\5value')
	refused 'ends inside record 1' mr-cat --from raw <(printf '\0\0\0\1k\0\0\0\5val')
	refused 'past the limit' mr-cat --from raw <(printf '\377\0\0\0' && yes)
}

@test "fixed records must be whole" {
	[[ $(printf aabbcc | mr-cat --from fixed:2) == $'aa\nbb\ncc' ]]
	refused 'ends inside record 3' mr-cat --from fixed:2 <(printf aabbc)
	refused 'has 3 bytes, not 2' mr-cat --to fixed:2 <(echo abc)
}

@test ".gz and .zst outputs are read by their own tools, even when empty" {
	seq 300000 >numbers
	for input in numbers /dev/null; do
		mr-cat -o out.gz "$input"
		gzip -dc out.gz | cmp - "$input"
		mr-cat -o out.zst "$input"
		zstd -qdc out.zst | cmp - "$input"
		mr-cat --to rec -o out.rec.gz "$input"
		gzip -dc out.rec.gz | cmp - <(mr-cat --to rec "$input")
		mr-cat out.rec.gz | cmp - "$input"
	done
}

@test "a file that changes size while it is read is an error" {
	mkfifo pipe
	for size in 100 +100; do
		seq 2000000 >numbers
		mr-cat -S 8M numbers >pipe 2>message 3>&- &
		{ head -c 1 && truncate -s "$size" numbers && cat; } <pipe >/dev/null
		code=0
		wait $! || code=$?
		((code == 2))
		grep -E 'numbers: .*(shrunk|shrank|grown|grew|changed)' message
	done
}

@test "sampling keeps every Nth record, keys by MD5, or keys that match" {
	seq 40 >numbers
	[[ $(mr-cat --every 15 numbers) == $'1\n16\n31' ]]
	[[ $(mr-cat --key-regex '3[12]?' numbers) == $'3\n31\n32' ]]
	for key in {1..40}; do
		digest=$(printf %s "$key" | md5sum)
		((16#${digest:0:16} % 3 != 0)) || echo "$key"
	done >expected
	mr-cat --key-md5 3 numbers | cmp - expected
	[[ $(mr-cat --records 2-3,7,39- numbers) == $'2\n3\n7\n39\n40' ]]
	refused 'ascending' mr-cat --records 3,2 numbers
}

@test "--info describes a stream" {
	run mr-cat --info <(records 'ab\t1\nc\t22\n')
	[[ $output == $'format\trec\nrecords\t2\nkey_bytes\t3\nvalue_bytes\t3' ]]
}

@test "a file that holds a descriptor is data, and no other file is read in its place" {
	echo secret >private
	mr-split private >data
	mr-cat data | cmp - data
	mr-run --map lines --reduce sum data | cmp - <(sed 's/$/\t1/' data)
}

@test "a later file that grows before it is reached is read whole" {
	mkfifo pipe
	seq 100000 >later
	mr-cat pipe later >out 3>&- &
	{ seq 5 >>later && echo first; } >pipe
	wait $!
	cmp out <(echo first && cat later)
}
