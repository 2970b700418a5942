/* What the resolver and the gateway would decide, worked out with their own code. */
#pragma once

#include "explain/evaluator.h"

/* Whether the question is for judge_by_name() rather than judge(). */
bool is_about_a_name(const char *op, const char *target);
/* `op` is resolve (NAME), connect or send (NAME:PORT), or http (METHOD and `url`, or a URL alone).
 */
int judge_by_name(const struct policy *policy, const char *op, const char *target, const char *url,
		  struct decision *ret, struct error *error);
