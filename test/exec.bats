# shellcheck disable=SC2016 # the commands are for another shell to expand
load common

# shellcheck disable=SC2089,SC2090 # likewise their quotes
SUM='exec:awk -F"\t" '\''NR > 1 && $1 "" != k { print k "\t" n; n = 0 } { k = $1 ""; n += $2 } END { if (NR) print k "\t" n }'\'

@test "commands map, combine and reduce" {
	awk 'BEGIN { srand(1); for (i = 0; i < 150000; i++) print "the w" int(rand() * 90000) }' >in
	tr ' ' '\n' <in | sort | uniq -c | awk '{ print $2 "\t" $1 }' >expected
	mapper='exec:awk '\''{ print $1 "\t1\n" $2 "\t1" }'\'
	mr-map "$mapper" in | mr-sort | mr-reduce "$SUM" | cmp - expected
	mr-map -S 8M --stats --combine "$SUM" "$mapper" in 2>stats | mr-sort | mr-reduce "$SUM" | cmp - expected
	[[ $(counter combine_input_records stats) == 300000 ]]
	(($(counter combine_output_records stats) < 150100))
}

@test "a combiner gets sorted keys, and each key's values in input order" {
	awk 'BEGIN { srand(1); for (i = 0; i < 20000; i++) print "k" int(rand() ^ 3 * 300) "\t" (rand() < .97 ? 1 : substr("12345678901234", 1, rand() * 15)) }' >in
	mr-map --from kv --combine 'exec:cat >out' identity in >/dev/null
	sort -s -t $'\t' -k1,1 in | cmp - out
}

@test "the key ends at the first tab, and the last line needs no newline" {
	mr-map 'exec:printf "a\tb\tc\n\nplain\nlast\tx"' </dev/null | mr-map swap | mr-cat --escape >out
	[[ $(cut -f2 out) == $'a\n\nplain\nlast' ]]
}

@test "separators and the number of key fields can be set" {
	printf 'a::b::c::d\nx::y\n' | mr-map --output-separator :: --key-fields 2 exec:cat >mapped
	[[ $(mr-reduce --input-separator = --output-framing key 'exec:sed "s/^/>/"' mapped | cut -f1) == $'>a::b=c::d\n>x::y=' ]]
}

@test "raw framing carries any bytes, and text framing refuses a newline" {
	printf '\0\0\0\3a\n\0\0\0\0\2\t\r\0\0\0\0\0\0\0\0' >in
	mr-map --from raw --framing raw exec:cat in | mr-cat --to raw | cmp - in
	refused 'newline*--framing raw' mr-map --from raw exec:cat in
	refused 'ends 5 bytes into a raw record' mr-map --from raw --framing raw 'exec:head -c5' in
	refused 'does not write raw framing' mr-map --framing raw 'exec:echo text' /dev/null
}

@test "long lines pass whole" {
	{ seq 3 && head -c 3000000 /dev/zero | tr '\0' x && echo && seq 3; } >in
	mr-map exec:cat in | mr-cat | cut -f1 | cmp - in
}

@test "no order of reading and writing deadlocks" {
	seq 500000 >in
	[[ $(mr-map 'exec:head -1' in | mr-cat | cut -f1) == 1 ]]
	[[ $(mr-map exec:true in | mr-cat) == '' ]]
	[[ $(mr-map 'exec:seq 500000; cat' in | mr-cat | wc -l) == 1000000 ]]
	[[ $(mr-map 'exec:seq 100000 >&2; wc -l' in 2>log | mr-cat | cut -f1) == 500000 ]]
	seq 100000 | cmp - log
	mr-map 'exec:exec >&-; cat >copy' in >/dev/null
	cmp in copy
}

@test "a process that the command leaves behind does not hold the tool up" {
	seq 500000 >in
	timeout 20 mr-map 'exec:exec 3<&0; sleep 100 <&3 >/dev/null & echo done' in >mapped
	[[ $(mr-cat mapped | cut -f1) == 'done' ]]
	refused 'status 3' timeout 20 mr-map 'exec:sleep 100 & exit 3' in
}

@test "a failure shows the input, the command and the end of its standard error" {
	seq 10 >in
	refused 'mr-map: in: exec:seq 9999 >&2; exit 3: *status 3*--accept-status 3*  9998?  9999' \
		mr-map 'exec:seq 9999 >&2; exit 3' in
	refused 'signal 9' mr-map --accept-status any 'exec:kill -9 $$' in
	refused 'status 127*not found' mr-map exec:no-such-program in
	refused 'needs a command' mr-map exec: in
}

@test "a failure reaches the end of the pipeline" {
	run -2 bash -c 'seq 10 | mr-map "exec:cat; exit 1" | mr-sort | mr-reduce count'
}

@test "other statuses can be accepted" {
	seq 10 >in
	mr-map --accept-status 3,1 'exec:grep x' in >/dev/null
	refused 'status 1' mr-map --accept-status 3 'exec:grep x' in
	refused 'list of statuses' mr-map --accept-status 256 exec:cat in
}

@test "reporter lines become counters and status, and other lines pass" {
	printf '%s\n' 'reporter:counter:My group,rows seen,5' note 'reporter:counter:My group,rows seen,-2' \
		reporter:counter:bad 'reporter:status: busy ' >lines
	mr-map --stats 'exec:cat >&2' lines 2>log >/dev/null
	[[ $(counter 'rows seen' log) == 3 ]]
	[[ $(head -2 log) == $'note\nreporter:counter:bad' ]]
	run ! grep reporter:status log
}

@test "settings and the input file are in the environment, as text" {
	echo x >'a $b'
	mr-map -D 'my.own-name=$(x) y=z' 'exec:echo "$my_own_name|$MRKIT_INPUT_FILE|$map_input_file"' 'a $b' >mapped
	[[ $(mr-cat mapped | cut -f1) == '$(x) y=z|a $b|a $b' ]]
	refused NAME=VALUE mr-map -D name exec:cat 'a $b'
}

@test "a CR is data, except to Hadoop" {
	[[ $(mr-map 'exec:printf "a\r\nb\rc"' </dev/null | mr-cat | cut -f1) == $'a\r\nb\rc' ]]
	[[ $(mr-map --hadoop-quirks 'exec:printf "a\r\nb\rc"' </dev/null | mr-cat | cut -f1) == $'a\nb\nc' ]]
}

@test "a reducer without input keeps its output, except for Hadoop" {
	[[ $(mr-reduce --from kv 'exec:wc -l' </dev/null | cut -f1) == 0 ]]
	[[ $(mr-reduce --from kv --hadoop-quirks 'exec:wc -l' </dev/null) == '' ]]
}

@test "a command partitions, however late it answers" {
	seq -f %040.0f 300000 >in
	answer='awk '\''{ print $1 % ENVIRON["MRKIT_PARTS"] }'\'
	mr-partition -r 3 --by "exec:$answer" --dir soon in
	within_budget 8 mr-partition -S 8M --stats -r 3 --by "exec:cat >all; $answer all" --dir late in 2>stats
	(($(counter spilled_records stats) > 0))
	awk '$1 % 3 == 1' in | cmp - soon/part-00001
	diff -r soon late
}

@test "a partitioner's wrong answers are refused" {
	seq 3 >in
	refused 'line 2 of its output is ?2?, not a part from 0 to 1' mr-partition -r 2 --by exec:cat -o out in
	refused 'fewer lines' mr-partition -r 2 --by 'exec:echo 0' -o out in
	refused 'more lines' mr-partition -r 2 --by 'exec:yes 0' -o out in
	[[ ! -e out ]]
}
