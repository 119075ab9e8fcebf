#!/usr/bin/env bats
# shellcheck disable=SC2016 # the commands are for the tasks' shells

load common
load job

ODD=$'<script>alert("x")</script> & \\ \e[2J \xff \xed\xa0\x80 é'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make_corpus
	mv corpus/c "corpus/c${ODD//\//}"
	mapper map <<-'END'
		printf 'reporter:counter:%s,%s,2\nreporter:status:%s\n%s\n' "$odd" "$odd" "$odd" "$odd" >&2
		[ "$MRKIT_PART.$MRKIT_ATTEMPT" != 1.1 ] || exit 1
	END
	mr-run --map exec:./map -D "odd=$ODD" --name "$ODD" --reduce sum --combine none -r 3 -o out corpus
	export OUT=$PWD/out
}

@test "the text shows the state, tasks, failed attempts, skew and counters" {
	run -0 mr-status "$OUT"
	[[ $output == *'State: succeeded'*'map-00001.1 failed'*Skew:*'Map input records=501'* ]]
	grep -Eq '^map-00001 +succeeded +2 .*corpus/b' <<<"$output"
	[[ $output != *$'\e'* ]]
}

@test "--task shows each attempt with its log" {
	run -0 mr-status --task map-00001 "$OUT"
	[[ $output == *'map-00001.2 succeeded'*'map-00001.1 failed'*'| <script>'*input_records=200* ]]
	refused 'no task' mr-status --task map-00003 "$OUT"
}

@test "the JSON agrees with the parts, and keeps users' text" {
	for part in 0 1 2; do
		[[ $(job "$OUT" ".skew.records[$part]") == \
			"$(awk '{ n += $2 } END { print n }' "$OUT/part-0000$part")" ]]
	done
	[[ $(job_counter "$OUT" 'Bytes Written') == "$(cat "$OUT"/part-* | wc -c)" ]]
	[[ $(job "$OUT" .name) == "${ODD%%$'\xff'*}"*é && $(job "$OUT" '.counters[-1].value') == 6 ]]
	mr-status --json "$OUT" | iconv -f UTF-8 -t UTF-16 >/dev/null
}

@test "the page has a bar for each attempt, and no markup of the user's" {
	mr-status --html -o page.html "$OUT"
	[[ $(grep -c "<a href='#.*<rect" page.html) == 7 ]]
	grep -q '&#60;script&#62;alert' page.html
	run -1 grep -aiE '<script|https?:' page.html
	iconv -f UTF-8 -t UTF-16 page.html >/dev/null
}

@test "a history that is cut short still gives a report" {
	mkdir -p cut/_logs
	size=$(wc -c <"$OUT/_logs/history")
	for ((bytes = 200; bytes < size; bytes += size / 8)); do
		head -c "$bytes" "$OUT/_logs/history" >cut/_logs/history
		[[ $(job cut .state) == @(waiting|interrupted) ]]
	done
}

@test "another directory is refused" {
	refused 'neither a job directory' mr-status .
	refused 'not a job directory' mr-task rerun . map-00000
}
