#!/usr/bin/env bats
# The LIMITS of mrkit(7) that are cheap to reach; `make test-scale STEPS=limits` reaches the others.

load common

# capped COMMAND...: with 100 MB of address space, where the build can start in so little.
capped() (
	[[ -n ${MRKIT_INSTRUMENTED:-} ]] || ulimit -v 100000
	exec "$@"
)

# spills COMMAND...: whether the command, given the file `in`, spills it. The result must be right.
spills() {
	"$@" --stats in 2>stats | cmp - in || exit
	(($(counter spilled_bytes stats) > 0))
}

@test "a length or a compressed block that lies is refused as damage, in little memory" {
	python3 -B "$ROOT/test/lies.py"
	for file in honest/*; do
		[[ $(capped mr-cat --to kv "$file") == $'k\tv' ]]
	done
	for file in lies/*; do
		run -2 capped mr-cat --verify "$file"
		[[ $output == "mr-cat: $file: "* && $output != *memory* ]]
	done
}

@test "a raw length that lies is refused in little memory, from a file or a command" {
	printf '\100\0\0\0key' >short
	printf '\377\0\0\0' >huge
	refused 'ends inside record 1' capped mr-cat --from raw short
	refused 'past the limit' capped mr-cat --from raw <(cat huge /dev/zero)
	refused '7 bytes into a raw record' capped mr-map --output-framing raw 'exec:cat short' short
	refused 'longer than 1.5 GiB' capped mr-map --output-framing raw 'exec:cat huge /dev/zero' short
}

@test "a record that memory cannot hold is an error, and the output stays" {
	skip_if_instrumented
	echo old >out
	refused 'out of memory' capped mr-sort -o out < <(cat /dev/zero)
	refused 'out of memory' capped mr-map -o out 'exec:cat /dev/zero' out
	[[ $(<out) == old ]]
}

# unit/limits_test.c reads cgroups of both versions, from made-up trees.
@test "the default budget follows Slurm and each rlimit" {
	skip_if_instrumented
	awk 'BEGIN { for (i = 0; i < 30000; i++) printf "%01000d\n", i }' >in
	run -1 spills mr-sort
	spills env SLURM_MEM_PER_NODE=64 mr-sort
	spills env SLURM_MEM_PER_CPU=32 SLURM_CPUS_PER_TASK=2 mr-sort
	for resource in as data rss; do
		spills prlimit --$resource=80000000 mr-sort
	done
}

@test "a budget and threads that the address space cannot hold are cut down to it" {
	skip_if_instrumented
	awk 'BEGIN { for (i = 0; i < 60000; i++) printf "%01000d\n", i }' >in
	spills capped mr-sort -S 4G -j 64
	capped mr-run -j 2 --map words --reduce sum -S 4G in | cut -f1 | cmp - in
}
