#!/usr/bin/env bats
# mr-run on a real Slurm of three nodes, each in namespaces of its own. Needs root.
# shellcheck disable=SC2016 # the commands are for the tasks' shells

load ../common
load ../job

slurm_up() { "$BATS_TEST_DIRNAME/slurm-up" "$1" "$CLUSTER" "${@:2}"; }

setup_file() {
	CLUSTER=$(mktemp -d /tmp/mrkit-slurm.XXXXXX)
	export CLUSTER
	slurm_up start 3 3>&-
}

teardown_file() {
	slurm_up stop
	rm -rf "$CLUSTER"
}

setup() {
	common_setup
	make_corpus
	count=(--map exec:./map --reduce sum --split-lines 50 -r 3)
}

# The first attempts on the nodes that match $1 hang, each holding a lock that shows it is alive.
hanging_mapper() {
	mapper map <<-END
		case \$(hostname).\$MRKIT_ATTEMPT in
		$1.1) exec flock "alive.\$(hostname).\$MRKIT_PART" sleep 300 ;;
		esac
	END
}

start_job() {
	"$BATS_TEST_DIRNAME/slurm-up" run "$CLUSTER" head \
		mr-run --slurm -j 6 "${count[@]}" "$@" -o out corpus 2>errors 3>&- &
	driver=$!
}

hanging() { (($(find . -name 'alive.*' | wc -l) >= $1)); }
queue_is_empty() { [[ -z $(slurm_up run head squeue --noheader) ]]; }

nothing_is_left() {
	for lock in alive.*; do flock -w 15 "$lock" true; done
	eventually queue_is_empty
}

@test "tasks run on every node, and the output is that of a local run" {
	mapper map <<<'sleep 0.3'
	start_job
	wait "$driver"
	[[ $(job out '[.attempts[].host | select(. != "")] | unique | join(" ")') == 'n1 n2 n3' ]]
	mr-run "${count[@]}" -j 6 -o local corpus
	diff -r --exclude=_logs local out
	eventually queue_is_empty
}

@test "a job inside an allocation uses it" {
	slurm_up run head salloc --quiet -n 6 sh -c \
		'echo "$SLURM_JOB_ID" >outer; exec "$@"' sh \
		mr-run --slurm --map 'exec:echo "$SLURM_JOB_ID"' --reduce count corpus >got
	[[ $(<got) == "$(<outer)"$'\t3' ]]
}

@test "ending mr-run leaves no task and no allocation" {
	hanging_mapper 'n?'
	for signal in TERM KILL; do
		rm -f alive.*
		start_job
		eventually hanging 6
		kill "-$signal" "$driver"
		wait "$driver" || true
		nothing_is_left
		[[ ! -e out ]]
	done
}

@test "scancel leaves no task, and the job resumes" {
	hanging_mapper 'n?'
	start_job --name doomed --work job
	eventually hanging 6
	slurm_up run head scancel --name doomed
	wait "$driver" && false
	nothing_is_left
	mapper map <<<''
	slurm_up run head bash -c "$(tail -n 1 errors)"
	sort out/part-* | cmp - expected
}

@test "a node that dies in the middle of the job does not change the result" {
	hanging_mapper n2
	start_job --no-speculate
	eventually hanging 1
	slurm_up crash n2
	wait "$driver"
	sort out/part-* | cmp - expected
	[[ $(job out '[.attempts[] | select(.state == "failed") | .host][0]') == n2 ]]
}
