# SPDX-License-Identifier: GPL-2.0-or-later
# The demo, the tests, the linters and the benchmarks. Each installs what it lacks, and only then
# builds, in a make of its own.
SUBMAKE = $(MAKE) --no-print-directory -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
FUZZERS := $(patsubst tests/%.c,$(B)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
BENCHMARKS ?= $(shell find bench -maxdepth 1 -type f -perm -u+x | sort)
QUICK_TESTS = $(UNIT_TESTS) $(FUZZERS) tests/host tests/guest

.PHONY: demo test test-host test-full test-programs test-kernels ci lint tidy fuzz fuzzers bench
demo:
	@scripts/setup.sh run build
	@+$(SUBMAKE) all
	@scripts/demo.sh

test-programs:
	@scripts/setup.sh run build test
	@+$(SUBMAKE) all unit-tests fuzzers

# Ahead of the tests, where the build's progress can be seen.
test-kernels: test-programs
	@$(B)/sect-replay kernel build >/dev/null
	@scripts/test-kernel.sh >/dev/null

test-host: test-programs
	@scripts/run-tests.sh $(filter-out tests/guest,$(QUICK_TESTS))

test: test-kernels
	@scripts/run-tests.sh $(QUICK_TESTS)

test-full: test-kernels
	@scripts/run-tests.sh $(QUICK_TESTS) tests/full

ci: test-kernels
	@scripts/setup.sh lint
	@scripts/run-tests.sh lint $(QUICK_TESTS)

lint:
	@scripts/setup.sh build lint
	@scripts/lint.sh

bench: test-kernels
	@status=0; for bench in $(BENCHMARKS); do echo "== $$bench"; $$bench || status=1; done; \
		exit $$status

# The object stands for the file and all that it includes.
tidy: $(HOST_SOURCES:%.c=$(B)/tidy/%.ok)
$(B)/tidy/%.ok: $(B)/host/%.o .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy-19 --quiet $*.c -- $(HOST_FLAGS) -fno-caret-diagnostics
	@touch $@

# libFuzzer targets: tests/fuzz/fuzz_NAME.c becomes build/fuzz/fuzz_NAME. See scripts/fuzz.sh.
FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize=function \
	-fno-sanitize-recover=all
.SECONDARY: $(FUZZERS:$(B)/%=$(B)/libfuzzer/tests/%.o)
fuzzers: $(FUZZERS)

fuzz: test-programs
	@printf '%s\n' $(FUZZERS) | xargs -P "$$(nproc)" -I {} scripts/fuzz.sh {} $(FUZZ_SECONDS)

$(B)/libfuzzer/%.o: %.c
	@mkdir -p $(@D)
	clang-19 $(HOST_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(B)/libfuzzer/libsect.a: $(patsubst %.c,$(B)/libfuzzer/%.o, \
		$(filter-out sect-replay/cli/%,$(HOST_SOURCES))) $(B)/assets.o
	rm -f $@ && $(AR) qcsT $@ $^

$(B)/fuzz/%: $(B)/libfuzzer/tests/fuzz/%.o $(B)/libfuzzer/libsect.a
	@mkdir -p $(@D)
	clang-19 $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(HOST_LIBS)
