/* The arguments of the calls on replay keys. */
#pragma once

#include "base/form.h"

enum {
    CLAIMS_PAGE_DEFAULT = 100,
    CLAIMS_BATCH_ANSWER_LIMIT = 16 << 20, /* Of results and checkpoints. */
};

extern const struct form claim_form;
extern const struct form put_form;
extern const struct form get_form;
extern const struct form heartbeat_form;
extern const struct form fail_form;
extern const struct form release_form;
extern const struct form invalidate_form;
extern const struct form inspect_form;
extern const struct form expire_form;
extern const struct form resolve_form;
extern const struct form claims_batch_form;
extern const struct form claims_search_form;
extern const struct form claims_summary_form;

/* For a call without a known op: it always fails, and lists the other issues too. */
extern const struct form unknown_op_form;

/* In the order of `enum claim_op`, ending with NULL. */
extern const char *const claim_op_names[];
