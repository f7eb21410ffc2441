#include "workers/budget.h"

#include <criterion/criterion.h>

Test(budget, tokens_of_one_tenant_leave_room_for_another_tenant)
{
    struct budget budget = {PTHREAD_MUTEX_INITIALIZER, 800};
    const struct payer payers[] = {{"flood", "a"}, {"flood", "b"}, {"quiet", "a"}};
    struct charge charges[3] = {0};
    cr_assert(budget_charge(&budget, &charges[0], payers[0], 600, PACE_SERVICE));
    cr_assert_not(budget_charge(&budget, &charges[1], payers[1], 101, PACE_SERVICE));
    cr_assert(budget_charge(&budget, &charges[1], payers[1], 100, PACE_SERVICE));
    cr_assert_not(budget_charge(&budget, &charges[2], payers[2], 101, PACE_SERVICE));
    cr_assert(budget_charge(&budget, &charges[2], payers[2], 100, PACE_SERVICE));
    for (size_t i = 0; i < 3; i++)
        cr_assert(budget_charge(&budget, &charges[i], payers[i], 0, PACE_SERVICE));
    cr_assert_null(budget.shares);
    cr_assert_eq(budget.counted, 0);
}
