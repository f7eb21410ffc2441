#include "fuzz/targets.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *name = getenv("SEMEL_FUZZ_TARGET");
    for (const struct fuzz_target *target = fuzz_targets; name && target->name; target++) {
        if (!strcmp(target->name, name)) {
            target->run((struct bytes){(const char *)data, size});
            return 0;
        }
    }
    fputs("SEMEL_FUZZ_TARGET must name a folder of tests/fuzz/seeds\n", stderr);
    abort();
}
