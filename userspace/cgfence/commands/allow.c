/* allow and revoke. */
#include <errno.h>

#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/client/grant.h"
#include "cgfence/commands/command.h"
#include "cgfence/view/output.h"
#include "cgfence/view/time.h"

static void print_grant(const struct arguments *arguments, const json_t *grant)
{
	AUTO_FREE char *id = member_bytes(grant, "id");

	if (option_given(arguments, OPTION_JSON))
		print_json(grant);
	else
		print_line("%s", id);
}

static int allow(const struct arguments *arguments)
{
	const bool always = option_given(arguments, OPTION_ALWAYS);
	AUTO_ACCESS struct access access = { 0 };
	json_auto_t *shown = NULL;
	json_auto_t *prepared = NULL;
	json_auto_t *grant = NULL;
	struct error error;
	time_t seconds = 0;

	if (access_from_arguments(arguments, &access, &error) < 0 ||
	    option_duration(arguments, OPTION_FOR, &seconds, &error) < 0)
		return complain(EXIT_NO_ANSWER, "allow: %s", error.text);
	if (always && seconds)
		return complain(EXIT_NO_ANSWER, "allow: give either --for or --always, not both.");
	int result = ask_about("show", arguments->words[0], &shown, &error);
	result = result ?: grant_prepare(shown, &access, &prepared, &error);
	result = result ?: grant_give(shown, prepared, seconds, NULL, &grant, &error);
	if (result < 0)
		return ask_failed(result, &error);
	print_grant(arguments, grant);
	AUTO_FREE char *warning = grant_warning(shown, &access);
	if (warning)
		remark("%s `cgfence revoke` takes the grant back.", warning);
	if (always && grant_remember(shown, grant, true, &error) < 0)
		return complain(EXIT_NO_ANSWER, "granted, but not remembered: %s", error.text);
	return EXIT_YES;
}

static json_t *find_grant(const json_t *shown, const char *wanted)
{
	json_t *grant;
	size_t i;

	json_array_foreach(json_object_get(shown, "grants"), i, grant) {
		AUTO_FREE char *id = member_bytes(grant, "id");

		if (text_equal(id, wanted))
			return grant;
	}
	return NULL;
}

static int revoke_grant(const struct arguments *arguments)
{
	json_auto_t *request = client_request("revoke");
	json_auto_t *shown = NULL;
	json_auto_t *reply = NULL;
	struct error error;
	int result = ask_about("show", arguments->words[0], &shown, &error);

	if (result < 0)
		return ask_failed(result, &error);
	const json_t *grant = find_grant(shown, arguments->words[1]);
	if (!grant)
		return complain(
			EXIT_NO,
			"%s has no grant `%s`; it may have expired. `cgfence show` lists them.",
			arguments->words[0], arguments->words[1]);
	json_object_set(request, "name", json_object_get(json_object_get(shown, "sandbox"), "id"));
	json_object_set(request, "grant", json_object_get(grant, "id"));
	result = ask(request, &reply, &error);
	if (result < 0)
		return ask_failed(result, &error);
	if (option_given(arguments, OPTION_ALWAYS) &&
	    grant_remember(shown, grant, false, &error) < 0)
		return complain(EXIT_NO_ANSWER, "revoked, but not forgotten: %s", error.text);
	return EXIT_YES;
}

const struct cli_command cli_allow = {
	.name = "allow",
	.usage = "NAME",
	.summary = "let a running sandbox read, write or reach one more thing",
	.details = "Widens the sandbox at once, and prints the grant's id. Name one thing to\n"
		   "allow. The grant lasts until the sandbox ends, unless --for is given.\n"
		   "It lifts the policy's own restriction on exactly the path it names.\n",
	.examples = "  cgfence allow fix-42 --read ~/reference --for 10m\n"
		    "  cgfence allow fix-42 --host 192.0.2.4:22 --always\n",
	.options = TAKES_ACCESS | TAKES(FOR) | TAKES(ALWAYS) | TAKES(JSON),
	.least_words = 1,
	.most_words = 1,
	.act = allow,
};

const struct cli_command cli_revoke = {
	.name = "revoke",
	.usage = "NAME GRANT_ID",
	.summary = "take a grant back",
	.details = "Ends a grant at once. What is open already stays open. `cgfence show NAME`\n"
		   "lists the grants.\n",
	.examples = "  cgfence revoke fix-42 GRANT_ID\n",
	.options = TAKES(ALWAYS),
	.least_words = 2,
	.most_words = 2,
	.act = revoke_grant,
};
