# Shared by the tests of mr-run, mr-task and mr-status.

# Three files, and in `expected` the count of their words by other tools.
make_corpus() {
	mkdir corpus
	seq 300 | awk '{ print "w" $1 % 7, "x" $1 % 31, "the" }' >corpus/a
	seq 200 | awk '{ print "w" $1 % 11, "the" }' >corpus/b
	echo 'the end' >corpus/c
	count_words corpus/* >expected
}

count_words() {
	awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\t" n[w] }' "$@" | sort
}

# program NAME: an executable shell script, from standard input.
program() {
	{ echo '#!/bin/sh' && cat; } >"$1"
	chmod +x "$1"
}

# mapper NAME: a mapper of words that first runs the shell text on standard input.
mapper() {
	{ cat && printf '%s\n' 'tr " " "\n" | sed "s/$/\t1/"'; } | program "$1"
}

is_gone() { [[ ! -e /proc/$1 || $(ps -o state= -p "$1") == Z ]]; }

# job DIR FILTER: ask jq about a job.
job() { mr-status --json "$1" | jq -cr "$2"; }

job_counter() { job "$1" ".counters[] | select(.name == \"$2\") | .value"; }

# The tasks that the latest run did not reuse.
rerun_tasks() { job "$1" '[.tasks[] | select(.reused | not) | .id] | join(" ")'; }
