/* Shell completions, made from the table of commands. */
#pragma once

#include "base/settings.h"

char *command_completion(struct settings *settings, const char *shell);
