# Failing system calls. The sweeps here are samples; `make test-faults` fails every call in its turn.
load common

setup_file() {
	export SHIM=$BATS_FILE_TMPDIR/shim.so
	[[ -n ${MRKIT_INSTRUMENTED:-} ]] ||
		"${CC:-cc}" -D_GNU_SOURCE -shared -fPIC -o "$SHIM" "$ROOT/test/faults/shim.c" -ldl
}

setup() {
	skip_if_instrumented
	common_setup
}

# sweep SAMPLES GROUP
sweep() {
	[[ -n ${MRKIT_ROUNDS:-} ]] || export FAULT_SAMPLES=$1
	"$ROOT/test/faults/sweep" "$SHIM" "$2"
}

# with_fault KIND:N COMMAND...
with_fault() {
	local tally=$BATS_TEST_TMPDIR/tally
	rm -rf "$tally" && mkdir "$tally" && FAULT=$1 FAULT_TALLY=$tally LD_PRELOAD=$SHIM "${@:2}"
}

# The calls of a kind in the latest run.
calls() { wc -c <"$BATS_TEST_TMPDIR/tally/$1"; }

make_spilling_input() { seq -f '%099.0f' 90000 -1 1 >"$1"; }

@test "a failed call gives a tool's right output, or an error with nothing lost or left behind" {
	sweep 2 tools
}

@test "so it does in a job, which then resumes" {
	sweep 1 jobs
}

@test "an input that shrinks or grows under a sort is refused" {
	make_spilling_input original
	for options in '-j2' '-j2 -S8M' '-j1 -k1,1n -S8M' '-j2 -cr'; do
		read -ra sort <<<"mr-sort $options in"
		for change in shrink grow; do
			cp original in
			with_fault count "${sort[@]}" >/dev/null
			for n in 1 $((($(calls $change) + 1) / 2)); do
				cp original in
				refused 'in: * while it was*read' with_fault "$change:$n" "${sort[@]}"
			done
		done
	done
}

@test "a damaged spill and a full temporary disk are named" {
	make_spilling_input in
	for options in '' '--compress-program=zstd'; do
		refused "$TMPDIR*damaged" with_fault damage:1 mr-sort -S8M $options -o out <in
		refused "$TMPDIR*-T" with_fault full:2 mr-sort -S8M $options -o out <in
	done
	[[ ! -e out ]]
}

@test "a file sorted in place is not touched until the result is on the disk" {
	printf 'b\na\n' | tee old >file
	ln -s file link
	printf 'file\0' >list
	refuses_in_every_form() {
		for form in 'file file' 'link file' 'file link' 'file -' 'file --files0-from=list'; do
			# shellcheck disable=SC2086 # two words
			refused 'cannot write' with_fault sync:1 mr-sort -o $form <file
			cmp file old
		done
	}
	refuses_in_every_form
	ln file twin # now it must be overwritten, and cannot be replaced
	refuses_in_every_form
}

@test "when overwriting a linked file fails midway, the result is kept" {
	printf 'b\na\n' >file
	ln file twin
	run -2 with_fault sync:3 mr-sort -o file file
	[[ $(<"${output##*the whole result is in }") == $'a\nb' ]]
}

@test "where names cannot be exchanged, a failed rename puts a job's old output back" {
	export FAULT_ON_NFS=1
	echo old >in
	mkdir out
	with_fault count mr-run -r 0 --force -o out in
	echo new >in
	refused 'cannot replace' with_fault "rename:$(calls rename)" mr-run -r 0 --force -o out in
	[[ $(cut -f1 out/part-00000) == old ]]
}

@test "temporary files are private, with O_TMPFILE or without" {
	make_spilling_input in
	umask 0
	for fault in count nfs; do
		# The sort is still spilling, or holds its spills, when its first line arrives.
		modes=$(with_fault $fault sh -c 'echo $$; exec mr-sort -S8M' <in | {
			read -r pid && read -r _
			find "/proc/$pid/fd" -lname "$TMPDIR/*" -exec stat -Lc %a,%h {} + | sort -u
		})
		[[ $modes == 600,0 ]]
	done
}

@test "a task whose counters are lost fails, since they decide which parts are empty" {
	echo one | mr-map words >records
	refused 'MRKIT_REPORT: cannot write' env MRKIT_REPORT=/dev/full mr-reduce sum records
}

@test "a report that there is no memory for is not printed in part" {
	seq 40 | mr-run --split-lines 1 --makefile job
	mr-status --html job >expected
	with_fault count mr-status --html job >/dev/null
	last=$(calls alloc)
	for ((n = last - 3; n <= last; n++)); do
		if with_fault "alloc:$n" mr-status --html job >got; then cmp got expected; fi
	done
}
