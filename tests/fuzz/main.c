/* libFuzzer's own limits go by the wall clock. These go by processor time, so that a busy machine
 * neither shortens a run nor passes for a hang. */
#include "fuzz/targets.h"

#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

enum {
    TICK_SECONDS = 10
};

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *target = fuzz_targets;
static volatile sig_atomic_t seconds_left;
static volatile sig_atomic_t has_progressed;

static void tick(int signal_number)
{
    (void)signal_number;
    if (!has_progressed)
        abort();
    has_progressed = false;
    seconds_left -= TICK_SECONDS;
    if (seconds_left <= 0)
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
    seconds_left = seconds ? (int)strtol(seconds, NULL, 10) : SIG_ATOMIC_MAX;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    return setitimer(ITIMER_PROF, &(struct itimerval){{TICK_SECONDS}, {TICK_SECONDS}}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run((struct bytes){(const char *)data, size});
    has_progressed = true;
    return 0;
}
