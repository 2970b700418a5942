/* Rules that are valid, but open more than their author may think. */
#pragma once

#include "rules/policy.h"

#define MOST_WARNINGS 100

/* Appends "ORIGIN: TEXT what", unless `what` is NULL or the list has it or is full. */
void policy_warn(struct strlist *ret, const struct rule_source *source, const char *what);
/* Appends "ORIGIN: what it opens, and the fix" for each drop box and way out. */
void policy_warnings(const struct policy *policy, struct strlist *ret);
/* The same for each {a,b} and [ab] in a restriction. If `is_local`, a file so named excuses it. */
void policy_literal_globs(const struct policy *policy, bool is_local, struct strlist *ret);
