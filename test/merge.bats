load common

gnu_sort() { "${MRKIT_GNU_SORT:-sort}" "$@"; }

# deal FILES LINES: random rows of four fields, spread over in.000 and on.
deal() {
	awk -v files="$1" -v lines="$2" 'BEGIN {
		srand(7)
		for (i = 0; i < lines; i++)
			printf "%s%d %d %s %d\n", rand() < .5 ? "k" : "K", rand() * 30, rand() * 2000 - 1000,
				substr("a/long/shared/prefix/of/a/path", 1, rand() * 30), i >sprintf("in.%03d", i % files)
	}'
}

@test "merges as GNU sort does, in one pass or many, on one thread or several" {
	for options in '' -r -u '-s -k1,1' '-u -k1,1f' '-k2,2n -k3r' '-s -r -k3,3' '-nu -k2'; do
		read -ra order <<<"$options"
		deal 5 12000
		for file in in.*; do gnu_sort "${order[@]}" -o "$file" "$file"; done
		gnu_sort -m "${order[@]}" in.* >expected
		mr-merge "${order[@]}" -j1 in.* | cmp - expected
		mr-merge "${order[@]}" -j3 -S8M --batch-size 2 --stats in.* 2>stats | cmp - expected
		(($(counter merge_passes stats) == 3 && $(counter spilled_records stats) > 0))
	done
}

@test "without the check, unsorted input gives GNU sort's bytes" {
	deal 20 9000
	for options in '' -u '-r -k1,1' '-u -k1,1f' '-s -k2n'; do
		read -ra order <<<"$options"
		mr-merge --no-check "${order[@]}" -j2 --batch-size 7 in.* |
			cmp - <(gnu_sort -m "${order[@]}" in.*)
	done
}

@test "disorder is refused with its file and line, and the old output stays" {
	seq -w 90000 >good
	seq -w 90000 | sed 70001s/^7/1/ >bad
	echo old >out
	refused 'bad:70001: not sorted' mr-merge -o out good bad
	refused 'bad:70001: not sorted' mr-merge -o out --batch-size 2 bad good good
	[[ $(<out) == old ]]
}

@test "counts repeats across inputs and passes, and stops at a limit" {
	yes a | head -50000 >x
	printf 'a\nb\nb\n' >y
	printf 'b\nc' >z
	[[ $(mr-merge --count --batch-size 2 x y z | xargs) == "$(sort x y z | uniq -c | xargs)" ]]
	[[ $(mr-merge -u --limit 2 x y z) == $'a\nb' ]]
	[[ $(yes | mr-merge --limit 3 - z) == $'b\nc\ny' ]]
}

@test "takes pipes, compressed files and empty files together" {
	: >empty
	seq -w 1 3 30000 | gzip >a.gz
	seq -w 2 3 30000 | mr-merge empty a.gz - <(seq -w 3 3 30000) empty | cmp - <(seq -w 30000)
	[[ -z $(mr-merge empty empty) ]]
	refused 'standard input' mr-merge - - </dev/null
}

@test "5,000 inputs merge under ulimit -n 64 and within the budget" {
	mkdir in
	awk 'BEGIN { for (i = 0; i < 5000; i++) { f = "in/" i; printf "%05d\n%05d\n", i, 9999 - i >f; close(f) } }'
	find in -type f -print0 >list
	(ulimit -n 64 && within_budget 8 mr-merge -S8M --files0-from list -o out)
	seq -f %05g 0 9999 | cmp - out
	[[ -z $(ls -A "$TMPDIR") ]]
}

@test "large inputs stay within the budget on many threads" {
	seq -w 400000 >a
	within_budget 8 mr-merge -S8M -j64 -o out a a a a a a a a a a a a a a a a a a a a
	[[ $(wc -l <out) == 8000000 ]]
}

@test "a line longer than the budget is merged" {
	{ echo a && head -c 9000000 /dev/zero | tr '\0' m && printf '\nz\n'; } >long
	printf 'b\nn\n' >short
	mr-merge -S8M long short | cmp - <(gnu_sort -m long short)
}

@test "record streams carry their order, and equal keys keep input order" {
	printf '10\tfirst\n9\tfirst\n' | mr-sort --from kv --to rec -n >a
	printf '10\tsecond\n2\tsecond\n' | mr-sort --from kv --to rec -n >b
	[[ $(mr-merge a b | mr-merge --to kv | xargs) == '2 second 9 first 10 first 10 second' ]]
	printf '1\tx\n' | mr-sort --from kv --to rec -r >other
	refused 'other*order' mr-merge a other
	echo text >text
	refused 'text*cannot be mixed' mr-merge a text
}

@test "partial states are passed on, and cannot be merged with plain values" {
	echo a b a | mr-map words --combine count | mr-sort >partial
	echo a | mr-map words | mr-sort >plain
	[[ $(mr-merge partial partial | mr-reduce count | xargs) == 'a 4 b 2' ]]
	refused 'plain*partial' mr-merge partial plain
}

@test "a table's header comes once, and differing headers are refused" {
	: >empty.csv
	printf 'name,price\r\n"b,\nb",2\r\nc,10\r\n' >a.csv
	printf 'Name, Price\r\nd,3' >b.csv
	printf 'name,cost\r\nd,3\r\n' >c.csv
	mr-merge --csv -k price:n empty.csv a.csv b.csv |
		cmp - <(printf 'name,price\r\n"b,\nb",2\r\nd,3\r\nc,10\r\n')
	refused 'c.csv*header' mr-merge --csv --header a.csv c.csv
}

@test "a file that shrinks or grows during the merge is refused" {
	mkfifo fifo
	for size in -700000 +7; do
		seq -w 300000 >file
		# The merge has opened the file, and cannot finish it, until the FIFO has ended.
		{ yes 0 | head -900000 && truncate -s "$size" file; } >fifo 3>&- &
		refused 'file:*while it was*read' mr-merge -o out file fifo
		wait $!
	done
	[[ ! -e out ]]
}
