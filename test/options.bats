#!/usr/bin/env bats
# The command-line conventions that all the C tools share.

load common

@test "options may follow operands, join up, and be shortened" {
	printf 'a\nb\na\n' >input
	[[ $(mr-sort input -ru) == $'b\na' ]]
	[[ $(mr-sort --rev input --uniq --par 2) == $'b\na' ]]
}

@test "everything after -- is a file" {
	printf 'b\na\n' >./-r
	[[ $(mr-sort -- -r) == $'a\nb' ]]
}

@test "sort's own options win an abbreviation" {
	printf 'a 2\na 1\n' >input
	[[ $(mr-sort --sta -k1,1 input 2>&1) == $'a 2\na 1' ]]
}

@test "a wrong option is named" {
	refused "unknown option '--frob'" mr-sort --frob
	refused "unknown option '-Q'" mr-sort -rQ
	refused "ambiguous option '--r'*--reverse" mr-sort --r
	refused "-S: needs a value" mr-sort -S
	refused "--reverse: takes no value" mr-sort --reverse=yes
	refused "-S: '4X' is not a size" mr-sort -S 4X
	refused "-j: must be at least 1" mr-sort -j 0
}

@test "sizes are taken as people type them" {
	for size in 1.5G 4GB 2GiB 64m 100000 50% 1b 0 1Z; do
		[[ $(printf 'b\na\n' | mr-sort -S "$size") == $'a\nb' ]]
	done
}

@test "a closed standard output is an error" {
	echo a >input
	refused "standard output" bash -c 'mr-sort input >&-'
}
