#include "explain/network.h"

#include <errno.h>

#include "base/sentence.h"
#include "base/text.h"
#include "decide/wording.h"
#include "explain/offer.h"
#include "explain/reason.h"
#include "explain/risk.h"
#include "explain/signing.h"
#include "rules/ports.h"

#define TEXT_BYTES 2048

/* It owns its texts. */
struct wording {
	char *target, *rule;
	char *peer;           /* what `quiet` would name */
	char *message, *hint; /* safe on a terminal; no hint if there is a grant to offer */
	char *grant;          /* the destination that would allow it, or NULL */
	const char *sandbox;  /* that needs it */
};

static void wording_done(struct wording *wording)
{
	free(wording->target);
	free(wording->rule);
	free(wording->peer);
	free(wording->message);
	free(wording->hint);
	free(wording->grant);
}

static char *member(const json_t *facts, const char *key, size_t most)
{
	AUTO_FREE char *bytes = json_to_bytes(json_object_get(facts, key));

	return xstrndup(bytes ?: "", most);
}

static bool flag(const json_t *facts, const char *key)
{
	return json_is_true(json_object_get(facts, key));
}

static char *without_hint(const char *rule_text)
{
	AUTO_FREE char *word = text_for_shell(rule_text);

	return xasprintf("To allow it, start the sandbox with --without %s", word);
}

/* `text` is that of the rule that decides, or NULL. */
static char *rule_name(enum layer_kind kind, const char *text, bool denies)
{
	const bool is_ceiling = layer_is_ceiling(kind);
	const char *prefix = rule_prefix(
		&(struct policy){ .is_ceiling = is_ceiling, .audit = kind == LAYER_TRIAL });

	if (text)
		return xasprintf("%s%s %s", prefix, denies ? "deny" : "allow", text);
	return xasprintf("%s%s", prefix, is_ceiling ? "network.allow" : "default");
}

static struct host_layers layers_of(const struct denial_setting *setting)
{
	struct host_layers layers = { 0 };

	for (size_t i = 0; i < setting->layers.count; i++)
		ARRAY_PUSH(&layers, (struct host_layer){ setting->layers.items[i],
							 i ? LAYER_PARENT : LAYER_OWN });
	for (size_t i = 0; setting->ceilings && i < setting->ceilings->count; i++)
		ARRAY_PUSH(&layers, layer_of_ceiling(&setting->ceilings->items[i]));
	return layers;
}

static struct host_decision decide_again(const struct host_layers *layers, const char *name,
					 const json_t *facts)
{
	AUTO_HOST_MATCHES struct host_matches matches = host_matches_find(layers, name);
	const struct host_decision decision = host_decide(&matches, 0, flag(facts, "private"));

	if (flag(facts, "too_intricate"))
		return (struct host_decision){ .fault = HOST_TOO_INTRICATE };
	/* A grant may have come in between. */
	if (!decision.fault)
		return (struct host_decision){ .fault = HOST_UNLISTED };
	return decision;
}

/* NULL if a grant would help. */
static char *name_hint(const char *name, const struct host_decision *decision)
{
	if (!host_name_is_valid(name))
		return xstrdup("No rule can allow this, since it is not a host name.");
	if (decision->layer && layer_is_ceiling(decision->layer->kind))
		return ceiling_hint(decision->layer->kind == LAYER_TRIAL);
	if (decision->rule && decision->rule->deny)
		return without_hint(decision->rule->source.text);
	switch (decision->fault) {
	case HOST_PRIVATE:
		return xasprintf("To allow it, write the rule as {host: %s, private: true}", name);
	case HOST_TOO_INTRICATE:
		return xstrdup("Merge the rules for this name into fewer ranges of ports.");
	default:
		return NULL;
	}
}

static void word_name(const json_t *facts, bool audited, const struct denial_setting *setting,
		      struct wording *ret)
{
	const struct host_layers layers = layers_of(setting);
	AUTO_FREE char *name = member(facts, "name", TEXT_BYTES);
	const struct host_decision decision = decide_again(&layers, name, facts);
	const enum layer_kind kind = decision.layer ? decision.layer->kind : LAYER_OWN;
	const size_t blamed = kind == LAYER_PARENT ? (size_t)(decision.layer - layers.items) : 0;
	const struct rule_source *source = decision.rule ? &decision.rule->source : NULL;
	const bool denies = decision.rule && decision.rule->deny;
	const char *reason = denies && source->reason ? source->reason : "";
	AUTO_FREE char *why = host_decision_why(&decision);
	AUTO_FREE char *message =
		xasprintf("%s: looking up %s, because %s.%s%s", audited ? "Would block" : "Blocked",
			  name, why, *reason ? " " : "", reason);

	*ret = (struct wording){
		.target = xstrdup(name),
		.rule = rule_name(kind, source ? source->text : NULL, denies),
		.peer = xstrdup(name),
		.message = text_for_terminal(message),
		.hint = name_hint(name, &decision),
		.sandbox = setting->names[blamed],
	};
	/* A lookup does not say which port is to follow, but the program that asks does. */
	const uint16_t port = port_of_client(json_get_text(facts, "program"));
	if (!ret->hint)
		ret->grant = port ? xasprintf("%s:%u", name, port) : xstrdup(name);
	free(layers.items);
}

static char *web_hint(const char *rule, bool denies, bool by_layer)
{
	AUTO_FREE char *shown = text_for_terminal(rule);

	if (*rule && denies)
		return without_hint(rule);
	if (*rule)
		return xasprintf("To allow it, widen the policy's rule for %s.", shown);
	return xstrdup(by_layer ? "To allow it, add the host to the policy."
				: "No policy can allow this as it was sent.");
}

static void word_web(const json_t *facts, const char *sandbox, struct wording *ret)
{
	const json_t *layer = json_object_get(facts, "layer");
	const bool by_layer = json_is_object(layer), denies = flag(facts, "denies");
	const enum layer_kind kind = (enum layer_kind)json_get_integer(layer, "kind");
	AUTO_FREE char *host = member(facts, "host", HOST_NAME_BYTES);
	AUTO_FREE char *rule = member(facts, "rule", TEXT_BYTES);
	AUTO_FREE char *message = member(facts, "message", 2 * (size_t)TEXT_BYTES);
	const bool grantable = flag(facts, "grantable") && by_layer && kind == LAYER_OWN &&
			       host_name_is_valid(host);

	ret->target = member(facts, "target", TEXT_BYTES);
	ret->peer = xasprintf("%s:%u", host, (uint16_t)json_get_integer(facts, "port"));
	ret->message = sentence_for_terminal(message);
	ret->rule =
		by_layer ? rule_name(kind, *rule ? rule : NULL, denies) : xstrdup(ORIGIN_BUILT_IN);
	ret->sandbox = sandbox;
	if (grantable)
		ret->grant = xstrdup(ret->peer);
	else if (layer_is_ceiling(kind))
		ret->hint = ceiling_hint(kind == LAYER_TRIAL);
	else
		ret->hint = web_hint(rule, denies, by_layer);
}

static void word_container(const json_t *facts, struct wording *ret)
{
	AUTO_FREE char *message = member(facts, "message", 2 * (size_t)TEXT_BYTES);

	ret->target = member(facts, "target", TEXT_BYTES);
	ret->peer = xstrdup("/");
	ret->message = sentence_for_terminal(message);
	ret->rule = xstrdup(ORIGIN_BUILT_IN);
	ret->hint = xstrdup("The manual's page on containers says what works in a sandbox.");
}

static void describe_offer(json_t *event, const struct policy *policy, struct wording *wording)
{
	AUTO_OFFER struct offer offer = { .scope = TAKE(wording->grant) };

	if (offer.scope) {
		offer.access = "host";
		offer.risk = access_risk(policy, offer.access, offer.scope, false);
	}
	offer_describe(event, &offer,
		       offer.scope ? allow_command(wording->sandbox, &offer) : TAKE(wording->hint));
	/* `access` promises that `target` can be granted, and a URL cannot. */
	if (!text_equal(wording->target, wording->peer))
		json_object_del(event, "access");
}

static int describe_signing(json_t *event, const json_t *facts, bool audited,
			    const struct denial_setting *setting)
{
	const struct host_layers layers = layers_of(setting);
	const int result = signing_denial_describe(event, facts, audited, &layers);

	free(layers.items);
	return result;
}

int network_denial_describe(json_t *event, const json_t *facts, bool audited,
			    const struct denial_setting *setting)
{
	const struct policy *policy = setting->layers.items[0];
	const char *op = json_get_text(facts, "op");
	AUTO(wording_done) struct wording wording = { 0 };

	if (text_equal(op, "sign"))
		return describe_signing(event, facts, audited, setting);
	if (text_equal(op, "resolve") && json_get_text(facts, "name"))
		word_name(facts, audited, setting, &wording);
	else if (text_equal(op, "resolve") || text_equal(op, "connect") || text_equal(op, "http"))
		word_web(facts, setting->names[0], &wording);
	else if (text_equal(op, "container"))
		word_container(facts, &wording);
	else
		return -EINVAL;
	json_object_set_new(event, "op", json_string(op));
	json_object_set_new(event, "target", json_from_bytes(wording.target));
	json_object_set_new(event, "rule", json_from_bytes(wording.rule));
	json_object_set_new(event, "message", json_string(wording.message));
	describe_offer(event, policy, &wording);
	/* A trial is for the administrator to read. */
	if ((wording.peer[0] != '/' && policy_is_quiet(policy, wording.peer)) ||
	    (audited && !policy->audit))
		json_object_set_new(event, "quiet", json_true());
	return 0;
}
