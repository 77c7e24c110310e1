# make fuzz  every parser under libFuzzer, ASan and UBSan, for FUZZ_SECONDS each; fuzz-NAME for one.
#            An input that fails is left in build/fuzz/NAME/, and later runs start from those kept.

FUZZ_SECONDS = 3
PACKAGES_fuzz = clang libclang-rt-dev
FUZZERS = $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_PROGRAMS = $(FUZZERS:%=$(BUILD)/tests/fuzz/fuzz_%)

$(FUZZ_PROGRAMS): %: %.o $(BUILD)/tests/fuzz/fuzz.o $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK)

# Tracing each comparison of the search for a typo's likely word would take most of the time.
$(BUILD)/src/base/text.o: COMPILE += $(if $(findstring fuzzer,$(CFLAGS)),-fno-sanitize-coverage=trace-cmp)

fuzz: $(FUZZERS:%=fuzz-%)

fuzzers: | $(AFTER_DEPS)
	@$(MAKE) -s --no-print-directory $(FUZZERS:%=$(BUILD)/fuzz/tests/fuzz/fuzz_%) CC=clang \
		BUILD=$(BUILD)/fuzz WARNINGS= \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers
	@tests/fuzz/run.sh $(BUILD)/fuzz $* $(FUZZ_SECONDS)

.PHONY: fuzz fuzzers $(FUZZERS:%=fuzz-%)
