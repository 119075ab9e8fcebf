#!/usr/bin/env bats
# The folders of lib/ depend on each other in one direction only.

load common

@test "each folder includes only base, itself and the folders that its row names" {
	cat >allowed <<-'EOF'
		base
		os
		record
		plugin
		stream os
		spill stream os
		format record stream os spill
		key record
		partition key record os
		merge spill key record os
		sort partition merge spill key record os
		task plugin sort merge partition spill format key record stream os
		job format record stream os
		streaming format stream os
		cli streaming job task plugin sort merge partition spill format key record stream os
	EOF
	grep -r '^#include "' "$ROOT/lib" --include='*.[ch]' --include='*.inc' >includes
	awk '
		NR == FNR { for (i = 1; i <= NF; i++) may[$1, $i]; may[$1, "base"]; next }
		{
			split($0, quoted, "\"")
			count = split(quoted[1], from, "/")
			split(quoted[2], to, "/")
			if (!((from[count - 1], to[1]) in may)) { print; wrong = 1 }
		}
		END { exit wrong }' allowed includes
}

@test "the plugin header stands alone, in strict C" {
	cp "$ROOT/lib/plugin/mrkit_plugin.h" .
	echo '#include "mrkit_plugin.h"' | cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -xc -
}
