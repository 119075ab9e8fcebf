load common

# rows COUNT: a key of 5,000, a TAB and the row's number.
rows() {
	awk -v count="$1" 'BEGIN { srand(3); for (i = 0; i < count; i++) printf "%d\t%d\n", rand() * 5000, i }'
}

# even DIR PARTS: each part has within a fifth of its share of the lines.
even() {
	wc -l "$1"/part-* | awk -v parts="$2" '$2 == "total" { mean = $1 / parts; next } { n[NR] = $1 }
		END { for (i = 1; i <= parts; i++) if (n[i] < mean * .8 || n[i] > mean * 1.2) exit 1 }'
}

# part_of KEY OPTION...: the number of the part that a key goes to.
part_of() {
	rm -rf one
	printf '%b\n' "$1" | mr-partition --dir one "${@:2}" || return
	local found
	found=$(find one -name 'part-*' -size +0)
	echo $((10#${found#*-}))
}

@test "hashing keeps keys together and records in order, whatever the threads" {
	rows 120000 >in
	mr-partition -r 5 -k1,1 -j1 --dir a in
	mr-partition -r 5 -k1,1 -j4 -S8M --dir b <in
	diff -r a b
	even a 5
	sort -m -k2n a/part-* | cmp - in
	[[ -z $(for part in a/part-*; do cut -f1 "$part" | sort -u; done | sort | uniq -d) ]]
}

@test "keys that compare equal share a part" {
	[[ $(part_of Word -k1f -r 97) == "$(part_of wORD -k1f -r 97)" ]]
	[[ $(part_of 007 -k1n -r 97) == "$(part_of 7.0 -k1n -r 97)" ]]
	[[ $(part_of Word -r 97) != "$(part_of wORD -r 97)" ]]
}

@test "an indexed file holds the same parts as a directory, and keeps the order tag" {
	rows 30000 | mr-sort --from kv --to rec -k1,1nr >sorted
	mr-partition -r 3 -o indexed sorted
	mr-partition -r 3 --dir parts sorted
	for part in 0 1 2; do
		mr-merge --part "$part" --to kv indexed | cmp - <(mr-cat parts/part-0000"$part")
	done
	mr-merge --to kv parts/part-* | cmp - <(mr-cat sorted)
}

@test "a part with no records still exists, and every part of a table has the header" {
	printf 'name,n\r\na,1\r\n' | mr-partition --csv -k name -r 3 --dir parts
	[[ $(cat parts/part-0000{0,1,2} | sort | uniq -c | tr -d '\r' | xargs) == '1 a,1 3 name,n' ]]
	mr-partition -r 2 --by range --dir none </dev/null
	[[ -f none/part-00000 && -f none/part-00001 ]]
}

@test "2,000 parts are written under ulimit -n 64 and within the budget" {
	rows 200000 >in
	(ulimit -n 64 && within_budget 8 mr-partition -r 2000 -S8M --dir parts in)
	[[ $(find parts -name 'part-*' | wc -l) == 2000 ]]
	(ulimit -n 64 && mr-merge -k2n parts/part-*) | cmp - in
}

@test "sorted ranges are even, and concatenate in order" {
	rows 100000 >in
	for key in -k1 -k1,1n -k1,1nr -k1r; do
		rm -rf parts
		mr-partition --by range -r 4 "$key" --dir parts in
		even parts 4
		for part in parts/part-*; do sort -s "$key" "$part"; done | cmp - <(sort -s "$key" in)
	done
}

@test "the sample is the same from a file or a pipe, with any threads and memory" {
	seq -w 300000 >in
	within_budget 8 mr-partition --by range -r 7 -j1 -S8M --save-points a --dir file in
	gzip -1 <in | within_budget 8 mr-partition --by range -r 7 -j4 -S8M --save-points b --dir pipe
	mr-partition --by range -r 7 -S1G --save-points c in
	cmp a b
	cmp a c
	diff -r file pipe
	even pipe 7
	[[ $(mr-cat a | wc -l) == 6 ]]
	mr-partition --points a --dir again in
	diff -r file again
}

@test "spilled parts are the same on any threads, with records longer than a turn among them" {
	{ rows 60000 && head -c 5000000 /dev/zero | tr '\0' x && echo && rows 60000; } >in
	for parts in 3 200; do
		mr-partition -r "$parts" -j1 -S1G -o whole in
		mr-partition -r "$parts" -j4 -S16M --stats -o spilled in 2>stats
		(($(counter spilled_bytes stats) > 5000000))
		cmp whole spilled
	done
}

@test "a bad key that threads sample is reported with its line" {
	{ echo n && seq 70000 && seq -f x%g 1000; } >in
	local options=(--csv -k 'n:n' -r 2 --save-points p in) message
	message=$(mr-partition -j1 "${options[@]}" 2>&1 || true)
	[[ $message == *in:70*'not a number'* ]]
	refused "$message" mr-partition -j4 "${options[@]}"
}

@test "a hot key does not leave the other parts empty" {
	{ yes hot | head -9000 && seq -f z%03g 900; } | mr-partition --by range -r 4 --dir parts
	[[ $(wc -l parts/part-* | awk '{ print $1 }' | xargs) == '9000 300 300 300 9900' ]]
}

@test "points may be written by hand, and each starts its part" {
	printf '9\n10\n' >up
	printf '10\n9\n' >down
	[[ $(for key in 8 9 10 11; do part_of $key -k1n --points up; done | xargs) == '0 1 2 2' ]]
	[[ $(for key in 8 9 10 11; do part_of $key -k1r --points up; done | xargs) == '1 1 2 1' ]]
	[[ $(for key in 8 9 10 11; do part_of $key -k1nr --points down; done | xargs) == '2 2 1 0' ]]
	refused 'up:2: not sorted' mr-partition --points up --dir parts up
	refused '2 points*5 parts' mr-partition -k1n --points up -r 5 --dir parts up
	mr-partition -k1n --by range -r 2 --save-points saved up
	refused 'saved*order' mr-partition -k1f --points saved --dir parts up
}

@test "Hadoop's hashes put keys where Hadoop does" {
	[[ $(part_of '' --by hadoop -r 101) == 1 ]]
	[[ $(part_of hello --by hadoop -r 101) == $((127791473 % 101)) ]]
	[[ $(part_of café --by hadoop -r 101) == $((123043501 % 101)) ]]
	# These are Java's "hello", "caf\u00e9" and "\ud83d\ude00\ufffd" under String.hashCode.
	[[ $(part_of x.hello.y --by 'hadoop-fields:-t. -k2,2 -k5' -r 101) == $((99162322 % 101)) ]]
	[[ $(part_of 'xhe\tllox' --by 'hadoop-fields:-k1.2,1 -k 2,2.3n' -r 101) == $((99162322 % 101)) ]]
	[[ $(part_of café --by hadoop-fields: -r 101) == $((3045921 % 101)) ]]
	[[ $(part_of '😀\xe2\x82' --by hadoop-fields: -r 101) == $(((1772899 * 31 + 65533) % 101)) ]]
	[[ $(part_of '\xff' --by hadoop-fields:-k1 -r 101) == "$(part_of '�' --by hadoop-fields:-k1 -r 101)" ]]
	refused 'bad Hadoop key fields' mr-partition --by hadoop-fields:-k0 -r 2 --dir parts /dev/null
}

@test "a user's command chooses the parts" {
	seq 0 9999 | mr-partition --by "exec:awk '{ print \$1 % 3 }'" -r 3 --dir parts
	seq 1 3 9999 | cmp - parts/part-00001
	echo 7 >in
	refused '7' mr-partition --by exec:cat -r 3 --dir other in
	[[ ! -e other ]]
}

@test "a directory is replaced part by part, but never left with stale parts" {
	seq 100 | mr-partition -r 2 --dir parts/
	echo mine >parts/notes
	seq 200 | mr-partition -r 3 --dir parts
	refused 'parts/part-00002: would remain' mr-partition -r 2 --dir parts /dev/null
	sort -n parts/part-* | cmp - <(seq 200)
	[[ $(find . -mindepth 1 | wc -l) == 5 && $(<parts/notes) == mine ]]
}

@test "a wrong command line is refused" {
	refused '-r' mr-partition --dir parts /dev/null
	refused 'unknown partitioner' mr-partition -r 2 --by hush --dir parts /dev/null
	refused '--by range' mr-partition -r 2 --by hash --save-points p /dev/null
	refused '--dir' mr-partition -r 2 -o file --dir parts /dev/null
	[[ -z $(ls -A) ]]
}
