#include "cli/client/whole_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 1 << 16
};

FILE *whole_file_hold(void)
{
    const char *folder = getenv("TMPDIR");
    auto_free char *path = memory_format("%s/semel-XXXXXX", folder && *folder ? folder : "/tmp");
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return NULL;
    unlink(path);
    return fdopen(file, "w+");
}

static bool copy(FILE *held, int to)
{
    auto_free char *block = memory_new(BLOCK_SIZE);
    if (fseek(held, 0, SEEK_SET) != 0)
        return false;
    while (!feof(held) && !ferror(held)) {
        size_t size = fread(block, 1, BLOCK_SIZE, held);
        for (size_t done = 0; done < size;) {
            ssize_t written = write(to, block + done, size - done);
            if (written < 0)
                return false;
            done += (size_t)written;
        }
    }
    return !ferror(held);
}

/* A copy to a file is short, so Ctrl-C can wait for its end. Returns the mask to restore. */
static sigset_t defer_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

bool whole_file_print(FILE *held)
{
    struct stat before;
    if (fstat(STDOUT_FILENO, &before) != 0 || !S_ISREG(before.st_mode))
        return copy(held, STDOUT_FILENO);
    sigset_t mask = defer_signals();
    bool copied = copy(held, STDOUT_FILENO);
    int reason = errno;
    if (!copied && ftruncate(STDOUT_FILENO, before.st_size) == 0)
        lseek(STDOUT_FILENO, before.st_size, SEEK_SET);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    errno = reason;
    return copied;
}

static bool pour_into(FILE *held, const char *path)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool copied = file >= 0 && copy(held, file);
    int reason = errno;
    if (file >= 0)
        close(file);
    errno = reason;
    return copied;
}

static bool replace(FILE *held, const char *path, mode_t mode)
{
    auto_free char *draft = memory_format("%s.partial-XXXXXX", path);
    sigset_t mask = defer_signals();
    int file = mkostemp(draft, O_CLOEXEC);
    bool saved = file >= 0 && copy(held, file) && !fsync(file);
    /* A memory stick's file system may have no modes. */
    if (saved)
        fchmod(file, mode);
    saved = saved && !rename(draft, path);
    int reason = errno;
    if (file >= 0)
        close(file);
    if (file >= 0 && !saved)
        unlink(draft);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    errno = reason;
    return saved;
}

bool whole_file_save(FILE *held, const char *path)
{
    struct stat old;
    if (stat(path, &old) != 0)
        return replace(held, path, 0600);
    if (!S_ISREG(old.st_mode))
        return pour_into(held, path);
    auto_free char *target = realpath(path, NULL);
    return target && replace(held, target, old.st_mode & 0777);
}
