/* The private PostgreSQL of `semel dev`: Unix socket only, fsync on. */
#pragma once

#include "base/settings.h"

#include <sys/types.h>

struct postgres {
    pid_t process;
    int folder;
    uid_t user;
    gid_t group;
    char *programs;
    char *log_path;
    char *url;
};

/* Makes the cluster under `data_dir` on first use, starts it and waits until it answers. Returns
 * NULL, or a message that the caller frees. Either way, postgres_stop must follow. */
char *postgres_start(struct postgres *postgres, const struct settings *settings,
                     const char *data_dir);
void postgres_stop(struct postgres *postgres);
