/* The answers of JMAP's standard methods, before api/jmap/translate.c gives them the RFC's shape.
 */
#pragma once

#include "call/route.h"

extern const struct answer_form jmap_get_answers[];
extern const struct answer_form jmap_set_answers[];
extern const struct answer_form jmap_changes_answers[];
extern const struct answer_form jmap_query_answers[];
extern const struct answer_form jmap_history_answers[];
