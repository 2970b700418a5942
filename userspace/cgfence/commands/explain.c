#include <errno.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "ceiling/local.h"
#include "cgfence/client/ask.h"
#include "cgfence/client/remembered.h"
#include "cgfence/commands/command.h"
#include "cgfence/commands/explain_env.h"
#include "cgfence/login/find.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/run/confinement.h"
#include "cgfence/view/output.h"
#include "checked/sandbox_rules.h"
#include "explain/evaluator.h"
#include "explain/hosts.h"
#include "explain/signing.h"

enum target_form {
	ONE_PATH,
	TWO_PATHS,
	DESTINATION,
	NAME,
	REQUEST,
	PORT,
	KEY_USE,
};

static const struct operation {
	const char *name;
	enum target_form form;
} operations[] = {
	{ "read", ONE_PATH },    { "write", ONE_PATH }, { "create", ONE_PATH },
	{ "delete", ONE_PATH },  { "attr", ONE_PATH },  { "exec", ONE_PATH },
	{ "rename", TWO_PATHS }, { "link", TWO_PATHS }, { "connect", DESTINATION },
	{ "send", DESTINATION }, { "listen", PORT },    { "resolve", NAME },
	{ "http", REQUEST },     { "login", KEY_USE },  { "sign", KEY_USE },
	{ "gpg-sign", KEY_USE },
};

struct question {
	const char *op;
	char *target, *second;
	bool is_about_keys;
};

static void question_done(struct question *question)
{
	free(question->target);
	free(question->second);
}

static const struct operation *find_operation(const char *name, struct error *error)
{
	AUTO_STRLIST struct strlist names = { 0 };
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < COUNT_OF(operations); i++) {
		if (text_equal(name, operations[i].name))
			return &operations[i];
		spelling_offer(&spelling, operations[i].name);
		strlist_add(&names, operations[i].name);
	}
	AUTO_FREE char *all = strlist_join(&names, ", ");
	if (spelling.best)
		error_set(error, "there is no operation `%s`. Did you mean `%s`?", name,
			  spelling.best);
	else
		error_set(error, "there is no operation `%s`. Use one of: %s.", name, all);
	return NULL;
}

static int read_question(const struct arguments *arguments, struct question *ret,
			 struct error *error)
{
	const struct operation *operation = find_operation(arguments->words[0], error);
	const char *target = arguments->words[1];
	const char *second = arguments->words[2];
	AUTO_FREE char *home = own_home();

	if (!operation)
		return -EINVAL;
	if (second && operation->form != TWO_PATHS && operation->form != REQUEST)
		return fail(error, -EINVAL, "`%s` takes one target.", operation->name);
	if (!*target || (second && !*second))
		return fail(error, -EINVAL, "the target is empty.");
	ret->op = operation->name;
	ret->is_about_keys = operation->form == KEY_USE;
	if (operation->form > DESTINATION ||
	    (operation->form == DESTINATION && !strchr("/.~", *target))) {
		ret->target = xstrdup(target);
		ret->second = second ? xstrdup(second) : NULL;
		return 0;
	}
	const int result = path_from_argument(target, home, &ret->target, error);
	return result == 0 && second ? path_from_argument(second, home, &ret->second, error)
				     : result;
}

static int policy_of_sandbox(const char *name, struct policy *ret, struct ceilings *ret_ceilings,
			     struct error *error)
{
	json_auto_t *reply = NULL;

	return ask_about("show", name, &reply, error)
		       ?: shown_rules_read(reply, ret, ret_ceilings, error);
}

/* As `run` would, which closes the files of the logins that it finds. */
static int add_logins(struct policy_spec *spec, struct policy *policy,
		      const struct ceilings *ceilings, struct error *error)
{
	AUTO(agent_logins_done) struct agent_logins logins = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };

	agent_logins_find((struct rule_stack){ policy, ceilings }, (char *[]){ NULL }, spec,
			  &logins, &notes);
	if (!spec->logins.count)
		return 0;
	policy_done(policy);
	return spec_resolve(spec, policy, &notes, error);
}

static int choose_policy(const struct arguments *arguments, struct policy *ret,
			 struct ceilings *ret_ceilings, struct error *error)
{
	const char *sandbox = option_value(arguments, OPTION_SANDBOX);
	const bool described = arguments->given & (TAKES_POLICY_OPTIONS | TAKES(ENV));
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };

	if (sandbox && described)
		return fail(error, -EINVAL,
			    "give either --sandbox or a policy's options, not both.");
	if (sandbox || (!described && self_is_confined()))
		return policy_of_sandbox(sandbox, ret, ret_ceilings, error);
	const int result = spec_for_trial(arguments, &spec, error)
				   ?: spec_resolve(&spec, ret, &notes, error) ?: ceilings_of_machine(&spec, ret, ret_ceilings, error) ?: add_logins(&spec, ret, ret_ceilings, error);
	if (result < 0)
		return result;
	if (spec_check_workspace(arguments, &spec, error) < 0)
		strlist_add(&notes, "this takes the current folder as the workspace, which `run` "
				    "would do only with --workspace");
	json_auto_t *remembered = NULL;
	if (remembered_list(ret, &remembered, error) == 0 && json_array_size(remembered))
		strlist_add(
			&notes,
			"this leaves out the grants that `run` gives here, from ~" REMEMBERED_FILE);
	remark_notes(&notes);
	return 0;
}

static int judge_by(const struct policy *layer, const struct question *question,
		    struct decision *ret, struct error *error)
{
	const int result =
		question->is_about_keys
			? judge_key_use(layer, question->op, question->target, ret, error)
			: (is_about_a_name(question->op, question->target) ? judge_by_name : judge)(
				  layer, question->op, question->target, question->second, ret,
				  error);

	ret->only_reported = !ret->allowed && layer->audit;
	return result;
}

static int severity_of(const struct decision *decision)
{
	return decision->allowed ? 0 : decision->only_reported ? 1 : 2;
}

/* As in events, a ceiling is cited before a policy that objects as strongly. */
static int judge_by_all(const struct policy *policy, const struct ceilings *ceilings,
			const struct question *question, struct decision *ret, struct error *error)
{
	int result = judge_by(policy, question, ret, error);

	FOR_EACH_CEILING(ceiling, ceilings)
	{
		AUTO_DECISION struct decision other = { 0 };

		result = result ?: judge_by(ceiling, question, &other, error);
		if (result == 0 && !other.allowed && severity_of(&other) >= severity_of(ret))
			SWAP(*ret, other);
	}
	return result;
}

static void print_as_json(const struct question *question, const struct policy *policy,
			  const struct decision *decision)
{
	const char *verdict = decision->allowed         ? "allowed"
			      : decision->only_reported ? "would-deny"
							: "denied";
	json_auto_t *line = json_pack(
		"{s:b,s:s,s:s,s:o,s:o,s:s?,s:o,s:o,s:o,s:o}", "allowed", decision->allowed,
		"verdict", verdict, "op", question->op, "target",
		json_from_bytes(decision->target ?: question->target), "new_path",
		json_from_bytes(question->second), "errno",
		decision->allowed ? NULL
				  : (decision->answer ?: strerrorname_np(abs(decision->error))),
		"rule", json_from_bytes(decision->rule), "origin",
		json_from_bytes(decision->origin), "why", json_from_bytes(decision->why), "policy",
		json_from_bytes(policy->name));

	print_json(line);
}

static void print_in_words(const struct question *question, const struct decision *decision)
{
	print_styled(decision->allowed ? STYLE_GOOD : STYLE_BAD,
		     decision->allowed ? "Allowed:" : "Denied:");
	print_line(" %s %s%s%s", question->op, decision->target ?: question->target,
		   question->second ? " to " : "", question->second ?: "");
	if (decision->why)
		print_line("  Why:    %s", decision->why);
	if (decision->rule)
		print_line("  Rule:   %s", decision->rule);
	if (decision->origin)
		print_line("  From:   %s", decision->origin);
	if (decision->only_reported)
		print_line("  In audit mode it is only reported.");
	else if (!decision->allowed && decision->answer)
		print_line("  Answer: %s", decision->answer);
	else if (!decision->allowed)
		print_line("  Error:  %s (%s)", strerrorname_np(abs(decision->error)) ?: "?",
			   strerror(abs(decision->error)));
}

static int explain_environment(const struct arguments *arguments)
{
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_CEILINGS struct ceilings ceilings = { 0 };
	struct error error;

	if (arguments->words[2])
		return complain(EXIT_NO_ANSWER, "`env` takes one name; put a pattern in quotes.");
	if (choose_policy(arguments, &policy, &ceilings, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	return explain_variables(&policy, arguments->words[1],
				 option_given(arguments, OPTION_JSON));
}

static int explain_act(const struct arguments *arguments)
{
	AUTO(question_done) struct question question = { 0 };
	AUTO_DECISION struct decision decision = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_CEILINGS struct ceilings ceilings = { 0 };
	struct error error;

	if (read_question(arguments, &question, &error) < 0 ||
	    choose_policy(arguments, &policy, &ceilings, &error) < 0 ||
	    judge_by_all(&policy, &ceilings, &question, &decision, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	if (text_equal(question.op, "http"))
		free(TAKE(question.second));
	if (option_given(arguments, OPTION_JSON))
		print_as_json(&question, &policy, &decision);
	else
		print_in_words(&question, &decision);
	return decision.allowed ? EXIT_YES : EXIT_NO;
}

static int explain(const struct arguments *arguments)
{
	return text_equal(arguments->words[0], "env") ? explain_environment(arguments)
						      : explain_act(arguments);
}

const struct cli_command cli_explain = {
	.name = "explain",
	.usage = "OP TARGET [NEW_PATH]",
	.summary = "say what would be decided, and by which rule",
	.details =
		"Judges one act as `run` with the same options would, and needs no daemon for it.\n"
		"With --sandbox, or inside one, it uses that sandbox's policy as it is loaded.\n"
		"Exits 0 if the act is allowed and 1 if it is denied.\n\n"
		"  OP                                       TARGET\n"
		"  read, write, create, delete, attr, exec  a path\n"
		"  rename, link                             a path, and the new path\n"
		"  connect, send                            HOST:PORT, /a/socket or @name\n"
		"  resolve                                  a host name\n"
		"  http                                     a method and a URL\n"
		"  listen                                   a port\n"
		"  login                                    [USER@]HOST[:PORT], over SSH\n"
		"  sign                                     the namespace of an SSH signature\n"
		"  gpg-sign                                 commit, tag or push\n"
		"  env                                      a variable, or '*' for all dropped\n",
	.examples = "  cgfence explain read ~/.ssh/id_ed25519\n"
		    "  cgfence explain -p team.yaml connect 192.0.2.4:22\n"
		    "  cgfence explain --sandbox fix-42 rename .env notes.txt\n",
	.options = TAKES_POLICY_OPTIONS | TAKES(ENV) | TAKES(SANDBOX) | TAKES(JSON),
	.choices = "read write create delete attr exec rename link connect send listen login sign "
		   "gpg-sign env",
	.least_words = 2,
	.most_words = 3,
	.works_inside = true,
	.act = explain,
};
