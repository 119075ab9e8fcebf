#!/usr/bin/env bats
# Each program in examples/, against an answer that is computed without mrkit.

load common
load corpus

setup() {
	common_setup
	make_corpus
	count_words corpus/* >counts.expected
	examples=$ROOT/examples
}

@test "word count as a pipeline, which fails if its first command does" {
	"$examples/wordcount/pipeline" corpus/* | cmp - counts.expected
	refused missing.txt "$examples/wordcount/pipeline" missing.txt
}

@test "word count as a Makefile" {
	make -j3 -f "$examples/wordcount/Makefile"
	cmp counts.tsv counts.expected
}

@test "word count in awk" {
	cp "$examples"/wordcount/*.awk .
	mr-run --map 'exec:awk -f map.awk' --reduce 'exec:awk -f reduce.awk' corpus >counts
	cmp counts counts.expected
}

@test "word count in Python, with a combiner" {
	cp "$examples"/wordcount/*.py .
	mr-run --map exec:./map.py --combine exec:./reduce.py --reduce exec:./reduce.py corpus >counts
	cmp counts counts.expected
}

@test "word count as a plugin" {
	"${CC:-cc}" -shared -fPIC -I"$ROOT/lib/plugin" -o words.so "$examples/wordcount/words.c"
	mr-run --map plugin:./words.so --combine plugin:./words.so --reduce plugin:./words.so corpus >counts
	cmp counts counts.expected
}

@test "grep and count, then rank by count" {
	"$examples/grep/run" '[A-Z][a-z]+' corpus >ranked
	grep -ohE '[A-Z][a-z]+' corpus/* | count_words - | awk '{ print $2 "\t" $1 }' |
		sort -s -k1,1nr | cmp - ranked
}

@test "duplicate pages get the URL of the best copy" {
	awk 'BEGIN { for (i = 0; i < 500; i++) print "site/" i, "sum" i * 7 % 61, i * 211 % 1009 }' >pages
	"$examples/duplicates/run" pages >tagged
	awk '
		NR == FNR { if (!($2 in rank) || $3 > rank[$2]) { rank[$2] = $3; best[$2] = $1 }; next }
		{ print $1 "\t" best[$2] }' pages pages | sort | cmp - <(sort tagged)
}

@test "a join keeps dangling rows of both relations" {
	{ echo id,name && seq 1 2 60 | awk '{ print $1 ",name" $1 }'; } >customers.csv
	{ echo item,customer && seq 100 | awk '{ print "item" $1 "," $1 * 3 % 45 }'; } >orders.csv
	"$examples/join/run" customers.csv orders.csv >joined
	join -t, -2 2 -a1 -a2 -o 0,1.2,2.1 <(sed 1d customers.csv | sort -t, -k1,1) \
		<(sed 1d orders.csv | sort -s -t, -k2,2) | tr , '\t' | diff - joined
}

@test "an inverted index" {
	"$examples/index/run" corpus >index
	for name in book.txt make.txt odd.txt; do
		count_words "corpus/$name" | awk -v name=$name '{ print $1 "\t" name }'
	done | awk -F'\t' '
		{ files[$1] = seen[$1]++ ? files[$1] "," $2 : $2 }
		END { for (word in files) print word "\t" files[word] }' | sort | cmp - index
}

@test "log sessions by secondary sort" {
	# Visitor v makes three visits of v + 1 pages, with exactly the longest pause allowed.
	awk 'BEGIN {
		for (v = 0; v < 9; v++) for (start = 5; start < 300000; start += 99000) {
			print "v" v "\t" start "\t" v * 1800 "\t" v + 1 >"expected"
			for (page = 0; page <= v; page++) print start + page * 1800, "v" v, "/page" page
		}
	}' | sort -k3 >log
	"$examples/sessions/run" log | diff - expected
}

@test "TeraSort, whose validation notices disorder and loss" {
	python3 -c 'import random, sys; sys.stdout.buffer.write(random.Random(1).randbytes(500000))' >input
	[[ $("$examples/terasort/run" input out) == "5000 records in order"* ]]
	cmp <(od -An -v -tx1 -w100 input | sort) <(cat out/part-* | od -An -v -tx1 -w100)
	run -1 "$examples/terasort/validate.py" input out/part-0000{1,0,2,3}
	run -1 "$examples/terasort/validate.py" input out/part-0000{0,1,2}
}

@test "the workflow rebuilds only what changed" {
	make -j2 -f "$examples/workflow/Makefile"
	make -q -f "$examples/workflow/Makefile" top-words.tsv spread.tsv
	touch -d '2 minutes ago' corpus/*
	touch -d '1 minute ago' counts/* ./*.rec ./*.tsv
	echo the the newcomer >>corpus/odd.txt
	make -j2 -f "$examples/workflow/Makefile" >commands
	[[ $(grep -o 'corpus/[a-z.]*' commands) == corpus/odd.txt ]]

	count_words corpus/* | awk '{ print $2 "\t" $1 }' | sort -s -k1,1nr | sed 10q | diff - top-words.tsv
	for file in corpus/*; do count_words "$file" | cut -f1; done | count_words - | cmp - spread.tsv
}
