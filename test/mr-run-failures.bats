#!/usr/bin/env bats
# Jobs whose tasks fail, stall or are killed, and resuming them.
# shellcheck disable=SC2016 # the commands are for the tasks' shells

load common
load job

setup() {
	common_setup
	make_corpus
}

# Starts a job whose last map hangs while `hang` exists, with a child that has left its session.
start_hanging_job() {
	touch hang
	mapper map <<-'END'
		if [ "$MRKIT_PART" = 2 ] && [ -e hang ]; then
			setsid sleep 60 &
			echo "$$ $!" >pids.new && mv pids.new pids && wait
		fi
	END
	set -m
	# Tests that were started in the background have inherited an ignored SIGINT.
	env --default-signal=INT mr-run --map exec:./map --reduce sum -j 1 -o out "$@" corpus 2>errors 3>&- &
	driver=$!
	set +m
	eventually test -e pids
}

group_is_gone() { ! pgrep --runstates R,S,D,T -g "$1" >/dev/null; }

hanging_processes_end() {
	local pid list
	read -ra list <pids
	for pid in "${list[@]}"; do eventually is_gone "$pid"; done
}

@test "a task is tried again, and only the attempt that commits counts" {
	mapper map <<-'END'
		echo reporter:counter:mine,runs,1 >&2
		[ "$MRKIT_ATTEMPT" = 3 ] || { echo "junk	1"; exit 1; }
	END
	mr-run --map exec:./map --reduce sum -o out corpus
	cmp out/part-00000 expected
	[[ $(job_counter out runs) == 3 && $(job_counter out 'Failed map tasks') == 6 ]]
}

@test "a failure shows the task, its input, its log, and commands that rerun it and resume" {
	mapper map <<<'[ "$MRKIT_PART" != 1 ] || [ -e mended ] || { echo "the last words" >&2; exit 3; }'
	run -2 mr-run --map exec:./map --reduce sum -j 1 -o out corpus
	[[ $output == *'map-00001 failed after 4 attempts'*corpus/b*'the last words'* && ! -e out ]]
	rerun=$(sed -n 's/.*to rerun this task alone: //p' <<<"$output") resume=${lines[-1]}
	refused 'the last words' eval "$rerun"
	touch mended
	eval "$rerun"
	eval "$resume"
	cmp out/part-00000 expected
	[[ $(rerun_tasks out) == 'map-00001 map-00002 reduce-00000' && -z $(find . -name '.mr-run*') ]]
}

@test "a job that read a pipe resumes from its copy" {
	run -2 mr-run --map words --reduce 'exec:test -e mended && cat' --attempts 1 <corpus/c
	touch mended
	[[ $(eval "${lines[-1]}" </dev/null) == $'end\t1\nthe\t1' ]]
}

@test "bad data is not tried again, but a killed tool is" {
	refused 'failed after 1 attempt*pear' mr-run --from kv --reduce sum <<<$'k\tpear'
	mapper map <<<'[ "$MRKIT_ATTEMPT" != 1 ] || kill -KILL $PPID'
	mr-run --map 'exec:exec ./map' --reduce sum corpus | cmp - expected
}

@test "a mapper's status can be accepted, and the failure says how" {
	refused '--accept-status' mr-run --map 'exec:grep end' --attempts 1 corpus
	[[ $(mr-run --map 'exec:grep end' --accept-status 1 corpus | cut -f1) == 'the end' ]]
}

@test "--timeout ends an attempt that stalls, with all its children, but not one that reports" {
	mapper map <<-'END'
		[ "$MRKIT_ATTEMPT" != 1 ] || { setsid sleep 60 & echo $$ $! >pids; wait; }
		for _ in 1 2 3 4 5 6 7 8; do echo reporter:status:alive >&2; sleep 0.2; done
	END
	mr-run --map exec:./map --reduce sum --timeout 0.7 -o out corpus/c
	hanging_processes_end
	[[ $(job out '.attempts[0].cause') == 'timed out'* && $(job out '.attempts[1].status') == alive ]]
}

@test "--task-memory limits the user's processes" {
	skip_if_instrumented
	hog='exec:dd if=/dev/zero of=/dev/null bs=400M count=1 iflag=count_bytes'
	mr-run --map "$hog" corpus/c
	refused 'memory exhausted' mr-run --map "$hog" --task-memory 200M --attempts 1 corpus/c
}

@test "failed tasks are tolerated only up to the percentage, and loudly" {
	mapper map <<<'[ "$MRKIT_PART" != 1 ] || exit 1'
	refused 'map-00001 failed' mr-run --map exec:./map --attempts 1 --tolerate 33 corpus
	mr-run --map exec:./map --reduce sum --attempts 1 --tolerate 34 --total-order -r 2 corpus \
		2>errors | cmp - <(count_words corpus/a corpus/c)
	grep -q 'WARNING: map-00001 failed' errors
}

@test "bad records are found, saved and skipped, up to the limit" {
	seq 20 >in
	crash='exec:awk "/^(7|20)$/ { exit 1 } 1"'
	mr-run --map "$crash" -k1n --skip-bad-records 2 -o out in 2>errors
	cut -f1 out/part-00000 | cmp - <(grep -vxE '7|20' in)
	[[ $(cut -f1 out/_logs/skipped/map-00000) == $'7\n20' ]]
	grep -q 'WARNING: map-00000 skipped 2 bad records' errors
	[[ $(job out .incomplete) == true && $(job_counter out 'Map skipped records') == 2 ]]
	refused 'map-00000 failed' mr-run --map "$crash" --skip-bad-records 1 --attempts 1 in
	refused 'map-00000 failed' mr-run --map exec:false --skip-bad-records 99 --attempts 1 in
}

@test "a straggler gets a twin, and exactly one commits" {
	mapper map <<-'END'
		echo reporter:counter:mine,runs,1 >&2
		[ "$MRKIT_PART.$MRKIT_ATTEMPT" != 0.1 ] || { echo $$ >pids; exec sleep 60; }
	END
	mr-run --map exec:./map --reduce sum --speculate -j 2 -o out corpus
	cmp out/part-00000 expected
	hanging_processes_end
	[[ $(job out '[.attempts[] | select(.task == "map-00000") | .state]') == '["killed","succeeded"]' ]]
	[[ $(job_counter out runs) == 3 ]]
}

@test "the debug script sees the log, and --notify the outcome" {
	refused 'debugging OOPS' mr-run --map 'exec:echo oops >&2; false' --attempts 2 \
		--debug-script 'f() { echo debugging $(grep -m1 -x oops "$1" | tr a-z A-Z); }; f' \
		--notify 'echo $MRKIT_JOB_STATE >>ends' corpus/c
	mr-run --name nightly --notify 'echo $MRKIT_JOB_NAME $MRKIT_JOB_STATE >>ends' corpus/c
	[[ $(<ends) == $'failed\nnightly succeeded' ]]
}

@test "a launcher's status counts for nothing" {
	program launch <<<'mkdir lost 2>/dev/null && exit 0; "$@"; exit 9'
	mr-run --launcher ./launch --map words --reduce sum -o out corpus
	cmp out/part-00000 expected
	[[ $(job out '.attempts[0].cause') == 'the attempt was lost'* ]]
}

@test "resuming reruns what a change affects, and only that" {
	mapper map <<<''
	program reduce <<<'cat'
	again() {
		mr-run --map exec:./map --reduce exec:./reduce --work job --resume "$@" corpus >got
		rerun_tasks job
	}
	all='map-00000 map-00001 map-00002 reduce-00000'
	[[ $(again) == "$all" && $(again -j 1 -S 50M --attempts 2) == '' ]]
	echo '# mended' >>reduce
	[[ $(again) == reduce-00000 ]]
	echo 'THE END' >corpus/c
	[[ $(again) == 'map-00002 reduce-00000' ]]
	grep -q END got
	rm corpus/c
	[[ $(again) == reduce-00000 ]]
	run -1 grep -q END got
	echo back >corpus/c
	echo '# mended' >>map
	[[ $(again) == "$all" && $(again -D a=1) == "$all" ]]

	shipping=(--file map --file reduce --file expected)
	[[ $(again "${shipping[@]}") == "$all" && $(again "${shipping[@]}") == '' ]]
	echo '# mended again' >>reduce
	[[ $(again "${shipping[@]}") == reduce-00000 ]]
	echo more >>expected
	[[ $(again "${shipping[@]}") == "$all" ]]
}

@test "resuming reruns a task whose output a crash has cut short" {
	command=(mr-run --map exec:cat --work job --resume corpus/b corpus/c)
	"${command[@]}" >expected
	for task in map-00001 reduce-00000; do
		truncate -s -3 "job/done/$task/output"
		"${command[@]}" | cmp - expected
		[[ $(rerun_tasks job) == "$task"* ]]
	done
}

@test "--work takes over only a job directory, and starts afresh without --resume" {
	refused 'neither empty nor a job directory' mr-run --work corpus corpus/c
	refused 'inside the job directory' mr-run --work corpus/job corpus
	mr-run --work job corpus/c
	mr-run --work job corpus/c
	[[ $(rerun_tasks job) == 'map-00000 reduce-00000' ]]
}

@test "Ctrl-C ends every child, and the job resumes" {
	start_hanging_job
	kill -INT -- "-$driver"
	wait "$driver" || [[ $? == 130 ]]
	hanging_processes_end
	rm hang
	eval "$(tail -n 1 errors)"
	cmp out/part-00000 expected
	[[ $(rerun_tasks out) == 'map-00002 reduce-00000' ]]
}

@test "a running job shows as such and keeps its directory to itself; SIGKILL ends all of it" {
	start_hanging_job --work job
	[[ $(job job '[.state, .stages[0].succeeded, .stages[0].running]') == '["running",2,1]' ]]
	refused 'another run' mr-run --work job --resume corpus
	kill -KILL "$driver"
	hanging_processes_end
	eventually flock -n job/job.lock true
	[[ $(job job .state) == interrupted ]]
	rm hang
	mr-run --map exec:./map --reduce sum -o out --work job --resume corpus
	cmp out/part-00000 expected
	[[ $(rerun_tasks out) == 'map-00002 reduce-00000' ]]
}

@test "an input that changes size after the plan fails the job, and resuming plans again" {
	for size in +1 -2; do
		rm -rf out changed
		mapper map <<<"[ \$MRKIT_PART != 0 ] || [ -e changed ] || { : >changed; truncate -s $size corpus/b; }"
		run -2 mr-run --map exec:./map --reduce sum -j 1 -o out corpus
		[[ $output == *'failed after 1 attempt'*'corpus/b: has changed size'* && ! -e out ]]
		eval "${lines[-1]}"
		[[ $(job_counter out 'Bytes Read') == "$(cat corpus/* | wc -c)" ]]
	done
}

@test "whichever process is killed, and when, the output is the old or the right one, and resumes" {
	export ASAN_OPTIONS=detect_leaks=0 # LeakSanitizer spins for ever if its own tracer is killed
	RANDOM=${MRKIT_SEED:-1}
	echo "MRKIT_SEED=${MRKIT_SEED:-1}"
	command=(mr-run --map words --reduce sum --split-size 2K -r 2 --work job --force -o out corpus)
	start=${EPOCHREALTIME/./}
	"${command[@]}"
	span_ms=$(((${EPOCHREALTIME/./} - start) / 1000))
	for ((kills = 0; kills < ${MRKIT_ROUNDS:-6}; )); do
		rm -rf job out
		mkdir out && echo old >out/part-00007
		set -m
		"${command[@]}" --attempts $((1 + RANDOM % 2)) 3>&- &
		driver=$!
		set +m
		pause_ms=$((RANDOM % span_ms))
		sleep "${pause_ms}e-3"
		mapfile -t pids < <(pgrep --runstates R,S,D -g "$driver")
		if ((${#pids[@]} == 0)); then
			span_ms=$((pause_ms + 1))
		elif kill -KILL "${pids[RANDOM % ${#pids[@]}]}"; then
			kills=$((kills + 1)) span_ms=$((span_ms + span_ms / 20 + 1))
		fi
		if wait "$driver"; then [[ -e out/_SUCCESS ]]; fi
		eventually group_is_gone "$driver"
		if [[ ! -e out/_SUCCESS ]]; then
			[[ $(cat out/*) == old ]]
			"${command[@]}" --resume
		fi
		sort out/part-* | cmp - expected
		[[ $(ls -A) == $'corpus\nexpected\njob\nout' && -z $(ls -A "$TMPDIR") ]]
	done
}
