# Several jobs under make. When a text changes, only its own counts and the totals are made again.
#
#   make -j -f examples/workflow/Makefile CORPUS=corpus
#
# writes top-words.tsv (count and word) and spread.tsv (word and the number of texts that have it).
# The + lets each job take its slots from make's -j.

CORPUS ?= corpus
COUNTS := $(patsubst $(CORPUS)/%.txt,counts/%.rec,$(wildcard $(CORPUS)/*.txt))
$(if $(COUNTS),,$(error there are no .txt files in $(CORPUS); set CORPUS))

.DELETE_ON_ERROR:
.PHONY: all
all: top-words.tsv spread.tsv

$(COUNTS): counts/%.rec: $(CORPUS)/%.txt | counts
	+mr-run --map words --reduce sum --to rec $< >$@

totals.rec: $(COUNTS)
	+mr-run --reduce sum --to rec $^ >$@

spread.tsv: $(COUNTS)
	+mr-run --reduce count $^ >$@

top-words.tsv: totals.rec
	mr-map swap $< | mr-sort -k1,1nr --limit 10 --to kv -o $@

counts:
	mkdir $@
