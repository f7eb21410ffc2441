#include "support/harness.h"

#include "workers/turns.h"

static struct turns turns;

static void run(struct job *job, struct db *db)
{
    (void)job, (void)db;
}

static void add(uint64_t tenant_id, uint64_t account, size_t count, bool shares)
{
    static struct job jobs[1000];
    static size_t used;
    while (count--) {
        jobs[used] = (struct job){run, {tenant_id, account}, shares};
        turns_add(&turns, &jobs[used++]);
    }
}

/* As "tenant.account" for each job, or "" if nothing may run. */
static const char *take(struct turn *turn)
{
    const char *names = "";
    for (struct job *job = turns_take(&turns, turn) ? turn->jobs : NULL; job; job = job->next)
        names = text_of("%s%s%d.%d", names, *names ? " " : "", (int)job->owner.tenant,
                        (int)job->owner.account);
    return names;
}

Test(turns, tenants_and_their_accounts_alternate)
{
    static const char *const order[] = {"1.1", "2.1", "1.2", "2.1", "1.1", "1.1", ""};
    turns_init(&turns, 1, 1, 1);
    add(1, 1, 3, false);
    add(1, 2, 1, false);
    add(2, 1, 2, false);
    for (size_t i = 0; i < COUNT(order); i++) {
        struct turn turn;
        cr_assert_str_eq(take(&turn), order[i]);
        if (*order[i])
            turns_end(&turns, &turn);
    }
}

Test(turns, a_flood_leaves_workers_to_other_accounts_and_tenants)
{
    struct turn taken[3];
    turns_init(&turns, 3, 1, 1);
    add(1, 1, 8, false);
    cr_assert_str_eq(take(&taken[0]), "1.1");
    cr_assert_str_eq(take(&taken[1]), "");
    add(1, 2, 1, false);
    add(1, 3, 1, false);
    cr_assert_str_eq(take(&taken[1]), "1.2");
    cr_assert_str_eq(take(&taken[2]), "");
    add(2, 1, 1, false);
    cr_assert_str_eq(take(&taken[2]), "2.1");
}

Test(turns, small_tenants_share_a_run_and_a_large_one_runs_apart)
{
    struct turn taken[2];
    turns_init(&turns, 3, 2, 256);
    add(1, 1, 2, true);
    add(2, 1, 300, true);
    add(3, 1, 1, true);
    add(1, 2, 1, true);
    cr_assert_str_eq(take(&taken[0]), "1.1 1.2 1.1 3.1");
    cr_assert_str_eq(take(&taken[1]), text_of("2.1%s", repeated(" 2.1", 255)));
}

Test(turns, a_full_queue_refuses_only_the_one_who_filled_it)
{
    turns_init(&turns, 1, 1, 1);
    add(1, 1, 64, false);
    cr_assert_not(turns_have_room(&turns, (struct owner){1, 1}, 64));
    cr_assert(turns_have_room(&turns, (struct owner){1, 2}, 64));
    cr_assert(turns_have_room(&turns, (struct owner){2, 1}, 64));
    for (uint64_t account = 2; account < 18; account++)
        add(1, account, 1, false);
    cr_assert_not(turns_have_room(&turns, (struct owner){1, 18}, 64));
}
