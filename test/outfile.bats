# What -o does, in every tool.
load common

setup() {
	common_setup
	printf 'a\nc\n' >one
	printf 'b\n' >two
	merged=$'a\nb\nc'
}

@test "the output may be an input, and keeps its mode" {
	chmod 640 one
	mr-merge -o one one two
	[[ $(<one) == "$merged" && $(stat -c %a one) == 640 ]]
	[[ $(ls -A) == $'one\ntwo' ]]
}

@test "a new file follows the umask" {
	(umask 027 && mr-merge -o new one)
	[[ $(stat -c %a new) == 640 ]]
}

@test "symbolic links survive, even dangling ones" {
	mkdir dir
	ln -s ../target dir/link
	ln -s dir/link link
	mr-merge -o link one
	mr-merge -o link link two
	[[ -L link && -L dir/link && $(<target) == "$merged" ]]
	ln -s loop loop
	refused 'loop: Too many levels' mr-merge -o loop one
}

@test "hard links survive, whether the file grows or shrinks" {
	ln one twin
	mr-merge -o one one two
	[[ one -ef twin && $(<twin) == "$merged" ]]
	mr-merge -o one two
	[[ $(<twin) == b && $(ls -A) == $'one\ntwin\ntwo' ]]
}

@test "the owner survives" {
	((EUID == 0)) || skip "needs root"
	chown 12:34 one
	mr-merge -o one one two
	[[ $(stat -c %u:%g one) == 12:34 && $(<one) == "$merged" ]]
}

@test "a read-only file is refused, and a file in a read-only directory is written" {
	((EUID != 0)) || skip "root may write anything"
	mkdir dir
	echo old | tee dir/out >locked
	chmod a-w dir locked
	refused 'locked: Permission denied' mr-merge -o locked one
	mr-merge -o dir/out one two
	chmod u+w dir
	[[ $(<dir/out) == "$merged" && $(<locked) == old ]]
}

@test "FIFOs, devices and descriptors are written, not replaced" {
	mkfifo fifo
	mr-merge -o fifo one two &
	[[ $(cat fifo) == "$merged" && -p fifo ]]
	wait $!
	[[ $(mr-merge -o /dev/stdout one two) == "$merged" ]]
	{ echo first && mr-merge -o /dev/stdout two && echo last; } >log
	[[ $(<log) == $'first\nb\nlast' ]]
	ln log twin
	mr-merge -o /dev/fd/5 two 5<>log
	[[ $(<twin) == b ]]
	refused 'No space left' mr-merge -o /dev/full one
}

@test "empty input empties the file" {
	mr-merge -o one /dev/null
	[[ -f one && ! -s one ]]
}

@test "a directory, or a file in a missing one, is refused" {
	refused 'Is a directory' mr-merge -o . one
	refused 'missing/out: No such file' mr-merge -o missing/out one
}

@test "a failed write leaves the old file whole" {
	seq -w 50000 | tee big >before
	write_little() (ulimit -f 100 && mr-merge -o big big big)
	refused 'big:*File too large' write_little
	cmp big before
	[[ $(ls -A) == $'before\nbig\none\ntwo' ]]
}

@test "space that was reserved and not used is given back" {
	yes same | head -2000000 >big
	mr-merge -u -o out big
	(($(stat -c '%b * %B' out) < 100000))
}

@test "a signal, even KILL, leaves the old file and nothing else" {
	mkfifo fifo
	for signal in TERM KILL; do
		mr-merge -o one fifo &
		exec 5>fifo
		seq -w 500000 >&5 # more than a pipe holds, so the output has begun
		kill -"$signal" $!
		wait $! || code=$?
		exec 5>&-
		[[ $(kill -l "$code") == "$signal" && $(<one) == $'a\nc' && $(ls -A) == $'fifo\none\ntwo' ]]
	done
}

@test "a finished output is kept even if no descriptor is left" {
	(exec 3>&- 4>&- && ulimit -n 5 && exec mr-cat -o new one)
	cmp one new
}

@test "an output keeps none of the space that was allocated ahead of it" {
	seq 3000000 | mr-sort -n -o output
	seq 3000000 | cmp - output
	(($(stat -c '%b * %B - %s' output) < 256 * 1024))
}
