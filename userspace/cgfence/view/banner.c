#include "cgfence/view/banner.h"

#include <string.h>

#include "base/buffer.h"
#include "base/strmap.h"
#include "base/text.h"
#include "policy/resolve/copy_mapping.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define MOST_NAMED 2

/* The first few distinct names, and how many there are. */
struct sample {
	struct strmap seen;
	struct buffer text;
	size_t count;
};

static void sample_add(struct sample *sample, const char *name)
{
	void **slot = strmap_slot(&sample->seen, name);

	if (*slot)
		return;
	*slot = sample;
	if (sample->count++ < MOST_NAMED)
		buffer_printf(&sample->text, "%s%s", sample->count > 1 ? ", " : "", name);
}

static char *sample_finish(struct sample *sample, const char *if_empty)
{
	if (sample->count == 0)
		buffer_add_text(&sample->text, if_empty);
	if (sample->count > MOST_NAMED)
		buffer_printf(&sample->text, " and %zu more", sample->count - MOST_NAMED);
	strmap_done(&sample->seen);
	return buffer_take(&sample->text);
}

/* The real folder and its git folder are protected, and the copy's git folder is part of it. */
static bool is_spared_by_copy(const struct policy *policy, const struct path_rule *rule)
{
	const char *rest;
	AUTO_FREE char *path = policy->original ? pattern_split(rule->pattern, &rest) : NULL;

	return path &&
	       (find_path_rule(policy, RULE_PROTECT, path, true) || strstr(path, COPIES_DIR));
}

/* Such as the file of a login that has stand-ins. */
static bool is_closed(const struct policy *policy, const struct path_rule *grant)
{
	FOR_EACH(rule, &policy->paths)
		if ((rule->kind == RULE_DENY || rule->kind == RULE_PROTECT) &&
		    !rule->except.count && text_equal(rule->pattern, grant->pattern))
			return true;
	return false;
}

static char *what_it_edits(const struct policy *policy)
{
	AUTO_FREE char *workspace = pattern_from_literal(policy->workspace);
	AUTO_FREE char *short_workspace =
		path_abbreviate(policy->original ?: policy->workspace, policy->home);
	AUTO_FREE char *mode =
		xasprintf(policy->original ? "a copy of %s" : "%s (live)", short_workspace);
	struct sample sample = { 0 };

	if (find_path_rule(policy, RULE_WRITE, policy->workspace, true) &&
	    !find_path_rule(policy, RULE_PROTECT, policy->workspace, true))
		sample_add(&sample, mode);
	FOR_EACH(rule, &policy->paths) {
		if (rule->kind != RULE_WRITE || text_after(rule->pattern, "/dev/") ||
		    (policy->tmp && path_beneath(rule->pattern, policy->tmp)) ||
		    (policy->state && path_beneath(rule->pattern, policy->state)) ||
		    path_beneath(rule->pattern, workspace) || is_spared_by_copy(policy, rule) ||
		    path_rule_is_folder_only(rule) || is_closed(policy, rule))
			continue;
		AUTO_FREE char *path = path_abbreviate(rule->pattern, policy->home);
		AUTO_FREE char *name =
			xasprintf("%s%s", rule->except.count ? "part of " : "", path);
		sample_add(&sample, name);
	}
	return sample_finish(&sample, "only temporary files");
}

static char *what_it_reaches(const struct policy *policy)
{
	struct sample sample = { 0 };

	FOR_EACH(rule, &policy->hosts)
		if (!rule->deny)
			sample_add(&sample, rule->source.text);
	FOR_EACH(rule, &policy->addresses)
		if (!rule->deny)
			sample_add(&sample, rule->source.text);
	return sample_finish(&sample, "no network");
}

static char *use_of_keys(const struct policy *policy)
{
	struct sample sample = { 0 };
	bool signs = false;

	FOR_EACH(rule, &policy->signing)
		if (rule->use == USE_SSH_LOGIN)
			sample_add(&sample, rule->source.text);
		else
			signs = true;
	AUTO_FREE char *logins = sample_finish(&sample, "");
	if (!*logins)
		return xstrdup(signs ? " With your keys it can sign." : "");
	return xasprintf(" With your keys it can %slog in to %s.", signs ? "sign, and " : "",
			 logins);
}

/* The top of the checkout, if the workspace is a folder of it and the rest cannot be changed. */
static char *closed_top(const struct policy *policy)
{
	AUTO_FREE char *top = NULL;

	FOR_EACH(rule, &policy->paths) {
		const char *rest;

		if (rule->kind != RULE_READ || !text_equal(rule->source.text, "${git_parents}"))
			continue;
		AUTO_FREE char *folder = pattern_split(rule->pattern, &rest);
		if (!top || path_beneath(top, folder))
			SWAP(top, folder);
	}
	return top && !find_path_rule(policy, RULE_WRITE, top, true) ? TAKE(top) : NULL;
}

static char *advice_on_top(const struct policy *policy)
{
	AUTO_FREE char *top = closed_top(policy);

	if (!top || !find_path_rule(policy, RULE_WRITE, policy->workspace, true))
		return xstrdup("");
	const char *in_home = path_beneath(top, policy->home);
	AUTO_FREE char *word = text_for_shell(in_home && *in_home ? in_home + 1 : top);
	return xasprintf(" Git commands that change files outside this folder are refused; for "
			 "those, use --workspace %s%s.",
			 in_home && *in_home ? "~/" : "", word);
}

char *banner_text(const char *name, const struct policy *policy, const struct strlist *granted)
{
	AUTO_FREE char *edits = what_it_edits(policy);
	AUTO_FREE char *reaches = what_it_reaches(policy);
	struct sample sample = { 0 };

	FOR_EACH(words, granted)
		sample_add(&sample, *words);
	AUTO_FREE char *extra = sample_finish(&sample, "");
	if (policy->audit)
		return xasprintf("%s is in audit mode: what %s refuses is reported, NOT blocked.",
				 name, policy->name);
	AUTO_FREE char *advice = policy->original ? xstrdup("") : advice_on_top(policy);
	AUTO_FREE char *keys = use_of_keys(policy);
	return xasprintf("%s can edit %s and can reach %s%s%s.%s%s", name, edits, reaches,
			 *extra ? "; by a grant, it may also " : "", extra, keys, advice);
}
