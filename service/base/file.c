#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, struct buffer *out)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char block[4096];
    for (size_t size = 1; size;) {
        size = fread(block, 1, sizeof block, file);
        buffer_add(out, (struct bytes){block, size});
    }
    bool complete = !ferror(file);
    fclose(file);
    return complete;
}

static bool sync_directory(const char *path)
{
    auto_free char *copy = memory_format("%s", path);
    int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = directory >= 0 && !fsync(directory);
    if (directory >= 0)
        close(directory);
    return synced;
}

static bool write_through(const char *path, struct bytes content,
                          int (*publish)(const char *, const char *))
{
    auto_free char *draft = memory_format("%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat old;
    bool written = (stat(path, &old) != 0 ||
                    (!fchown(file, old.st_uid, old.st_gid) && !fchmod(file, old.st_mode & 0777))) &&
                   write(file, content.data, content.size) == (ssize_t)content.size &&
                   !fsync(file) && !publish(draft, path);
    int reason = errno;
    close(file);
    unlink(draft);
    errno = reason;
    return written && sync_directory(path);
}

bool file_create(const char *path, struct bytes content)
{
    return write_through(path, content, link);
}

bool file_replace(const char *path, struct bytes content)
{
    auto_free char *target = realpath(path, NULL);
    return write_through(target ? target : path, content, rename);
}

/* One that is there may be from a start that was killed before its sync. */
bool file_make_folder(const char *path)
{
    if (!mkdir(path, 0700))
        return sync_directory(path);
    if (errno != EEXIST)
        return false;
    sync_directory(path); /* This fails only above the folders that are ours. */
    return true;
}
