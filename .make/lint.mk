# The linters, over the code, the tests, the examples and the manual.

TREE := cmd lib test examples .make .ci
C_FILES = $(shell find $(TREE) -name '*.[ch]')
PYTHON_FILES = $(shell find $(TREE) -name '*.py')
SHELL_FILES = $(filter-out test/data/%,$(sort $(shell find $(TREE) -name '*.bash' -o -name '*.bats'; \
	grep -rlIE '^\#!.*[/ ](ba)?sh$$' $(TREE))))
TIDY_STAMPS := $(patsubst %,$(B)/tidy/%.ok,$(shell find cmd lib test examples -name '*.c' 2>/dev/null))

.PHONY: lint lint-format lint-tidy lint-shell lint-python lint-man format
lint: | $(filter deps,$(MAKECMDGOALS)) ## run every linter
	@$(MAKE) $(SUBMAKE_FLAGS) -k lint-format lint-shell lint-python lint-man lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

lint-python:
	@mypy --strict --scripts-are-modules --cache-dir $(B)/mypy $(PYTHON_FILES)

# Its `style` level would complain that our pages, which refer to each other, are not installed.
lint-man:
	@mandoc -Tlint -Wwarning man/*.[1-8]

lint-tidy: $(TIDY_STAMPS)

# The analyser's default of 225,000 steps a function takes minutes on the inlined kernels.
$(B)/tidy/%.ok: % .clang-tidy $(wildcard lib/*/*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(ALL_CFLAGS) -Ilib/plugin -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=40000
	@touch $@

format: ## lay out the C code
	clang-format -i $(C_FILES)
