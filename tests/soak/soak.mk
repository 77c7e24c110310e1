# make soak  SOAK_RUNS runs of the real daemon, among reloads, timeouts, crashes and outages.
#            Each of SOAK_JOBS jobs is due 48 times a minute; lower it on a slow or busy
#            machine, where late misses make the ledger grow to its 20 bad runs for each job.
#            After SOAK_SECONDS it checks what it has, and fails for too few runs.

SOAK_RUNS = 200000
SOAK_JOBS = 800
SOAK_SECONDS = 1800
PACKAGES_soak = check

$(BUILD)/tests/soak/soak: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/soak/*.c)) $(BUILD)/tests/all.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK) $(call pkg_config,--libs,check)

soak: $(BUILD)/tests/soak/soak $(BUILD)/hbcron
	@SOAK_RUNS=$(SOAK_RUNS) SOAK_JOBS=$(SOAK_JOBS) SOAK_SECONDS=$(SOAK_SECONDS) $<

.PHONY: soak
