# Loaded by every test file. Each test runs in an empty directory of its own.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${MRKIT_BUILD:-$ROOT/build}
export ROOT BUILD PATH=$BUILD/bin:$PATH LC_ALL=C
export LSAN_OPTIONS=suppressions=$ROOT/test/leaks.supp:print_suppressions=0
unset MAKEFLAGS MFLAGS MAKELEVEL

common_setup() {
	mkdir "$BATS_TEST_TMPDIR/work" "$BATS_TEST_TMPDIR/tmp"
	export TMPDIR=$BATS_TEST_TMPDIR/tmp
	cd "$BATS_TEST_TMPDIR/work" || return
}

setup() { common_setup; }

# refused PATTERN COMMAND...: the command exits with 2 and its message matches the glob *PATTERN*.
refused() {
	local pattern=$1 message code=0
	shift
	message=$("$@" 2>&1 >/dev/null) || code=$?
	echo "status $code: $message"
	# shellcheck disable=SC2053 # the pattern is a glob
	[[ $code == 2 && $message == *$pattern* ]]
}

# eventually COMMAND...: it succeeds within PATIENCE seconds.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-20}))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.02
	done
}

# counter NAME FILE: a counter's value in what --stats printed, or 0.
counter() {
	awk -F= -v name="$1" '{ sub(/^[ \t]+/, "") } $1 == name { n = $2 } END { print n == "" ? 0 : n }' "$2"
}

# Sanitizers and qemu use memory of their own, which a limit would count, and they stand between
# the program and a preloaded library.
skip_if_instrumented() {
	[[ -z ${MRKIT_INSTRUMENTED:-} ]] || skip "cannot work under $MRKIT_INSTRUMENTED"
}

# within_budget MIB COMMAND...: the command succeeds, and peaks within MIB plus 10% plus 4 MB.
within_budget() {
	local mib=$1 report=$BATS_TEST_TMPDIR/peak
	shift
	/usr/bin/time -f %M -o "$report" "$@" || return
	echo "peak: $(<"$report") KiB of $mib MiB" >&2
	[[ -n ${MRKIT_INSTRUMENTED:-} ]] || (($(<"$report") <= mib * 1024 * 11 / 10 + 3906))
}
