#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/paths.h"
#include "base/variables.h"
#include "ceiling/local.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/login/hand_over.h"
#include "cgfence/options/folder_names.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/options/proxies.h"
#include "cgfence/run/agent.h"
#include "cgfence/run/agent_folder.h"
#include "cgfence/run/agent_set_up.h"
#include "cgfence/run/ca_bundle.h"
#include "cgfence/run/code_host.h"
#include "cgfence/run/confinement.h"
#include "cgfence/run/copy_environment.h"
#include "cgfence/run/engine.h"
#include "cgfence/run/first_grants.h"
#include "cgfence/run/git_wrapper.h"
#include "cgfence/run/parents.h"
#include "cgfence/run/placeholders.h"
#include "cgfence/run/refused_programs.h"
#include "cgfence/run/scratch.h"
#include "cgfence/run/signer.h"
#include "cgfence/run/supervise.h"
#include "cgfence/run/workspace_mode.h"
#include "cgfence/shim/shim.h"
#include "cgfence/state/state.h"
#include "cgfence/view/banner.h"
#include "cgfence/view/output.h"
#include "explain/overruled.h"
#include "policy/env_files.h"
#include "policy/environment.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/history.h"
#include "process/watchdog.h"
#include "rules/json.h"

/* Compiling a large policy behind many other starts can take a while. */
#define START_TIMEOUT_MS 120000

struct launch {
	const struct arguments *arguments;
	struct workspace_mode mode;
	struct descriptors kept;
	struct inherited_signals signals;
	struct policy_spec request;
	struct policy policy;
	struct ceilings ceilings;
	struct code_host_login login;
	struct agent_logins agent_logins;
	struct strlist inherited; /* the caller's variables and those of `env.from`, and a NULL */
	struct strlist words, environment; /* the command's, ending with NULL */
	struct strlist notes;
	struct agent_copies copies;
	time_t ttl;
	bool nested;
	bool in_codex_folder; /* that a parent sandbox was given */
	bool state_lasts;     /* and is this sandbox's to look after */
	bool needs_trust;     /* in the gateway's certificates */
	json_t *start;        /* the request */
};

static void launch_done(struct launch *launch)
{
	workspace_mode_done(&launch->mode);
	free(launch->kept.items);
	policy_spec_done(&launch->request);
	policy_done(&launch->policy);
	ceilings_done(&launch->ceilings);
	code_host_login_done(&launch->login);
	agent_logins_done(&launch->agent_logins);
	strlist_done(&launch->inherited);
	strlist_done(&launch->words);
	strlist_done(&launch->environment);
	strlist_done(&launch->notes);
	agent_copies_done(&launch->copies);
	json_decref(launch->start);
}

static int collect_kept(struct launch *launch, struct error *error)
{
	FOR_EACH(text, &launch->arguments->values[OPTION_KEEP_FD]) {
		unsigned long fd;

		if (!number_from_text(*text, INT_MAX, &fd))
			return fail(error, -EINVAL,
				    "--keep-fd takes a descriptor's number, not `%s`", *text);
		if (fcntl((int)fd, F_GETFD) != 0)
			return fail(
				error, -EBADF,
				"--keep-fd %lu: that descriptor is not open. Open it for cgfence, "
				"as in `%lu<FILE`.",
				fd, fd);
		ARRAY_PUSH(&launch->kept, (int)fd);
	}
	return 0;
}

static int make_scratch(struct launch *launch, struct error *error)
{
	const char *inherited = getenv("TMPDIR");

	/* A child sandbox can be given only what its parent may write. */
	return scratch_make(launch->nested && inherited && *inherited == '/' ? inherited : "/tmp",
			    &launch->request.tmp, error);
}

static struct rule_stack rules_of(const struct launch *launch)
{
	return (struct rule_stack){ &launch->policy, &launch->ceilings };
}

/* The daemon applies the ceiling itself, and reports whatever is wrong with it. */
static void read_ceilings(struct launch *launch)
{
	struct error unused;

	ceilings_done(&launch->ceilings);
	if (!launch->nested)
		ceilings_of_machine(&launch->request, &launch->policy, &launch->ceilings, &unused);
}

/* Its notes have been taken already. */
static int resolve_again(struct launch *launch, struct error *error)
{
	AUTO_STRLIST struct strlist notes = { 0 };

	policy_done(&launch->policy);
	const int result = spec_resolve(&launch->request, &launch->policy, &notes, error);
	if (result == 0)
		read_ceilings(launch);
	return result;
}

static int settle_logins(struct launch *launch, struct error *error)
{
	if (launch->policy.code_host)
		code_host_ask(&launch->policy, &launch->request, &launch->login, &launch->notes);
	if (!launch->nested)
		agent_logins_find(rules_of(launch), launch->arguments->words, &launch->request,
				  &launch->agent_logins, &launch->notes);
	return launch->policy.code_host || launch->request.logins.count
		       ? resolve_again(launch, error)
		       : 0;
}

/* Where the project's state cannot be had, one in ${tmp} keeps tools working. */
static int settle_state(struct launch *launch, struct error *error)
{
	struct policy_spec *request = &launch->request;

	if (!launch->policy.state)
		return 0;
	const int failure = state_make(rules_of(launch), error);
	free(request->state);
	request->state =
		failure ? xasprintf("%s/state", launch->policy.tmp) : xstrdup(launch->policy.state);
	launch->state_lasts = !failure && !launch->nested;
	if (!failure)
		return 0;
	if (failure != -ENODATA && !launch->nested)
		strlist_adopt(&launch->notes,
			      xasprintf("caches and a private home last only for this run, as %s",
					error->text));
	return resolve_again(launch, error);
}

static int resolve(struct launch *launch, struct error *error)
{
	launch->request.command = program_on_path(launch->arguments->words[0], getenv("PATH"));
	agent_widen_request(launch->arguments->words, &launch->request);
	int result = spec_resolve(&launch->request, &launch->policy, &launch->notes, error);

	if (result < 0)
		return result;
	read_ceilings(launch);
	result = settle_state(launch, error) ?: settle_logins(launch, error);
	result = result
			 ?: workspace_mode_enter(&launch->mode, &launch->request, &launch->policy,
						 &launch->notes, error);
	if (result < 0 || launch->nested)
		return result;
	RETURN_ON_ERROR(folder_names_check(&launch->policy, &launch->notes, error));
	if (launch->policy.original)
		read_ceilings(launch);
	parents_make(rules_of(launch));
	return history_record(&launch->policy, error);
}

static void heed_ceilings(struct launch *launch)
{
	const struct ceilings *ceilings = &launch->ceilings;

	ceilings_note_overruled(ceilings, &launch->policy, &launch->notes);
	launch->needs_trust =
		trust_is_needed(&launch->policy, launch->nested) || ceilings_inspect(ceilings);
}

static void compose_command(struct launch *launch)
{
	const struct policy *policy = &launch->policy;
	const bool plain = option_given(launch->arguments, OPTION_PLAIN);

	for (char *const *word = launch->arguments->words; *word; word++)
		strlist_add(&launch->words, *word);
	for (size_t i = 0; !plain && i < policy->args.count; i++)
		words_insert(&launch->words, i + 1, policy->args.items[i]);
	policy_environment(policy, launch->inherited.items, &launch->environment);
	policy_note_environment(policy, launch->inherited.items, &launch->notes);
	if (policy->original && !launch->nested)
		copy_environment_redirect(policy, &launch->environment);
	proxies_withhold(policy, &launch->environment, &launch->notes);
	workspace_mode_mark(policy, &launch->environment);
	if (!launch->nested)
		refused_programs_pin(rules_of(launch), &launch->environment, &launch->notes);
	git_wrapper_offer(policy, &launch->ceilings, &launch->environment, &launch->notes);
	code_host_offer(policy, &launch->login, &launch->environment);
	signer_offer(policy, &launch->environment);
	launch->copies.is_quiet = option_given(launch->arguments, OPTION_QUIET);
	agent_set_up(&(struct agent_launch){ &launch->request, rules_of(launch), plain,
					     launch->in_codex_folder, &launch->agent_logins,
					     &launch->words, &launch->environment, &launch->notes,
					     &launch->copies });
	ARRAY_PUSH(&launch->words, NULL);
}

/* No line is worth waiting for a stalled reader. */
static bool may_speak(const struct launch *launch)
{
	struct pollfd room = { .fd = STDERR_FILENO, .events = POLLOUT };

	return !option_given(launch->arguments, OPTION_QUIET) && poll(&room, 1, 0) == 1;
}

static void announce(const struct launch *launch, const char *name, const struct strlist *granted)
{
	AUTO_FREE char *banner = banner_text(name, &launch->policy, granted);

	if (may_speak(launch))
		remark("%s%s", banner, launch->nested ? " Its parent's limits hold too." : "");
	FOR_EACH(note, &launch->notes)
		if (may_speak(launch))
			remark("note: %s", *note);
}

static json_t *start_request(const struct launch *launch)
{
	const char *name = option_value(launch->arguments, OPTION_NAME);
	const char *purpose = option_value(launch->arguments, OPTION_PURPOSE);
	json_t *request = client_request("start");
	json_t *command = json_array();

	for (char *const *word = launch->arguments->words; *word; word++)
		json_array_append_new(command, json_from_bytes(*word));
	json_object_set_new(request, "command", command);
	json_object_set_new(request, "policy", policy_to_json(&launch->policy));
	json_object_set_new(request, "request", policy_spec_to_json(&launch->request));
	if (name)
		json_object_set_new(request, "name", json_from_bytes(name));
	if (launch->ttl)
		json_object_set_new(request, "ttl", json_integer(launch->ttl));
	if (purpose)
		json_object_set_new(request, "purpose", json_from_bytes(purpose));
	return request;
}

static int finish_environment(struct launch *launch, struct error *error)
{
	const struct placeholders placeholders = { &launch->policy, launch->start, launch->nested,
						   &launch->inherited };
	json_t *secrets = json_object();
	const int result = agent_logins_hand_over(rules_of(launch), &launch->agent_logins,
						  &launch->environment, secrets, error)
				   ?: stand_ins_make(&placeholders, &launch->environment,
						     &launch->notes, secrets, error);

	json_object_set_new(launch->start, "secrets", secrets);
	if (launch->needs_trust)
		trust_point(launch->policy.tmp, &launch->environment, &launch->notes);
	ARRAY_PUSH(&launch->environment, NULL);
	return result;
}

static int confine_and_supervise(struct launch *launch, struct child *child, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *reply = NULL;
	int result =
		ask_with(&client, launch->start, child->pidfd, START_TIMEOUT_MS, &reply, error);

	if (result == 0 && launch->needs_trust)
		result = trust_write(launch->policy.tmp, json_get_text(reply, "authority"),
				     &launch->environment, error);
	if (result < 0)
		return result;
	close_fd(&client.fd);
	AUTO_FREE char *id = member_bytes(json_object_get(reply, "sandbox"), "id");
	AUTO_FREE char *name = member_bytes(json_object_get(reply, "sandbox"), "name");
	AUTO_STRLIST struct strlist granted = { 0 };
	if (!launch->nested)
		result = first_grants_give(launch->arguments, id, &launch->policy, &granted,
					   &launch->notes, error);
	if (result < 0)
		return result;
	AUTO_FREE char *footer = workspace_mode_footer(&launch->mode, launch->policy.home);
	const struct broker_plan plan = { &launch->policy, &launch->request.write, id, name };
	struct broker broker = BROKER_INIT;
	if (!launch->nested)
		broker_start(&plan, &broker, &launch->notes);
	agent_logins_start_keepers(&launch->policy, &launch->agent_logins, &launch->notes);
	engine_filter_start(rules_of(launch), id, launch->nested, launch->needs_trust,
			    &launch->notes);
	signer_start(&launch->policy, id, launch->nested, &launch->notes);
	const struct supervision supervision = {
		.child = child,
		.broker = &broker,
		.policy = &launch->policy,
		.socket_path = launch->nested ? INSIDE_SOCKET : CONTROL_SOCKET,
		.sandbox_id = id,
		.sandbox_name = name,
		.seq = json_get_integer(reply, "seq"),
		.kill_fd = client.received_fd,
		.scratch = launch->request.tmp,
		.expiry = launch->ttl ? deadline_in(0) + launch->ttl * 1000 : DEADLINE_NEVER,
		.footer = footer,
		.quiet = option_given(launch->arguments, OPTION_QUIET),
		.nested = launch->nested,
		.state_lasts = launch->state_lasts,
	};
	if (launch->state_lasts)
		state_hold(launch->policy.state);
	announce(launch, name, &granted);
	return supervise(&supervision, error);
}

struct step {
	int (*function)(struct launch *launch, struct error *error);
	struct launch *launch;
	struct error *error;
};

static int take_step(void *context)
{
	const struct step *step = context;

	return step->function(step->launch, step->error);
}

/* For the steps that read the user's files, any of which may be on a hung mount. */
static int watched(struct step step)
{
	struct watched_work work = { .function = take_step, .context = &step };

	return watchdog_run(&work, step.error) ?: work.result;
}

static int read_arguments(struct launch *launch, struct error *error)
{
	AUTO_FREE char *home = own_home();
	int result = workspace_mode_choose(launch->arguments, home, launch->nested, &launch->mode,
					   error);

	if (result < 0)
		return result;
	const struct arguments *arguments = launch->arguments = &launch->mode.arguments;
	if (launch->nested && (arguments->given & TAKES_FIRST_GRANTS))
		return fail(error, -EPERM,
			    "nothing inside a sandbox can give a grant. Use `cgfence request`.");
	result = collect_kept(launch, error);
	result = result ?: option_duration(arguments, OPTION_TTL, &launch->ttl, error);
	result = result ?: spec_from_arguments(arguments, getuid(), home, &launch->request, error);
	result = result ?: spec_check_workspace(arguments, &launch->request, error);
	return result ?: make_scratch(launch, error);
}

static int prepare(struct launch *launch, struct error *error)
{
	int result = resolve(launch, error);

	if (result == 0 && launch->policy.state)
		result = state_fill(rules_of(launch), launch->state_lasts, &launch->notes, error);
	if (result == 0)
		result = env_files_read(&launch->policy, environ, &launch->inherited,
					&launch->notes, error);
	if (result < 0)
		return result;
	if (launch->login.variable) {
		launch->inherited.count--;
		variables_set(&launch->inherited, launch->login.variable, launch->login.token);
		ARRAY_PUSH(&launch->inherited, NULL);
	}
	heed_ceilings(launch);
	policy_list_dropped(&launch->policy, launch->inherited.items, &launch->policy.env_dropped);
	strlist_add_all(&launch->request.env_dropped, &launch->policy.env_dropped);
	compose_command(launch);
	launch->start = start_request(launch);
	return finish_environment(launch, error);
}

static int abandon(struct launch *launch, UNUSED struct error *error)
{
	scratch_remove(launch->request.tmp);
	workspace_mode_abandon(&launch->mode);
	return 0;
}

/* Returns the command's status, or negative if it never ran. */
static int launch_command(struct launch *launch, struct error *error)
{
	AUTO_CHILD struct child child = CHILD_INIT;
	int result = watched((struct step){ prepare, launch, error });

	if (result < 0)
		return result;
	const struct child_plan plan = { launch->words.items, launch->environment.items,
					 &launch->kept,       &launch->signals,
					 launch->policy.tmp,  &launch->copies };
	result = child_prepare(&plan, &child, error);
	return result < 0 ? result : confine_and_supervise(launch, &child, error);
}

static int run(const struct arguments *arguments)
{
	AUTO(launch_done)
	struct launch launch = { arguments, WORKSPACE_MODE_INIT, .nested = self_is_confined() };
	struct error error;

	shims_leave_path();
	agent_folder_recall("CLAUDE_CONFIG_DIR");
	launch.in_codex_folder = agent_folder_recall("CODEX_HOME");
	if (watched((struct step){ read_arguments, &launch, &error }) < 0)
		return complain(EXIT_CANNOT_CONFINE, "%s", error.text);
	signals_take_over(&launch.signals, launch.request.tmp);
	const int status = launch_command(&launch, &error);
	if (status >= 0)
		return status;
	remark("%s", error.text);
	watched((struct step){ abandon, &launch, &error });
	return EXIT_CANNOT_CONFINE;
}

const struct cli_command cli_run = {
	.name = "run",
	.usage = "-- COMMAND [ARG]...",
	.summary = "run a command in a new sandbox",
	.details =
		"Runs COMMAND as you, on your terminal, but confined. With no policy named it\n"
		"gets `base`: it can edit the workspace, read system folders and reach no\n"
		"network. What is blocked is reported on standard error. When COMMAND ends,\n"
		"whatever it left running is ended. If it cannot be confined, it is not run.\n"
		"Inside a sandbox it makes a child, which gets only what both policies allow.\n\n"
		"Exits with COMMAND's status: 128+N for signal N, 126 if it cannot be executed,\n"
		"127 if it is not found, and 125 if cgfence itself failed.\n",
	.examples = "  cgfence run -- bash\n"
		    "  cgfence run --copy --name fix-42 -- claude\n"
		    "  cgfence run --host 192.0.2.4:2222 --read ~/reference -- make test\n"
		    "  cgfence run -p node --name fix-42 -- ./agent\n",
	.options = TAKES_POLICY_OPTIONS | TAKES(NAME) | TAKES(KEEP_FD) | TAKES(PURPOSE) |
		   TAKES(QUIET) | TAKES(TTL) | TAKES(COPY) | TAKES(PLAIN) | TAKES(ENV) |
		   TAKES(PRIVATE_HOME) | TAKES_FIRST_GRANTS,
	.least_words = 1,
	.most_words = ANY_NUMBER,
	.works_inside = true,
	.wraps_command = true,
	.act = run,
};
