#!/usr/bin/env bats
# The manual and the README agree with the programs.

load common
load corpus

# listed_options TOOL: as they are typed, one a line.
listed_options() {
	"$1" --list-options |
		awk -F'\t' '$1 != "" { print "-" $1 } $2 != "" { print ($2 ~ /^-/ ? "" : "--") $2 }' | sort -u
}

# documented_options PAGE: the flags in the heads of its lists.
documented_options() {
	awk '/^\.It Fl / { for (i = 2; i < NF; i++) if ($i == "Fl") print "-" $(i + 1) }' "$1" |
		sed 's/\\&//g; s/\\-/-/g' | sort -u
}

# example_commands PAGE: the displays under EXAMPLES, without roff's escapes.
example_commands() {
	awk '
		/^\.Sh/ { examples = $2 == "EXAMPLES" }
		/^\.Ed/ { display = 0 }
		examples && (display || sub(/^\.Dl /, ""))
		/^\.Bd -literal/ { display = 1 }' "$1" |
		sed "s/\\\\&//g; s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\(dq/\"/g; s/\\\\e/\\\\/g"
}

readme_commands() {
	awk '
		/^```/ { fenced = !fenced; shell = $0 == "```sh"; next }
		shell || (!fenced && sub(/^    /, ""))' "$ROOT/README.md"
}

# run_as_shown NAME: runs the script on standard input, in a directory with corpus/ and examples/.
run_as_shown() (
	mkdir "$1" && cd "$1" && make_corpus && ln -s "$ROOT/examples" examples || exit
	cat >../script
	CPATH=$ROOT/lib/plugin bash -ex -o pipefail ../script </dev/null >../output 2>../trace && exit
	echo "$1:" && tail -n 8 ../trace && exit 1
)

@test "every tool has a page, --help and --version" {
	for tool in "$BUILD"/bin/*; do
		echo "$tool"
		[[ -f $ROOT/man/${tool##*/}.1 ]]
		[[ $("$tool" --help) == *"${tool##*/}"* ]]
		[[ $("$tool" --version) == *[0-9].[0-9]* ]]
	done
}

@test "each page documents exactly its tool's options" {
	local wrong=0
	for tool in "$BUILD"/bin/*; do
		listed_options "$tool" >listed
		documented_options "$ROOT/man/${tool##*/}.1" >documented
		[[ -s listed ]]
		cmp -s listed documented && continue
		echo "${tool##*/}: undocumented: $(comm -23 listed documented | xargs);" \
			"not in the tool: $(comm -13 listed documented | xargs)"
		wrong=1
	done
	((!wrong))
}

@test "the pages that the manual refers to exist" {
	grep -ohE 'Xr mr[a-z_-]* [0-9]' "$ROOT"/man/*.[1-8] | sort -u | while read -r _ name section; do
		ls "$ROOT/man/$name.$section" || exit
	done
}

@test "the manual's examples run" {
	local wrong=0
	for page in "$ROOT"/man/*.[1-8]; do
		example_commands "$page" >commands
		[[ -s commands || $page != *.1 ]] || { echo "$page has no example" && wrong=1; }
		run_as_shown "${page##*/}" <commands || wrong=1
	done
	((!wrong))
}

# The targets that install packages or run these very tests are run by .ci/run instead.
@test "the README's commands run, and its make targets exist" {
	readme_commands | grep -vE '^(sudo )?make ' >commands
	[[ -s commands ]]
	run_as_shown README <commands
	make -s -C "$ROOT" help >targets
	readme_commands | sed -nE 's/ *(#|&&).*//; s/^(sudo )?make //p' | xargs -n1 | grep -v -e = -e ^- |
		while read -r target; do grep "^$target " targets || exit; done
}
