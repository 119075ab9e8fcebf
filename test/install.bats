#!/usr/bin/env bats
# Installing, packaging and completions.

load common
load corpus

project_make() { make -s -C "$ROOT" B="$BUILD" "$@"; }

setup_file() {
	export INSTALLED=$BATS_FILE_TMPDIR/prefix
	project_make install PREFIX="$INSTALLED"
}

# Bats's own directories are closed to other users.
setup() {
	public=$(mktemp -d /tmp/mrkit-test.XXXXXX)
	chmod 1777 "$public"
	cd "$public" || return
	umask 022
}

teardown() { rm -rf "$public"; }

# runs_main_job PREFIX: as a user who is not root, with nothing else of ours on PATH.
runs_main_job() {
	local user=()
	((EUID != 0)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	make_corpus
	gzip -c corpus/book.txt >book.gz
	"${user[@]}" env -i PATH="$1/bin:/usr/bin:/bin" mr-run --map words --reduce sum corpus book.gz >counts
	count_words corpus/* corpus/book.txt | cmp - counts
}

@test "install honours DESTDIR and PREFIX, and uninstall leaves nothing of ours" {
	project_make install DESTDIR="$PWD/it's staged" PREFIX=/opt/mr
	for file in bin/mr-sort share/man/man1/mr-sort.1 share/man/man7/mrkit.7 include/mrkit_plugin.h; do
		ls "it's staged/opt/mr/$file"
	done
	project_make uninstall DESTDIR="$PWD/it's staged" PREFIX=/opt/mr
	[[ -z $(find . ! -type d -o -name mrkit) ]]
}

@test "install writes nothing in the build, which may belong to another user" {
	mkdir build
	cp -a "$BUILD"/{bin,libexec} build
	find build >before
	project_make -o all B="$PWD/build" install PREFIX="$PWD/prefix"
	find build | cmp - before
}

@test "the installed examples run" {
	make_corpus
	count_words corpus/* >expected
	"$INSTALLED"/share/doc/mrkit/examples/wordcount/pipeline corpus/* | cmp - expected
}

@test "the tarball builds, installs and runs with its source gone" {
	project_make dist
	tar -xf "$BUILD/mrkit-$(mr-sort --version | grep -om1 '[0-9][0-9.]*$').tar.gz"
	make -s -C mrkit-* -j"$(nproc)" install CFLAGS=-O0 PREFIX="$PWD/prefix"
	rm -r mrkit-*
	runs_main_job "$PWD/prefix"
}

@test "the Debian package runs, and depends on every library that it loads" {
	command -v dpkg-shlibdeps || skip "not a Debian system"
	rm -f "$BUILD"/mrkit_*.deb
	project_make deb 2>warnings
	diff /dev/null warnings
	dpkg-deb --extract "$BUILD"/mrkit_*.deb root
	run -1 grep -rlF "$ROOT/" root
	runs_main_job "$PWD/root/usr"

	dpkg-deb --field "$BUILD"/mrkit_*.deb Depends | tr , '\n' | awk '{ print $1 }' |
		xargs dpkg --listfiles >provided
	grep -ahoE 'lib[a-z0-9-]+\.so\.[0-9]+' root/usr/bin/* | sort -u >loaded
	grep libzstd loaded
	while read -r library; do grep "/$library\$" provided; done <loaded
}

@test "a plugin builds with pkg-config" {
	read -ra flags < <(PKG_CONFIG_PATH=$INSTALLED/share/pkgconfig pkg-config --cflags mrkit)
	cc "${flags[@]}" -shared -fPIC -o words.so "$INSTALLED/share/doc/mrkit/examples/wordcount/words.c"
	[[ $(echo hello | "$INSTALLED/bin/mr-map" --to kv plugin:./words.so) == $'hello\t1' ]]
}

@test "a missing library is named, with its package" {
	run -2 make -s -C "$ROOT" B="$PWD/build" CPPFLAGS=-nostdinc
	[[ $output == *"pcre2.h (libpcre2-dev)"*"make deps"* ]]
}

@test "bash completes options" {
	# shellcheck source=/dev/null
	for file in "$INSTALLED"/share/bash-completion/completions/*; do source "$file"; done
	_mr_sort mr-sort --rev
	[[ ${COMPREPLY[*]} == --reverse ]]
	_mr_run mr-run --total
	[[ ${COMPREPLY[*]} == --total-order ]]
	_mr_streaming mr-streaming -mapp
	[[ ${COMPREPLY[*]} == -mapper ]]
}

@test "fish completes options" {
	command -v fish || skip "no fish"
	# shellcheck disable=SC2016 # fish's variables
	HOME=$PWD run -0 fish -c 'for file in $argv; source $file; end; complete -C "mr-sort --reve"' \
		"$INSTALLED"/share/fish/vendor_completions.d/*
	[[ $output == --reverse$'\t'* ]]
}

@test "zsh completes options" {
	command -v zsh || skip "no zsh"
	cat >session <<-'EOF'
		zmodload zsh/zpty
		zpty shell zsh -f -i
		zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D"
		zpty -w shell 'mr-streaming() { print -r -- $@ >completed }'
		zpty -w shell 'mr-sort() { print -r -- $@ >>completed; exit }'
		zpty -w shell $'mr-streaming -mapp\t'
		zpty -w shell $'mr-sort --reve\t'
		zpty -r shell >/dev/null
	EOF
	for file in "$INSTALLED"/share/zsh/site-functions/*; do zsh -n "$file"; done
	TERM=vt100 timeout 20 zsh -f session "$INSTALLED/share/zsh/site-functions"
	[[ $(<completed) == $'-mapper\n--reverse' ]]
}
