/* `ssh` and `gpg`, and ${git_ssh_remotes} there and under `network.allow`. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "policy/remotes.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/ssh_config.h"
#include "policy/survey/paths.h"
#include "rules/destination.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"
#include "rules/signing.h"

/* The entries that stand for the remotes. Either may be NULL. */
struct remote_entries {
	const struct entry *login, *allow;
};

static bool is_same_place(const struct rule_source *source, const struct signing_rule *login)
{
	AUTO(signing_rule_done) struct signing_rule named = { 0 };
	struct error unused;

	return signing_rule_parse(USE_SSH_LOGIN, source->text, &named, &unused) == 0 &&
	       text_equal(named.name, login->name) && named.ports.first == login->ports.first &&
	       named.ports.last == login->ports.last;
}

/* Whoever allows this very host and port has seen it, and means it. */
static bool is_allowed_by_name(const struct policy *policy, const struct signing_rule *login)
{
	FOR_EACH(rule, &policy->hosts)
		if (!rule->deny && is_same_place(&rule->source, login))
			return true;
	FOR_EACH(rule, &policy->addresses)
		if (!rule->deny && is_same_place(&rule->source, login))
			return true;
	return false;
}

static bool is_this_machine(const char *host)
{
	char own[HOST_NAME_BYTES + 1] = "";

	gethostname(own, sizeof(own) - 1);
	return strcasecmp(host, own) == 0 || host_pattern_matches("*.localhost", host) ||
	       text_equal(host, "localhost") || text_equal(host, "::1") || text_after(host, "127.");
}

/* Why it is left out, and what to do; or NULL. The caller frees it. */
static char *doubt_of(const struct policy *policy, const struct ssh_hop *hop, const char *place,
		      bool may_be_planted)
{
	const char *why = NULL;

	if (may_be_planted)
		why = "a sandbox could have made this repository";
	else if (ssh_hop_is_within_reach(hop, policy))
		why = "a sandbox could have changed ssh's settings for it";
	else if (is_this_machine(hop->host))
		why = "a login to this machine leads out of the sandbox";
	if (why)
		return xasprintf("%s; if you mean it, add --host %s", why, place);
	return ssh_hop_is_known(hop, policy->home)
		       ? NULL
		       : xstrdup("it is not among your known hosts; log in to it once outside");
}

static bool has_login(const struct policy *policy, const struct signing_rule *login)
{
	FOR_EACH(rule, &policy->signing)
		if (rule->use == USE_SSH_LOGIN && text_equal(rule->source.text, login->source.text))
			return true;
	return false;
}

static int add_hop(struct policy_resolver *resolver, const struct remote_entries *entries,
		   const struct ssh_hop *hop, bool may_be_planted)
{
	struct policy *policy = &resolver->policy;
	AUTO_FREE char *text = login_text(hop->user, hop->host, hop->port);
	AUTO_FREE char *place = login_text(NULL, hop->host, hop->port);
	AUTO(signing_rule_done) struct signing_rule login = { 0 };
	struct error unfit;

	if (signing_rule_parse(USE_SSH_LOGIN, text, &login, &unfit) < 0 || login.name[0] == '*') {
		resolver_note(resolver, "the remote at %s is left out: no rule can name it", text);
		return 0;
	}
	login.alias = xstrdup(hop->alias);
	login.source.text = xstrdup(text);
	login.source.origin = xstrdup((entries->login ?: entries->allow)->source.origin);
	AUTO_FREE char *doubt = doubt_of(policy, hop, place, may_be_planted);
	if (doubt && !is_allowed_by_name(policy, &login)) {
		if (!has_login(policy, &login))
			resolver_note(resolver, "the remote at %s is left out: %s", text, doubt);
		return 0;
	}
	if (entries->login)
		ARRAY_PUSH(&policy->signing, signing_rule_copy(&login));
	if (!entries->allow || !hop->is_direct || doubt)
		return 0;
	struct entry allow = *entries->allow;
	allow.source.text = place;
	return resolve_allow(resolver, &allow);
}

static int add_remotes(struct policy_resolver *resolver, const struct remote_entries *entries)
{
	AUTO_STRLIST struct strlist seen = { 0 };
	AUTO_REMOTES struct remotes remotes = { 0 };
	const bool may_be_planted = resolver_read_remotes(resolver, &remotes);
	int result = 0;

	FOR_EACH(remote, &remotes) {
		AUTO(ssh_target_done) struct ssh_target target = { 0 };
		AUTO(ssh_hops_done) struct ssh_hops hops = { 0 };

		if (!ssh_target_of_url(remote->url, &target))
			continue;
		AUTO_FREE char *text = login_text(target.user, target.host, target.port);
		if (remote->was_added)
			resolver_note(resolver,
				      "the remote %s is left out: a sandbox added it; if you mean "
				      "it, list %s under `ssh.login`",
				      remote->name, text);
		if (remote->was_added || strlist_has(&seen, text))
			continue;
		strlist_add(&seen, text);
		ssh_hops_find(&target, &hops);
		FOR_EACH(hop, &hops)
			result = result ?: add_hop(resolver, entries, hop, may_be_planted);
	}
	return result;
}

static int add_built_in(struct policy_resolver *resolver, enum rule_kind kind, char *pattern,
			const char *text)
{
	struct path_rule rule = {
		kind, pattern, .source = { xstrdup(text), xstrdup(BUILT_IN), NULL, SOURCE_BUILT_IN }
	};

	return resolver_emit(resolver, &rule);
}

/* Git runs cgfence-gpg inside, and a nested sandbox's signer runs there too. */
static int open_signer(struct policy_resolver *resolver)
{
	static const char *const programs[] = { "cgfence-gpg", "cgfence-signer" };
	AUTO_FREE char *tmp = pattern_from_literal(resolver->policy.tmp);
	int result = add_built_in(resolver, RULE_SOCKET, xasprintf("%s/**" SIGNER_SOCKET, tmp),
				  SIGNER_RULE);

	for (size_t i = 0; result == 0 && i < COUNT_OF(programs); i++) {
		AUTO_FREE char *path = own_program(programs[i]);

		if (path && !policy_lets_read(&resolver->policy, path))
			result =
				add_built_in(resolver, RULE_READ, pattern_from_literal(path), path);
	}
	return result;
}

static void note_closed_known_hosts(struct policy_resolver *resolver, const struct entry *login)
{
	AUTO_FREE char *named = place_join(resolver->policy.home, ".ssh/known_hosts");
	AUTO_FREE char *path = resolution_target(&resolver->cache, named);

	if (login && !resolver->policy.audit && place_has("/", path, S_IFREG) &&
	    !policy_lets_read(&resolver->policy, path))
		resolver_note(resolver,
			      "%s: ssh cannot read ~/.ssh/known_hosts in this sandbox; add the "
			      "preset ssh-client",
			      login->source.origin);
}

int resolve_signing(struct policy_resolver *resolver)
{
	const struct remote_entries entries = {
		resolver_find_entry(resolver, LIST_SSH_LOGIN, SSH_REMOTES),
		resolver_find_entry(resolver, LIST_ALLOW, SSH_REMOTES)
	};
	const struct entry *login = resolver_find_entry(resolver, LIST_SSH_LOGIN, NULL);
	const struct entry *first = login ?: resolver_find_entry(resolver, LIST_SSH_SIGN, NULL)
					  ?: resolver_find_entry(resolver, LIST_GPG_SIGN, NULL);
	const int result = entries.login || entries.allow ? add_remotes(resolver, &entries) : 0;

	if (result < 0 || !first)
		return result;
	if (!resolver->policy.tmp) {
		resolver_note(resolver, "%s: only `run` gives a sandbox the use of your keys",
			      first->source.origin);
		return 0;
	}
	note_closed_known_hosts(resolver, login);
	return open_signer(resolver);
}
