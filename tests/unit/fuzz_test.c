#include "support/harness.h"

#include "base/file.h"
#include "fuzz/targets.h"

#include <glob.h>

enum {
    MUTATIONS = 400
};

static void run_mutated(const struct fuzz_target *target, struct bytes seed, uint64_t *state)
{
    auto_free char *input = memory_new(seed.size);
    memcpy(input, seed.data, seed.size);
    for (uint64_t edits = next_random(state) % 3 + 1; edits; edits--) {
        size_t at = next_random(state) % seed.size;
        uint64_t pick = next_random(state);
        input[at] = (char)(pick % 4 ? seed.data[pick / 4 % seed.size] : (char)(pick >> 8));
    }
    target->run(
        (struct bytes){input, next_random(state) % 4 ? seed.size : next_random(state) % seed.size});
}

/* A target aborts if its property breaks, which fails the test. */
Test(fuzz, every_target_holds_on_its_seeds_and_on_seeded_mutations, .timeout = 300)
{
    uint64_t state = 7;
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
        glob_t seeds;
        cr_assert_eq(
            glob(text_of("%s/tests/fuzz/seeds/%s/*", getenv("SEMEL_TEST_ROOT"), target->name), 0,
                 NULL, &seeds),
            0);
        for (size_t i = 0; i < seeds.gl_pathc; i++) {
            auto_buffer seed = {0};
            cr_assert(file_read(seeds.gl_pathv[i], &seed));
            target->run(buffer_bytes(&seed));
            for (int round = 0; round < MUTATIONS; round++)
                run_mutated(target, buffer_bytes(&seed), &state);
        }
        globfree(&seeds);
    }
}
