# make            build/hbcron
# make CLUSTER=no the same without libpq, and so without cluster jobs
# make deps GOAL  first install the packages that GOAL needs
# make demo       watch the daemon at work for ten seconds
# make install    under PREFIX and DESTDIR; also uninstall
# make deb        build/hbcron_VERSION_ARCH.deb
# The tests' goals are in tests/tests.mk.

VERSION = 0.1.0
BUILD ?= build
CLUSTER = yes

LIBRARIES = libsystemd inih libcurl jansson sqlite3 libmicrohttpd
PACKAGES = gcc libc6-dev pkg-config tzdata libsystemd-dev libinih-dev libcurl4-openssl-dev \
	libjansson-dev libsqlite3-dev libmicrohttpd-dev
PACKAGES_deb = build-essential debhelper

BRANCH_PROTECTION_x86_64 = -fcf-protection
BRANCH_PROTECTION_aarch64 = -mbranch-protection=standard
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(BRANCH_PROTECTION_$(MACHINE))
LDFLAGS ?= -pie -Wl,-z,relro,-z,now
WARNINGS = -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wcast-qual \
	-Wwrite-strings -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
SOURCE_DATE_EPOCH ?= $(shell date +%s)
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' \
	-DBUILD_EPOCH=$(SOURCE_DATE_EPOCH)

ifeq ($(CLUSTER),no)
DEFINES += -DWITHOUT_CLUSTER
else
LIBRARIES += libpq
PACKAGES += libpq-dev
endif

# pkg-config is asked only when a recipe runs, which is after deps in `make deps GOAL`.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))
pkg_config = $(shell pkg-config $1 $2)$(if $(filter-out 0,$(.SHELLSTATUS)), \
	$(error A library is missing: try `make deps $(or $(MAKECMDGOALS),all)`))
COMPILE = -std=c17 -pthread -Isrc $(DEFINES) $(call pkg_config,--cflags,$(LIBRARIES))
LINK = -pthread -Wl,--as-needed $(call pkg_config,--libs,$(LIBRARIES))

SOURCES = $(wildcard src/*/*.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

all: $(BUILD)/hbcron

$(BUILD)/%.o: %.c $(BUILD)/cluster.$(CLUSTER) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/src/cluster/schema.o: $(wildcard src/cluster/*.sql)

# Everything is compiled again when CLUSTER changes.
$(BUILD)/cluster.$(CLUSTER):
	@mkdir -p $(@D)
	@rm -f $(BUILD)/cluster.*
	@touch $@

$(BUILD)/hbcron: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

clean:
	rm -rf $(BUILD)

# Packages

IS_ROOT = $(filter 0,$(shell id -u))
APT_GET = $(if $(IS_ROOT),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -q
WANTED = $(sort $(PACKAGES) $(foreach goal,$(MAKECMDGOALS),$(PACKAGES_$(goal))))
MISSING = $(filter-out $(shell dpkg-query -Wf '$${db:Status-Status}:$${Package}\n' | \
	sed -n 's/^installed://p'),$(WANTED))

deps:
ifeq ($(wildcard /etc/debian_version),)
	@echo "Install this distribution's equivalents of: $(WANTED)"
else
	$(if $(MISSING),$(APT_GET) update && $(APT_GET) install -y --no-install-recommends $(MISSING))
endif

# dpkg-buildpackage writes beside the source, so it works on a copy.
deb: | $(AFTER_DEPS)
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/hbcron
	cp -a $(wildcard Makefile *.md debian etc man src systemd tests) $(BUILD)/deb/hbcron
	cd $(BUILD)/deb/hbcron && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	cp $(BUILD)/deb/hbcron_$(VERSION)_*.deb $(BUILD)

# Installing

PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
DATADIR = $(PREFIX)/share
UNITDIR = $(PREFIX)/lib/systemd/system
ifneq ($(IS_ROOT)$(DESTDIR),)
USER_UNITDIR = $(PREFIX)/lib/systemd/user
CONFDIR = /etc/hbcron
else
# Where an ordinary user's hbcron looks, and their systemd if PREFIX is ~/.local.
USER_UNITDIR = $(DATADIR)/systemd/user
CONFDIR = $(or $(XDG_CONFIG_HOME),$(HOME)/.config)/hbcron
endif

# Each is SOURCE:DESTINATION, the latter under DATADIR.
DATA = etc/completions/hbcron.bash:bash-completion/completions/hbcron \
	etc/completions/_hbcron:zsh/site-functions/_hbcron \
	etc/completions/hbcron.fish:fish/vendor_completions.d/hbcron.fish \
	$(foreach page,$(wildcard man/*.[578]),$(page):man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(foreach file,$(wildcard etc/examples/*),$(file):doc/hbcron/examples/$(notdir $(file)))
PRESENT_DATA = $(foreach pair,$(DATA),$(if $(wildcard $(firstword $(subst :, ,$(pair)))),$(pair)))
install_unit = sed 's|=/usr/bin/hbcron|=$(abspath $(BINDIR))/hbcron|' $1 | \
	install -Dm644 /dev/stdin '$(DESTDIR)$2/hbcron.service'

install: $(BUILD)/hbcron
	install -Dm755 $< '$(DESTDIR)$(BINDIR)/hbcron'
	$(call install_unit,systemd/hbcron.service,$(UNITDIR))
	$(call install_unit,systemd/user/hbcron.service,$(USER_UNITDIR))
	@for pair in $(PRESENT_DATA); do \
		install -Dm644 "$${pair%:*}" '$(DESTDIR)$(DATADIR)'/"$${pair#*:}" || exit; done
	test -d '$(DESTDIR)$(CONFDIR)/jobs.d' || \
		{ install -dm755 '$(DESTDIR)$(CONFDIR)' && install -dm700 '$(DESTDIR)$(CONFDIR)/jobs.d'; }
	test -e '$(DESTDIR)$(CONFDIR)/hbcron.conf' || install -m600 etc/hbcron.conf '$(DESTDIR)$(CONFDIR)'

# Settings, jobs and state stay.
uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/hbcron' '$(DESTDIR)$(UNITDIR)/hbcron.service' \
		'$(DESTDIR)$(USER_UNITDIR)/hbcron.service'
	@for pair in $(DATA); do rm -f '$(DESTDIR)$(DATADIR)'/"$${pair#*:}" || exit; done
	rm -rf '$(DESTDIR)$(DATADIR)/doc/hbcron'

include tests/tests.mk
include tests/fuzz/fuzz.mk
include tests/soak/soak.mk
-include tests/bench/bench.mk
-include $(OBJECTS:.o=.d)

.PHONY: all clean deb deps install uninstall
.DELETE_ON_ERROR:
