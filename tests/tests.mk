# make test           every test program; TESTS=config/ takes those whose path holds that
# make test-sanitize  the same under ASan and UBSan
# make test-systemd   the package and the units under real systemd, in a container; needs root
# make coverage       the share of src/ that the tests run
# make lint           formatting, static analysis and warnings; -k shows all that they find

PACKAGES_test = check openssl procps util-linux $(if $(filter no,$(CLUSTER)),,postgresql pgbouncer)
PACKAGES_test-sanitize = $(PACKAGES_test)
PACKAGES_test-systemd = $(PACKAGES_deb) debootstrap lintian systemd-container
PACKAGES_coverage = $(PACKAGES_test)
PACKAGES_lint = check clang-format clang-tidy mandoc shellcheck

# Each tests/AREA/test_NAME.c is a program. The other C files of its folder, and tests/support,
# are linked in as needed.
TEST_MAINS = $(wildcard tests/*/test_*.c)
TEST_HELPERS = $(filter-out $(TEST_MAINS) tests/demo/monitor.c, \
	$(wildcard $(addsuffix *.c,$(sort $(dir $(TEST_MAINS))))))
TEST_PROGRAMS = $(TEST_MAINS:%.c=$(BUILD)/%)
CHOSEN_TESTS = $(foreach program,$(TEST_PROGRAMS),$(if $(findstring $(or $(TESTS),/),$(program)),$(program)))
TEST_COMPILE = -Itests -DHBCRON_BINARY='"$(abspath $(BUILD))/hbcron"' -DSOURCE_ROOT='"$(CURDIR)"'

$(BUILD)/tests/%.o: COMPILE += $(TEST_COMPILE)
$(BUILD)/tests/%.o: WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes $(WERROR)

$(BUILD)/tests/all.a: $(filter-out %/cli/main.o,$(OBJECTS)) $(TEST_HELPERS:%.c=$(BUILD)/%.o)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(TEST_PROGRAMS): %: %.o $(BUILD)/tests/all.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK) $(call pkg_config,--libs,check)

DEMO_MONITOR = $(BUILD)/tests/demo/monitor
$(DEMO_MONITOR): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

demo: $(BUILD)/hbcron $(DEMO_MONITOR)
	@tests/demo/demo.sh $(BUILD)

test: $(CHOSEN_TESTS) | $(BUILD)/hbcron $(DEMO_MONITOR)
	@tests/support/run.sh $^

test-sanitize: | $(AFTER_DEPS)
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/asan \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

test-systemd: deb $(DEMO_MONITOR)
	lintian --fail-on error $(BUILD)/deb/hbcron_*.changes
	tests/systemd/boot.sh $(BUILD) $(BUILD)/deb/hbcron_*.deb

# A process that has changed user cannot write its counts, and must not say so on a test's stderr.
coverage: | $(AFTER_DEPS)
	@rm -f $(BUILD)/coverage/*/*/*.gcda
	@GCOV_ERROR_FILE=/dev/null $(MAKE) --no-print-directory test BUILD=$(BUILD)/coverage \
		CFLAGS='-O0 -g --coverage -fprofile-update=atomic'
	@tests/support/coverage.sh $(BUILD)/coverage $(SOURCES)

C_FILES = $(wildcard src/*/*.[ch] tests/*/*.[ch] tests/*/shim/*.c)
SCRIPTS = $(wildcard .ci/run debian/*inst debian/*rm etc/*/*.bash tests/*/*.sh)

lint: lint-format lint-scripts lint-man lint-warnings lint-tidy
lint-format lint-scripts lint-man lint-warnings: | $(AFTER_DEPS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	shellcheck -x $(SCRIPTS)

# Whether the pages that ours refer to are installed says nothing about ours.
lint-man:
	! mandoc -Tlint man/*.[578] 2>&1 | grep -Ev 'referenced manual not found|outdated mandoc.db'

lint-warnings:
	@$(MAKE) -s --no-print-directory all BUILD=$(BUILD)/lint WERROR=-Werror

# All files together take minutes, so each is checked again only when it or a header changes.
lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.passed,$(filter %.c,$(C_FILES)))
$(BUILD)/tidy/%.passed: %.c .clang-tidy | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) $(COMPILE) $(TEST_COMPILE) -MM -MP -MT $@ -MF $(@:.passed=.d) $<
	@clang-tidy --quiet $< -- $(COMPILE) $(TEST_COMPILE) -fno-caret-diagnostics
	@touch $@

-include $(wildcard $(BUILD)/tests/*/*.d $(BUILD)/tidy/*/*/*.d)

.PHONY: coverage demo test test-sanitize test-systemd
.PHONY: lint lint-format lint-man lint-scripts lint-tidy lint-warnings
