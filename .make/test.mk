# Tests, in the plain build and in its variants, and benchmarks.

UNIT_TESTS := $(patsubst test/unit/%.c,$(B)/unit/%,$(wildcard test/unit/*_test.c))
BENCH_TOOLS := $(patsubst test/bench/%.c,$(B)/bench/%,$(wildcard test/bench/*.c))
FUZZERS := $(patsubst test/fuzz/%.c,$(B)/fuzzers/%,$(wildcard test/fuzz/*.c))

# The test files to run, and how long each fuzzer runs.
TESTS ?= $(wildcard test/*.bats)
FUZZ_SECONDS ?= 600

# The peers are looked for here, and then on PATH. To install them:
#   micromamba create -p /opt/peers -c conda-forge coreutils=9.11 duckdb-cli
PEERS ?= /opt/peers
export MRKIT_GNU_SORT ?= $(or $(wildcard $(PEERS)/bin/sort),sort)
export MRKIT_DUCKDB ?= $(or $(wildcard $(PEERS)/bin/duckdb),duckdb)

WITH_TOOLS = MRKIT_BUILD="$(abspath $(B))" PATH="$(abspath $(B))/bin:$$PATH"
SANITIZE := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
# These files check the packaging and the sources, which a variant of the build does not change.
VARIANT_TESTS := $(filter-out test/install.bats test/layers.bats test/bench.bats,$(TESTS))
THREAD_TESTS := $(filter test/unit.bats test/threads.bats,$(TESTS))
# Takes its share of an outer `make -j`, or else every core.
SUBMAKE_FLAGS = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(CORES))

.PHONY: unit test-programs test test-asan test-tsan test-portable test-arm64 test-cluster \
	test-faults test-hadoop test-scale fuzz fuzzers bench bench-cores bench-cold
unit: $(UNIT_TESTS)
test-programs: all $(UNIT_TESTS) $(BENCH_TOOLS)

$(UNIT_TESTS): $(B)/unit/%: $(B)/obj/test/unit/%.o $(B)/libmrkit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(BENCH_TOOLS): $(B)/bench/%: $(B)/obj/test/bench/%.o
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ -lm

$(FUZZERS): $(B)/fuzzers/%: $(B)/obj/test/fuzz/%.o $(B)/libmrkit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

test: | $(filter deps,$(MAKECMDGOALS)) ## run the tests; TESTS= names some files
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs
	@$(WITH_TOOLS) test/run $(TESTS)

test-asan: ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	MRKIT_INSTRUMENTED=asan $(MAKE) $(SUBMAKE_FLAGS) test B=$(B)/asan TESTS='$(VARIANT_TESTS)' \
		CFLAGS='$(SANITIZE) -fsanitize=address,undefined'

# ThreadSanitizer's memory layout does not survive the address randomisation of newer kernels.
test-tsan: ## the threaded tests under ThreadSanitizer
	MRKIT_INSTRUMENTED=tsan TSAN_OPTIONS=halt_on_error=1 setarch -R $(MAKE) $(SUBMAKE_FLAGS) test \
		B=$(B)/tsan TESTS='$(THREAD_TESTS)' CFLAGS='$(SANITIZE) -fsanitize=thread'

test-portable: all ## compare a build that has no vector code with the plain build
	MRKIT_OTHER_BUILD="$(abspath $(B))" $(MAKE) $(SUBMAKE_FLAGS) test B=$(B)/portable \
		CPPFLAGS=-DMR_NO_VECTORS TESTS='test/unit.bats test/cpu.bats'

ARM64 := $(abspath $(B))/arm64
test-arm64: all ## the tests on arm64, under qemu-user
	test/arm64 fetch $(ARM64)
	$(MAKE) $(SUBMAKE_FLAGS) test-programs B=$(ARM64)/native CC=aarch64-linux-gnu-gcc \
		AR=aarch64-linux-gnu-ar CPPFLAGS='-isystem $(ARM64)/root/usr/include' \
		LDFLAGS='-L$(ARM64)/root/lib/aarch64-linux-gnu'
	test/arm64 wrap $(ARM64)
	MRKIT_INSTRUMENTED=qemu MRKIT_BUILD=$(ARM64) MRKIT_OTHER_BUILD="$(abspath $(B))" \
		CC=cc PATH="$(ARM64)/cross:$$PATH" test/run $(VARIANT_TESTS)

test-faults: ## fail every call of each tool and job in its turn, and kill 200 jobs
	MRKIT_ROUNDS=200 $(MAKE) $(SUBMAKE_FLAGS) test TESTS='test/faults.bats test/mr-run-failures.bats'

test-cluster: all ## jobs on a three-node Slurm that it starts; needs root
	$(WITH_TOOLS) bats test/cluster

test-hadoop: all ## exchange files with real Hadoop; needs java and HADOOP_JARS
	$(WITH_TOOLS) test/hadoop/run

test-scale: all $(BENCH_TOOLS) ## sort 30 GB, count 10 GB and prove the limits; STEPS= names some
	$(WITH_TOOLS) test/bench/scale $(STEPS)

fuzzers: $(FUZZERS)
fuzz: ## fuzz each parser for FUZZ_SECONDS
	$(MAKE) $(SUBMAKE_FLAGS) all fuzzers B=$(B)/fuzz CC=clang \
		CFLAGS='$(SANITIZE) -fsanitize=address,undefined,fuzzer-no-link'
	MRKIT_BUILD="$(abspath $(B))/fuzz" test/fuzz/run $(FUZZ_SECONDS)

bench: all $(BENCH_TOOLS) ## race the peers; BENCH=--help lists the options
	$(WITH_TOOLS) python3 -B test/bench/race.py $(BENCH)

bench-cores: all $(BENCH_TOOLS) ## time each phase on one thread and on two
	$(WITH_TOOLS) python3 -B test/bench/cores.py $(BENCH)

bench-cold: all $(BENCH_TOOLS) ## sort with nothing in the page cache
	$(WITH_TOOLS) python3 -B test/bench/cold.py $(BENCH)
