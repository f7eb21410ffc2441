#include "api/methods/table.h"

#include "access/methods.h"
#include "api/operations/methods.h"
#include "claims/forms.h"
#include "claims/methods.h"
#include "files/backup/methods.h"
#include "files/export/methods.h"
#include "files/import/methods.h"
#include "records/duplicates/methods.h"
#include "records/methods.h"

#include <pthread.h>

static struct buffer table;

static void fill_table(void)
{
    /* The ops come first, so that the fast path need not search. */
    const struct method *const parts[] = {idempotency_methods, records_methods(), backup_methods,
                                          duplicates_methods,  import_methods,    export_methods,
                                          tokens_methods,      operations_methods};
    for (size_t i = 0; i < COUNT(parts); i++)
        for (const struct method *method = parts[i]; method->name; method++)
            buffer_add(&table, BYTES_OF(*method));
    buffer_add(&table, BYTES_OF((struct method){0}));
}

const struct method *method_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
    return (const struct method *)table.data;
}

const struct method *method_find(const char *name)
{
    for (const struct method *method = method_table(); method->name; method++)
        if (!strcmp(method->name, name))
            return method;
    return NULL;
}

const struct method *method_for_op(const json_t *op)
{
    size_t index = 0;
    while (claim_op_names[index] && !json_text_is(op, claim_op_names[index]))
        index++;
    return &method_table()[index];
}
