VERSION = 0.1.0
BUILD ?= build

LIBRARIES = libsystemd inih libcurl jansson sqlite3 libmicrohttpd

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS = -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wcast-qual \
	-Wwrite-strings -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
SOURCE_DATE_EPOCH ?= $(shell date +%s)
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' \
	-DBUILD_EPOCH=$(SOURCE_DATE_EPOCH)
COMPILE := -std=c17 -pthread -Isrc $(DEFINES) $(shell pkg-config --silence-errors --cflags $(LIBRARIES))
LINK := -pthread -Wl,--as-needed $(shell pkg-config --silence-errors --libs $(LIBRARIES))

SOURCES = $(wildcard src/*/*.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

all: $(BUILD)/hbcron

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/hbcron: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include tests/bench/bench.mk
-include $(OBJECTS:.o=.d)

.PHONY: all clean
