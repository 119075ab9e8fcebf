# Text for the tests of the examples, the manual and the packages, and its word count.

# make_corpus: three texts in corpus/, among them words that are equal as numbers.
make_corpus() {
	mkdir corpus
	cat "$ROOT"/man/mrkit.7 "$ROOT"/man/mr-run.1 >corpus/book.txt
	cp "$ROOT/Makefile" corpus/make.txt
	printf '1 1.0 01 caf\303\251\n\n  1\tthe end\n' >corpus/odd.txt
}

# count_words FILE...
count_words() {
	cat "$@" | tr -s ' \t' '\n' | grep . | sort | uniq -c | awk '{ print $2 "\t" $1 }'
}
