/* The manual page and the shells' completion, made from the tables of commands and options. */
#pragma once

#include "cgfence/commands/command.h"

void manual_print(const struct cli_command *const *commands, size_t count);
/* False if there is none for this shell. */
bool completion_print(const char *shell, const struct cli_command *const *commands, size_t count);
