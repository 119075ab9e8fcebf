#!/usr/bin/env bats
# Runs the programs built from test/unit/*_test.c.

load common

run_unit_tests() {
	local source name failed=()
	for source in "$ROOT"/test/unit/*_test.c; do
		name=$(basename "$source" .c)
		echo "== $name"
		"$BUILD/unit/$name" || failed+=("$name")
	done
	echo "failed: ${failed[*]}"
	((${#failed[@]} == 0))
}

@test "the unit tests pass" {
	run_unit_tests
}

@test "the unit tests pass with the baseline CPU's code" {
	skip_if_instrumented
	MRKIT_CPU=baseline run_unit_tests
}
