#include "fuzz/targets.h"

#include "access/jwt.h"
#include "api/jmap/creation.h"
#include "api/jmap/reference.h"
#include "base/encoding.h"
#include "base/text.h"
#include "claims/fingerprint.h"
#include "claims/label.h"
#include "files/backup/backup.h"
#include "files/import/item.h"
#include "files/import/match.h"
#include "fuzz/proxy.h"
#include "fuzz/requests.h"
#include "records/forms.h"
#include "records/ledger/cursor.h"

#include <stdio.h>

void fuzz_require(bool holds, const char *property)
{
    if (holds)
        return;
    fprintf(stderr, "property broken: %s\n", property);
    abort();
}

struct vault *shared_vault(void)
{
    static struct vault *vault;
    if (!vault) {
        char *keyring = memory_format("%s/dev/keyring", getenv("SEMEL_TEST_DIR"));
        REQUIRE(!vault_new(&(struct settings){.keyring = keyring}, &vault));
    }
    return vault;
}

/* json_equal stops at a NUL in a member's name. */
static bool writes_the_same(const json_t *left, const json_t *right)
{
    auto_buffer left_text = {0};
    auto_buffer right_text = {0};
    json_write(&left_text, left);
    json_write(&right_text, right);
    return bytes_equal(buffer_bytes(&left_text), buffer_bytes(&right_text));
}

/* Slicing accepts whatever jansson does, and a slice is a piece of the input that parses alone. */
static void fuzz_body(struct bytes input)
{
    static const struct json_slices slices = {1, {"result"}};
    struct json_fault fault = {0};
    json_auto_t *sliced = json_read(input, &slices, &fault);
    json_auto_t *whole = json_read(input, NULL, NULL);
    json_auto_t *plain = json_loadb(
        input.data, input.size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    REQUIRE(sliced || (fault.reason && fault.line > 0 && fault.column > 0));
    REQUIRE(!sliced == !whole);
    if (plain && !memchr(input.data, 0, input.size))
        REQUIRE(whole ? json_equal(whole, plain) : strstr(fault.reason, "nesting") != NULL);
    REQUIRE(!sliced || text_is_utf8(input));
    struct bytes slice = json_verbatim_source(json_object_get(sliced, "result"));
    json_auto_t *alone = slice.data ? json_read(slice, NULL, NULL) : NULL;
    REQUIRE(!slice.data || (memmem(input.data, input.size, slice.data, slice.size) &&
                            writes_the_same(alone, json_object_get(whole, "result"))));
}

/* The canonical form is JSON, and is its own canonical form. */
static void fuzz_canonical(struct bytes input)
{
    json_auto_t *call = json_read(input, NULL, NULL);
    json_t *args = json_object_get(call, "args");
    auto_buffer once = {0};
    auto_buffer twice = {0};
    if (!args || !fingerprint_text(&once, args, json_object_get(call, "ignore")))
        return;
    json_auto_t *again = json_read(buffer_bytes(&once), NULL, NULL);
    REQUIRE(again != NULL);
    json_write_canonical(&twice, again);
    REQUIRE(bytes_equal(buffer_bytes(&once), buffer_bytes(&twice)));
}

/* Padding changes no verdict, and an identity exists exactly for what the guard passes. */
static void fuzz_classifier(struct bytes input)
{
    auto_buffer padded = {0};
    buffer_text(&padded, " \t");
    buffer_add(&padded, input);
    buffer_text(&padded, "\n");
    enum shape shape = guard_classify(input);
    REQUIRE(guard_classify(buffer_bytes(&padded)) == shape);
    auto_identity identity = identity_new((struct identity_scope){"intake", "api"}, input);
    REQUIRE(!identity == (shape != SHAPE_STABLE));
}

static void fuzz_times(struct bytes input)
{
    int64_t instant;
    int64_t again;
    struct cell_time cell;
    bool as_cell = cell_read_time(input, ORDER_DMY, &cell);
    REQUIRE(!as_cell || (cell.ms >= INSTANT_MIN && cell.ms <= INSTANT_MAX));
    if (instant_parse(input, &instant) == INSTANT_OK) {
        REQUIRE(instant_parse(bytes_from(instant_format(instant).text), &again) == INSTANT_OK &&
                again == instant);
        REQUIRE(!as_cell || (cell.has_offset && cell.ms == instant));
    }
    double number;
    unsigned mark;
    if (cell_read_number(input, MARK_COMMA, &number, &mark) == NUMBER_OK && mark)
        REQUIRE(memchr(input.data, mark == MARK_COMMA ? ',' : '.', input.size) ||
                memmem(input.data, input.size, mark == MARK_COMMA ? "\uff0c" : "\uff0e", 3));
}

/* A cursor has one spelling, and nobody can make up one for the feed. */
static void fuzz_cursors(struct bytes input)
{
    struct position position;
    auto_buffer text = {0};
    if (cursor_read_position(input, &position)) {
        cursor_write_position(&text, &position);
        REQUIRE(bytes_equal(buffer_bytes(&text), input));
    }
    int64_t change;
    REQUIRE(!cursor_read_change(input, shared_vault(), &(struct digest){{1}}, &change));
}

/* Whatever reads as a label is written so that it reads the same. */
static void fuzz_labels(struct bytes input)
{
    struct label label;
    struct label again;
    auto_buffer text = {0};
    if (!label_read(input, &label))
        return;
    label_write(&text, &label);
    REQUIRE(label_read(buffer_bytes(&text), &again) && again.fence == label.fence &&
            bytes_equal(again.key, label.key) && bytes_equal(again.reason, label.reason));
}

static void check_jwt(struct bytes token, const json_t *claims)
{
    struct jwt jwt;
    const struct problem *problem =
        jwt_read_unverified("https://id", "app,https://semel/", token, &jwt);
    REQUIRE(problem ? problem->status == 401 : *jwt.subject && jwt.expires_at > 0);
    REQUIRE(problem || !claims ||
            (bytes_equal(json_get_bytes(claims, "sub"), bytes_from(jwt.subject)) &&
             bytes_equal(json_get_bytes(claims, "iss"), bytes_from("https://id"))));
}

/* The input is a token, and also a line with a header and then claims, which are made into one.
 * What passes is from the issuer, and has its whole subject. */
static void fuzz_jwt(struct bytes input)
{
    check_jwt(input, NULL);
    const char *end = input.size ? memchr(input.data, '\n', input.size) : NULL;
    if (!end)
        return;
    struct bytes header = {input.data, (size_t)(end - input.data)};
    struct bytes rest = {end + 1, input.size - header.size - 1};
    json_auto_t *claims = json_read(rest, NULL, NULL);
    auto_buffer token = {0};
    base64url_encode(&token, header);
    buffer_char(&token, '.');
    base64url_encode(&token, rest);
    buffer_text(&token, ".AA");
    check_jwt(buffer_bytes(&token), claims);
}

/* Only an untouched cell opens, and only in its own place. */
static void fuzz_cells(struct bytes input)
{
    struct cell_place place = {SEALED_RECORD, bytes_from("owner"), bytes_from("row"), input};
    auto_buffer cell = {0};
    auto_buffer plain = {0};
    REQUIRE(!vault_open(shared_vault(), &place, input, &plain));
    vault_seal(shared_vault(), &place, input, &cell);
    REQUIRE(vault_open(shared_vault(), &place, buffer_bytes(&cell), &plain) &&
            bytes_equal(buffer_bytes(&plain), input));
    if (input.size < 2)
        return;
    size_t at = (uint8_t)input.data[0] % cell.size;
    REQUIRE(!vault_open(shared_vault(), &place, (struct bytes){cell.data, at}, &plain));
    cell.data[at] = (char)(cell.data[at] ^ (input.data[1] | 1));
    REQUIRE(!vault_open(shared_vault(), &place, buffer_bytes(&cell), &plain));
}

/* The input is a list of calls, each echoed. Together they stay within the budget. */
static void fuzz_references(struct bytes input)
{
    enum {
        BUDGET = 1 << 16
    };
    static const struct json_slices slices = {3, {"result"}};
    json_auto_t *calls = json_read(input, &slices, NULL);
    json_auto_t *responses = json_array();
    json_auto_t *created = json_pack("{ss}", "k", "id");
    struct responses so_far = {&(struct exchange){0}, responses, .allowance = BUDGET};
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *args = json_array_get(json_array_get(calls, i), 1);
        if (!json_is_object(args) || reference_resolve(args, &so_far, i % 2))
            continue;
        creation_adopt_ids(args, created);
        json_array_append(responses, json_array_get(calls, i));
    }
    auto_buffer text = {0};
    json_write(&text, responses);
    REQUIRE(text.size <= BUDGET + 8 * input.size + 2);
}

struct import_check {
    const struct file *file;
    int64_t line;
    int64_t lines;
    struct buffer seen;
};

static bool check_cells(const struct cells *cells, void *context)
{
    struct import_check *check = context;
    struct item item;
    item_read(check->file, cells, &item);
    /* Doses come before metrics, wherever they stand in a JSON file. */
    REQUIRE(item.line >= (check->file->is_json ? 1 : check->line) && item.line <= check->lines);
    check->line = item.line;
    form_check(&forms_of(item.kind)->cells, item.entry, &item.issues);
    json_write(&check->seen, item.entry);
    REQUIRE(text_is_utf8(buffer_bytes(&check->seen)));
    item_free(&item);
    return true;
}

/* A file is read or explained. Its rows lie on its lines, and are the same in each pass. */
static bool import_reads(struct bytes input, const char *format, struct issues *issues)
{
    json_auto_t *parameters =
        json_pack("{ss ss* ss ss sb}", "timeZone", "UTC", "format", format, "weightUnit", "kg",
                  "lengthUnit", "cm", "measurements", true);
    auto_buffer decoded = {0};
    struct bytes text;
    __attribute__((cleanup(file_close))) struct file file = {0};
    if (!sheet_decode(input, NULL, &decoded, &text, issues) ||
        !file_open(text, parameters, &file, issues)) {
        REQUIRE(issues_count(issues) > 0);
        return false;
    }
    struct import_check passes[2];
    for (size_t i = 0; i < COUNT(passes); i++) {
        passes[i] = (struct import_check){&file, 1, sheet_last_line(text)};
        file_read_cells(&file, check_cells, &passes[i]);
    }
    REQUIRE(bytes_equal(buffer_bytes(&passes[0].seen), buffer_bytes(&passes[1].seen)));
    buffer_free(&passes[0].seen);
    buffer_free(&passes[1].seen);
    return true;
}

static void fuzz_import(struct bytes input)
{
    auto_issues issues = {0};
    import_reads(input, input.size % 4 ? NULL : "medtimer", &issues);
}

/* And JSON that parses as a whole is never called malformed by the reader that walks it. */
static void fuzz_import_json(struct bytes input)
{
    auto_issues issues = {0};
    json_auto_t *whole = json_read(input, NULL, NULL);
    if (!import_reads(input, NULL, &issues) && whole)
        REQUIRE(!json_text_is(json_object_get(json_array_get(issues.list, 0), "code"),
                              "malformed_json"));
}

/* No record gets two rows, and no row is new while a record has none. */
static void fuzz_matching(struct bytes input)
{
    enum {
        MOST = 32
    };
    struct likeness rows[MOST] = {0};
    struct candidate candidates[MOST] = {0};
    size_t row_count = 0;
    size_t candidate_count = 0;
    for (size_t i = 0; i < input.size && i < MOST; i++) {
        unsigned bits = (unsigned char)input.data[i];
        struct likeness likeness = {{bits >> 1 & 1, bits >> 2 & 1, bits >> 2 & 3, bits >> 4 & 1}};
        if (bits & 1)
            rows[row_count++] = likeness;
        else
            candidates[candidate_count++] =
                (struct candidate){bits >> 5 == 1, likeness, {{bits >> 6}}};
    }
    size_t chosen[MOST];
    bool is_taken[MOST] = {0};
    size_t matched = 0;
    match_rows(rows, row_count, candidates, candidate_count, chosen);
    for (size_t i = 0; i < row_count; i++) {
        if (chosen[i] == NO_CANDIDATE)
            continue;
        REQUIRE(chosen[i] < candidate_count && !is_taken[chosen[i]]);
        is_taken[chosen[i]] = true;
        matched++;
    }
    REQUIRE(matched == row_count || matched == candidate_count);
}

static bool restore_into(struct db *db, struct spool *file, struct spool *backup)
{
    struct ledger ledger;
    struct restore_report report = {0};
    auto_issues issues = {0};
    ledger_init(&ledger, db, shared_vault(), &(struct digest){{2}});
    db_begin(db, 0);
    REQUIRE(spool_rewind(file));
    bool restored = restore_read(&ledger, file, &report, &issues);
    if (restored && backup)
        backup_write(&ledger, backup);
    REQUIRE(!ledger_fault(&ledger) && restored == !issues_count(&issues));
    ledger_close(&ledger);
    db_recover(db);
    return restored;
}

/* No file makes the database fail, and whatever restores gives a backup that restores. */
static void fuzz_restore(struct bytes input)
{
    static struct settings settings = {.database_timeout_ms = 60000};
    static struct db *db;
    settings.database_url = getenv("SEMEL_TEST_ADMIN_URL");
    if (!db)
        db = db_new(&settings);
    struct spool *file = spool_new();
    struct spool *backup = spool_new();
    spool_write(file, input);
    REQUIRE(!restore_into(db, file, backup) || restore_into(db, backup, NULL));
    spool_free(file);
    spool_free(backup);
}

const struct fuzz_target fuzz_targets[] = {
    {"body", fuzz_body},
    {"heads", fuzz_heads},
    {"forms", fuzz_forms},
    {"settings", fuzz_settings},
    {"canonical", fuzz_canonical},
    {"classifier", fuzz_classifier},
    {"times", fuzz_times},
    {"cursors", fuzz_cursors},
    {"cells", fuzz_cells},
    {"labels", fuzz_labels},
    {"jwt", fuzz_jwt},
    {"results", fuzz_proxy_result},
    {"messages", fuzz_proxy_message},
    {"mcp", fuzz_mcp_message},
    {"events", fuzz_mcp_events},
    {"references", fuzz_references},
    {"import", fuzz_import},
    {"import_json", fuzz_import_json},
    {"matching", fuzz_matching},
    {"restore", fuzz_restore},
    {0},
};
