# SPDX-License-Identifier: GPL-2.0-or-later
# Host unit tests, under ASan and UBSan. tests/unit/ has the same folders as sect-replay/, and
# tests/unit/FOLDER/test_NAME.c becomes build/unit/test_NAME. All of them share tests/unit/*.c.
SANITIZE := -O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_MAINS := $(wildcard tests/unit/test_*.c tests/unit/*/test_*.c)
UNIT_TESTS := $(addprefix $(B)/unit/,$(notdir $(UNIT_MAINS:.c=)))
UNIT_SOURCES := $(filter-out sect-replay/cli/main.c $(UNIT_MAINS), \
	$(HOST_SOURCES) $(wildcard tests/unit/*.c))

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(B)/asan/tests/%.o: HOST_FLAGS += -Itests/unit
$(B)/asan/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(WARNINGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(B)/asan/libsect.a: $(UNIT_SOURCES:%.c=$(B)/asan/%.o) $(B)/assets.o
	rm -f $@ && $(AR) qcsT $@ $^

$(foreach main,$(UNIT_MAINS),$(eval $(B)/unit/$(notdir $(main:.c=)): $(B)/asan/$(main:.c=.o)))
$(UNIT_TESTS): $(B)/asan/libsect.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $(filter %.o,$^) $< $(HOST_LIBS) -lcmocka
