# Each tests/AREA/test_NAME.c is a program. The other C files of its folder, and tests/support,
# are linked in as needed.
TEST_MAINS = $(wildcard tests/*/test_*.c)
TEST_HELPERS = $(filter-out $(TEST_MAINS), \
	$(wildcard $(addsuffix *.c,tests/support/ $(sort $(dir $(TEST_MAINS))))))
TEST_PROGRAMS = $(TEST_MAINS:%.c=$(BUILD)/%)
TEST_COMPILE = -Itests -DHBCRON_BINARY='"$(abspath $(BUILD))/hbcron"' -DSOURCE_ROOT='"$(CURDIR)"'

$(BUILD)/tests/%.o: COMPILE += $(TEST_COMPILE)
$(BUILD)/tests/%.o: WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR)

$(BUILD)/tests/all.a: $(filter-out %/cli/main.o,$(OBJECTS)) $(TEST_HELPERS:%.c=$(BUILD)/%.o)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(TEST_PROGRAMS): %: %.o $(BUILD)/tests/all.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK) $(shell pkg-config --libs check)

test: $(TEST_PROGRAMS) | $(BUILD)/hbcron
	@set -e; for program in $^; do $$program; done

-include $(wildcard $(BUILD)/tests/*/*.d)

.PHONY: test
