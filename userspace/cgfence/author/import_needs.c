#include "cgfence/author/import_needs.h"

#include <string.h>

#include "base/text.h"
#include "policy/parse/expand.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

/* A folder's probe is a name in it, since a restriction may cover all its entries but not itself.
 */
static const struct {
	const char *text, *probe;
	bool is_written, is_implied;
} system_needs[] = {
	{ "${tmp}", "/tmp0", true, true },
	{ "/dev/null", "", true, true },
	{ "/dev/zero", "", true, true },
	{ "/dev/random", "", true, true },
	{ "/dev/urandom", "", true, true },
	{ "/dev/tty", "", true, true },
	{ "/dev/ptmx", "", true, true },
	{ "/dev/pts", "/0", true, true },
	{ "/proc", "/1/maps", false, true },
	{ "/bin", "/sh", false, false },
	{ "/lib", "/libc.so.6", false, false },
	{ "/lib64", "/libc.so.6", false, false },
	{ "/usr/bin", "/env", false, false },
	{ "/usr/lib", "/libc.so.6", false, false },
	{ "/usr/lib64", "/libc.so.6", false, false },
	{ "/etc/ld.so.cache", "", false, false },
	{ "/etc/hosts", "", false, false },
	{ "/etc/resolv.conf", "", false, false },
	{ "/etc/nsswitch.conf", "", false, false },
	{ "/etc/ssl/certs", "/ca-certificates.crt", false, false },
	{ "/etc/pki/ca-trust/extracted", "/pem/tls-ca-bundle.pem", false, false },
	{ "/etc/pki/tls/certs", "/ca-bundle.crt", false, false },
};

/* The shortest path that the pattern matches. */
static void add_example(struct need *need, const char *pattern)
{
	struct buffer path = { 0 };

	for (const char *at = pattern; *at; at++)
		if (*at != '*')
			buffer_add(&path, *at == '\\' ? ++at : at, 1);
	strlist_adopt(&need->probes, buffer_take(&path));
}

static void add_probe(const struct import *import, struct need *need, const char *text,
		      const char *name)
{
	AUTO(held_path_done) struct held_path place = { .text = xasprintf("%s%s", text, name) };
	struct error error;

	if (held_path_locate(import, &place, &error) < 0)
		return;
	if (pattern_has_wildcard(place.pattern)) {
		add_example(need, place.pattern);
		return;
	}
	AUTO_FREE char *target = realpath(place.root, NULL);
	strlist_add(&need->probes, place.root);
	if (target)
		strlist_add(&need->probes, target);
}

static struct need *add_need(const struct import *import, struct needs *needs, const char *text,
			     const char *name, bool is_written)
{
	struct need *need = ARRAY_ADD(&needs->all);

	*need = (struct need){ .text = xstrdup(text), .is_written = is_written };
	add_probe(import, need, text, name);
	return need;
}

/* The policy may be used where the agent is installed elsewhere, hence its usual places. */
static void add_program(const struct import *import, struct needs *needs)
{
	static const char *const folders[] = { "~/.local/bin/", "~/.local/share/",
					       "/usr/local/lib/node_modules/" };
	struct need *need = ARRAY_ADD(&needs->all);

	need->text = xstrdup(AGENT_FILES);
	FOR_EACH(rule, &import->preset.paths) {
		const char *rest;

		if (!text_equal(rule->source.text, AGENT_FILES))
			continue;
		AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
		strlist_add(&need->probes, path);
		if (text_equal(basename(path), "node_modules"))
			strlist_adopt(&need->probes, xasprintf("%s/@a/b/bin/c.js", path));
	}
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		add_probe(import, need, folders[i], import->format->command);
}

/* Its login and state are what its preset lets it write. */
static void add_state(const struct import *import, struct needs *needs)
{
	const char *folder = import->format->folder;
	struct need *whole = add_need(import, needs, folder, "", true);

	whole->is_agents_folder = true;
	add_probe(import, whole, folder, "/tmp0");
	FOR_EACH(rule, &import->preset.paths) {
		const char *rest = text_after(rule->source.text, folder);

		/* The repository of a linked worktree. */
		if (rule->kind == RULE_WRITE && text_equal(rule->source.text, "${git_store}")) {
			AUTO_FREE char *store = path_abbreviate(rule->pattern, import->home);

			add_need(import, needs, store, "", false);
		}
		/* A grant with an `except` is for a folder of every project's things. */
		if (rule->kind == RULE_WRITE && rest && *rest && !rule->except.count)
			add_need(import, needs, rule->source.text, "", true);
	}
}

void needs_find(const struct import *import, struct needs *ret)
{
	const struct import_format *format = import->format;

	for (size_t i = 0; i < COUNT_OF(system_needs); i++)
		if (format->command || system_needs[i].is_implied)
			add_need(import, ret, system_needs[i].text, system_needs[i].probe,
				 system_needs[i].is_written)
				->is_implied = system_needs[i].is_implied;
	if (!format->command)
		return;
	add_program(import, ret);
	add_state(import, ret);
	for (size_t i = 0; i < COUNT_OF(format->settings) && format->settings[i]; i++)
		add_need(import, ret, format->settings[i], "", false);
}

const char *need_hit(const struct need *need, const struct held_path *restriction)
{
	if (restriction->part == PART_PROTECT && !need->is_written)
		return NULL;
	FOR_EACH(probe, &need->probes)
		if (pattern_covers(restriction->pattern, *probe))
			return *probe;
	return NULL;
}

static bool is_denied(const struct policy *policy, const char *in_home)
{
	AUTO_FREE char *path = path_graft(policy->home ?: "/", in_home);

	return find_path_rule(policy, RULE_DENY, path, false);
}

void needs_spare_git(struct import *import, const struct policy *result)
{
	if (is_denied(result, "/.gitconfig"))
		import_add_yaml(import, PART_SET, "GIT_CONFIG_GLOBAL: /dev/null", NULL);
	else if (is_denied(result, "/.config/git/config"))
		import_add_yaml(import, PART_SET, "GIT_CONFIG_GLOBAL: ~/.gitconfig", NULL);
}

void needs_done(struct needs *needs)
{
	FOR_EACH(need, &needs->all) {
		free(need->text);
		strlist_done(&need->probes);
	}
	free(needs->all.items);
}
