CFLAGS ?= -O2 -g
B ?= build
VERSION := 0.1.0

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings -Wcast-qual -Wimplicit-fallthrough
ALL_CFLAGS = -std=gnu11 -pthread -D_GNU_SOURCE -DMR_VERSION='"$(VERSION)"' -Ilib $(WARNINGS) \
	-ffunction-sections -fdata-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--gc-sections -Wl,--as-needed $(CFLAGS) $(LDFLAGS)
LIBS := -lpcre2-8 -lm -ldl

LIB_SOURCES := $(wildcard lib/*/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(B)/obj/%.o)
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
LIB_OBJECTS += $(patsubst %.simd.c,$(B)/obj/%.avx2.o,$(filter %.simd.c,$(LIB_SOURCES)))
endif
PROGRAMS := $(patsubst cmd/%.c,$(B)/bin/%,$(wildcard cmd/*.c))
SCRIPTS := $(patsubst cmd/%.sh,$(B)/bin/%,$(wildcard cmd/*.sh))
UNIT_TESTS := $(patsubst test/unit/%.c,$(B)/unit/%,$(wildcard test/unit/*_test.c))

.PHONY: all unit test clean
.SECONDARY:
all: $(PROGRAMS) $(SCRIPTS)
unit: $(UNIT_TESTS)

$(B)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(B)/obj/%.avx2.o: %.simd.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -DMR_SIMD_AVX2 -mavx2 -mbmi -mbmi2 -mpopcnt -MMD -MP -c -o $@ $<

$(B)/libmrkit.a: $(LIB_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(PROGRAMS): $(B)/bin/%: $(B)/obj/cmd/%.o $(B)/libmrkit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(SCRIPTS): $(B)/bin/%: cmd/%.sh
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@
	chmod +x $@

$(UNIT_TESTS): $(B)/unit/%: $(B)/obj/test/unit/%.o $(B)/libmrkit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

test: all unit
	MRKIT_BUILD=$(abspath $(B)) bats test

clean:
	rm -rf $(B)

-include $(wildcard $(B)/obj/*/*.d $(B)/obj/*/*/*.d)
