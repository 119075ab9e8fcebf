load common

GNU=${MRKIT_GNU_SORT:-sort}

# as_gnu ARGUMENT...: the same bytes as GNU sort.
as_gnu() {
	"$GNU" "$@" >expected
	mr-sort "$@" >actual
	cmp expected actual
}

# sorts INPUT OUTPUT ARGUMENT...: both are printf formats.
sorts() {
	printf '%b' "$1" | mr-sort "${@:3}" >actual
	diff <(printf '%b' "$2") actual
}

differential() {
	[[ $("$GNU" --version) =~ coreutils\)\ (9\.[1-9][0-9]|[1-9][0-9]) ]] || skip "needs GNU sort 9.10 or later"
	ln -sf "$BUILD/bin/mr-sort" sort
	python3 "$ROOT/test/sort_differential.py" "$@"
}

# More than -S 8M holds, with many equal keys.
large_input() {
	awk 'BEGIN { for (i = 0; i < 100000; i++) printf "%d %d %090d\n", i * 7919 % 1009, -i, 0 }'
}

@test "random options on awkward data give GNU's bytes and status" {
	differential small "${MRKIT_ROUNDS:-120}"
}

@test "so they do without AVX2" {
	MRKIT_CPU=baseline MRKIT_SEED=$((${MRKIT_SEED:-1} + 500000)) differential small "${MRKIT_ROUNDS:-30}"
}

@test "so they do spilled and on several threads" {
	differential large $((${MRKIT_ROUNDS:-100} / 50))
}

@test "--locale and the name sort collate, and read numbers and months, as the locale says" {
	mkdir locales
	localedef -i de_DE -f ISO-8859-1 locales/de_DE || skip "needs the locale sources"
	export LOCPATH=$PWD/locales
	ln -s "$BUILD/bin/mr-sort" sort
	printf 'b\nA\na\nB\n' >in
	[[ $(env LC_ALL=de_DE ./sort in | xargs) == 'a A b B' ]]
	[[ $(env LC_ALL=de_DE mr-sort in | xargs) == 'A B a b' ]]
	[[ $(printf '1.000\n2,5\n2,25\n' | env LC_ALL=de_DE mr-sort --locale -n | xargs) == '2,25 2,5 1.000' ]]
	printf '%b\n' 'a\0b' 'a' 'A\0' 'a\0\0' 'ab' 'a\0B' '\0' '' 'a\0' >nuls
	for option in -s -r; do
		env LC_ALL=de_DE mr-sort --locale "$option" nuls | cmp - <(env LC_ALL=de_DE sort "$option" nuls)
	done
	LC_ALL=de_DE differential locale "${MRKIT_ROUNDS:-25}"
		printf '%s\n' {1,.,-,a,B,x,y}{1,.,a,y}{2,/,a,x}{,1,.,a}{,b,.} | tr xy '\344\247' >in
	LC_ALL=de_DE "${MRKIT_GNU_SORT:-/usr/bin/sort}" in | cmp - <(env LC_ALL=de_DE ./sort in)
	env LC_ALL=xx_XX mr-sort --locale in 2>message
	grep 'not installed' message
}

@test "a last line with no newline stays apart from the next file, at every buffer edge" {
	echo a >next
	for size in 4096 65536 131072 262144 1048576; do
		for more in -1 0 1; do
			yes 0123456789abcdefghijklmnopqrstuvwxyz0123456789abcdefghijklmnopq | head -c $((size + more - 1)) >in
			printf z >>in
			as_gnu in next
		done
	done
}

@test "bytes are unsigned, a prefix comes first, and NUL, CR and a BOM are data" {
	printf '\357\273\277z\nk\0a\n\377\nk\0\nk\r\nk\nk\1\n' >in
	for options in -s -r -k1,1 -k1,1r -f -u; do as_gnu "$options" in; done
}

@test "a line longer than -S is sorted" {
	{ echo z && head -c 10000000 /dev/zero | tr '\0' 7 && printf '\n1\n'; } >in
	for options in -s -n -V; do as_gnu -S 8M "$options" in; done
}

@test "-n is exact, -g has the range of a long double, and -h ranks the suffix first" {
	local long=123456789012345678901234567890123456789
	sorts "${long}1\n${long}0\n007\n4e-9\n+8\n-0\nword\n" "+8\n-0\nword\n4e-9\n007\n${long}0\n${long}1\n" -sn
	sorts '2e-500\n1e-500\n0\n-inf\nnan\nword\n' 'word\nnan\n-inf\n0\n1e-500\n2e-500\n' -sg
	sorts '1G\n5000M\n' '5000M\n1G\n' -h
}

@test "a key with a modifier inherits no option" {
	sorts '10\n9\n' '9\n10\n' -n -k1r
	sorts 'a10\nb9\n' 'b9\na10\n' -n -k1.2
}

@test "-u and -s keep input order across spills and merges, and -r does not reverse ties" {
	large_input >in
	as_gnu -S 8M -u -k1,1n in
	as_gnu -S 8M -rs -k1,1 in
	split -n l/5 --filter="'$GNU' -s -k1,1n >\$FILE" in piece
	as_gnu -mu --batch-size=2 -k1,1n piece*
	as_gnu -ms -k1,1n piece*
}

@test "-o may name an input, a link, a FIFO or standard output" {
	printf 'b\na\n' | tee one >two
	chmod 604 one
	ln -s one soft
	mr-sort -o soft one
	[[ -L soft && $(stat -c %a one) == 604 && $(xargs <one) == 'a b' ]]
	ln two hard
	mr-sort -o two two
	cmp one hard
	mkfifo fifo
	mr-sort -o fifo one &
	cmp fifo one
	wait $!
	mr-sort -o /dev/stdout one | cmp - one
	mr-sort -o one /dev/null
	[[ ! -s one ]]
}

@test "a failed write leaves the old file whole" {
	seq 50000 | tee in >copy
	refused 'in: *File too large' bash -c 'ulimit -f 8; mr-sort -o in in'
	cmp in copy
}

@test "a closed pipe ends it quietly" {
	seq 400000 >in
	run bash -c 'mr-sort in | head -n 1 >/dev/null; echo "${PIPESTATUS[0]}"'
	[[ $output == 141 ]]
}

@test "a missing -T matters only to a sort that spills, and a full one is explained" {
	sorts 'b\na\n' 'a\nb\n' -T missing
	large_input >in
	refused missing mr-sort -S 8M -T missing in
	refused "$TMPDIR*-T" bash -c 'ulimit -f 100; mr-sort -S 8M in'
}

@test "a kill while spilling leaves nothing" {
	mkfifo fifo
	mr-sort -S 8M -o out fifo &
	{
		large_input
		readlink /proc/$!/fd/* | grep "$TMPDIR" >&2
		kill -KILL $!
	} >fifo
	wait $! || true
	[[ -z $(ls -A "$TMPDIR") && $(ls -A) == fifo ]]
}

@test "a pipe gets the whole budget, and spills can be compressed" {
	large_input | tee in | mr-sort -S 100M --stats >expected 2>stats
	(($(counter spilled_bytes stats) == 0))
	for option in --compress-spill=none --compress-spill=lz4 --compress-program=gzip; do
		mr-sort -S 8M --stats "$option" in 2>stats | cmp - expected
		sizes+=("$(counter spilled_bytes stats)")
	done
	((sizes[1] > 0 && sizes[2] > 0 && sizes[1] < sizes[0] / 2 && sizes[2] < sizes[0] / 2))
}

@test "gzip members are all read, and a cut file gives no output" {
	{ echo b | gzip && gzip </dev/null && echo a | gzip; } >in.gz
	[[ $(mr-sort in.gz | xargs) == 'a b' ]]
	head -c -3 in.gz >cut.gz
	refused cut.gz mr-sort -o out cut.gz
	[[ ! -e out ]]
}

@test "-m refuses disorder, but under the name sort nothing is checked, detected or compressed" {
	printf 'b\na\n' >in
	refused 'in:2: not sorted' mr-sort -m in /dev/null
	ln -s "$BUILD/bin/mr-sort" sort
	./sort -m -o out.gz in
	cmp in out.gz
	gzip -k in
	./sort in.gz | cmp - <("$GNU" in.gz)
}

@test "-c finds disorder at the start of a turn, on any number of threads" {
	for key in a b c d d f e a; do printf '%s%0600000d\n' $key 0; done >in
	for threads in 1 3; do
		run -1 mr-sort -j$threads -c in
		[[ $output == "mr-sort: in:7: disorder: $(sed -n 7p in)" ]]
		run -1 mr-sort -j$threads -cu < <(cat in)
		[[ $output == 'mr-sort: -:5: disorder: d0'* ]]
		head -n 4 in | mr-sort -j$threads -cu
	done
}

@test "-c names the first disorder, and -C is silent" {
	run -1 mr-sort -c <<<$'a\nc\nb'
	[[ $output == 'mr-sort: -:3: disorder: b' ]]
	run -1 mr-sort --check=q -u <<<$'a\na'
	[[ -z $output ]]
	mr-sort -c <<<$'a\na'
}

@test "abbreviations are GNU's, and more spellings are accepted" {
	printf '1\t9\n2\t10\n' >in
	printf 'in\0in' >list
	as_gnu --k=2 --nu --rev --st --co=gzip --bu=1% --pa=2 --files=list
	as_gnu --sort=h +1 -2r in
	sorts 'a\t2\nb\t1\n' 'b\t1\na\t2\n' -t '\t' -k2 -S 1.5G -S 4GB
}

@test "what GNU refuses is refused" {
	echo a >in
	for options in -k0 -k1.0 -k1,0 -k1x '-k1,' -nM -dn -tab '-ta -tb' -cC '-c -o out' '-c in' '--debug -c' \
		'--debug -o out' --batch-size=1 --parallel=0 '+1 -2x' '-R --random-source=in' missing; do
		read -ra words <<<"$options"
		run -2 "$GNU" "${words[@]}" in
		refused '' mr-sort "${words[@]}" in
	done
	refused general-numeric mr-sort --sort=x in
	refused quiet mr-sort --check=x in
}

@test "-R keeps equal keys together, and --random-source repeats it" {
	{ seq 100 && seq 100; } >in
	mr-sort -R in >one
	[[ $(uniq one | wc -l) == 100 && $(<one) != "$(mr-sort -R in)" ]]
	mr-sort -R --random-source=in in | cmp - <(tac in | mr-sort -R --random-source=in)
}

@test "--debug warns of likely mistakes" {
	mr-sort --debug -f -k2n -k3,2r -k2,2r 2>message </dev/null
	grep 'key 1 is numeric and spans' message
	grep 'key 2 has zero width' message
	grep 'blanks are significant in key 3' message
	grep "option '-f' is ignored" message
}

@test "--count is uniq -c, and --limit is head" {
	large_input | cut -d ' ' -f 1 >in
	mr-sort -j 3 --count in | cmp - <("$GNU" in | uniq -c)
	mr-sort --limit 150 -nr in | cmp - <("$GNU" -nr in | head -n 150)
	sorts 'a\nA\nb\n' '      2 a\n      1 b\n' -m -f --count
	sorts 'b\na\nb\n' 'a\t1\nb\t2\n' --count --to kv
	sorts 'b\na\n' '' --limit 0
}

@test "a header and comments stay on top, once" {
	sorts 'z\ny\nb\na\n' 'z\ny\na\nb\n' --header=2
	sorts '#z\nb\n#y\na\n' '#z\n#y\na\nb\n' --comments '#'
	printf '#same\n#one\nb\n' >one
	printf '#same\n#two\na\n' >two
	[[ $(mr-sort --comments '#' one two two) == $'#same\n#one\n#two\na\na\nb' ]]
	printf 'z\nb\n' >one
	printf 'z\na\n' >two
	[[ $(mr-sort --header one two | xargs) == 'z a b' ]]
	refused 'header' mr-sort --header one - <<<$'y\na'
}

@test "rows move whole, and their keys are unquoted" {
	sorts '"b,\n1",x\r\nc,y\r\n"a""",z' '"a""",z\r\n"b,\n1",x\r\nc,y\r\n' --csv -k1,1
	sorts '1,"a",b\n2,a,"a"\n' '2,a,"a"\n1,"a",b\n' --csv -k2,3
	sorts '"ab",1\n"ba",2\n' '"ba",2\n"ab",1\n' --csv -k1.2,1
	sorts '"a",1\na,2\n' '"a",1\n' --csv -u -k1,1
	refused '2*quote' mr-sort --csv <<<$'a,b\n"c,d'
}

@test "columns are found by name in tables as people save them" {
	sorts 'name,price\nb,2\na,2\nc,10\n' 'name,price\nc,10\na,2\nb,2\n' --csv -k price:nr -k name
	sorts '\xef\xbb\xbfReport\r\nName; PRICE \r\nb;1,5\r\n\r\na;1,25' \
		'\xef\xbb\xbfReport\r\nName; PRICE \r\na;1,25\r\nb;1,5\r\n' --csv -k price:n
	sorts 'a\t2020\nx\t10\ny\t9\n' 'a\t2020\ny\t9\nx\t10\n' --tsv -k 2020:n
	sorts 'PID  CMD\n1   z\n22 a\n' 'PID  CMD\n22 a\n1   z\n' -k cmd
	refused "cost*name*price" mr-sort --csv -k cost <<<$'name,price\na,1'
	refused 'no row has a column 3' mr-sort --csv -k3,3 <<<'a,b'
	printf '\xff\xfea\0,\0b\0' >wide
	refused UTF-16 mr-sort --csv wide
}

@test "a table's numbers are read in full or refused with their row" {
	sorts 'a,1e2\nb,+8\nc, 7 \nd,\ne,-4e-9\nf,"9"\ng,0\n' 'd,\ne,-4e-9\ng,0\nc, 7 \nb,+8\nf,"9"\na,1e2\n' --csv -k2n
	sorts 'a,1 GiB\nb,2MB\nc,5B\n' 'c,5B\nb,2MB\na,1 GiB\n' --csv -k2h
	for type in n g h; do
		for cell in n/a 12x '"1,000"' - 1.2.3; do
			refused '-:3: *not a number' mr-sort --csv -k "v:$type" <<<$'k,v\na,1\nb,'"$cell"
		done
	done
}

@test "--key-order ranks a key as a file lists it, and the rest after" {
	printf 'chrX\t155\r\n\r\nchr2\r\nchr10' >order
	sorts 'chr10 1\nb 1\nchr2 10\na 1\nchr2 9\nchrX 1\n' 'chrX 1\nchr2 9\nchr2 10\nchr10 1\na 1\nb 1\n' \
		--key-order order -k1,1 -k2,2n
	sorts '1 chrx\n1 CHR2\n0 z\n' '0 z\n1 CHR2\n1 chrx\n' --key-order order -k1,1 -k2,2Lfr
	refused --key-order mr-sort -k1,1L /dev/null
	mr-sort --from kv --to rec --key-order order <<<$'chr2\t1\nchrX\t2' >sorted
	refused --key-order mr-merge sorted
	[[ $(mr-merge --key-order order --to kv sorted | xargs) == 'chrX 2 chr2 1' ]]
}

@test "fixed-width records sort on a range of bytes" {
	sorts 'b\0\nxa\377\0xc\0\nw' 'b\0\nxc\0\nwa\377\0x' --from fixed:4 -s -k2-3
	sorts 'abz1aby2aaz3' 'aaz3aby2abz1' --from fixed:4 -k1-2
	sorts 'abz1aby2aaz3' 'abz1aby2aaz3' --from fixed:4 -s -k1.1,1.2r
	refused 'past the end' mr-sort --from fixed:4 -k1-5 /dev/null
}

@test "records sort on fields of their keys, and ties keep their input order" {
	sorts 'a,2\t1\nb,1\t2\na,1\t3\n' 'a,2\t1\na,1\t3\nb,1\t2\n' --from kv -t, -k1,1
	refused swap mr-sort --from kv -k2,2n <<<$'a\t1'
}
