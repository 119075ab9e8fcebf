# A quick form of test/faults/sweep. With MRKIT_ROUNDS set, every call is failed in its turn.
load common

setup_file() {
	[[ -n ${MRKIT_INSTRUMENTED:-} ]] ||
		"${CC:-cc}" -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/shim.so" "$ROOT/test/faults/shim.c" -ldl
}

@test "a failed call gives the right output, or an error with nothing lost or left behind" {
	skip_if_instrumented
	[[ -n ${MRKIT_ROUNDS:-} ]] || export FAULT_GROWTH=200
	"$ROOT/test/faults/sweep" "$BATS_FILE_TMPDIR/shim.so"
}
