# What test/faults/sweep runs. `run` starts the processes under test, and the inputs are in `..`.
# shellcheck shell=bash disable=SC2016,SC2034 # the sweep expands and uses these

make_inputs() {
	awk 'BEGIN { for (i = 0; i < 4000; i++) print "key" i * 7919 % 4001, i }' >text &&
		awk 'BEGIN { for (i = 0; i < 90000; i++) printf "%-99d\n", i * 7919 % 90001 }' >big &&
		gzip -k text && sort text >sorted && mr-map words text | mr-sort >records &&
		mkdir halves && head -n 200 text >halves/a && tail -n 200 text >halves/b &&
		mr-run --map words --reduce sum -r 2 --work job halves >/dev/null
}

finds_disorder() {
	"$@"
	local status=$?
	return $((status < 2 ? !status : status))
}

# These replace the file `out`.
declare -A file_cases=(
	[cat]='run mr-cat --to rec --compress zstd -o out ../text.gz'
	[cat-seq]='run mr-cat --to seq --compress gzip -o ../seq ../records && mr-cat -o out ../seq'
	[split]='run mr-split --size 10K ../text >../list && mv ../list out'
	[sort]='run mr-sort -j2 -k2,2n -o out ../text'
	[sort-spilled]='run mr-sort -j2 -S8M -o out <../big'
	[sort-in-place]='run mr-sort -o out out ../text'
	[merge]='run mr-merge -j2 --batch-size 2 -o out ../sorted ../sorted ../sorted'
	[merge-linked]='ln -f out ../twin && run mr-merge -o out out ../sorted'
	[map]='run mr-map words -j2 --combine sum -o out ../text && mr-sort -o out out'
	[map-exec]='run mr-map exec:cat -o out ../text'
	[reduce]='run mr-reduce count,max -o out ../records'
	[reduce-exec]='run mr-reduce exec:cat -o out ../records'
	[join]='run mr-join -o out ../sorted ../sorted'
	[partition]='run mr-partition -j2 -r 3 -o out ../records'
	[status]='run mr-status --html -o out ../job'
	[task-rerun]='run mr-task rerun ../job map-00000 && cp ../job/attempts/*.rerun/output out'
)

# These write to standard output, so a failure may leave a part of the result.
declare -A stream_cases=(
	[sort-piped]='run mr-sort -j2 < <(cat ../text)'
	[sort-check]='run mr-sort -j2 -c ../sorted'
	[sort-check-disorder]='finds_disorder run mr-sort -C ../text'
	[status-json]='run mr-status --json ../job'
	[task-show]='run mr-task show ../job'
	[job-exec]='run mr-run --attempts 1 -j2 -r2 --map exec:cat --reduce "exec:tac" ../halves'
)

# These make the directory `out`. With --force, an older one is there.
declare -A directory_cases=(
	[partition-range]='run mr-partition -r 3 --by range --dir out < <(cat ../text)'
	[cat-mapfile]='run mr-cat --to mapfile -o out ../records'
	[job]='run mr-run --attempts 1 -j2 -r2 --map words --reduce sum --split-lines 200 \
		--lazy-output --force -o out ../halves'
	[job-streaming]='run mr-streaming -D mapreduce.map.maxattempts=1 \
		-D mapreduce.reduce.maxattempts=1 -input ../halves/a -output out -mapper cat -reducer cat'
)
