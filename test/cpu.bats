#!/usr/bin/env bats
# Every CPU's code gives the same bytes. `make test-portable` and `make test-arm64` also name a
# build to compare with, in MRKIT_OTHER_BUILD.

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for kind in hundred logs csv floats urls; do
		"$BUILD/bench/generate" $kind 300000 >"./$kind"
	done
	cat "$ROOT"/lib/*/*.c >source
	awk -F, '{ print $1 ",\"" $6 ",\n\"\"" $3 "\"\"\"," $4 }' csv >quoted
}

# Prints a checksum for each command that has vector code under it.
checksums() (
	set -eo pipefail
	cd "$BATS_FILE_TMPDIR"
	while read -r command; do
		echo "$command"
		bash -o pipefail -c "$command" </dev/null | cksum
	done <<-'EOF'
		mr-sort hundred source
		mr-sort urls urls urls
		cut -c5-28 floats logs | tr -d :TZ- | mr-sort -n
		mr-sort -fu source
		mr-sort -V source
		mr-sort -g floats
		mr-sort -s -k2,2 -k6,6nr logs
		mr-sort --csv -k2,2 -k3,3nr quoted
		mr-merge <(sort source) <(sort logs) <(sort hundred)
		mr-map -j1 words source
		mr-map words --combine sum source | mr-sort | mr-reduce sum
		mr-map --csv fields:2:3 quoted | mr-sort | mr-reduce --escape count,sum
		mr-map -j1 lines logs | mr-partition -j1 -r 5 | mr-cat
	EOF
)

@test "the baseline CPU's code gives the same bytes" {
	checksums >chosen
	MRKIT_CPU=baseline checksums >plain
	diff chosen plain
}

@test "another build gives the same bytes" {
	[[ -n ${MRKIT_OTHER_BUILD:-} ]] || skip "see make test-portable"
	checksums >this
	PATH=$MRKIT_OTHER_BUILD/bin:$PATH checksums >other
	diff this other
}
