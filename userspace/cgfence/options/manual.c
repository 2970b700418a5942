#include "cgfence/options/manual.h"

#include <stdio.h>
#include <string.h>

static void put_roff(const char *text, size_t length)
{
	/* A line that starts with a dot or a quote would be a request. */
	fputs("\\&", stdout);
	for (size_t i = 0; i < length; i++) {
		const char *special = text[i] == '\\'   ? "\\e"
				      : text[i] == '-'  ? "\\-"
				      : text[i] == '\'' ? "\\(aq"
				      : text[i] == '`'  ? "\\(ga"
				      : text[i] == '~'  ? "\\(ti"
							: NULL;

		if (special)
			fputs(special, stdout);
		else
			putchar(text[i]);
	}
}

static void put_line(const char *text)
{
	put_roff(text, strlen(text));
	putchar('\n');
}

/* Indented lines are examples or tables, and keep their layout. */
static void put_paragraphs(const char *text)
{
	bool verbatim = false;

	puts(".PP");
	for (size_t length; *text; text += length + (text[length] == '\n')) {
		length = strcspn(text, "\n");
		if (verbatim != (*text == ' '))
			puts(verbatim ? ".EE" : ".EX");
		verbatim = *text == ' ';
		if (length)
			put_roff(text, length);
		puts(length ? "" : ".PP");
	}
	if (verbatim)
		puts(".EE");
}

static void put_command(const struct cli_command *command)
{
	AUTO_FREE char *usage = xasprintf("cgfence %s%s %s", command->name,
					  command->options ? " [OPTION]..." : "", command->usage);

	puts(".SS");
	put_line(usage);
	put_paragraphs(command->details);
	for (int id = 0; id < OPTION_COUNT; id++) {
		const struct option_spec *spec = &option_specs[id];

		if (!(command->options >> id & 1))
			continue;
		AUTO_FREE char *form = xasprintf("--%s %s", spec->name, spec->value ?: "");
		fputs(".TP\n\\fB", stdout);
		if (spec->letter)
			printf("\\-%c, ", spec->letter);
		put_roff(form, strlen(form));
		puts("\\fR");
		put_line(spec->help);
	}
	put_paragraphs(command->examples);
}

void manual_print(const struct cli_command *const *commands, size_t count)
{
	puts(".TH CGFENCE 1 \"\" \"cgfence " CGFENCE_VERSION "\"\n"
	     ".SH NAME\ncgfence \\- hold a program to the files and hosts that its policy allows\n"
	     ".SH SYNOPSIS\n.B cgfence\n.I COMMAND\n.RI [ OPTION ]...\\ [ ARGUMENT ]...\n"
	     ".SH DESCRIPTION\n"
	     "Runs a program, such as a coding agent, in a sandbox that the kernel enforces.\n"
	     "The daemon\n.BR cgfenced (8)\nmust be running.\n"
	     "A user sees and controls their own sandboxes; root, all of them.\n.SH COMMANDS");
	for (size_t i = 0; i < count; i++)
		put_command(commands[i]);
	puts(".SH EXIT STATUS\n.B run\nexits as its command does.\n"
	     "The others exit 0, 1 if the answer is no, or 2 if there is no answer.\n"
	     ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n"
	     ".SH FILES\n.TP\n.IR \\(ti/.config/cgfence/policies/ \", \" /etc/cgfence/policies/\n"
	     "Policies by name, looked for before the shipped ones.\n"
	     ".TP\n.I \\(ti/.config/cgfence/always.json\nGrants that are given again in later "
	     "runs.\n"
	     ".SH SEE ALSO\n.BR cgfenced (8)");
}
