#include "cgfence/copy/folded_filter.h"

#include <ctype.h>

#include "cgfence/options/folder_names.h"

static void make_lower(char *text)
{
	for (unsigned char *byte = (unsigned char *)text; *byte; byte++)
		*byte = (unsigned char)tolower(*byte);
}

int folded_filter_add(struct folded_filter *filter, const struct policy *policy,
		      struct error *error)
{
	/* Paths in lower case no longer lead to the real mounts. */
	static const struct mount whole = {
		.device = 1, .root = "/", .point = "/", .type = "ext4"
	};
	AUTO_NAMES_FINDING struct names_finding finding = folder_names_examine(policy->workspace);
	AUTO_POLICY struct policy lower = { 0 };

	if (!finding.folds_case)
		return 0;
	policy_copy(policy, &lower);
	FOR_EACH(rule, &lower.paths) {
		make_lower(rule->pattern);
		FOR_EACH(except, &rule->except)
			make_lower(*except);
	}
	if (!filter->lower.mounts.count)
		mounts_add(&filter->lower.mounts, &whole);
	return path_filter_add(&filter->lower, &lower, error);
}

void folded_filter_done(struct folded_filter *filter)
{
	path_filter_done(&filter->lower);
}

bool folded_filter_lets_read(const struct folded_filter *filter, const char *path, mode_t mode)
{
	if (!filter->lower.tables.count)
		return true;
	AUTO_FREE char *lower = xstrdup(path);
	make_lower(lower);
	return path_filter_lets_read(&filter->lower, lower, mode);
}

bool folded_filter_restricts(const struct folded_filter *filter, const char *path, mode_t mode)
{
	if (!filter->lower.tables.count || !mode)
		return false;
	AUTO_FREE char *lower = xstrdup(path);
	make_lower(lower);
	return path_filter_restricts(&filter->lower, lower, mode);
}

bool folded_filter_doubts(const struct folded_filter *filter, const char *names)
{
	while (*names && isascii(*names))
		names++;
	return *names && filter->lower.tables.count;
}
