/* The help texts, put together from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cgfence/commands/command.h"

void help_print_overview(FILE *stream, const struct cli_command *const *commands, size_t count);
void help_print_command(const struct cli_command *command);
