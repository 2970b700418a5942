/*
 * Nothing that a user controls may widen a ceiling. So what allows (an allow-list, or an exception
 * to a restriction) follows only root's symlinks, while what restricts follows all of them.
 */
#include "ceiling/resolve.h"

#include <pwd.h>
#include <string.h>

#include "base/paths.h"
#include "base/signer.h"
#include "base/text.h"
#include "ceiling/source.h"
#include "policy/resolve/copy_mapping.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/resolve/state.h"
#include "policy/warnings.h"
#include "rules/destination.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"
#include "rules/validate.h"
#include "table/compile.h"

#define NOWHERE "/nonexistent"

struct ceiling_resolver {
	struct policy_resolver resolver;
	struct resolution_cache roots;
	struct variables widening, narrowing;
	bool writes_as_reads;
};

static void ceiling_resolver_done(struct ceiling_resolver *self)
{
	policy_done(&self->resolver.policy);
	resolution_cache_done(&self->resolver.cache);
	resolution_cache_done(&self->roots);
}

static char *follow(struct resolution_cache *cache, const char *pattern)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(pattern, &rest);
	AUTO_FREE char *target = resolution_target(cache, path);

	return pattern_join(target, rest);
}

static int expand(struct ceiling_resolver *self, const struct entry *entry, const char *text,
		  bool widens, char **ret)
{
	struct error *error = self->resolver.error;
	AUTO_FREE char *full = xasprintf("%s%s", ceiling_text_is_anywhere(text) ? "/" : "", text);
	AUTO_FREE char *pattern = NULL;

	if (!self->resolver.request->home && path_beneath(text, "~"))
		return fail(error, -ENOENT,
			    "user %u has no home in the user database, so ~ means nothing",
			    self->resolver.request->uid);
	const int result = (entry->kind == RULE_SOCKET ? expand_socket : expand_pattern)(
		widens ? &self->widening : &self->narrowing, full, &pattern, error);
	if (result == 0)
		*ret = pattern[0] == '/' ? follow(&self->roots, pattern) : TAKE(pattern);
	return result;
}

static int expand_excepts(struct ceiling_resolver *self, const struct entry *entry,
			  struct strlist *ret)
{
	const bool widens = rule_restricts(entry->kind);

	FOR_EACH(text, &entry->except) {
		AUTO_FREE char *except = NULL;
		const int result = expand(self, entry, *text, widens, &except);

		if (result == -ENODATA)
			continue;
		if (result < 0)
			return result;
		AUTO_FREE char *target = widens ? NULL : follow(&self->resolver.cache, except);
		if (target && !text_equal(target, except))
			strlist_add(ret, target);
		strlist_add(ret, except);
	}
	return 0;
}

static int add_rule(struct ceiling_resolver *self, const struct entry *entry, const char *text)
{
	AUTO(path_rule_done)
	struct path_rule rule = { .kind = entry->kind, .files_only = entry->files_only };
	const int result = expand(self, entry, text, !rule_restricts(rule.kind), &rule.pattern)
				   ?: expand_excepts(self, entry, &rule.except);

	if (result < 0)
		return result == -ENODATA
			       ? 0
			       : blame(entry->source.origin, result, self->resolver.error);
	entry_finish_pattern(entry, &rule.pattern);
	rule.source = rule_source_copy(&entry->source);
	if (rule.kind == RULE_READ && self->writes_as_reads)
		rule.kind = RULE_WRITE;
	return rule_restricts(rule.kind) ? relink_restriction(&self->resolver, &rule)
					 : resolver_emit(&self->resolver, &rule);
}

/* `type: file` covers nothing beneath a name, so after a final ** the files there need a rule. */
static int add_path(struct ceiling_resolver *self, const struct entry *entry)
{
	AUTO_FREE char *tidy = path_tidy(entry->source.text);
	AUTO_FREE char *beneath = xasprintf("%s/*", entry->source.text);
	const int result = add_rule(self, entry, entry->source.text);

	return result == 0 && entry->files_only && text_equal(basename(tidy), "**")
		       ? add_rule(self, entry, beneath)
		       : result;
}

static void add_limit(struct limits *limits, const struct entry *entry)
{
	const char *key = entry->source.text;

	*(text_equal(key, "memory") ? &limits->memory
	  : text_equal(key, "pids") ? &limits->pids
				    : &limits->cpu_percent) = entry->amount;
}

static int add_entries(struct ceiling_resolver *self, const struct policy_file *file)
{
	struct policy_resolver *resolver = &self->resolver;
	int result = 0;

	FOR_EACH(entry, &file->lists[LIST_PATHS])
		result = result ?: add_path(self, entry);
	FOR_EACH(entry, &file->lists[LIST_ALLOW])
		result = result ?: resolve_allow(resolver, entry);
	FOR_EACH(entry, &file->lists[LIST_DENY])
		result = result ?: resolve_deny(resolver, entry);
	FOR_EACH(entry, &file->lists[LIST_LISTEN])
		result = result
				 ?: port_range_parse(entry->source.text,
						     ARRAY_ADD(&resolver->policy.listen),
						     resolver->error);
	for (enum list list = LIST_SSH_LOGIN; list <= LIST_GPG_SIGN; list++)
		FOR_EACH(entry, &file->lists[list])
			result = result ?: resolve_key_use(resolver, entry);
	FOR_EACH(entry, &file->lists[LIST_LIMITS])
		add_limit(&resolver->policy.limits, entry);
	return result;
}

/* A copy has the rules of its original. Only a place in the owner's store gains rights by that. */
static int add_copy(struct ceiling_resolver *self)
{
	struct policy_resolver *resolver = &self->resolver;
	const struct copy_mapping *copy_mapping = &resolver->request->copy_mapping;

	if (!copy_mapping->from || !copy_mapping->to)
		return 0;
	bool valid = path_is_normal(copy_mapping->from) && path_is_normal(copy_mapping->to);
	FOR_EACH(folder, &copy_mapping->git_dirs)
		valid &= path_is_normal(*folder);
	if (!valid)
		return fail(resolver->error, -EINVAL, "the copy's folders are not plain paths");
	AUTO_FREE char *named = xasprintf("%s" COPIES_DIR, resolver->policy.home);
	AUTO_FREE char *store = resolution_target(&self->roots, named);
	const char *inner = path_beneath(copy_mapping->to, store);
	return resolver_copy_rules(resolver, !inner || !*inner);
}

static bool is_scratch(struct resolution_cache *roots, const char *path)
{
	AUTO_FREE char *stem = resolution_target(roots, SCRATCH_STEM);
	const char *rest = path ? text_after(path, stem) : NULL;

	return rest && !strchr(rest, '/');
}

static bool is_state(struct resolution_cache *roots, const char *home, const char *path)
{
	AUTO_FREE char *named = xasprintf("%s" STATES_DIR, home);
	AUTO_FREE char *store = resolution_target(roots, named);
	const char *rest = path ? path_beneath(path, store) : NULL;

	return rest && *rest && !strchr(rest + 1, '/') && path_is_normal(path);
}

static void find_places(struct ceiling_resolver *self)
{
	const struct policy_spec *spec = self->resolver.request;
	struct policy *policy = &self->resolver.policy;

	policy->home = resolution_target(&self->roots, spec->home ?: NOWHERE);
	policy->workspace = path_tidy(spec->workspace);
	self->narrowing = (struct variables){
		.workspace = policy->workspace,
		.home = policy->home,
		.tmp = spec->tmp,
		.state = spec->state,
		.start = policy->workspace,
		.uid = spec->uid,
		.set = SET_NONE,
	};
	self->widening = self->narrowing;
	if (path_beneath(policy->home, policy->workspace))
		self->widening.workspace = self->widening.start = NOWHERE;
	if (!is_scratch(&self->roots, spec->tmp))
		self->widening.tmp = NULL;
	if (!is_state(&self->roots, policy->home, spec->state))
		self->widening.state = NULL;
}

static int resolve_one(const json_t *source, const struct policy_spec *spec, struct policy *ret,
		       struct error *error)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	AUTO(ceiling_resolver_done)
	struct ceiling_resolver self = {
		.resolver = { .request = spec, .distrusts_links = true, .error = error },
		.roots.only_roots = true,
	};
	struct policy *policy = &self.resolver.policy;
	int result = ceiling_source_parse(source, &file, error);

	if (result < 0)
		return result;
	/* With no list of its own, writing is bounded by that for reading. */
	self.writes_as_reads = (file.unlisted & UNLISTED_WRITE) && !(file.unlisted & UNLISTED_READ);
	*policy = (struct policy){
		.name = json_to_bytes(json_object_get(source, "name")),
		.audit = json_is_true(json_object_get(source, "trial")),
		.is_ceiling = true,
		.unlisted = file.unlisted & ~(self.writes_as_reads ? UNLISTED_WRITE : 0),
		.exec_listed = file.lists_programs,
	};
	policy->name[strnlen(policy->name, LIMIT_POLICY_NAME_BYTES)] = '\0';
	find_places(&self);
	result = add_entries(&self, &file) ?: add_copy(&self) ?: policy_validate(policy, error);
	if (result == 0)
		SWAP(*ret, *policy);
	return result;
}

int ceilings_resolve(const json_t *sources, const struct policy_spec *spec, struct ceilings *ret,
		     struct error *error)
{
	AUTO_CEILINGS struct ceilings ceilings = { 0 };

	for (; ceilings.count < json_array_size(sources); ceilings.count++) {
		const int result =
			ceilings.count == CEILINGS_MAX
				? fail(error, -E2BIG, "there are too many ceilings")
				: resolve_one(json_array_get(sources, ceilings.count), spec,
					      &ceilings.items[ceilings.count], error);
		if (result < 0)
			return result;
	}
	SWAP(*ret, ceilings);
	return 0;
}

int ceilings_resolve_for_user(const json_t *sources, const struct policy_spec *spec,
			      struct ceilings *ret, struct error *error)
{
	const struct passwd *user = json_array_size(sources) ? getpwuid(spec->uid) : NULL;
	AUTO_FREE char *home = user && user->pw_dir[0] == '/' ? xstrdup(user->pw_dir) : NULL;
	struct policy_spec own = *spec;

	own.home = home;
	return ceilings_resolve(sources, &own, ret, error);
}

static void warn_of_gaps(const struct policy *ceiling, struct strlist *warnings)
{
	static const struct {
		const char *path, *text;
		bool is_written;
	} needs[] = {
		{ "/usr/bin/env", "/usr", false },
		{ "/dev/null", "/dev", true },
		{ SCRATCH_STEM "XXXXXX", "\"${tmp}\"", true },
	};

	for (size_t i = 0; i < COUNT_OF(needs); i++) {
		const bool is_written = needs[i].is_written;

		if ((ceiling->unlisted & (is_written ? UNLISTED_WRITE : UNLISTED_READ)) ||
		    find_path_rule(ceiling, RULE_WRITE, needs[i].path, false) ||
		    (!is_written && find_path_rule(ceiling, RULE_READ, needs[i].path, false)))
			continue;
		strlist_adopt(warnings,
			      xasprintf("under %s no sandbox can %s %s, which most programs need; "
					"list %s",
					ceiling->name, is_written ? "write" : "read", needs[i].path,
					needs[i].text));
	}
}

static void warn_of_sockets(const struct policy *ceiling, struct strlist *warnings)
{
	const unsigned int keys = UNLISTED_SSH_LOGIN | UNLISTED_SSH_SIGN | UNLISTED_GPG_SIGN;

	if ((ceiling->unlisted & keys) == keys)
		return;
	if (ceiling->unlisted & UNLISTED_SOCKETS)
		strlist_adopt(warnings, xasprintf("under %s a policy can still pass a user's whole "
						  "ssh-agent or gpg-agent; list `network.sockets`",
						  ceiling->name));
	else if (ceiling->signing.count &&
		 !find_path_rule(ceiling, RULE_SOCKET, SCRATCH_STEM "XXXXXX" SIGNER_SOCKET, false))
		strlist_adopt(warnings, xasprintf("under %s no sandbox can reach its signer; list "
						  "\"${tmp}\" under `network.sockets`",
						  ceiling->name));
}

int ceiling_check(const json_t *source, struct strlist *warnings, struct error *error)
{
	const struct policy_spec spec = { .home = (char[]){ "/home/user" },
					  .workspace = (char[]){ "/home/user/project" },
					  .tmp = (char[]){ SCRATCH_STEM "XXXXXX" } };
	AUTO_POLICY struct policy ceiling = { 0 };
	AUTO_MOUNTS struct mounts mounts = { 0 };
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	const int result = resolve_one(source, &spec, &ceiling, error);

	if (result < 0)
		return result;
	warn_of_gaps(&ceiling, warnings);
	warn_of_sockets(&ceiling, warnings);
	policy_literal_globs(&ceiling, false, warnings);
	mounts_parse(&mounts, "1 1 8:1 / / rw - ext4 disk rw\n", "");
	return blame(ceiling.name, table_compile(&ceiling, &mounts, &table, error), error);
}
