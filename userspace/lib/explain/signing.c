#include "explain/signing.h"

#include <errno.h>

#include "base/text.h"
#include "decide/signing.h"
#include "decide/wording.h"
#include "explain/denial.h"
#include "explain/reason.h"

#define NO_POLICY "No policy can allow this."

/* Without a `why`, the layers decide. */
static const struct {
	const char *doing, *why, *hint;
} wordings[KEY_FAULT_COUNT] = {
	[KEY_WEB_PORT] = { "speaking SSH on a web port to", NULL, NULL },
	[KEY_UNKNOWN_HOST] = { "logging in to the host with the key",
			       "your known hosts have that key under no name of the policy's",
			       "Log in to it once outside the sandbox, and list its full name "
			       "under "
			       "`ssh.login`." },
	[KEY_REVOKED_HOST] = { "logging in to the host with the key",
			       "your known hosts mark it as revoked", NO_POLICY },
	[KEY_UNBOUND] = { "logging in as", "the client did not prove which host it is talking to",
			  "Use OpenSSH 8.9 or later, which binds each login to its host." },
	[KEY_FORWARDED] = { "using", "it was forwarded to another host",
			    "Use ProxyJump instead, and list each host under `ssh.login`." },
	[KEY_OTHER_DATA] = { "signing", "it is neither a login nor an SSH signature", NO_POLICY },
	[KEY_NOT_GITS] = { "making a GPG signature of", "it is no commit, tag or push", NO_POLICY },
	[KEY_MANAGEMENT] = { "asking your ssh-agent to", "a sandbox cannot manage your keys",
			     "Do that outside the sandbox." },
	[KEY_NO_AGENT] = { "using", "none answers at the SSH_AUTH_SOCK that `run` was given",
			   "Start ssh-agent, load your key with ssh-add, and start the sandbox "
			   "again." },
	[KEY_GNUPG_IN_REACH] = { "using",
				 "the sandbox could change its settings, which name programs",
				 "Add GnuPG's folder to `files.hide`." },
};

static const char *const doings[KEY_USE_COUNT] = {
	[USE_SSH_LOGIN] = "logging in to",
	[USE_SSH_SIGN] = "making an SSH signature in the namespace",
	[USE_GPG_SIGN] = "making a GPG signature of a",
};

static char *member(const json_t *facts, const char *key)
{
	AUTO_FREE char *bytes = json_to_bytes(json_object_get(facts, key));

	return bytes ? xstrndup(bytes, LIMIT_SIGNING_NAME_BYTES) : NULL;
}

static char *unlisted_rule(const struct policy *layer, enum key_use use)
{
	return layer->is_ceiling ? xasprintf("%s%s", rule_prefix(layer), key_use_name(use)) : NULL;
}

static char *unlisted_why(enum layer_kind kind, enum key_use use)
{
	return xasprintf("%s does not list it under `%s`", layer_title(kind), key_use_name(use));
}

static char *unlisted_hint(const struct host_layer *layer, enum key_use use, const char *target)
{
	if (layer_is_ceiling(layer->kind))
		return ceiling_hint(layer->kind == LAYER_TRIAL);
	return xasprintf("To allow it, add %s to `%s` in the policy%s.", target, key_use_name(use),
			 layer->kind == LAYER_PARENT ? " of the parent" : "");
}

static void set_for_terminal(json_t *event, const char *key, const char *text)
{
	AUTO_FREE char *safe = text_for_terminal(text);

	json_object_set_new(event, key, json_string(safe));
}

int signing_denial_describe(json_t *event, const json_t *facts, bool audited,
			    const struct host_layers *layers)
{
	AUTO_FREE char *name = member(facts, "name");
	AUTO_FREE char *user = member(facts, "user");
	const struct key_request request = { key_use_named(json_get_text(facts, "use")), name, user,
					     (uint16_t)json_get_integer(facts, "port") };
	const enum key_fault fault = key_fault_named(json_get_text(facts, "fault"));

	if (!name || request.use == KEY_USE_COUNT || fault == KEY_FAULT_COUNT)
		return -EINVAL;
	/* A reload may have come in between. */
	const struct host_layer *layer = signing_objector(layers, &request) ?: layers->items;
	const bool is_fixed = wordings[fault].why;
	AUTO_FREE char *target = key_request_target(&request);
	AUTO_FREE char *rule =
		is_fixed ? xstrdup(ORIGIN_BUILT_IN) : unlisted_rule(layer->policy, request.use);
	AUTO_FREE char *why = unlisted_why(layer->kind, request.use);
	AUTO_FREE char *hint = unlisted_hint(layer, request.use, target);
	AUTO_FREE char *message = xasprintf(
		"%s: %s %s, because %s.", audited ? "Would block" : "Blocked",
		wordings[fault].doing ?: doings[request.use], target, wordings[fault].why ?: why);

	json_object_set_new(event, "op", json_string(fault == KEY_WEB_PORT ? "connect" : "sign"));
	json_object_set_new(event, "target", json_from_bytes(target));
	json_object_set_new(event, "rule", json_string(rule ?: "default"));
	set_for_terminal(event, "message", message);
	set_for_terminal(event, "hint", wordings[fault].hint ?: hint);
	/* A trial is for the administrator to read. */
	if (audited && !layers->items[0].policy->audit)
		json_object_set_new(event, "quiet", json_true());
	return 0;
}

int judge_key_use(const struct policy *policy, const char *op, const char *target,
		  struct decision *ret, struct error *error)
{
	const enum key_use use = text_equal(op, "login")  ? USE_SSH_LOGIN
				 : text_equal(op, "sign") ? USE_SSH_SIGN
							  : USE_GPG_SIGN;
	AUTO(signing_rule_done) struct signing_rule asked = { 0 };
	const int result = signing_rule_parse(use, target, &asked, error);

	if (result < 0)
		return result;
	if (asked.name[0] == '*')
		return fail(error, -EINVAL, "\"%.200s\" is a pattern. Ask about one name", target);
	const bool has_port = asked.ports.first == asked.ports.last;
	const struct key_request request = { use, asked.name, asked.user,
					     has_port ? asked.ports.first : PORT_SSH };
	const struct signing_rule *rule = find_signing_rule(policy, &request);
	*ret = (struct decision){ .allowed = rule || (policy->unlisted & unlisted_use(use)),
				  .answer = "SSH_AGENT_FAILURE" };
	if (rule) {
		ret->rule = xasprintf("%s %s", key_use_name(use), rule->source.text);
		ret->origin = xstrdup(rule->source.origin);
		ret->why =
			xstrdup(use == USE_SSH_LOGIN
					? "the policy allows it, if your known hosts have its key"
					: "the policy allows it");
	} else if (!ret->allowed) {
		ret->rule = unlisted_rule(policy, use);
		ret->why = unlisted_why(
			policy->is_ceiling ? layer_of_ceiling(policy).kind : LAYER_OWN, use);
	}
	return 0;
}
