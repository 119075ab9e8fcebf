#!/usr/bin/env bash
# mr-run - plan a MapReduce job as a Makefile, and have make run it.
#
# Whatever is done for each task or each record is C: see mr-task(1). This script and its parts
# start a fixed number of processes, however large the job.

# shellcheck source-path=SCRIPTDIR/mr-run
# shellcheck disable=SC2317 # the traps call functions
set -u
shopt -s extglob
version=@VERSION@

self=$(realpath -- "${BASH_SOURCE[0]}") || exit 2
tools=${self%/*}
# shellcheck source=options.bash
source "$tools/../libexec/mrkit/options.bash" || exit 2
# shellcheck source=check.bash
source "$tools/../libexec/mrkit/check.bash" || exit 2
# shellcheck source=directory.bash
source "$tools/../libexec/mrkit/directory.bash" || exit 2
# shellcheck source=steps.bash
source "$tools/../libexec/mrkit/steps.bash" || exit 2

child='' stop_signal=TERM caught='' outcome=''

die() {
	printf 'mr-run: %s\n' "$1" >&2
	exit 2
}

# bash acts on a signal only between commands or in wait, so long commands go through here.
interruptible() {
	local status=0
	"$@" <&0 &
	child=$!
	wait "$child" || status=$?
	child=''
	return "$status"
}

on_signal() {
	trap '' INT TERM HUP
	caught=$1
	if [[ $child ]]; then
		kill "-$stop_signal" "$child" 2>/dev/null
		wait "$child"
	fi
	[[ $outcome != failed ]] || outcome=interrupted
	exit 2
}

# $outcome is empty until tasks have started, and then says what to report if the script ends.
on_exit() {
	if [[ $outcome && ${option[notify]-} ]]; then
		MRKIT_JOB_STATE=$outcome MRKIT_JOB_NAME=$name MRKIT_JOB_DIR=$job MRKIT_JOB_OUTPUT=$output \
			sh -c "${option[notify]}" </dev/null >&2 {lock}>&- ||
			echo 'mr-run: warning: the --notify command failed' >&2
	fi
	if [[ $outcome == @(failed|interrupted) ]]; then
		quote "$0" "--resume=$job" "${replay[@]}"
		printf 'mr-run: the job %s; to resume it:\n ' "${outcome/interrupted/was interrupted}" >&2
		printf '%s\n' "$quoted" >&2
	elif [[ $temporary && ($outcome || ! -v option[resume]) ]]; then
		rm -rf -- "$job"
	fi
	if [[ $caught ]]; then
		trap - "$caught" EXIT
		kill "-$caught" $$
	fi
}

# make runs under mr-task, which follows the job. Each process ends if its parent is killed.
run_tasks() {
	local make_flags=-j$1 allocate=() status=0
	[[ ! $jobserver || $1 != "$slots" ]] || make_flags+=" $jobserver"
	if [[ -v option[slurm] && ! ${SLURM_JOB_ID-} ]]; then
		stop_signal=HUP # on which salloc also gives its nodes back
		allocate=(setpriv --pdeathsig HUP salloc --quiet --no-kill --ntasks="$1" --job-name="$name")
		((niceness <= 0)) || allocate+=(--nice="$niceness")
		allocate+=("${slurm_options[@]}")
	fi
	MAKEFLAGS=$make_flags GNUMAKEFLAGS='' MAKEFILES='' interruptible "${allocate[@]}" \
		"$tools/mr-task" --no-progress drive "$job" -- \
		setpriv --pdeathsig TERM make -f Makefile tasks </dev/null >&2 || status=$?
	stop_signal=TERM
	return "$status"
}

publish() {
	local status=0
	interruptible "$tools/mr-task" --no-progress publish "$job" || status=$?
	if ((status == 128 + 13)); then
		caught=PIPE # the reader has all that it wants
	elif ((status != 0)); then
		return 2
	fi
	outcome=succeeded
}

main() {
	local planned_slots status=0
	parse_options "$@"
	check_job

	trap on_exit EXIT
	trap 'on_signal INT' INT
	trap 'on_signal TERM' TERM
	trap 'on_signal HUP' HUP
	open_job_directory
	spool_pipes
	ship_files
	write_settings
	planned_slots=$("$tools/mr-task" plan "$job") || exit 2
	[[ ! $callers_umask ]] || umask "$callers_umask"

	if [[ -v option[dry-run] ]]; then
		"$tools/mr-task" show "$job" || exit 2
	elif [[ ! -v option[makefile] ]]; then
		outcome=failed
		run_tasks "$planned_slots" && publish || status=2
		[[ ! -v option[stats] ]] || "$tools/mr-status" --counters "$job" >&2
	fi
	exit "$status"
}

main "$@"
