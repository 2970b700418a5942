#include "signer/gpg.h"

#include <errno.h>
#include <string.h>

#include "base/signer.h"
#include "base/text.h"
#include "base/variables.h"
#include "policy/resolve/history.h"
#include "process/program.h"
#include "rules/find_rule.h"

/* A person may have to type a passphrase, or touch a key. */
#define PATIENCE_MS 180000

struct gpg_answer {
	int status;
	struct buffer output, errors;
};

static void gpg_answer_done(struct gpg_answer *answer)
{
	buffer_done(&answer->output);
	buffer_done(&answer->errors);
}

static bool may_change(const struct policy *policy, const char *folder)
{
	AUTO_FREE char *settings = xasprintf("%s/gpg.conf", folder);

	return policy_lets_write(policy, settings) ||
	       (path_is_shared(folder) && !path_beneath(folder, policy->home) &&
		!find_path_rule(policy, RULE_HIDE, settings, false));
}

static bool settings_are_safe(const struct consent *consent)
{
	const char *moved = getenv("GNUPGHOME");
	AUTO_FREE char *folder =
		moved && *moved ? xstrdup(moved) : xasprintf("%s/.gnupg", consent->policy.home);
	AUTO_FREE char *real = realpath(folder, NULL);

	if (!may_change(&consent->policy, folder) && !may_change(&consent->policy, real ?: folder))
		return true;
	report_key_refusal(consent, &(struct key_request){ .use = USE_GPG_SIGN, .name = folder },
			   KEY_GNUPG_IN_REACH, false);
	return false;
}

/* `words` ends with NULL. */
static struct gpg_answer run_gpg(const char *const *words, const struct buffer *input)
{
	AUTO_FREE char *program = system_program("gpg");
	AUTO_STRLIST struct strlist environment = { 0 };
	AUTO_STRLIST struct strlist arguments = { 0 };
	struct gpg_answer answer = { .status = -ENOENT };

	system_environment(&environment);
	/* The sandbox reads that terminal, and would get the passphrase. */
	variables_unset(&environment, "GPG_TTY");
	strlist_add(&arguments, program ?: "");
	strlist_add(&arguments, "--batch");
	strlist_add(&arguments, "--no-tty");
	strlist_add(&arguments, "--disable-dirmngr");
	for (; *words; words++)
		strlist_add(&arguments, *words);
	ARRAY_PUSH(&arguments, NULL);
	if (program)
		answer.status = program_run(&(struct program_call){
			(const char *const *)arguments.items, environment.items, input,
			&answer.output, &answer.errors, PATIENCE_MS });
	if (answer.status < 0)
		buffer_printf(&answer.errors, "cgfence: cannot run the system's gpg: %s\n",
			      strerror(-answer.status));
	return answer;
}

static bool ask_parents_signer(const struct buffer *message, struct buffer *reply)
{
	AUTO_CLOSE int parent = wire_connect(getenv(SIGNER_VARIABLE) ?: "/");

	return parent >= 0 && wire_send(parent, message) == 0 && wire_receive(parent, reply) == 0;
}

/* The last word of gpg's status line. */
static char *signing_key(const struct buffer *errors)
{
	const char *line = strstr(buffer_text(errors), "[GNUPG:] SIG_CREATED ");
	AUTO_FREE char *text = line ? xstrndup(line, strcspn(line, "\n")) : NULL;

	return text ? xstrdup(strrchr(text, ' ') + 1) : NULL;
}

bool gpg_sign(const struct consent *consent, const struct signer_request *request,
	      const struct buffer *message, struct buffer *reply)
{
	AUTO_FREE char *wanted = wire_text(request->key, LIMIT_PURPOSE_BYTES);
	struct key_request use = { .use = USE_GPG_SIGN, .name = git_payload_kind(request->data) };

	if (!wanted || !use.name) {
		use.name = "other data";
		report_key_refusal(consent, &use, KEY_NOT_GITS, false);
		return false;
	}
	if (!consent_permits(consent, &use))
		return false;
	if (consent_is_nested(consent))
		return ask_parents_signer(message, reply);
	if (!settings_are_safe(consent))
		return false;
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_add(&text, request->data.at, request->data.left);
	AUTO(gpg_answer_done)
	struct gpg_answer answer =
		run_gpg((const char *[]){ "--status-fd=2", "-bsau", wanted, NULL }, &text);
	AUTO_FREE char *key = signing_key(&answer.errors);
	const bool has_signed = answer.status == 0;
	if (has_signed && !report_key_use(consent, &use, key))
		return false;
	buffer_add_byte(reply, AGENT_SUCCESS);
	wire_add_string(reply, answer.output.data, has_signed ? answer.output.length : 0);
	wire_add_string(reply, answer.errors.data, answer.errors.length);
	return true;
}

/* In the listing, a key's "fpr" line follows its "sec" line, and has it as the tenth field. */
static void find_own_keys(struct strlist *ret)
{
	AUTO(gpg_answer_done)
	struct gpg_answer listing = run_gpg((const char *[]){ "--with-colons", "-K", NULL }, NULL);
	const char *before = "";

	for (char *rest = listing.output.data, *line; (line = strsep(&rest, "\n")); before = line) {
		const char *field = text_after(line, "fpr:::::::::");

		if (field && text_after(before, "sec:"))
			strlist_adopt(ret, xstrndup(field, strcspn(field, ":")));
	}
}

bool gpg_export(const struct consent *consent, const struct buffer *message, struct buffer *reply)
{
	AUTO_STRLIST struct strlist keys = { 0 };
	AUTO_STRLIST struct strlist words = { 0 };
	AUTO(gpg_answer_done) struct gpg_answer exported = { 0 };

	if (!policy_lists_use(&consent->policy, USE_GPG_SIGN))
		return false;
	if (consent_is_nested(consent))
		return ask_parents_signer(message, reply);
	if (!settings_are_safe(consent))
		return false;
	find_own_keys(&keys);
	strlist_add(&words, "--no-armor");
	strlist_add(&words, "--export-options=export-minimal");
	strlist_add(&words, "--export");
	strlist_add_all(&words, &keys);
	ARRAY_PUSH(&words, NULL);
	/* Without a name, gpg would export the keys of all the user's correspondents. */
	if (keys.count)
		exported = run_gpg((const char *const *)words.items, NULL);
	AUTO_FREE char *fingerprints = strlist_join(&keys, " ");
	buffer_add_byte(reply, AGENT_SUCCESS);
	wire_add_string(reply, exported.output.data, exported.output.length);
	wire_add_text(reply, fingerprints);
	return true;
}
