/* Puts the questions that Semel has about a file to the person at the terminal. */
#pragma once

#include "cli/client/transfer.h"

/* Adds the answers to the transfer's parameters. False if its last answer has no question, or one
 * that was not answered. */
bool import_questions_ask(struct transfer *transfer);
