#!/usr/bin/env bats
# The built-in reducers, against Python's decimal (reducers.py), awk and sort.

load common

ALL=count,sum,min,max,mean,median,first,last,distinct,collect,top:3

setup_file() {
	export NUMBERS=$BATS_FILE_TMPDIR/numbers RESULTS=$BATS_FILE_TMPDIR/results
	python3 "$ROOT/test/reducers.py" input "${MRKIT_SEED:-1}" $((8000 * ${MRKIT_ROUNDS:-1})) >"$NUMBERS"
	python3 "$ROOT/test/reducers.py" reduce "$ALL" <"$NUMBERS" >"$RESULTS"
}

# Each reducer, with its columns of $RESULTS.
CASES=(count/2 sum/3 min/4 max/5 mean/6 median/7 first/8 last/9 distinct/10 collect/11 top:3/12
	'count,sum,min,max,mean/2-6' 'count,last/2,9' 'sum,distinct/3,10' "$ALL/2-")

# reduces REDUCER INPUT EXPECTED, both with printf's escapes.
reduces() {
	printf '%b' "$2" | mr-reduce "$1" >got
	printf '%b' "$3" | diff - got
}

@test "every reducer agrees with Python's decimal, alone and with others" {
	mr-map identity --from kv "$NUMBERS" | mr-sort >sorted
	for case in "${CASES[@]}"; do
		echo "$case"
		mr-reduce "${case%/*}" sorted | cmp - <(cut -f "1,${case#*/}" "$RESULTS")
	done
}

@test "combining, before or after the sort and any number of times, changes no result" {
	split -n l/3 "$NUMBERS" piece.
	for case in "${CASES[@]}"; do
		reducer=${case%/*}
		echo "$reducer"
		cut -f "1,${case#*/}" "$RESULTS" >want
		mr-map identity --from kv --combine "$reducer" -j3 -S8M "$NUMBERS" | mr-sort >states
		mr-reduce "$reducer" states | cmp - want
		for piece in piece.a?; do
			mr-map identity --from kv "$piece" | mr-sort | mr-reduce --combining "$reducer" >"$piece.rec"
		done
		mr-merge piece.a?.rec | mr-reduce --combining "$reducer" | mr-reduce "$reducer" | cmp - want
	done
}

@test "sums are exact, at the largest scale of their key" {
	reduces sum 'a\t0.10\na\t0.2\nb\t1\nb\t-1.0\nc\t-.5\nd\t +1e3\r\nd\t25E-3\ne\t007.\n' \
		'a\t0.30\nb\t0.0\nc\t-0.5\nd\t1000.025\ne\t7\n'
	reduces mean 'a\t1\na\t2\nb\t1\nb\t1\nb\t0\nc\t1.50\n' 'a\t1.5\nb\t0.666666666667\nc\t1.50\n'
}

@test "only the final sum can overflow, whatever the order" {
	big=$(printf '9%.0s' {1..38})
	for values in "$big $big -$big" "$big -$big $big" "-$big 1 $big $big -1"; do
		# shellcheck disable=SC2086 # the values are words
		printf 'k\t%s\n' $values >in
		[[ $(mr-reduce sum in) == k$'\t'$big ]]
		[[ $(mr-reduce --combining sum in | mr-reduce sum) == k$'\t'$big ]]
		[[ $(mr-map fields:1:2 --combine sum in | mr-reduce sum) == k$'\t'$big ]]
	done
	reduces sum "k\t$big\nk\t0.5\nk\t-$big\n" 'k\t0.5\n'
	printf 'huge\t%s\n' "$big" 1 >in
	refused "huge*overflow" mr-reduce sum in
	printf 'long\t%s0\n' "$big" >in
	refused "long*overflow" mr-reduce max in
}

@test "a value that is not a number is an error that names the key" {
	for value in '' x - . 1.2.3 1,5 '1 2' 1e 0x10 nan --1 1- $'\377'1; do
		printf 'a\t1\nwrong\t%s\n' "$value" >in
		refused "wrong*not a number" mr-reduce sum in
	done
	for reducer in min max mean median top:1; do
		refused "wrong*not a number" mr-reduce "$reducer" in
	done
}

@test "lists quote what needs it, and top carries the rest of a value along" {
	reduces collect 'k\ta,b\nk\tsay "x"\nk\tc\n' 'k\t"a,b","say ""x""",c\n'
	reduces top:2 'k\t1\ta\nk\t5\tb\nk\t5\tc\nk\t5\td\n' 'k\t5\tb,5\tc\n'
}

@test "identity keeps every record" {
	reduces identity 'a\t2\na\t1\nb\tx\n' 'a\t2\na\t1\nb\tx\n'
}

@test "disorder is an error with its position" {
	{ seq -w 1000 && echo 0500; } >in
	refused "in:1001:*order" mr-reduce count in
	refused "order" mr-reduce identity in
}

# Every file is at least one turn.
@test "groups that cross turns give the same results on several threads" {
	mr-sort -s -t $'\t' -k1,1 "$NUMBERS" | split -l 37 -a 4 - piece.
	: >piece.aaab.empty
	for case in "${CASES[@]}"; do
		echo "$case"
		mr-reduce -j3 -S64M --from kv --stats "${case%/*}" piece.* 2>stats | cmp - <(cut -f "1,${case#*/}" "$RESULTS")
		(($(counter groups stats) == $(wc -l <"$RESULTS")))
	done
	mr-reduce -j3 --from kv identity piece.* | cmp - <(cat piece.*)
	for reducer in count,max sum distinct top:2; do
		cmp <(mr-reduce -j1 --from kv --combining $reducer piece.*) <(mr-reduce -j3 --from kv --combining $reducer piece.*)
	done
}

@test "a sum may pass the limit in one turn and come back in another" {
	local big=99999999999999999999999999999999999999
	printf 'a\t%s\n' $big $big 1 >up
	printf 'a\t%s\n' -$big -$big >down
	[[ $(mr-reduce -j2 sum up up down down) == $'a\t2' ]]
	refused "key 'a': overflow" mr-reduce -j2 sum up up down
}

@test "disorder at the start of a turn has its position" {
	for key in a b d c e; do printf '%s%0600000d\n' $key 0; done >in.kv
	mr-cat --from kv --to rec in.kv >in.rec
	mr-cat --from kv --to seq in.kv >in.seq
	cp in.kv in.csv
	for format in kv rec seq csv; do
		refused "in.$format:4: not sorted: 'c0" mr-reduce -j3 --from $format count in.$format
		refused "-:4: not sorted: 'c0" mr-reduce -j3 --from $format identity < <(cat in.$format)
	done
}

@test "the earliest error is reported, with the key that began its group" {
	printf 'a\t1\nB\t1\n' >in1
	printf 'b\t1\n' >in2
	printf 'b\t2\nb\tx\nc\t1\n' >in3
	printf 'd\ty\na\t1\n' >in4
	for threads in 1 4; do
		refused "key 'B': the value 'x'" mr-reduce -j$threads -f sum in{1,2,3,4,4,4}
	done
}

@test "groups follow the stream's order, or the prefix of it that -k names" {
	printf 'ann 9 b\nbob 1 c\nann 10 a\nann 2 c\n' | mr-map fields:1,2:3 | mr-sort -k1,1 -k2,2nr >sorted
	[[ $(mr-reduce -k1,1 count,collect sorted) == $'ann\t3\ta,b,c\nbob\t1\tc' ]]
	[[ $(mr-reduce count sorted | wc -l) == 4 ]]
	[[ $(mr-reduce -k1,1 count --to rec sorted | mr-reduce sum) == $'ann\t3\nbob\t1' ]]
	refused "" mr-reduce -k2,2 count sorted
	[[ $(printf '9\t1\n10\t2\n010\t3\n' | mr-reduce -n sum) == $'9\t1\n10\t5' ]]
}

@test "partial states are refused by another reducer" {
	echo 'a a' | mr-map words --combine count | mr-sort >states
	refused "partial states*count" mr-reduce sum states
	refused "partial states*count" mr-reduce exec:cat states
	[[ $(mr-reduce identity --to rec states | mr-reduce count) == $'a\t2' ]]
}

@test "zero bytes are refused unless they are said to be text" {
	refused "" mr-reduce sum /dev/null
	run -0 mr-reduce sum --from kv /dev/null
	[[ -z $output ]]
}

@test "a group larger than memory stays within the budget" {
	awk 'BEGIN {
		print "a\t1"
		for (i = 0; i < 600001; i++) printf "hot\t1000000%06d.00000000\n", i * 7919 % 600001
		print "z\t2"
	}' >in
	within_budget 8 mr-reduce count,median,distinct,top:2 -S8M --stats -o out in 2>stats
	(($(counter spilled_bytes stats) > 8000000))
	printf '%s\t%s\t%s\t%s\t%s\n' a 1 1 1 1 \
		hot 600001 1000000300000.00000000 600001 1000000600000.00000000,1000000599999.00000000 \
		z 1 2 1 2 | diff - out
	within_budget 48 mr-reduce count,median,distinct,top:2 -j4 -S48M -o threaded in
	cmp out threaded
	within_budget 8 mr-reduce collect -S8M -o out in
	sed -n 2p out | cut -f2 | tr , '\n' | cmp - <(grep hot in | cut -f2)
	[[ $(sed -n '1p;3p' out) == $'a\t1\nz\t2' ]]
}

@test "--describe checks a reducer and says whether to combine" {
	for reducer in sum count,mean,max first distinct; do
		[[ $(mr-reduce --describe "$reducer") == 'built-in combine' ]]
	done
	for reducer in median sum,last identity; do
		[[ $(mr-reduce --describe "$reducer") == built-in ]]
	done
	[[ $(mr-reduce --describe exec:cat) == user ]]
	refused "unknown reducer" mr-reduce --describe sum,
	refused "top:10" mr-reduce --describe top:0
	refused "no arguments" mr-reduce --describe sum:1
	refused "no reducer" mr-reduce
}

@test "--unsorted gives what a pipe from mr-sort does, within the budget" {
	"$BUILD/bench/generate" csv 12000000 | mr-map --csv fields:3,2:4 >records
	for reducer in count,sum 'first,median,collect'; do
		mr-sort -k2,2r records | mr-reduce -k2,2r "$reducer" >expected
		within_budget 8 mr-reduce --unsorted -k2,2r -S 8M "$reducer" records | cmp - expected
		mr-reduce --unsorted -k2,2r -j 3 "$reducer" <(cat records) | cmp - expected
	done
	mr-sort -r records | mr-reduce --unsorted max | cmp - <(mr-sort records | mr-reduce max)
	refused "--unsorted is for built-in" mr-reduce --unsorted exec:cat records
}

@test "long lines are checked and reduced within the budget on many threads" {
	local long=$BATS_TEST_TMPDIR/long i
	head -c 2000000 /dev/zero | tr '\0' a >"$long.value"
	seq -f $'a%06.0f\t1' 200000 >"$long"
	for i in {10..39}; do
		printf 'k%s\t' "$i"
		cat "$long.value"
		echo
	done >>"$long"
	within_budget 32 mr-sort -c -S 32M --parallel=64 "$long"
	within_budget 32 mr-reduce -S 32M -j 64 -o "$long.out" first "$long"
	cmp "$long" "$long.out"
	within_budget 32 mr-cat -S 32M -j 64 --to rec -o "$long.out" "$long"
	within_budget 32 mr-map -S 32M -j 64 lines -o "$long.out" "$long"
}
