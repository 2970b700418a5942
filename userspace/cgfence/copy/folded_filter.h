/* What a policy restricts in a real folder that folds case, which its copy does not. */
#pragma once

#include "cgfence/copy/path_filter.h"

struct folded_filter {
	struct path_filter lower; /* empty unless the folder folds case */
};

#define AUTO_FOLDED_FILTER AUTO(folded_filter_done)

int folded_filter_add(struct folded_filter *filter, const struct policy *policy,
		      struct error *error);
void folded_filter_done(struct folded_filter *filter);
/* As in path_filter.h, with upper and lower case taken as one. */
bool folded_filter_lets_read(const struct folded_filter *filter, const char *path, mode_t mode);
bool folded_filter_restricts(const struct folded_filter *filter, const char *path, mode_t mode);
/* Whether the folder might fold these names to any others. Filesystems differ beyond ASCII. */
bool folded_filter_doubts(const struct folded_filter *filter, const char *names);
