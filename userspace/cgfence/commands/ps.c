#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/commands/copies.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/describe.h"
#include "cgfence/view/output.h"
#include "cgfence/view/time.h"

#define NARROWEST_COMMAND 20
#define WIDEST_COMMAND 200

static const char *const headings[] = { "NAME", "ID",    "OWNER",   "POLICY",    "MODE",   "WORLD",
					"AGE",  "PROCS", "DENIALS", "WORKSPACE", "COMMAND" };

#define COLUMNS COUNT_OF(headings)

static char *describe_workspace_mode(const json_t *sandbox)
{
	AUTO_FREE char *size = size_for_people((uint64_t)json_get_integer(sandbox, "size"));

	return json_object_get(sandbox, "size") ? xasprintf("copy, %s", size)
						: describe_member(sandbox, "world");
}

static void add_row(struct strlist *cells, const json_t *sandbox, const char *home)
{
	AUTO_FREE char *workspace = member_bytes(
		sandbox, json_get_text(sandbox, "original") ? "original" : "workspace");
	AUTO_FREE char *short_workspace = path_abbreviate(workspace, home);

	strlist_adopt(cells, describe_member(sandbox, "name"));
	strlist_adopt(cells, describe_member(sandbox, "id"));
	strlist_adopt(cells, describe_owner(sandbox));
	strlist_adopt(cells, describe_member(sandbox, "policy"));
	strlist_adopt(cells, describe_member(sandbox, "mode"));
	strlist_adopt(cells, describe_workspace_mode(sandbox));
	strlist_adopt(cells, moment_age(json_get_text(sandbox, "started") ?: json_get_text(sandbox, "created") ?: "", time(NULL)));
	strlist_adopt(cells, describe_member(sandbox, "processes"));
	strlist_adopt(cells, describe_member(sandbox, "denials"));
	strlist_adopt(cells, text_for_terminal(short_workspace));
	strlist_adopt(cells, json_object_get(sandbox, "id")
				     ? describe_command(sandbox)
				     : xstrdup(json_is_true(json_object_get(sandbox, "running"))
						       ? "(running)"
						       : "(stopped)"));
	for (char **cell = cells->items + cells->count - COLUMNS;
	     cell < cells->items + cells->count; cell++)
		if (!**cell) {
			free(*cell);
			*cell = xstrdup("-");
		}
}

static void print_table(const struct strlist *cells)
{
	size_t widths[COLUMNS] = { 0 };
	size_t used = 0;

	for (size_t i = 0; i < cells->count; i++)
		widths[i % COLUMNS] = MAX(widths[i % COLUMNS], columns_of(cells->items[i]) + 2);
	for (size_t i = 0; i + 1 < COLUMNS; i++)
		used += widths[i];
	const size_t screen = output_columns();
	const size_t room = screen ? MAX(screen, used + NARROWEST_COMMAND) - used : WIDEST_COMMAND;

	for (size_t i = 0; i < cells->count; i++) {
		const bool is_last = i % COLUMNS == COLUMNS - 1;
		char *cell = cells->items[i];

		if (is_last)
			shorten(cell, room);
		print_escaped(i < COLUMNS ? STYLE_BOLD : STYLE_PLAIN, cell);
		if (is_last)
			putchar('\n');
		else
			printf("%*s", (int)(widths[i % COLUMNS] - columns_of(cell)), "");
	}
}

static int ps(const struct arguments *arguments)
{
	AUTO_STRLIST struct strlist cells = { 0 };
	AUTO_FREE char *home = own_home();
	json_auto_t *reply = NULL;
	const json_t *sandbox;
	struct error error;
	size_t i;
	const int result = ask_about("list", NULL, &reply, &error);

	if (result < 0 && !option_given(arguments, OPTION_ALL))
		return ask_failed(result, &error);
	/* Copies outlast the daemon, and are listed without it. */
	json_auto_t *sandboxes = json_incref(json_object_get(reply, "sandboxes")) ?: json_array();
	if (option_given(arguments, OPTION_ALL))
		copies_add_to_list(home, sandboxes);
	for (i = 0; i < COLUMNS; i++)
		strlist_add(&cells, headings[i]);
	json_array_foreach(sandboxes, i, sandbox) {
		if (option_given(arguments, OPTION_JSON))
			print_json(sandbox);
		else
			add_row(&cells, sandbox, home);
	}
	if (!option_given(arguments, OPTION_JSON))
		print_table(&cells);
	return result < 0 ? ask_failed(result, &error) : EXIT_YES;
}

const struct cli_command cli_ps = {
	.name = "ps",
	.usage = "",
	.summary = "list sandboxes",
	.details = "Lists your sandboxes; for root, everyone's. With --all, also your copies that\n"
		   "are waiting to be applied or discarded, and the size of each.\n",
	.examples = "  cgfence ps\n  cgfence ps --json | jq -r .name\n",
	.options = TAKES(ALL) | TAKES(JSON),
	.act = ps,
};
