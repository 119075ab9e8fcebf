load common

build() { "${CC:-cc}" -O1 -shared -fPIC -I"$ROOT/lib/plugin" "$@"; }

setup_file() {
	export PLUGIN=plugin:$BATS_FILE_TMPDIR/test.so THREADED=plugin:$BATS_FILE_TMPDIR/threaded.so
	export TEXT=$BATS_FILE_TMPDIR/text COUNTS=$BATS_FILE_TMPDIR/counts
	build -o "${PLUGIN#plugin:}" "$ROOT/test/data/plugin.c"
	build -o "${THREADED#plugin:}" -DFLAGS=MRKIT_THREAD_SAFE "$ROOT/test/data/plugin.c"
	awk 'BEGIN { srand(1); for (i = 0; i < 100000; i++) print "the w" int(rand() * 90000), "x" i % 7 }' >"$TEXT"
	awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\t" n[w] }' "$TEXT" | sort >"$COUNTS"
}

@test "a plugin maps and reduces" {
	mr-map "$PLUGIN" "$TEXT" | mr-sort | mr-reduce "$PLUGIN" | cmp - "$COUNTS"
}

@test "a plugin's output feeds a built-in combiner" {
	mr-map --combine sum "$THREADED" "$TEXT" | mr-sort | mr-reduce sum | cmp - "$COUNTS"
}

@test "a plugin combines, in ample and in tight memory" {
	for plugin in "$PLUGIN" "$THREADED"; do
		for size in 8M 1G; do
			mr-map -S "$size" -j2 --stats --combine "$plugin" "$plugin" "$TEXT" 2>stats >mapped
			mr-sort mapped | mr-reduce "$plugin" | cmp - "$COUNTS"
			[[ $(counter combine_input_records stats) == 300000 ]]
			(($(counter combine_output_records stats) < 100100))
		done
	done
}

@test "a thread-safe plugin's output keeps the input's order" {
	mr-map -j4 -S 8M "$THREADED" "$TEXT" | mr-cat | cut -f1 | cmp - <(tr ' ' '\n' <"$TEXT")
}

@test "mr-run gives a thread-safe plugin threads, and any other more tasks" {
	seq 1000000 >in
	[[ $(mr-run -n --map "$THREADED" --reduce sum in | grep -c '^# map') == 1 ]]
	[[ $(mr-run -n --map "$PLUGIN" --reduce sum in | grep -c '^# map') == 2 ]]
}

@test "mr-run lets only a thread-safe plugin combine before the sort" {
	job() { mr-run --map "$1" --combine "$1" --reduce "$1" "${@:2}" "$TEXT"; }
	[[ $(job "$THREADED" -n) == *' --combine '* && $(job "$PLUGIN" -n) == *' --combining '* ]]
	[[ $(job "$THREADED" -n --combine-option -Dmode=none) == *' --combining '* ]]
	job "$THREADED" | cmp - "$COUNTS"
	job "$THREADED" -D mode=keys | cmp - <(cut -f1 "$COUNTS")
	mr-run --map words --combine "$THREADED" --reduce "$THREADED" -r 2 "$TEXT" | sort | cmp - "$COUNTS"
}

@test "cleanup may emit, and counters are reported" {
	printf 'a\nb\n' | mr-map --stats -D mode=none -D mode=total "$PLUGIN" 2>stats >mapped
	[[ $(mr-cat mapped) == $'a\t1\nb\t1\n(lines)\t2' ]]
	[[ $(counter lines stats) == 2 ]]
}

@test "a plugin knows the file of each record" {
	echo a >one
	echo b >two
	[[ $(mr-map -D mode=files "$PLUGIN" one two | mr-cat) == $'a\tone\nb\ttwo' ]]
}

@test "values that reduce does not ask for are passed over" {
	mr-map words "$TEXT" | mr-sort | mr-reduce -D mode=keys "$PLUGIN" | cut -f1 | cmp - <(cut -f1 "$COUNTS")
}

@test "in a secondary sort, each value comes with its own key" {
	printf '%s\n' a,10,x a,9,y a,11,z b,1,w | mr-map --csv fields:1,2:3 | mr-sort -k1,1 -k2,2n >sorted
	[[ $(mr-reduce -k1,1 -D mode=second "$PLUGIN" sorted) == $'a\t10\tx' ]]
}

@test "a plugin partitions" {
	printf '%s\n' a bb ccc dd | mr-partition -r 2 --by "$PLUGIN" --dir parts
	[[ $(<parts/part-00000) == $'bb\ndd' && $(<parts/part-00001) == $'a\nccc' ]]
	refused 'chose part 2' mr-partition -r 2 --by "$PLUGIN" -D mode=wild --dir more "$TEXT"
}

@test "a plugin defines a sort order" {
	cut -f1 "$COUNTS" >words
	mr-sort --key-plugin "${PLUGIN#plugin:}" words | cmp - <(rev words | sort | rev)
}

@test "a failure names the record or the key, even if the plugin carries on" {
	printf 'a\nb\nc\n' >in
	refused 'in:2: *poisoned by b' mr-map -D poison=b "$PLUGIN" in
	refused 'key ?b?: *reduce function returned 3' mr-reduce -D poison=b "$PLUGIN" in
	refused 'setup function returned 7' mr-map -D mode=bad-setup "$PLUGIN" in
}

@test "disorder fails a plugin's reduce" {
	printf 'b\t1\na\t1\n' >in
	refused 'in:2' mr-reduce "$PLUGIN" in
}

@test "what is not a fit plugin is refused" {
	echo a >in
	refused 'cannot load*missing.so' mr-map plugin:missing.so in
	echo 'int other;' | build -o other.so -xc -
	refused 'does not define mrkit_plugin' mr-map plugin:other.so in
	printf '#include <mrkit_plugin.h>\nconst struct mrkit_plugin mrkit_plugin = {HEAD};\n' >bare.c
	build -o bare.so -DHEAD=MRKIT_PLUGIN_HEAD bare.c
	refused 'no map function' mr-map plugin:bare.so in
	build -o future.so -DHEAD=99 bare.c
	refused 'needs version 99' mr-map plugin:future.so in
}
