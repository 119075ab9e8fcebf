#!/usr/bin/env bats
# mr-streaming: Hadoop's recorded answers, then the rest of its contract.
# shellcheck disable=SC2016 # the $ is for the job

load common

# job ARG...: runs a job from the directory `in` to a new `out`, keeping its messages in `log`.
job() {
	rm -rf out
	mr-streaming -input in -output out "$@" 2>log || {
		cat log
		return 1
	}
}

input() {
	mkdir -p in
	printf '%b' "$1" >"in/${2:-a}"
}

# holds FILE TEXT
holds() { diff "$1" <(printf '%b' "$2"); }

# exits STATUS PATTERN ARG...
exits() {
	run mr-streaming "${@:3}"
	echo "status $status: $output"
	[[ $status == "$1" && $output == *$2* ]]
}

@test "every recorded job gives Hadoop's parts and counters" {
	local here=$PWD cases=0 args
	for directory in "$ROOT"/test/data/streaming/*/; do
		echo "$directory"
		cd "$directory"
		mapfile -t args <args
		out=$here/$((++cases))
		mr-streaming "${args[@]}" -input input -output "$out" 2>"$out.log" || cat "$out.log"
		rm -r "$out/_logs"
		diff <(ls "$out") <(ls expected)
		for part in expected/part-*; do
			# Hadoop promises no order among the values of a key.
			diff <(cut -f1 "$out/${part#*/}") <(cut -f1 "$part")
			diff <(sort "$out/${part#*/}") <(sort "$part")
		done
		while IFS=$'\t' read -r _ name value; do
			echo "$name should be $value"
			[[ $(counter "$name" "$out.log") == "$value" ]]
		done <counters
	done
	((cases == 16))
}

@test "commands are split as Hadoop splits them, and meet no shell" {
	input 'x\n'
	job -numReduceTasks 0 -mapper "printf  [%s]\\n 'x y'z \"\" \"it's\" \$HOME | >f"
	holds out/part-00000 "[x y]\t\n[z]\t\n[it's]\t\n[\$HOME]\t\n[|]\t\n[>f]\t\n"
}

@test "shipped scripts need no x bit or #! line, and archives are unpacked" {
	input 'x\n'
	mkdir scripts
	echo 'cat lib/word; echo "$A $my_prop"' >scripts/map.sh
	echo hello >word
	tar czf lib.tgz word
	job -archives lib.tgz#lib -file scripts/map.sh -mapper scripts/map.sh -cmdenv 'A=x y' \
		-D other=5 -jobconf 'my.prop=${other}0' -reducer NONE
	holds out/part-00000 'hello\t\nx y 50\t\n'
}

@test "lines end at LF, CRLF or CR; a BOM is dropped; keys are offsets" {
	input '\xef\xbb\xbfa\r\nb\rc\n\r\nd'
	job -D stream.map.input.ignoreKey=false -mapper cat -reducer NONE
	holds out/part-00000 '0\ta\n6\tb\n8\tc\n10\t\n12\td\n'
	job
	holds out/part-00000 '0\ta\n6\tb\n8\tc\n10\t\n12\td\n'
	exits 1 'not Text' -input in -output other -reducer cat
}

@test "a split owns the lines that Hadoop gives it" {
	input 'aaa\nbb\r\nc\rdddddddddddd\ne\nf\ng\n'
	job -D fs.local.block.size=8 -reducer NONE
	holds out/part-00000 '0\taaa\n4\tbb\n8\tc\n'
	holds out/part-00001 '10\tdddddddddddd\n'
	holds out/part-00002 '23\te\n'
	holds out/part-00003 '25\tf\n27\tg\n'
}

@test "no input gives empty parts, and a task's own files join the parts" {
	mkdir in
	job -mapper cat -reducer cat -numReduceTasks 2
	[[ -e out/_SUCCESS && -e out/part-00001 && ! -s out/part-00001 ]]
	input 'x\n'
	job -reducer NONE -mapper 'sh -c "cat >${mapred_work_output_dir#file:}/side"'
	holds out/side 'x\n'
}

@test "a record delimiter replaces the line endings, and long lines can be skipped" {
	input 'a\nb--too long a line--c--'
	job -D textinputformat.record.delimiter=-- -D mapred.linerecordreader.maxlength=8 \
		-mapper 'tr \n .' -reducer NONE
	holds out/part-00000 'a.b.c.\t\n'
}

@test "each separator and key count applies to its own pipe" {
	input 'b.2.x.y\nb.1.z\n'
	job -D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=2 \
		-D stream.reduce.input.field.separator=:: -D stream.reduce.output.field.separator=: \
		-D mapred.textoutputformat.separator==== -mapper cat -reducer cat
	holds out/part-00000 'b.1===:z\nb.2===:x.y\n'
}

@test "NLine gives a task N lines, Combine packs files, and lazyOutput drops empty parts" {
	input '1\n2\n3\n'
	job -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat \
		-D mapred.line.input.format.linespermap=2 -mapper cat -reducer NONE
	holds out/part-00000 '0\t1\n2\t2\n'
	holds out/part-00001 '4\t3\n'
	input '4\n' b
	job -inputformat CombineTextInputFormat -mapper 'wc -l' -numReduceTasks 5 -lazyOutput
	[[ $(cat out/part-*) == $'4\t' && $(find out -name 'part-*' | wc -l) == 1 ]]
}

@test "the comparator takes its own separator and global modifiers" {
	input 'a.9\nb.10\nc.9\n'
	job -D mapred.output.key.comparator.class=KeyFieldBasedComparator -mapper cat -reducer cat \
		-D map.output.key.field.separator=. -D 'mapred.text.key.comparator.options=-n -k 2,2 -k1,1r'
	holds out/part-00000 'c.9\t\na.9\t\nb.10\t\n'
}

@test "a combiner speaks the reducer's protocol" {
	input 'a\na\nb\n'
	job -D stream.reduce.input.field.separator=, -D stream.reduce.output.field.separator=, \
		-mapper cat -combiner 'sed s/,/,c/' -reducer cat
	holds out/part-00000 'a\tc\na\tc\nb\tc\n'
}

@test "compressed parts get Hadoop's suffixes, and can be read again" {
	input 'b\na\n'
	for pair in Default:deflate Gzip:gz BZip2:bz2 Snappy:snappy Lz4:lz4 ZStandard:zst; do
		job -D mapred.output.compress=true -mapper cat -reducer NONE \
			-D "mapred.output.compression.codec=org.apache.hadoop.io.compress.${pair%:*}Codec"
		mv "out/part-00000.${pair#*:}" in
		rm -f in/a in/part-00000."${previous:-}"
		previous=${pair#*:}
	done
	holds <(zstd -dc in/part-00000.zst) 'b\t\na\t\n'
}

@test "SequenceFile and MapFile output feed another job" {
	input 'b\t2\na\t1\n'
	for format in SequenceFile MapFile; do
		job -outputformat "${format}OutputFormat" -D mapred.output.compress=true -mapper cat
		mr-streaming -input out -inputformat SequenceFileInputFormat -mapper cat -output "$format"
		holds "$format/part-00000" 'a\t1\nb\t2\n'
	done
}

@test "with no mapper, a SequenceFile keeps its classes through the sort" {
	mkdir in
	printf '10\n9\n' | mr-cat --to seq --key-class int --value-class null -o in/a
	job -inputformat SequenceFileInputFormat
	holds out/part-00000 '9\n10\n'
}

@test "-conf keeps final values from later files, but not from -D" {
	input 'x\n'
	property() { echo "<property><name> $1 </name><value>$2</value><final>$3</final></property>"; }
	echo "<configuration>$(property a '1&amp;' true; property b 1 false; property c 1 true)</configuration>" >1.xml
	echo "<configuration>$(property a 2 false; property b 2 false)<property name='mapred.reduce.tasks' value='0'/></configuration>" >2.xml
	job -D c=3 -conf 1.xml -conf 2.xml -mapper 'printenv c b a mapreduce_job_reduces'
	holds out/part-00000 '3\t\n2\t\n1&\t\n0\t\n'
	echo '<configuration><property>' >cut.xml
	exits 1 'cut.xml:2:' -conf cut.xml
}

@test "exit statuses are Hadoop's, and a failed task gets the debug script" {
	input 'x\n'
	mkdir in/sub old
	exits 5 'not a file' -input in -output out
	exits 5 'does not exist' -input in/a,missing -output out
	exits 5 'already exists' -input in/a -output old
	exits 1 'required' -input in
	exits 1 'nonsense' -nonsense
	exits 1 'diagnosis' -input 'in/[a]' -output out -mapper false -mapdebug 'echo diagnosis' \
		-D mapred.map.max.attempts=1
	[[ ! -e out/_SUCCESS ]]
	job -D mapred.input.dir.recursive=true -D stream.non.zero.exit.is.failure=false -mapper false
}

@test "what would change the result is refused by name" {
	input 'x\n'
	for option in -mapper -reducer -combiner -partitioner -inputformat -outputformat -inputreader; do
		exits 1 com.example.Thing -input in -output out -mapper cat "$option" com.example.Thing
	done
	exits 1 typedbytes -input in -output out -mapper cat -io typedbytes
	exits 1 hdfs -input hdfs://cluster/in -output out -mapper cat
	exits 1 group.comparator -input in -output out -D mapred.output.value.groupfn.class=X
	job -D mapreduce.map.memory.mb=4096 -D mapred.child.java.opts=-Xmx1g -mapper cat
}

@test "aggregate wraps sums, orders strings as Java does, and names a bad key or value" {
	printf '%s\t%b\n' LongValueSum:a 9223372036854775807 LongValueSum:a +1 \
		StringValueMax:b '\xf0\x9f\x98\x80' StringValueMax:b '\xef\xbd\x9e' \
		doublevaluesum:c 1e7 doublevaluesum:c ' 0.5' >pairs
	holds <(mr-reduce aggregate pairs) 'a\t-9223372036854775808\nb\t\xef\xbd\x9e\nc\t1.00000005E7\n'
	refused "'word'*LongValueSum:" mr-reduce aggregate <<<$'word\t1'
	refused "'1.5' is not a number" mr-reduce aggregate <<<$'LongValueMax:a\t1.5'
}

@test "aggregate groups by the whole key under a comparator, by either of its names" {
	printf 'LongValueSum:a.%s\t1\n' x y x >keyed
	for reducer in aggregate org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorReducer; do
		mr-streaming -D mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator \
			-D mapreduce.map.output.key.field.separator=. \
			-D mapreduce.partition.keycomparator.options=-k1,1 \
			-input keyed -output "out-$reducer" -mapper cat -reducer $reducer
		[[ $(<"out-$reducer/part-00000") == $'a.x\t2\na.y\t1' ]]
	done
}

@test "a glob that meets a directory it cannot list is refused" {
	local unprivileged=()
	((EUID != 0)) || unprivileged=(setpriv --bounding-set '-dac_override,-dac_read_search')
	mkdir -p days/{open,closed}
	echo line | tee days/{open,closed}/log
	chmod 0 days/closed
	run "${unprivileged[@]}" mr-streaming -input 'days/*/*' -output out -mapper cat
	chmod 700 days/closed
	[[ $status == 5 && $output == *'cannot list'* && ! -e out ]]
}

@test "a glob that goes on with literal names is refused at a directory it cannot search" {
	local unprivileged=()
	((EUID != 0)) || unprivileged=(setpriv --bounding-set '-dac_override,-dac_read_search')
	mkdir -p days/{open,closed}/web days/empty
	echo line | tee days/{open,closed}/{log,web/log} days/file
	for glob in 'days/*/log' 'days/*/web/log' 'days/*/web/*' 'days/{open,closed}/log'; do
		chmod 0 days/closed
		run "${unprivileged[@]}" mr-streaming -input "$glob" -output out -mapper cat
		chmod 700 days/closed
		[[ $status == 5 && $output == *': cannot '* && ! -e out ]]
	done
	mr-streaming -input 'days/*/log' -output out -mapper cat
	[[ $(wc -l <out/part-00000) == 2 ]]
}
