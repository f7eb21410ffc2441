/* Methods that read: one record, a list, the change feed. */
#pragma once

#include "methods/call.h"

extern const struct form medication_list_form;
extern const struct form intake_list_form;
extern const struct form measurement_list_form;
extern const struct form feed_form;

/* The filters of each list, without its paging. */
extern const struct form medication_filter_form;
extern const struct form intake_filter_form;
extern const struct form measurement_filter_form;

void reads_one(struct call *call, struct ledger *ledger);
void reads_list(struct call *call, struct ledger *ledger);
void reads_feed(struct call *call, struct ledger *ledger);
