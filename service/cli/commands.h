/* The commands. Each returns NULL, or a message that main prints and frees. */
#pragma once

#include "base/json.h"
#include "vault/vault.h"

char *command_serve(struct settings *settings, const char *argument);
char *command_dev(struct settings *settings, const char *argument);
char *command_migrate(struct settings *settings, const char *argument);
char *command_gc(struct settings *settings, const char *argument);
char *command_recover(struct settings *settings, const char *argument);
char *command_reseal(struct settings *settings, const char *argument);
char *command_openapi(struct settings *settings, const char *argument);
char *command_keys_init(struct settings *settings, const char *argument);
char *command_keys_add(struct settings *settings, const char *argument);
char *command_keys_activate(struct settings *settings, const char *id);
char *command_keys_retire(struct settings *settings, const char *id);
char *command_keys_list(struct settings *settings, const char *argument);
char *command_token_create(struct settings *settings, const char *argument);
char *command_token_list(struct settings *settings, const char *argument);
char *command_token_revoke(struct settings *settings, const char *id);

/* What commands share. */

struct storage {
    struct db *db;
    struct vault *vault;
    int64_t schema_found;
    int64_t schema_version;
    bool is_missing;
};

#define auto_storage CLEANUP(storage_close) struct storage

/* Connects and migrates. The second also loads the keyring and opens the index key. */
char *storage_open(struct storage *storage, struct settings *settings);
char *storage_unlock(struct storage *storage, struct settings *settings);

/* Like the first, but fails if there is no installation. */
char *storage_open_existing(struct storage *storage, struct settings *settings);

/* Makes no installation, but sets `is_missing` if there is none. */
char *storage_unlock_existing(struct storage *storage, struct settings *settings);

/* Checks that the active key may still seal and that commits are durable, and hands the connection
 * back for the server. */
char *storage_hand_over(struct storage *storage, const struct settings *settings);
char *storage_failure(const struct storage *storage);
void storage_close(struct storage *storage);

/* Reads a file, or stdin for -, until it has more than `limit` bytes. On failure errno says why. */
bool read_input(const char *path, size_t limit, struct buffer *out);

/* Rewrites one line on stderr, if that is a terminal. */
void show_progress(const char *format, ...) PRINTF(1);

/* Clears that line, prints one JSON line on stdout, and takes the reference. */
void show_result(json_t *result);
