#include "cli/run/descendants.h"

#include "base/file.h"
#include "base/instant.h"
#include "cli/run/clock.h"

#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KILL_PATIENCE_MS = 5000,
    KILL_PAUSE_US = 2000,
};

struct process {
    pid_t id, parent, group;
};

static bool read_process(const char *name, struct process *out)
{
    pid_t id = (pid_t)strtol(name, NULL, 10);
    auto_free char *path = memory_format("/proc/%d/stat", id);
    auto_buffer line = {0};
    if (id <= 0 || !file_read(path, &line) || !line.data)
        return false;
    /* "id (name) S parent group", where the name may hold any character. */
    char *at = strrchr(line.data, ')');
    if (!at || strlen(at) < sizeof ") S ")
        return false;
    pid_t parent = (pid_t)strtol(at + strlen(") S "), &at, 10);
    *out = (struct process){id, parent, (pid_t)strtol(at, NULL, 10)};
    return true;
}

/* The /proc of another PID namespace has other processes under our numbers. */
static bool proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

static void list_processes(struct buffer *out)
{
    DIR *folder = proc_is_ours() ? opendir("/proc") : NULL;
    if (!folder)
        return;
    struct process process;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (read_process(entry->d_name, &process))
            buffer_add(out, BYTES_OF(process));
    closedir(folder);
}

/* Moves the descendants to the front, parents first, and counts them. */
static size_t gather_descendants(struct process *all, size_t count)
{
    size_t found = 0;
    for (size_t visited = 0; visited <= found; visited++) {
        pid_t parent = visited ? all[visited - 1].id : getpid();
        for (size_t i = found; i < count; i++) {
            if (all[i].parent != parent)
                continue;
            struct process child = all[i];
            all[i] = all[found];
            all[found++] = child;
        }
    }
    return found;
}

void descendants_signal(pid_t child, pid_t group, int signal)
{
    /* Listed first: what a handler starts in order to clean up is not meant. */
    auto_buffer list = {0};
    list_processes(&list);
    struct process *all = (struct process *)list.data;
    size_t count = all ? gather_descendants(all, list.size / sizeof *all) : 0;
    if (child)
        kill(child, signal);
    for (size_t i = 0; i < count; i++)
        if (all[i].id != child && (!group || all[i].group == group))
            kill(all[i].id, signal);
}

bool descendants_kill(pid_t child)
{
    if (child)
        kill(child, SIGKILL);
    /* Again and again, since one may fork between the listing and the signal. */
    for (int64_t deadline = boot_ms() + KILL_PATIENCE_MS; boot_ms() < deadline;) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (reaped < 0)
            return true;
        descendants_signal(0, 0, SIGKILL);
        sleep_us(KILL_PAUSE_US);
    }
    return false;
}
