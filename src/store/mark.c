#include "store/mark.h"

#include "base/clock.h"
#include "store/folder.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Little-endian. */
struct image {
    uint64_t until_us, boot;
    uint64_t written_us; /* tells equal marks apart */
    uint64_t checksum;
};

static uint64_t checksum(const struct image *image) {
    return htole64(hash_bytes(HASH_START, image, offsetof(struct image, checksum)));
}

static int write_image(int fd, const struct image *image) {
    ssize_t written = pwrite(fd, image, sizeof *image, 0);
    if (written < 0)
        return -errno;
    return (size_t) written == sizeof *image ? 0 : -ENOSPC;
}

static void adopt(struct mark_file *file, const struct image *image) {
    file->identity = hash_bytes(HASH_START, image, sizeof *image);
    if (image->checksum == checksum(image))
        file->mark = (struct mark){ (int64_t) le64toh(image->until_us), le64toh(image->boot) };
    else /* torn: anything so far may have run */
        file->mark = (struct mark){ .until_us = clock_wall_us() };
}

int mark_open(struct mark_file *file, const char *folder, struct cause *cause) {
    static const struct image blank;
    struct image image = blank;
    mark_close(file);
    file->fd = folder_open_file(folder, MARK_NAME, cause);
    if (file->fd < 0)
        return file->fd;
    ssize_t size = pread(file->fd, &image, sizeof image, 0);
    int r = size < 0 ? -errno : size == 0 ? write_image(file->fd, &blank) : 0;
    if (r < 0) {
        mark_close(file);
        return cause_set(cause, r, "cannot use %s/" MARK_NAME ": %s", folder, strerror(-r));
    }
    if (memcmp(&image, &blank, sizeof image) != 0)
        adopt(file, &image);
    return 0;
}

void mark_close(struct mark_file *file) {
    closep(&file->fd);
    file->fd = -1;
}

int mark_keep_open(struct mark_file *file, const char *folder) {
    struct stat status;
    if (file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_nlink > 0)
        return 0;
    return mark_open(file, folder, &(struct cause){ 0 });
}

int mark_write(struct mark_file *file, const char *folder, const struct mark *mark) {
    struct image image = {
        .until_us = htole64((uint64_t) mark->until_us),
        .boot = htole64(mark->boot),
        .written_us = htole64((uint64_t) clock_wall_us()),
    };
    image.checksum = checksum(&image);
    int r = mark_keep_open(file, folder);
    if (r == 0)
        r = write_image(file->fd, &image);
    if (r < 0)
        return r;
    adopt(file, &image);
    return fdatasync(file->fd) < 0 ? -errno : 0;
}
