#!/usr/bin/env bats
# The built-in mappers and --combine, against awk, grep and sort.

load common

# text LINES: seeded words of many lengths, with every kind of white space between them.
text() {
	awk -v lines="$1" 'BEGIN {
		srand(7)
		split(" | | |  |\t|\r|\f|\v", gap, "|")
		pad = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ\303\251\377.,;!?"
		for (i = 0; i < lines; i++) {
			for (n = int(rand() * 12); n > 0; n--) {
				w = int(exp(rand() * 12))
				printf "%s0x%x%s", substr(pad, 1 + w % 7, w % 23 ? w % 13 : w % 70), w, gap[1 + int(rand() * 8)]
			}
			print ""
		}
	}'
}

words_of() { tr -s ' \t\r\f\v' '\n' | grep -av '^$'; }
counted() { sort | uniq -c | awk '{ print $2 "\t" $1 }'; }
mapped() { mr-map --to kv "$@"; }

# gives EXPECTED COMMAND...: the command succeeds and prints what printf makes of EXPECTED.
gives() {
	"${@:2}" >got
	printf '%b' "$1" | diff - got
}

@test "words splits at ASCII white space, in input order, on any CPU and number of threads" {
	text 20000 >in
	words_of <in | sed 's/$/\t1/' >want
	mapped words -j1 in | cmp - want
	mapped words -j4 -S8M in | cmp - want
	MRKIT_CPU=baseline mapped words <in | cmp - want
}

@test "words end and start on every edge of the scanner's steps" {
	awk 'BEGIN { for (n = 1; n < 4200; n += n % 64 > 2 && n % 64 < 61 ? 58 : 1) printf "%" n "s\n%0" n "d b\n", "a", 0 }' >in
	printf 'unended' >>in
	mapped words in | cut -f1 | cmp - <(words_of <in)
}

@test "words keeps NUL and other bytes" {
	printf 'a\0 a a\0\0 \377 a\0\n' | mr-map words --combine sum | mr-sort | mr-reduce sum >got
	printf 'a\t1\na\0\t2\na\0\0\t1\n\377\t1\n' | cmp - got
}

@test "lines, identity and swap" {
	printf 'a b\n\nk\tv\n' >in
	gives 'a b\t1\n\t1\nk\tv\t1\n' mapped lines in
	printf 'k\tv\nx\ty\tz\n' >pairs
	gives 'k\tv\nx\ty\tz\n' mapped identity --from kv pairs
	gives 'v\tk\ny\tz\tx\n' mapped swap --from kv pairs
}

@test "text mappers read a record as its line of kv text" {
	printf 'k 1\tv w\nx\ty\tz\n' | mr-map identity --from kv >in.rec
	gives 'k\t1\n1\t1\nv\t1\nw\t1\nx\t1\ny\t1\nz\t1\n' mapped words in.rec
	gives 'v w\tk 1\ny\tx\n' mapped fields:2:1 in.rec
}

@test "--offsets keys each line by its byte offset" {
	text 20000 >in
	awk '{ print n + 0 "\t" $0; n += length($0) + 1 }' in | grep -av $'\t$' >want
	mapped identity --offsets -j3 in | grep -a $'\t' | grep -av $'\t$' | cmp - want
	printf 'ab\ncd\n' >small
	gives '0\tab\n3\tcd\n' mapped exec:cat --offsets small
}

@test "ngrams joins the words of one line" {
	printf 'a  b\tc d\ne f\ng h i\n' >in
	gives 'a b c\t1\nb c d\t1\ng h i\t1\n' mapped ngrams:3 in
	seq 3000 | paste -sd' ' >long
	mapped ngrams:2 long | cut -f1 | cmp - <(paste -d' ' <(seq 2999) <(seq 2 3000))
}

@test "grep finds what grep -oP finds, whether or not a pattern could cross lines" {
	text 2000 >in
	for pattern in '0x[0-9a-f]+' '^\w+' '\S+ $' '[^x]+' '\d\s*\w' '(?<!\S)a' '\Aab' 'c*' '(?s)f.+' '\W+'; do
		echo "$pattern"
		mapped "grep:$pattern" in | sed 's/\t1$//' | cmp - <(grep -aoP "$pattern" in)
	done
}

@test "grep emits a group chosen by number or name" {
	printf 'a=1 b=22\nc=\n' >in
	gives '1\t1\n22\t1\n' mapped 'grep.2:(\w)=(\d+)?' in
	gives 'a\t1\nb\t1\nc\t1\n' mapped 'grep.name:(?<name>\w)=' in
	refused "no group" mr-map 'grep.2:(a)' in
}

@test "grep copes with a pattern that needs a deep stack" {
	printf '%0100000d\n' 0 >in
	mapped 'grep:(0|1)+' in | cut -f1 | cmp - in
}

@test "fields by number, list and range, from blank-separated text" {
	printf '  a  b\tc d\r\n\n  \ne f g h\n' >in
	gives 'b\t1\nf\t1\n' mapped fields:2 in
	gives 'd\ta\tb\tc\nh\te\tf\tg\n' mapped fields:4,1:2-3 in
	printf 'a::b\n' >colons
	gives 'b\ta\n' mapped fields:3:1 -t: colons
}

@test "fields by name, from tables as spreadsheets save them" {
	printf 'City,Note,Price\n"Oslo, NO","say ""hi""",1.50\nRome,x,"2"\n' >plain.csv
	gives 'Oslo, NO\t1.50\nRome\t2\n' mapped fields:city:price --csv plain.csv
	gives 'say "hi"\t1\nx\t1\n' mapped fields:2 --csv --header plain.csv
	printf '\357\273\277Report\r\n\r\n CITY ;Note;Price\r\nOslo, NO;a;1,50\r\n;;\r\nRome;x;2' >excel.csv
	gives 'Oslo, NO\t1.50\nRome\t2\n' mapped fields:city:price --csv excel.csv
	refused "Note" mr-map fields:town --csv plain.csv
}

@test "a row that lacks a field is an error with its position" {
	printf 'a b\nc,d\n' >in
	refused "in:2:*field 2*--csv" mr-map fields:2 in
}

@test "splits on stdin and in --split cover the input" {
	text 3000 >in
	mapped words in >want
	mr-split --size 20K in >splits
	(($(wc -l <splits) > 3))
	mapped words <splits | cmp - want
	while IFS= read -r split; do mapped words --split "$split"; done <splits | cmp - want
}

@test "a combined word count is right with ample and tight memory, on one thread and several" {
	text 40000 >in
	words_of <in | counted >want
	for options in '-j1' '-j2' '-j1 -S8M' '-j4 -S8M'; do
		# shellcheck disable=SC2086 # the options are words
		mr-map words --combine sum --stats $options in 2>stats | mr-sort | mr-reduce sum | cmp - want
		(($(counter combine_output_records stats) < $(counter combine_input_records stats) / 2))
	done
	mr-map words --combine count -S8M in | mr-sort | mr-reduce count | cmp - want
}

@test "a table that fills is flushed, within the budget" {
	awk 'BEGIN { for (i = 0; i < 900000; i++) print (i % 6 ? "" : "a-rather-long-key-") int(i % 450000 / 3) }' >in
	within_budget 8 mr-map lines --combine count -S8M -j2 -o out --stats in 2>stats
	counted <in >want
	mr-sort out | mr-reduce count | cmp - want
	(($(counter combine_output_records stats) > $(wc -l <want)))
	(($(counter combine_output_records stats) < 700000))
}

@test "a full table still serves its keys, for every kind of state" {
	awk 'BEGIN {
		srand(3)
		for (i = 0; i < 500000; i++) {
			k = i % 2 ? int(rand() * 50) : int(rand() * 1e5)
			printf "%s%d\t%d.%d\n", k % 5 ? "" : "a-rather-long-key-", k, rand() * 3, k % 99
		}
	}' >in
	mr-map identity --from kv in | mr-sort >sorted
	for reducer in sum count,min,mean first distinct; do
		mr-map identity --from kv --combine "$reducer" -j8 -S8M in | mr-sort | mr-reduce "$reducer" |
			cmp - <(mr-reduce "$reducer" sorted)
	done
}

@test "the combiner steps aside when keys do not repeat" {
	{ seq 100000 && yes x | head -n 1000; } >in
	mr-map lines --combine count -j1 --stats in 2>stats | mr-sort | mr-reduce count | cmp - <(counted <in)
	[[ $(counter combine_output_records stats) == 101000 ]]
}

@test "runs of a key are combined in a table that stays small" {
	seq 500000 | awk '{ print $1 "\t" $1 % 7 "\n" $1 "\t-" $1 % 5 ".5\n" $1 "\t3" }' >in
	within_budget 24 mr-map identity --from kv --combine min,max -j1 -S1G --stats -o states in 2>stats
	(($(counter combine_output_records stats) < 500100))
	mr-sort states | mr-reduce min,max | cmp - <(sort in | mr-reduce min,max)
}

@test "combining a value that is not a number names the key" {
	printf 'good 1\nbad one\n' >in
	refused "bad*one*not a number" mr-map fields:1:2 --combine sum in
}

@test "partial states pass through identity, and no other mapper" {
	echo 'a a b' | mr-map words --combine count >states
	mr-map identity states | mr-sort | gives 'a\t2\nb\t1\n' mr-reduce count
	mr-map identity --combine count states | mr-sort | gives 'a\t2\nb\t1\n' mr-reduce count
	refused "partial states" mr-map swap states
	refused "partial states" mr-map identity --combine sum states
}

@test "an early failure reaches the last command of the pipeline" {
	for arguments in 'words missing' 'wrods' 'words --no-such-option'; do
		run -2 bash -c "mr-map $arguments </dev/null | mr-sort | mr-reduce sum"
	done
}

@test "--describe checks a mapper and reads nothing" {
	gives 'built-in\n' mr-map --describe fields:a,2-3:b missing
	gives 'user\n' mr-map --describe 'exec:touch ran'
	[[ ! -e ran ]]
	refused "unknown mapper" mr-map --describe word
	refused "no arguments" mr-map --describe words:1
	refused "needs arguments" mr-map --describe grep
	refused "parenthesis" mr-map --describe 'grep:('
	refused "from 1 to" mr-map --describe ngrams:0
	refused "count from 1" mr-map --describe fields:0
	refused "too many colons" mr-map --describe fields:1:2:3
	refused "unknown reducer" mr-map --describe words --combine add
	refused "no mapper" mr-map
}
