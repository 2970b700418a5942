/* The rules of `ssh:` and `gpg:`: what the user's keys may be used for. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/signer.h"
#include "rules/policy.h"

/* The text of the built-in rule for a signer's socket. A nested sandbox's lies further down. */
#define SIGNER_RULE "${tmp}/**" SIGNER_SOCKET
#define PORT_SSH 22

/* "ssh.login", "ssh.sign" or "gpg.sign". */
const char *key_use_name(enum key_use use);
/* KEY_USE_COUNT for any other text. */
enum key_use key_use_named(const char *name);

/* One entry as it is written. It sets all but the alias and the source. */
int signing_rule_parse(enum key_use use, const char *text, struct signing_rule *ret,
		       struct error *error);
bool signing_rule_is_valid(const struct signing_rule *rule);
/* Whether ssh could be given this as a user or a host, and may hand it to a shell. */
bool ssh_word_is_plain(const char *word);
/* [USER@]HOST[:PORT]. `user` may be NULL and `port` 0. The caller frees it. */
NEVER_NULL char *login_text(const char *user, const char *host, uint16_t port);
struct signing_rule signing_rule_copy(const struct signing_rule *rule);

json_t *signing_rule_to_json(const struct signing_rule *rule);
/* Appends a policy's `signing`, which may be missing. It checks types only, and no name is NULL. */
int signing_rules_from_json(const json_t *json, struct policy *into);

bool policy_has_signer(const struct policy *policy);
bool policy_lists_use(const struct policy *policy, enum key_use use);

static inline unsigned int unlisted_use(enum key_use use)
{
	return UNLISTED_SSH_LOGIN << use;
}
