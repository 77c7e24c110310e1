/* Finding a zone's file, and the system's zone. */
#include "base/text.h"
#include "schedule/zone_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_MAX_BYTES = 1024 * 1024, /* a zone has 4 kB, the list of all 120 kB */
};

const char *zone_folder(void) {
    const char *folder = getenv("TZDIR");
    return folder && *folder ? folder : "/usr/share/zoneinfo";
}

static int read_file(const char *path, struct buffer *contents) {
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    return fd < 0 ? -errno : buffer_read(contents, fd, FILE_MAX_BYTES);
}

static int load_file(const char *path, struct zone **ret, struct cause *cause) {
    CLEANUP(buffer_free) struct buffer file = { 0 };
    int r = read_file(path, &file);
    if (r < 0)
        return cause_set(cause, r, "cannot read the time zone file %s: %s", path, strerror(-r));
    r = zone_from_tzif((const uint8_t *) file.data, file.size, ret);
    if (r == -ENOTSUP)
        return cause_set(cause, r, "%s counts leap seconds, which the system clock does not", path);
    if (r < 0)
        return cause_set(cause, r, "%s is damaged, or is not a time zone file", path);
    return 0;
}

/* In tzdata.zi, "Z name ..." begins a zone and "L target name" is another name for one. */
static char *listed_name(char *line) {
    const char *kind = strsep(&line, " ");
    if (strcmp(kind, "L") == 0)
        (void) strsep(&line, " ");
    else if (strcmp(kind, "Z") != 0)
        return NULL;
    return strsep(&line, " ");
}

/* Points into `list`. A city alone finds its zone too. */
static const char *likely_name(char *list, const char *typed) {
    struct suggestion whole = { .typed = typed }, city = { .typed = typed };
    const char *zone_of_city = NULL;
    for (char *line; (line = strsep(&list, "\n"));) {
        const char *name = listed_name(line);
        if (!name)
            continue;
        suggestion_offer(&whole, name);
        suggestion_offer(&city, basename(name));
        if (city.best == basename(name))
            zone_of_city = name;
    }
    return whole.best && (!city.best || whole.distance <= city.distance) ? whole.best
                                                                         : zone_of_city;
}

static int refuse_name(const char *name, struct cause *cause) {
    if (access(zone_folder(), F_OK) < 0)
        return cause_set(cause, -ENOENT,
                         "unknown time zone \"%.64s\": %s is missing; install tzdata", name,
                         zone_folder());
    CLEANUP(freep) char *path = xasprintf("%s/tzdata.zi", zone_folder());
    CLEANUP(buffer_free) struct buffer list = { 0 };
    /* One letter off an abbreviation or an offset is another part of the world. */
    bool guessable = strlen(name) > 4 && !strpbrk(name, "0123456789");
    const char *likely =
        guessable && read_file(path, &list) == 0 ? likely_name(list.data, name) : NULL;
    if (likely && strcmp(likely, name) != 0)
        return cause_set(cause, -ENOENT, "unknown time zone \"%.64s\"; did you mean %s?", name,
                         likely);
    return cause_set(cause, -ENOENT,
                     "unknown time zone \"%.64s\"; use an IANA name, such as Europe/Berlin or UTC",
                     name);
}

/* Without dots, no name leads out of the folder. */
static bool is_plausible(const char *name) {
    size_t size =
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/");
    return size > 0 && size <= ZONE_NAME_MAX && name[size] == '\0' && name[0] != '/' &&
           !strstr(name, "//");
}

int zone_load(const char *name, struct zone **ret, struct cause *cause) {
    static const char *const built_in[] = { "UTC", "Etc/UTC" };
    int place = text_lookup(name, built_in, COUNT_OF(built_in));
    if (place >= 0) {
        *ret = zone_new(0);
        COPY_TEXT((*ret)->name, built_in[place]);
        return 0;
    }
    if (!is_plausible(name))
        return refuse_name(name, cause);
    CLEANUP(freep) char *path = xasprintf("%s/%s", zone_folder(), name);
    int r = load_file(path, ret, cause);
    if (r == -ENOENT || r == -EISDIR || r == -ENOTDIR)
        return refuse_name(name, cause);
    if (r == 0)
        COPY_TEXT((*ret)->name, name);
    return r;
}

/* A name can lie: containers mount the host's zone over the file that their own link names. */
static bool adopt_name(struct zone *zone, const char *name) {
    CLEANUP(zone_unrefp) struct zone *named = NULL;
    struct cause ignored;
    if (zone_load(name, &named, &ignored) < 0 || !zone_same_offsets(zone, named))
        return false;
    COPY_TEXT(zone->name, zone_name(named));
    return true;
}

static void find_name(struct zone *zone, const char *path) {
    CLEANUP(freep) char *target = realpath(path, NULL);
    const char *folder = target ? strstr(target, "/zoneinfo/") : NULL;
    if (folder && adopt_name(zone, folder + strlen("/zoneinfo/")))
        return;
    CLEANUP(buffer_free) struct buffer stated = { 0 };
    if (read_file("/etc/timezone", &stated) == 0 && stated.size > 0) {
        stated.data[strcspn(stated.data, " \t\r\n")] = '\0';
        if (adopt_name(zone, stated.data))
            return;
    }
    (void) adopt_name(zone, "UTC");
}

static int load_path(const char *path, struct zone **ret, struct cause *cause) {
    int r = load_file(path, ret, cause);
    if (r == -ENOENT && strcmp(path, "/etc/localtime") == 0)
        return zone_load("UTC", ret, cause);
    if (r == 0)
        find_name(*ret, path);
    return r;
}

int zone_load_system(struct zone **ret, struct cause *cause) {
    const char *setting = getenv("TZ");
    if (!setting)
        return load_path("/etc/localtime", ret, cause);
    setting += *setting == ':';
    int r = *setting == '/' ? load_path(setting, ret, cause)
                            : zone_load(*setting ? setting : "UTC", ret, cause);
    if (r == 0 || (r == -ENOENT && zone_from_rule(setting, ret) == 0))
        return 0;
    return cause_set(cause, r, "the TZ variable: %s", cause->text);
}
