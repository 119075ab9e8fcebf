#!/usr/bin/env bats
# The data flow of a job, and its command line.
# shellcheck disable=SC2016 # the commands are for the tasks' shells

load common
load job

setup() {
	common_setup
	make_corpus
}

@test "a word count goes to standard output in key order, and leaves nothing behind" {
	mr-run --map words --reduce sum corpus | cmp - expected
	[[ -z $(ls -A "$TMPDIR") ]]
}

@test "the result does not depend on splits, parts, threads, memory or combining" {
	for options in '--split-size 1K -r 3' '-j 1 -S 8M' '-j 5 --split-lines 90' \
		'--combine none -r 2' '--total-order -r 3 --split-size 2K' '--compress-maps zstd -r 2'; do
		# shellcheck disable=SC2086 # several words
		mr-run --map words --reduce sum $options corpus | cmp - expected
	done
}

@test "-o makes every part, _SUCCESS and the history" {
	mr-run --map words --reduce sum -r 3 -o deep/out corpus/c
	[[ $(cd deep/out && echo *) == '_SUCCESS _logs part-00000 part-00001 part-00002' ]]
	[[ $(sort deep/out/part-*) == $'end\t1\nthe\t1' && $(ls -A deep) == out ]]
	[[ $(job deep/out .state) == succeeded ]]
}

@test "--lazy-output leaves out empty parts" {
	echo one | mr-run --map words --reduce sum -r 4 --lazy-output -o out
	parts=(out/part-*)
	[[ ${#parts[@]} == 1 && $(<"${parts[0]}") == $'one\t1' ]]
}

@test "pipes are inputs, and no input gives empty parts" {
	mr-run --map words --reduce sum - <(cat corpus/b) corpus/c <corpus/a | cmp - expected
	mkdir nothing
	mr-run --map words --reduce sum -r 2 -o out nothing
	[[ -f out/part-00001 && -z $(cat out/part-*) ]]
}

@test "values reach the reducer in input order" {
	seq 500 | sed 's/^/k\t/' >in
	mr-run --from kv --split-size 300 -j 3 --reduce exec:cat in | cmp - in
}

@test "with no reducers, each map writes a part unsorted" {
	mr-run --map 'exec:tac | sed "s/$/\tv/"' -r 0 -o out corpus
	tac corpus/b | sed 's/$/\tv/' | cmp - out/part-00001
	[[ -e out/part-00002 && ! -e out/part-00003 ]]
}

@test "a secondary sort keeps each group in one part, and in order" {
	seq 200 | awk '{ print "u" $1 % 9 "\t" $1 "\t" $1 }' >in
	mr-run --map exec:cat --key-fields 2 -k1,1 -k2,2nr --group-key 1,1 --reduce first -r 3 \
		--split-size 500 in | awk '{ print $1, $NF }' >got
	tail -n 9 in | awk '{ print $1, $NF }' | sort | cmp - got
}

@test "a partition key that could divide a group is refused" {
	refused 'could divide a group' mr-run -k1,1 -k2,2 --group-key 1,1 --partition-key 2,2 corpus
	refused 'could divide a group' mr-run -k1,1f --partition-key 1,1 corpus
	mr-run -k1,2 --partition-key 1,1f -r 2 corpus/c
}

@test "the parts of a total order are sorted end to end, and of like size" {
	seq 3000 | sed 's/$/\tv/' >in
	mr-run --from kv --total-order -k1,1nr -r 4 --split-size 8K -o out in
	cat out/part-* | cmp - <(tac in)
	for part in out/part-*; do (($(wc -l <"$part") > 400)); done
}

@test "each input is read by the mapper before it, with that mapper's options" {
	printf 'item,count\nthe,10\n' >extra.csv
	[[ $(mr-run --reduce sum --map words corpus/c --map fields:item:count --csv extra.csv) == \
		$'end\t1\nthe\t11' ]]
}

@test "a table's header reaches every split, when a mapper names a column" {
	{ echo 'Sales' && echo 'item;price' && seq 300 | awk '{ print "\"i;" $1 % 2 "\";1" }'; } >in
	[[ $(mr-run --map fields:item:price --csv --reduce sum --split-size 500 in) == $'i;0\t150\ni;1\t150' ]]
}

@test "a combiner of the user's runs in each map" {
	program add <<-'END'
		awk '{ n[$1] += $2 } END { for (w in n) print w "\t" n[w] }' | sort
	END
	mr-run --map words --combine exec:./add --reduce exec:./add --split-size 2K -o out corpus
	cmp out/part-00000 expected
	(($(job_counter out 'Reduce input records') < 200))
	[[ $(job_counter out 'Combine input records') == 1302 ]]
	[[ $(job_counter out 'Combine output records') == "$(job_counter out 'Reduce input records')" ]]
}

@test "a built-in combines by itself, through partial states" {
	mr-run --map words --reduce count --stats -j 1 corpus 2>stats | cmp - expected
	[[ $(counter 'Map input records' stats) == 501 && $(counter 'Map output records' stats) == 1302 ]]
	[[ $(counter 'Reduce input records' stats) == "$(wc -l <expected)" ]]
}

@test "a partitioner of the user's chooses the parts" {
	mr-run --map words --reduce sum --partitioner 'exec:sed "s/^the.*/1/; t; s/.*/0/"' -r 2 -o out corpus
	grep ^the expected | cmp - out/part-00001
}

@test "jobs chain through rec, and parts can be compressed" {
	mr-run --map words --reduce sum --to rec -r 2 -o first corpus
	mr-run --compress gzip -o second first
	gzip -dc second/part-00000.gz | cmp - expected
	mr-run --map words --reduce sum --to seq -r 2 corpus | mr-cat | cmp - expected
}

@test "--force replaces only a job's output, and never an input" {
	mr-run --map words --reduce sum -r 2 -o out corpus/c
	refused 'exists' mr-run -o out corpus
	refused 'holds the input' mr-run --force -o out out
	ln -s out/part-00000 link
	refused 'holds the input' mr-run --force -o out link
	refused 'failed' mr-run --force --map exec:false -o out corpus/c
	[[ -e out/part-00001 ]]
	mr-run --force --map words --reduce sum -o out corpus
	cmp out/part-00000 expected
	[[ ! -e out/part-00001 ]]
	touch out/thesis.tex
	refused 'thesis.tex' mr-run --force -o out corpus
}

@test "every problem is reported at once" {
	mkdir out
	run -2 mr-run --map wrods --reduce exec:./nowhere -r many --frobnicate -k 0 -o out one two
	for problem in wrods nowhere many frobnicate 'out exists' 'one: No such' 'two: No such'; do
		[[ $output == *"$problem"* ]]
	done
	[[ -z $(ls -A out) ]]
}

@test "odd names and commands stay text" {
	odd=$'a b\'c"$(touch hit)%#:\n\1job\1\\*'
	mkdir "$odd"
	echo x >"$odd/$odd"
	cd "$odd"
	mr-run --map 'exec:printf "%s\t" "$v" | cksum; cat >/dev/null' -D "v=$odd" --name "$odd" \
		--work "job $odd" -o "out $odd" -T . -- "$odd"
	[[ $(cut -f1 "out $odd/part-00000") == "$(printf '%s\t' "$odd" | cksum)" ]]
	[[ -z $(find .. -name hit) ]]
}

@test "odd names and keys stay text in a Makefile, in printed commands and in the report" {
	odd=$'<b>a b\'c"$(touch hit)$(shell touch hit)`touch hit`%s%#:;\n\\*'
	key=${odd//$'\n'/}
	printf '%s\t1\n' "$key" "$key" >"$odd"
	job=(mr-run --from kv --map exec:cat --reduce sum --total-order -r 2 --name "$odd" -o "out$odd" "$odd")
	"${job[@]}" --makefile "plan$odd"
	make -C "plan$odd"
	[[ $(cat "out$odd"/part-*) == "$key"$'\t2' ]]
	mr-status --html "out$odd" >page
	grep -q '&#60;b&#62;a b&#39;c&#34;' page
	run -1 grep '<b>a b' page

	job=(mr-run --map 'exec:test -e mended && cat' --from kv --attempts 1 -o "again$odd" "$odd")
	run -2 "${job[@]}" --work "job$odd"
	touch mended
	eval "$(sed -n 's/.*to rerun this task alone: //p' <<<"$output")"
	eval "${lines[-1]}"
	cmp "again$odd/part-00000" "$odd"
	[[ -z $(find . -name hit) ]]
}

@test "commands run in the caller's directory, with settings, a task id and a private TMPDIR" {
	printf '# a job file\r\nmy.size = 3\r\ncolour=red\r\n' >job.conf
	program tell <<-'END'
		echo "$PWD $my_size $colour $E $MRKIT_TASK_ID $mapreduce_task_ismap ${MAKEFLAGS-none}"
		[ "$TMPDIR" != "$CALLERS" ] && touch "$TMPDIR/litter" "$MRKIT_SCRATCH/shared"
		echo side >"$MRKIT_OUTPUT_DIR/notes"
	END
	CALLERS=$TMPDIR mr-run --map exec:./tell --settings job.conf -D colour=blue --env 'E=a b' \
		--work job -o out corpus/c
	[[ $(cut -f1 out/part-00000) == "$PWD 3 blue a b map-00000 true none" ]]
	[[ -e job/scratch/shared && $(<out/notes) == side && -z $(find job -name litter) ]]
}

@test "shipped files and archives appear in each attempt's own directory" {
	mkdir tree && echo packed >tree/data && tar czf bundle.tgz tree
	printf '#!/bin/sh\ncat lib/tree/data; ls\n' >show
	[[ $(mr-run --file 'show#run' --archive 'bundle.tgz#lib' --map exec:./run corpus/c | xargs) == \
		'lib packed run' ]]
}

@test "an archive cannot write outside its directory" {
	mkdir outside && echo bad >payload && ln -s "$PWD/outside" door
	echo safe >victim && ln payload twin && chmod 500 outside
	tar cPf dots.tar --transform 's,payload,../../../outside/payload,' payload
	tar cf link.tar door && tar rf link.tar --transform 's,payload,door/payload,' payload
	tar cPf hard.tar --transform "s,^payload,$PWD/victim,RS" payload twin && tar --delete -f hard.tar payload
	for archive in dots.tar link.tar hard.tar; do
		refused 'cannot unpack' mr-run --archive $archive --map exec:cat --work job corpus/c
	done
	tar cPf absolute.tar --transform "s,payload,$PWD/outside/payload," payload door
	mr-run --archive 'absolute.tar#lib' --map exec:cat --work job corpus/c
	[[ $(<"job/files/lib$PWD/outside/payload") == bad ]]
	mr-run --work job corpus/c # which removes the link, and must not follow it
	[[ -z $(ls outside) && $(stat -c %a outside) == 500 && $(stat -c %h victim) == 1 ]]
}

@test "a job's data is private wherever its directory is, and its output follows the umask" {
	umask 0
	mkdir ours
	# Lists the files of the job that another user could reach and read.
	program exposed <<-'END'
		find "$MRKIT_JOB_DIR" ! -perm /077 -prune -o -type f ! -name make.log -print
	END
	for place in -j1 --work=new --work=ours; do
		mr-run --map exec:./exposed --file exposed --env SECRET=1 $place --force -o out - <corpus/c
		[[ ! -s out/part-00000 && $(stat -c %a out out/part-00000 | xargs) == '777 666' ]]
	done
	[[ $(stat -c %a new ours | xargs) == '700 777' ]]
}

@test "--priority sets the niceness of the tasks" {
	[[ $(mr-run --priority very-low --map exec:nice corpus/c | cut -f1) == 19 ]]
}

@test "--dry-run prints pipelines that share the budget, and does nothing" {
	run -0 mr-run -n --map exec:cat -j 2 -S 128M -r 2 -o out corpus
	[[ $(grep -c '^mr-map exec:cat .* | mr-sort .* | mr-partition ' <<<"$output") == 3 ]]
	[[ $(grep -c '^mr-merge .* | mr-reduce ' <<<"$output") == 2 ]]
	[[ $(sed -n 2p <<<"$output" | grep -oE -- '-S [0-9]+' | awk '{ n += $2 } END { print n }') == 6[2-4] ]]
	[[ ! -e out && -z $(ls -A "$TMPDIR") ]]
}

@test "the plan can be written out as a Makefile that runs alone" {
	mr-run --makefile plan --map words --reduce sum --split-size 2K -o out corpus
	[[ ! -e out ]]
	run -1 grep corpus plan/Makefile
	make -C plan -j2
	cmp out/part-00000 expected
}

@test "under make -j, the slots come from the jobserver" {
	# Each task waits for the other two, and counts the tokens that are left.
	mapper meet <<-'END'
		touch "$MRKIT_SCRATCH/$MRKIT_TASK_ID"
		until [ "$(ls "$MRKIT_SCRATCH" | wc -l)" = 3 ]; do sleep 0.02; done
	END
	printf 'all:\n\t+mr-run --map exec:./meet --reduce sum --timeout 20 --attempts 1 corpus >got\n' >Makefile
	make -j3
	cmp got expected

	# Here another recipe holds one of the two slots throughout.
	mapper alone <<<'mkdir busy && sleep 0.1 && rmdir busy || exit 1'
	printf 'all: hold job\nhold:\n\tcat gate\njob:\n\t+%s; echo >gate\n' \
		'mr-run --map exec:./alone --reduce sum --attempts 1 corpus >got' >Makefile
	mkfifo gate
	make -j2
	cmp got expected
}

@test "a reader that stops early ends the job quietly" {
	seq 400000 >in
	mr-run in 2>errors | head -n 1
	[[ ${PIPESTATUS[0]} == 141 && ! -s errors && -z $(ls -A "$TMPDIR") ]]
}

@test "planning many tasks makes a few short lines and one file for each" {
	seq 10000 >in
	mr-run --makefile plan --split-lines 1 -r 200 in
	(($(find plan | wc -l) < 10250 && $(wc -c <plan/Makefile) < 200000))
	[[ $(mr-task show plan | awk 'length < 1000 && /^mr-/' | wc -l) == 10201 ]]
}

@test "a terminal shows the progress of each stage" {
	mapper slow <<<'sleep 1.3'
	script -qec 'mr-run --map exec:./slow --reduce sum -o out corpus/c' screen </dev/null
	grep -q 'map [0-9]*% (0/1)  reduce 0% (0/1)' screen
}
