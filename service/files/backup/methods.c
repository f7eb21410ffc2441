#include "files/backup/methods.h"

#include "files/backup/account.h"
#include "records/answers.h"

#define JSON_LINES "application/x-ndjson"
#define EMPTY_BACKUP                                                                           \
    "{\"format\":\"semel-backup\",\"version\":1,\"createdAt\":\"2026-03-01T07:05:00.000Z\"}\n" \
    "{\"end\":true,\"count\":0}\n"

static const struct form restored = {
    {FIELDS({"restored", COUNT_FIELD, .example = "120"}, {"kept", COUNT_FIELD}), answers_dry_run}};

static const struct form erase_form = {
    {FIELDS({"claims", &field_boolean, .fallback = "true",
             .about = "false keeps its results, checkpoints and labels of /idempotency."})}};

#define COUNT_OF_KIND(name) {#name "s", COUNT_FIELD},

static const struct form erased_counts = {
    {FIELDS(KINDS(COUNT_OF_KIND){"answers", COUNT_FIELD, .about = "That were kept under a key."},
            {"claims", COUNT_FIELD}, {"tokens", COUNT_FIELD}, {"grants", COUNT_FIELD})}};

static const struct form erased = {
    {FIELDS(
         {"erased", &field_any, .required = true, .constant = "true", .without_read = true},
         {"counts", &field_object, .required = true, .form = &erased_counts, .without_read = true}),
     answers_dry_run}};

/* clang-format off */

/* A method's name is part of the fingerprint of a kept answer, so it never changes. */
const struct method backup_methods[] = {
    {"account.backup", SCOPE_ACCOUNT, &form_empty, .lane = LANE_BULK, .read = account_backup,
     .needs_client = true,
     .answers = ANSWERS({200, "A consistent snapshot.", NULL, EMPTY_BACKUP, JSON_LINES}),
     .route = {"GET /backup", BODY_NONE, "backup", TOPIC_MOVING_DATA,
               "Take one account out, as JSON Lines"}},

    {"account.restore", SCOPE_ACCOUNT, &form_empty, .lane = LANE_BULK, .write = &restore_stages,
     .needs_client = true,
     .answers = ANSWERS({200, "`kept` counts records that the account already had.", &restored}),
     .route = {"POST /restore", BODY_STREAM, "restore", TOPIC_MOVING_DATA,
               "Load a backup, all or nothing", NULL, EMPTY_BACKUP, JSON_LINES}},

    {"account.erase", SCOPE_ACCOUNT, &erase_form, .lane = LANE_BULK, .write = &erase_stages,
     .answers = ANSWERS({200, "Erased.", &erased}),
     .route = {"DELETE /account", BODY_NONE, "eraseAccount", TOPIC_MOVING_DATA,
               "Erase the account's records, history, claims, kept answers, bound tokens and grants"}},

    {0},
};

/* clang-format on */
