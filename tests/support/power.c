/* A library to preload, which notes in the folder POWER_LOG what has been synced. From that alone,
 * power.js rebuilds the files as a power cut may leave them.
 *
 * Syncing a file keeps its bytes and its present name, and syncing a folder keeps its names. The
 * sync numbered POWER_CUT_AT, of all processes together, and each later one, end their process
 * instead. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

struct node {
    char id[64]; /* With the time of birth, since an inode's number is used again. */
    struct statx status;
};

static int find_node(int folder, const char *name, struct node *out)
{
    if (statx(folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_ALL, &out->status))
        return 0;
    snprintf(out->id, sizeof out->id, "%llu-%lld.%u", out->status.stx_ino,
             out->status.stx_btime.tv_sec, out->status.stx_btime.tv_nsec);
    return 1;
}

/* PostgreSQL may not cross the folders above its own. */
static int find_folder(const char *path, struct node *out)
{
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof here) ? strlen(here) : 0;
    if (size < 2 || strncmp(path, here, size) != 0 || (path[size] && path[size] != '/'))
        return find_node(AT_FDCWD, path, out);
    return find_node(AT_FDCWD, path[size] ? path + size + 1 : ".", out);
}

static int open_in_log(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("POWER_LOG"), name);
    int file = open(path, flags | O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        abort();
    fchmod(file, 0666);
    return file;
}

/* Returns the size that the file then has. */
static off_t append(const char *name, const char *text, size_t size)
{
    int file = open_in_log(name, O_APPEND);
    if (write(file, text, size) != (ssize_t)size)
        abort();
    off_t end = lseek(file, 0, SEEK_CUR);
    close(file);
    return end;
}

static void add_name(FILE *line, const char *name, const struct node *node)
{
    fprintf(line, "\t%s/%s/%u/%u/%u", name, node->id, node->status.stx_mode, node->status.stx_uid,
            node->status.stx_gid);
}

static void keep_folder(FILE *line, const char *path, const struct node *folder)
{
    DIR *names = opendir(path);
    fprintf(line, "all\t%s", folder->id);
    struct node node;
    for (const struct dirent *entry; names && (entry = readdir(names));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            find_node(dirfd(names), entry->d_name, &node))
            add_name(line, entry->d_name, &node);
    if (names)
        closedir(names);
}

static void keep_file(FILE *line, const char *path, const struct node *file)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    int to = open_in_log(file->id, 0);
    off_t size = 0;
    while (sendfile(to, from, &size, 1 << 30) > 0)
        continue;
    if (from < 0 || ftruncate(to, size))
        abort();
    close(from);
    close(to);
    char place[PATH_MAX] = {0};
    char *slash = readlink(path, place, sizeof place - 1) > 0 ? strrchr(place, '/') : NULL;
    struct node folder;
    if (!slash)
        abort();
    *slash = '\0';
    fprintf(line, "one\t%s", find_folder(place, &folder) ? folder.id : "unknown");
    add_name(line, slash + 1, file);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
int fsync(int descriptor)
{
    const char *cut_at = getenv("POWER_CUT_AT");
    if (append("syncs", ".", 1) >= (cut_at ? strtol(cut_at, NULL, 10) : LONG_MAX))
        raise(SIGKILL);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct node node;
    char *text = NULL;
    size_t size = 0;
    FILE *line = open_memstream(&text, &size);
    if (!line || !find_node(descriptor, "", &node))
        abort();
    (S_ISDIR(node.status.stx_mode) ? keep_folder : keep_file)(line, path, &node);
    fputc('\n', line);
    fclose(line);
    append("names", text, size);
    free(text);
    return 0;
}

int fdatasync(int descriptor)
{
    return fsync(descriptor);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
