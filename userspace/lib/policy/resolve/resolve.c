#include "policy/resolve/resolve.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/environment.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/policy_resolver.h"
#include "rules/destination.h"
#include "rules/find_rule.h"
#include "rules/validate.h"

#define MOST_NOTES 100

void resolver_note(struct policy_resolver *resolver, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *note = xvasprintf(format, arguments);
	va_end(arguments);
	if (resolver->notes->count == MOST_NOTES)
		strlist_add(resolver->notes, "there are more notes than these");
	if (resolver->notes->count < MOST_NOTES && !strlist_has(resolver->notes, note))
		strlist_add(resolver->notes, note);
}

const struct entry *resolver_find_entry(const struct policy_resolver *resolver, enum list list,
					const char *text)
{
	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[list])
			if (!entry->dropped && (!text || text_equal(entry->source.text, text)))
				return entry;
	return NULL;
}

static int add_listen(struct policy_resolver *resolver, const struct entry *entry)
{
	struct port_range *ports = ARRAY_ADD(&resolver->policy.listen);

	return blame(entry->source.origin,
		     port_range_parse(entry->source.text, ports, resolver->error), resolver->error);
}

static int add_keep(struct policy_resolver *resolver, const struct entry *entry)
{
	strlist_add(&resolver->policy.env_keep, entry->source.text);
	return 0;
}

static int add_drop(struct policy_resolver *resolver, const struct entry *entry)
{
	strlist_add(&resolver->policy.env_drop, entry->source.text);
	return blame(entry->source.origin, env_drop_check(entry->source.text, resolver->error),
		     resolver->error);
}

/* Whoever lifts the rule for a name wants that variable, though its value is a credential. */
static int spare_lifted_names(struct policy_resolver *resolver)
{
	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_ENV_DROP])
			if (entry->dropped)
				strlist_adopt(&resolver->policy.env_keep,
					      xasprintf(ENV_ANY_VALUE "%s", entry->source.text));
	return 0;
}

/* The lists whose entries simply add up. */
static int (*const adders[LIST_COUNT])(struct policy_resolver *, const struct entry *) = {
	[LIST_ALLOW] = resolve_allow,       [LIST_DENY] = resolve_deny,
	[LIST_SECRETS] = resolve_secret,    [LIST_LISTEN] = add_listen,
	[LIST_ENV_KEEP] = add_keep,         [LIST_ENV_DROP] = add_drop,
	[LIST_QUIET] = resolve_quiet,       [LIST_CACHES] = resolve_cache,
	[LIST_SSH_LOGIN] = resolve_key_use, [LIST_SSH_SIGN] = resolve_key_use,
	[LIST_GPG_SIGN] = resolve_key_use,
};

static int add_flags(struct policy_resolver *resolver, enum list list, const struct strlist *values,
		     char *flag)
{
	int result = 0;

	FOR_EACH(value, values) {
		const struct entry entry = { .source = { *value, flag, NULL, SOURCE_FLAG } };

		result = result ?: adders[list](resolver, &entry);
	}
	return result;
}

static int resolve_lists(struct policy_resolver *resolver)
{
	const struct policy_spec *spec = resolver->request;
	int result = add_flags(resolver, LIST_ALLOW, &spec->hosts, "--host");

	result = result ?: add_flags(resolver, LIST_LISTEN, &spec->listen, "--listen");
	result = result ?: add_flags(resolver, LIST_ENV_KEEP, &spec->env_keep, "--env");
	strlist_add_all(&resolver->policy.env_dropped, &spec->env_dropped);
	strlist_add_all(&resolver->policy.proxies, &spec->proxies);
	FOR_EACH_FILE(file, &resolver->set)
		for (enum list list = 0; list < LIST_COUNT; list++)
			FOR_EACH(entry, &file->content.lists[list])
				if (result == 0 && adders[list] && !entry->dropped &&
				    !text_equal(entry->source.text, SSH_REMOTES))
					result = adders[list](resolver, entry);
	return result;
}

static void note_if_overruled(struct policy_resolver *resolver, const char *what, const char *path,
			      enum rule_kind weakest)
{
	AUTO_FREE char *target = resolution_target(&resolver->cache, path);
	struct stat status;
	const bool is_folder = stat(target, &status) < 0 || S_ISDIR(status.st_mode);

	for (enum rule_kind kind = RULE_HIDE; kind >= weakest; kind--) {
		const struct path_rule *rule =
			find_path_rule(&resolver->policy, kind, target, is_folder);

		if (!rule)
			continue;
		AUTO_FREE char *word = text_for_shell(rule->source.text);
		const char *access = text_after(what, "--");
		AUTO_FREE char *fix =
			access ? xasprintf(
					 "; to lift that for this path alone, run with --grant-%s",
					 access)
			       : xasprintf("; to lift that, add --without %s", word);
		resolver_note(resolver, "%s %s is overruled by `%s %s` (%s)%s", what, path,
			      rule_kind_name(kind), rule->source.text, rule->source.origin,
			      rule->source.kind == SOURCE_BUILT_IN ? "" : fix);
		return;
	}
}

/* Restrictions beat what was asked for on the command line, which is easily overlooked. */
static int note_overruled(struct policy_resolver *resolver)
{
	const struct policy_spec *spec = resolver->request;

	for (size_t i = 0; i < spec->read.count && i < MOST_NOTES; i++)
		note_if_overruled(resolver, "--read", spec->read.items[i], RULE_DENY);
	for (size_t i = 0; i < spec->write.count && i < MOST_NOTES; i++)
		note_if_overruled(resolver, "--write", spec->write.items[i], RULE_PROTECT);
	note_if_overruled(resolver, "the workspace", resolver->policy.workspace, RULE_DENY);
	return 0;
}

static int find_places(struct policy_resolver *resolver)
{
	const struct policy_spec *spec = resolver->request;
	struct policy *policy = &resolver->policy;

	if (!spec->workspace || spec->workspace[0] != '/' || !spec->home || spec->home[0] != '/' ||
	    (spec->tmp && spec->tmp[0] != '/'))
		return fail(resolver->error, -EINVAL,
			    "the workspace, the home and the temporary folder need absolute paths");
	resolution_follow(&resolver->cache, spec->workspace, &resolver->workspace_resolution);
	if (!resolver->workspace_resolution.target)
		return fail(resolver->error, -ELOOP,
			    "the symlinks on the way to the workspace %s form a loop; mend them",
			    spec->workspace);
	policy->workspace = xstrdup(resolver->workspace_resolution.target);
	policy->home = resolution_target(&resolver->cache, spec->home);
	policy->tmp = spec->tmp ? resolution_target(&resolver->cache, spec->tmp) : NULL;
	resolver->variables = (struct variables){
		.workspace = policy->workspace,
		.home = policy->home,
		.tmp = policy->tmp,
		.start = policy->workspace,
		.uid = spec->uid,
		.set = SET_NONE,
		.environment = &spec->environment,
		.used = &resolver->used_environment,
	};
	return 0;
}

static int load_files(struct policy_resolver *resolver)
{
	const int result = policy_set_load(&resolver->set, resolver->request, resolver->notes,
					   resolver->error);
	const struct agent *agent = agent_of(resolver->request->command);

	resolver->policy.name = TAKE(resolver->set.name);
	resolver->policy.audit = resolver->request->audit || resolver->set.mode == MODE_AUDIT;
	FOR_EACH_FILE(file, &resolver->set) {
		resolver->policy.exec_listed |= file->content.lists_programs;
		if (agent && text_equal(file->name, agent->preset))
			resolver->policy.agent = agent->command;
	}
	return result ?: policy_set_drop(&resolver->set, resolver->request, resolver->error);
}

static void resolver_done(struct policy_resolver *resolver)
{
	grants_done(resolver);
	policy_set_done(&resolver->set);
	policy_done(&resolver->policy);
	strlist_done(&resolver->used_environment);
	for (enum path_set set = 0; set < SET_COUNT; set++)
		strlist_done(&resolver->sets[set]);
	strlist_done(&resolver->committed.patterns);
	strlist_done(&resolver->committed.files);
	strlist_done(&resolver->starts);
	resolution_done(&resolver->workspace_resolution);
	resolution_cache_done(&resolver->cache);
}

int policy_resolve(struct policy_spec *spec, struct policy *ret, struct strlist *notes,
		   struct error *error)
{
	static int (*const steps[])(struct policy_resolver *) = {
		find_places,       load_files,           resolve_paths,      resolve_logins,
		resolve_env_files, resolve_copy_mapping, state_close_others, note_overruled,
		resolve_lists,     resolve_signing,      resolve_code_host,  spare_lifted_names,
		resolve_settings,  resolve_limits,       resolve_args,
	};
	AUTO(resolver_done)
	struct policy_resolver resolver = { .request = spec, .notes = notes, .error = error };
	int result = 0;

	for (size_t i = 0; result == 0 && i < COUNT_OF(steps); i++)
		result = steps[i](&resolver);
	result = result ?: policy_validate(&resolver.policy, error);
	if (result < 0)
		return result;
	spec->trust_lapsed = resolver.set.trust_lapsed;
	*ret = resolver.policy;
	resolver.policy = (struct policy){ 0 };
	strlist_done(&spec->environment);
	spec->environment = resolver.used_environment;
	resolver.used_environment = (struct strlist){ 0 };
	return 0;
}
