# make bench  hbcron beside the floor and its peers. ONLY, PEERS and ROUNDS are in README.md here.

PACKAGES_bench = ca-certificates curl golang-github-robfig-cron-dev golang-go openssl util-linux \
	$(if $(shell command -v npm),,npm) $(if $(filter no,$(CLUSTER)),,postgresql)

BENCH = $(BUILD)/tests/bench
BENCH_TOOLS = $(addprefix $(BENCH)/,driver floor stamp slow_sync.so)
BENCH_DRIVER = $(filter-out %/floor.c %/stamp.c %/slow_sync.c,$(wildcard tests/bench/*.c))

$(BENCH)/driver: $(BENCH_DRIVER:%.c=$(BUILD)/%.o) $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

$(BENCH)/floor: $(BENCH)/floor.o $(filter $(BUILD)/src/base/%,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(subst --as-needed,--no-as-needed,$(LINK))

$(BENCH)/stamp: tests/bench/stamp.c tests/bench/stamp.h | $(BENCH)/floor
	$(CC) -std=c17 -D_GNU_SOURCE -Itests -O2 -fno-stack-protector -static -nostartfiles -s -o $@ $<

$(BENCH)/slow_sync.so: tests/bench/slow_sync.c | $(BENCH)/floor
	$(CC) -std=c17 -D_GNU_SOURCE -O2 -shared -fPIC -o $@ $<

bench: export PEERS ?= floor robfig node-cron cron
bench: $(BUILD)/hbcron $(BENCH_TOOLS)
	@tests/bench/peers.sh $(BENCH)
	@ONLY='$(ONLY)' ROUNDS='$(or $(ROUNDS),5)' tests/bench/run.sh $(abspath $(BUILD))

.PHONY: bench
