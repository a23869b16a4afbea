# SPDX-License-Identifier: GPL-2.0-or-later
# Host unit tests: tests/unit/test_NAME.c becomes build/unit/test_NAME, under ASan and UBSan.
# The other C files there are shared by all of them.
SANITIZE := -O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_TESTS := $(patsubst tests/%.c,$(B)/%,$(wildcard tests/unit/test_*.c))
UNIT_SOURCES := $(filter-out sect-replay/cli/main.c tests/unit/test_%, \
	$(HOST_SOURCES) $(wildcard tests/unit/*.c))

.PHONY: unit-tests
.SECONDARY: $(UNIT_TESTS:$(B)/%=$(B)/asan/tests/%.o)
unit-tests: $(UNIT_TESTS)

$(B)/asan/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(WARNINGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(B)/asan/libsect.a: $(UNIT_SOURCES:%.c=$(B)/asan/%.o) $(B)/assets.o
	rm -f $@ && $(AR) qcsT $@ $^

$(B)/unit/%: $(B)/asan/tests/unit/%.o $(B)/asan/libsect.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(HOST_LIBS) -lcmocka
