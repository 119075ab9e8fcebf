# A word count with no driver: a map task for each text, and a reduce task for each part.
#
#   make -j -f examples/wordcount/Makefile CORPUS=corpus      writes counts.tsv
#
# A tool's -o appears whole or not at all, so make never takes half a file for a finished one.

CORPUS ?= corpus
PARTS := 0 1 2

MAPS := $(patsubst $(CORPUS)/%.txt,work/%.map,$(wildcard $(CORPUS)/*.txt))
$(if $(MAPS),,$(error there are no .txt files in $(CORPUS); set CORPUS))

counts.tsv: $(PARTS:%=work/%.part)
	mr-merge --to kv -o $@ $^

$(PARTS:%=work/%.part): work/%.part: $(MAPS)
	mr-merge --part $* $^ | mr-reduce --to rec -o $@ sum

$(MAPS): work/%.map: $(CORPUS)/%.txt | work
	mr-map words --combine sum $< | mr-sort | mr-partition -r $(words $(PARTS)) -o $@

work:
	mkdir $@
