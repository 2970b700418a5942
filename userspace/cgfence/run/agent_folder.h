/* An agent's own folder in the project's state, which is mostly links to the user's. */
#pragma once

#include "rules/verdicts.h"

/* Before the name of a variable that leads there: the user's value, which may be empty. */
#define OUTER_PREFIX "CGFENCE_"

/* The user's folder or one in it, and its counterpart. */
struct pair {
	struct rule_stack rules;
	char *real;
	int own; /* or a negative errno, which the functions then return */
};

/* These two make the counterpart. */
struct pair pair_open(struct rule_stack rules, const char *real, const char *agent);
struct pair pair_beneath(const struct pair *parent, const char *name);
void pair_done(struct pair *pair);
/* -EEXIST if a folder with content has the name. */
int pair_link(const struct pair *pair, const char *name);
int pair_link_entries(const struct pair *pair,
		      bool (*is_wanted)(const struct pair *pair, const char *name));
int pair_write(const struct pair *pair, const char *name, const char *text);

/* NULL without a state. */
char *agent_folder_path(const struct policy *policy, const char *agent);
/* A nested `run` needs the user's value for its rules. Says whether the variable had been moved. */
bool agent_folder_recall(const char *variable);
