/* libFuzzer's own limits go by the wall clock. These go by processor time, so that a busy machine
 * neither shortens a run nor passes for a hang. */
#include "fuzz/targets.h"

#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

enum {
    TICK_SECONDS = 5
};

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target = fuzz_targets;
static time_t seconds_wanted;
static volatile sig_atomic_t has_progressed;

static void tick(int signal_number)
{
    (void)signal_number;
    if (!has_progressed)
        abort();
    has_progressed = false;
    struct timespec spent;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
    if (seconds_wanted && spent.tv_sec >= seconds_wanted)
        raise(SIGUSR1); /* libFuzzer then ends after this input. */
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    const char *name = getenv("SEMEL_FUZZ_TARGET");
    const char *seconds = getenv("SEMEL_FUZZ_SECONDS");
    while (name && target->name && strcmp(target->name, name) != 0)
        target++;
    if (!name || !target->name) {
        fputs("SEMEL_FUZZ_TARGET must name a folder of tests/fuzz/seeds\n", stderr);
        abort();
    }
    seconds_wanted = seconds ? strtol(seconds, NULL, 10) : 0;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    return setitimer(ITIMER_PROF, &(struct itimerval){{TICK_SECONDS}, {TICK_SECONDS}}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run((struct bytes){(const char *)data, size});
    has_progressed = true;
    return 0;
}
