/* Finds the user's logins for which the policy wants stand-ins. */
#pragma once

#include "base/json.h"
#include "login/kinds.h"
#include "rules/spec.h"
#include "rules/verdicts.h"

struct agent_login {
	const struct login_kind *kind;
	char *folder;       /* the user's */
	json_t *stored;     /* its file's content, if the sandbox gets a copy with stand-ins */
	char *key;          /* an API key from its files, or NULL */
	char *keeper_words; /* as in base/keeper.h; NULL if it needs no keeper */
};

struct agent_logins {
	struct agent_login *items;
	size_t count, capacity;
	json_t *claude_state; /* ~/.claude.json with stand-ins, if it holds a key or a part */
};

/*
 * Takes only what `rules` would let the sandbox have. Fills `spec->logins`, after which the policy
 * has to be resolved again.
 */
void agent_logins_find(struct rule_stack rules, char *const *words, struct policy_spec *spec,
		       struct agent_logins *ret, struct strlist *notes);
/* A token of its file, or NULL. */
const char *agent_login_token(const struct agent_login *login, const char *member);
void agent_logins_done(struct agent_logins *logins);
