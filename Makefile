# `make help` lists the targets. B names the build directory.
CFLAGS ?= -O2 -g
B ?= build
VERSION := 0.1.0

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings -Wcast-qual -Wimplicit-fallthrough
ALL_CFLAGS = -std=gnu11 -pthread -D_GNU_SOURCE -DMR_VERSION='"$(VERSION)"' -Ilib $(WARNINGS) \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--gc-sections -Wl,--as-needed $(CFLAGS) $(LDFLAGS)
# The compression libraries are loaded when first used, so that they cost nothing at start-up.
LIBS := -lpcre2-8 -lexpat -lmd -lm -ldl

LIB_SOURCES := $(wildcard lib/*/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(B)/obj/%.o)
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),)
LIB_OBJECTS += $(patsubst %.simd.c,$(B)/obj/%.avx2.o,$(filter %.simd.c,$(LIB_SOURCES)))
endif
PROGRAMS := $(patsubst cmd/%.c,$(B)/bin/%,$(wildcard cmd/*.c))
SCRIPTS := $(patsubst cmd/%.sh,$(B)/bin/%,$(wildcard cmd/*.sh))
SCRIPT_PARTS := $(patsubst cmd/mr-run/%,$(B)/libexec/mrkit/%,$(wildcard cmd/mr-run/*.bash))
CORES := $(shell nproc)

.PHONY: all help deps demo clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(PROGRAMS) $(SCRIPTS) ## build the tools into build/bin

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile .make/*.mk | expand -t 16

deps: ## install what the other goals on the command line need
	@.make/deps $(MAKECMDGOALS)

demo: all ## count and sort the words of real text
	@PATH="$(abspath $(B))/bin:$$PATH" examples/demo

$(B)/libraries-found: | $(filter deps,$(MAKECMDGOALS))
	@.make/check-libraries $(CC) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

$(B)/obj/%.o: %.c | $(B)/libraries-found
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(B)/obj/%.avx2.o: %.simd.c | $(B)/libraries-found
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -DMR_SIMD_AVX2 -mavx2 -mbmi -mbmi2 -mlzcnt -mmovbe -mpopcnt -MMD -MP -c -o $@ $<

$(B)/libmrkit.a: $(LIB_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(PROGRAMS): $(B)/bin/%: $(B)/obj/cmd/%.o $(B)/libmrkit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(SCRIPTS): $(B)/bin/%: cmd/%.sh $(SCRIPT_PARTS)
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@
	chmod +x $@

$(SCRIPT_PARTS): $(B)/libexec/mrkit/%: cmd/mr-run/%
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

clean: ## remove the build directory
	rm -rf $(B)

include .make/test.mk .make/lint.mk .make/package.mk
-include $(wildcard $(B)/obj/*/*.d $(B)/obj/*/*/*.d)
