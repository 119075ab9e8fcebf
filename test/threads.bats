#!/usr/bin/env bats
# Each threaded path gives the same bytes on four threads as on one. The inputs are just large
# enough to start the threads, since these are the tests that run under ThreadSanitizer.
# shellcheck disable=SC2016 # the commands are for an inner shell

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$BUILD/bench/generate" logs 7000000 >./logs
	"$BUILD/bench/generate" csv 3000000 >./csv
}

# same_on_threads COMMAND: $threads stands for -j and -S in it.
same_on_threads() {
	ln -sf "$BATS_FILE_TMPDIR"/{logs,csv} .
	threads='-j1 -S64M' bash -o pipefail -c "$1" >one
	threads='-j4 -S8M' bash -o pipefail -c "$1" >four
	[[ -s one ]]
	cmp one four
}

@test "sorting a file by keys" { same_on_threads 'mr-sort $threads -s -k2,2 -k6,6nr logs'; }
@test "sorting copies" { same_on_threads 'cut -d" " -f2,3,7 logs | mr-sort $threads'; }
@test "sorting long lines" { same_on_threads 'base64 -w 40000 logs | mr-sort $threads'; }
@test "sorting a pipe" { same_on_threads 'cat logs | mr-sort $threads'; }
@test "sorting a table" { same_on_threads 'mr-sort $threads --csv -k3,3 -k4,4nr csv'; }
@test "merging" { same_on_threads 'sort csv >a && mr-merge $threads a a <(cat a)'; }
@test "converting" { same_on_threads 'mr-cat $threads --to seq csv | mr-cat $threads --to rec'; }
@test "compressing" { same_on_threads 'bgzip <csv | mr-cat $threads -S64M --compress zstd'; }
@test "decompressing" {
	same_on_threads 'head -c 250000 csv | bzip2 -1 >c.bz2 && mr-cat -o c.zst csv && mr-cat $threads -S1G c.bz2 c.zst'
}
@test "partitioning" { same_on_threads 'mr-map lines csv | mr-partition $threads -r 5'; }
@test "partitioning by range, through spills" {
	same_on_threads 'mr-partition $threads --by range -r 40 csv'
}
@test "partitioning into a directory" {
	same_on_threads 'rm -rf d && mr-partition $threads -S32M -r 16 --dir d csv && cat d/*'
}
@test "reading a record file" {
	same_on_threads 'mr-cat --to rec --compress lz4 -o r csv && mr-cat $threads --info r'
}
@test "mapping and combining" {
	same_on_threads 'mr-map $threads --csv fields:3:4 --combine sum csv | mr-sort $threads | mr-reduce sum'
}
@test "reducing" {
	same_on_threads 'mr-map --csv fields:3:4 csv | mr-sort >a && mr-reduce $threads count,sum,last a &&
		mr-reduce $threads -S80M median,collect,top:2 a'
}
@test "joining" {
	same_on_threads 'mr-map lines logs | mr-sort | mr-cat >a && mr-join $threads -S128M --full a <(sed 1~3d a)'
}
@test "checking the order" {
	same_on_threads 'sort logs >a && mr-sort $threads -c a && sed -i 40000p a && ! mr-sort $threads -cu a 2>&1'
}
