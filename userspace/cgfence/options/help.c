#include "cgfence/options/help.h"

void help_print_overview(FILE *stream, const struct cli_command *const *commands, size_t count)
{
	fputs("Usage: cgfence COMMAND [OPTION]... [ARGUMENT]...\n\n"
	      "Holds a program, such as a coding agent, to the files and addresses that its\n"
	      "policy allows. The kernel enforces it.\n\nCommands:\n",
	      stream);
	for (size_t i = 0; i < count; i++)
		fprintf(stream, "  %-9s%s%s\n", commands[i]->name, commands[i]->summary,
			commands[i]->root_only ? " (root only)" : "");
	fputs("\nTo begin, in a project's folder:\n"
	      "  cgfence doctor\n"
	      "  cgfence run -- bash\n\n"
	      "`cgfence COMMAND --help` tells more; `cgfence --version` prints the version.\n",
	      stream);
}

static void print_option(const struct option_spec *spec)
{
	AUTO_FREE char *form = xasprintf("--%s %s", spec->name, spec->value ?: "");

	if (spec->letter)
		printf("  -%c, %-17s%s\n", spec->letter, form, spec->help);
	else
		printf("      %-17s%s\n", form, spec->help);
}

void help_print_command(const struct cli_command *command)
{
	printf("Usage: cgfence %s%s%s%s\n\n%s\nOptions:\n", command->name,
	       command->options ? " [OPTION]..." : "", *command->usage ? " " : "", command->usage,
	       command->details);
	for (int id = 0; id < OPTION_COUNT; id++)
		if ((command->options | TAKES(HELP)) >> id & 1)
			print_option(&option_specs[id]);
	printf("\nExamples:\n%s", command->examples);
}
