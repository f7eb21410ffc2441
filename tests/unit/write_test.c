/* The decision needs no database: these ledgers have none. */
#include "support/harness.h"

#include "records/write/write.h"

static struct vault *vault;
static struct ledger ledger;

static void open_ledger(void)
{
    static const struct settings unsealed = {.unsealed = true};
    cr_assert_null(vault_new(&unsealed, &vault));
    ledger_init(&ledger, NULL, vault, &(struct digest){{1}});
    ledger_want_names(&ledger, &kind_medication, NO_BYTES);
}

static void close_ledger(void)
{
    ledger_close(&ledger);
    vault_free(vault);
}

TestSuite(write_rule, .init = open_ledger, .fini = close_ledger);

static struct write decided(const struct kind *kind, const char *entry)
{
    json_auto_t *parsed = json_loads(replaced(entry, "'", "\""), 0, NULL);
    struct write write = {kind, parsed, {.may_revise = true}};
    write_prepare(&ledger, &write);
    write_apply(&ledger, &write);
    json_decref(write.warnings);
    return write;
}

Test(write_rule, revision_and_content_decide_what_a_known_identity_means)
{
    static const struct {
        const char *members;
        enum write_status status;
        int64_t counter;
    } steps[] = {
        {"'name':'A','revision':1", WRITE_INSERTED, 1},
        {"'name':'A','revision':1", WRITE_DUPLICATE, 1},
        {"'name':'B','revision':1", WRITE_CONFLICT, 1},
        {"'name':'B'", WRITE_STALE, 1},
        {"'name':'B','revision':2", WRITE_UPDATED, 2},
    };
    for (size_t i = 0; i < COUNT(steps); i++) {
        const char *entry = text_of("{'externalId':'m',%s}", steps[i].members);
        cr_assert_eq(decided(&kind_medication, entry).status, steps[i].status, "step %zu", i);
        cr_assert_eq(ledger.counter, steps[i].counter, "step %zu", i);
    }
}

static const char *medication_of(const char *dose_id)
{
    struct write dose =
        decided(&kind_intake, text_of("{'externalId':'%s','medicationName':' a'}", dose_id));
    return dose.problem ? dose.problem->code : json_get_text(dose.record->content, "medicationId");
}

static const char *id_of(struct write write)
{
    return text_of("%s", uuid_format(&write.record->id).text);
}

Test(write_rule, name_means_the_current_bearer_then_a_former_one_and_a_retry_keeps_its_own)
{
    cr_assert_str_eq(medication_of("d0"), "medication_not_found");
    const char *first = id_of(decided(&kind_medication, "{'externalId':'m','name':'A'}"));
    decided(&kind_medication, "{'externalId':'m','name':'B','revision':1}");
    cr_assert_str_eq(medication_of("d1"), first);
    const char *second = id_of(decided(&kind_medication, "{'externalId':'n','name':'A'}"));
    cr_assert_str_eq(medication_of("d2"), second);
    decided(&kind_medication, "{'externalId':'o','name':'a','dose':'5 mg'}");
    cr_assert_str_eq(medication_of("d3"), "medication_ambiguous");
    cr_assert_str_eq(medication_of("d1"), first);
}
