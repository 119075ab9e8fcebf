load common

relations() {
	printf 'a\t1\nb\t2\nb\t3\nd\t4\n' >left
	printf 'b\tx\nb\ty\nc\tz\n' >right
}

@test "every kind of join agrees with join(1)" {
	for side in 1 2; do
		awk -v side=$side 'BEGIN { srand(side); for (i = 0; i < 6000; i++) printf "k%d\tv%d\n", i % 20 ? rand() * 4000 : 7, i }' |
			sort -s -k1,1 >$side
	done
	reference() { join -t $'\t' -o 0,1.2,2.2 -e NULL "$@" 1 2; }
	mr-join 1 2 | cmp - <(reference)
	mr-join --left --missing NULL 1 2 | cmp - <(reference -a1)
	mr-join --right --missing NULL 1 2 | cmp - <(reference -a2)
	mr-join --full --missing NULL 1 2 | cmp - <(reference -a1 -a2)
	mr-join --anti 1 2 | cmp - <(join -t $'\t' -v1 1 2)
}

@test "ranges of keys are joined on several threads, whatever crosses their edges" {
	for side in 1 2; do
		awk -v side=$side 'BEGIN {
			srand(side)
			for (i = 0; i < 9000; i++) printf "k%d\t%0*d\n", rand() * 4000 * side, 200 * rand() + 1, i
			for (i = 0; i < 2000; i++) printf "%s\t%0200d\n", i < 2 ? "k3" side : i % 2 ? "k3" 3 - side : "k5x" side, i
		}' | sort -s -k1,1 >$side
	done
	reference() { join -t $'\t' -o 0,1.2,2.2 -e NULL "$@"; }
	reference -a1 -a2 1 2 >full
	for threads in 1 3; do
		mr-join -j$threads -S128M --full --missing NULL 1 <(cat 2) | cmp - full
		mr-join -j$threads -S128M --tsv --no-detect --full --missing NULL 1 2 | cmp - full
		mr-join -j$threads -S128M --anti 1 2 | cmp - <(join -t $'\t' -v1 1 2)
		mr-join -j$threads -S128M -r <(tac 1) <(tac 2) | tac | sort | cmp - <(reference 1 2 | sort)
	done
}

@test "disorder at the start of a turn has its position" {
	for key in a b c d e f g h i k j l; do printf '%s%0300000d\tv\n' $key 0; done >left
	head -n 10 left >right
	for threads in 1 3; do
		refused "left:11: not sorted: 'j0" mr-join -j$threads -S128M left right
		refused "-:11: not sorted: 'j0" mr-join -j$threads -S128M right - < <(cat left)
	done
}

@test "record streams join in the order that their headers give" {
	printf '10\ta\n9\tb\n' | mr-cat --from kv --to rec | mr-sort -n >left
	printf '10\tx\n9\ty\n' | mr-cat --from kv --to rec >unsorted
	[[ $(mr-sort -n unsorted | mr-join left - | mr-cat) == $'9\tb\ty\n10\ta\tx' ]]
	mr-sort unsorted >right
	refused 'does not compare' mr-join left right
}

@test "an empty side leaves the other unmatched" {
	relations
	[[ $(mr-join left /dev/null) == '' ]]
	mr-join --anti left /dev/null | cmp - left
	[[ $(mr-join --full --missing - /dev/null right) == $'b\t-\tx\nb\t-\ty\nc\t-\tz' ]]
}

@test "tables join by name, with their headers, into the left one's dialect" {
	printf 'name,id\r\n"Lee, A",2\r\nKim,10\r\n' >left
	printf 'Orders\nCustomer;item;note\n2,0;"a;b";x,y\n7;pen\n' >right
	mr-join --csv --full -1 id:n -2 customer:n left right >out
	printf 'name,id,item,note\r\n"Lee, A",2,a;b,"x,y"\r\n,7,pen,\r\nKim,10,,\r\n' | cmp - out
	[[ $(mr-join --csv --anti -1 id:n -2 customer:n left right) == $'name,id\r\nKim,10\r' ]]
}

@test "several columns make one key, and the first column is the default" {
	printf 'a,1,l\na,2,m\n' >left
	printf 'r,2,a\n' >right
	[[ $(mr-join -t, -1 1 -1 2 -2 3 -2 2 left right) == a,2,m,r ]]
	[[ $(mr-join --csv left - <<<'"a",x') == $'a,1,l,x\na,2,m,x' ]]
	refused 'does not compare' mr-join -t, -1 2n -2 2 left right
}

@test "short rows are padded, and a long one is refused" {
	printf 'k,a,b\n1,x\n' >left
	printf 'k,c\n1,y\n' >right
	[[ $(mr-join --csv -k k left right) == $'k,a,b,c\n1,x,,y' ]]
	echo 2,x,y,z >>left
	refused 'left:3: the row has 4 fields' mr-join --csv -k k left right
}

@test "disorder is an error even after the other side has ended" {
	relations
	seq -f 'z%g' 1000 9999 >>right
	echo a >>right
	refused 'right:9004' mr-join -o out left right
	[[ ! -e out ]]
}

@test "groups may be larger than memory" {
	printf 'k\ta\nk\tb\nm\tc\n' >left
	seq -f $'k\t%0100.0f' 150000 >right
	seq -f $'m\t%0100.0f' 60000 >>right
	within_budget 8 mr-join -S 8M --stats -o out left right 2>stats
	(($(counter spilled_records stats) > 100000))
	join -t $'\t' left right | cmp - out
}

@test "it takes two inputs of one kind" {
	relations
	refused 'two inputs' mr-join left
	refused 'standard input' mr-join - - </dev/null
	mr-cat --from kv --to rec right >records
	refused 'cannot be joined' mr-join left records
}
