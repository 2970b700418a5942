#include "policy/warnings.h"

#include <string.h>

#include "base/text.h"
#include "decide/hosts.h"
#include "ip/address.h"
#include "rules/find_rule.h"
#include "rules/hosts.h"
#include "rules/ports.h"
#include "rules/signing.h"

#define NARROW "; narrow it with `methods` or `paths`"
#define OPEN_TO_ALL "is a drop box: anyone can have an account there and receive data" NARROW
#define ANYONES_SERVER "is a way out: anyone can run a server under that name; list exact names"
#define RELAY "is a way out: it looks up any name for whoever asks; remove it"
#define PROXY "looks like a proxy, which reaches any host; use upstream_proxy in cgfenced.yaml"
#define CONTAINERS "is a way out: it starts containers outside the sandbox; remove it"
#define SERVICES "is a way out: it starts programs outside the sandbox; remove it"
#define LOOKUPS "is a way out: it looks up names that the policy does not allow; remove it"

struct hazard {
	const char *name, *what;
};

/* A name that starts with "any." stands for whatever a stranger can register there. */
static const struct hazard hosts[] = {
	{ "github.com", OPEN_TO_ALL },
	{ "api.github.com", OPEN_TO_ALL },
	{ "gist.github.com", OPEN_TO_ALL },
	{ "uploads.github.com", OPEN_TO_ALL },
	{ "gitlab.com", OPEN_TO_ALL },
	{ "bitbucket.org", OPEN_TO_ALL },
	{ "codeberg.org", OPEN_TO_ALL },
	{ "git.sr.ht", OPEN_TO_ALL },
	{ "huggingface.co", OPEN_TO_ALL },
	{ "pastebin.com", OPEN_TO_ALL },
	{ "paste.debian.net", OPEN_TO_ALL },
	{ "dpaste.com", OPEN_TO_ALL },
	{ "0x0.st", OPEN_TO_ALL },
	{ "transfer.sh", OPEN_TO_ALL },
	{ "webhook.site", OPEN_TO_ALL },
	{ "discord.com", OPEN_TO_ALL },
	{ "hooks.slack.com", OPEN_TO_ALL },
	{ "api.telegram.org", OPEN_TO_ALL },
	{ "s3.amazonaws.com", OPEN_TO_ALL },
	{ "storage.googleapis.com", OPEN_TO_ALL },
	{ "any.s3.amazonaws.com", ANYONES_SERVER },
	{ "any.blob.core.windows.net", ANYONES_SERVER },
	{ "any.cloudfront.net", ANYONES_SERVER },
	{ "any.workers.dev", ANYONES_SERVER },
	{ "any.trycloudflare.com", ANYONES_SERVER },
	{ "any.vercel.app", ANYONES_SERVER },
	{ "any.netlify.app", ANYONES_SERVER },
	{ "any.herokuapp.com", ANYONES_SERVER },
	{ "any.ngrok-free.app", ANYONES_SERVER },
	{ "dns.google", RELAY },
	{ "cloudflare-dns.com", RELAY },
	{ "dns.quad9.net", RELAY },
};

static const struct hazard sockets[] = {
	{ "/run/docker.sock", CONTAINERS },
	{ "/run/podman/podman.sock", CONTAINERS },
	{ "/run/containerd/containerd.sock", CONTAINERS },
	{ "/run/dbus/system_bus_socket", SERVICES },
	{ "/run/nscd/socket", LOOKUPS },
	{ "/run/systemd/resolve/io.systemd.Resolve", LOOKUPS },
	/* These move with the user, so only their last names are known. */
	{ "docker.sock", CONTAINERS },
	{ "podman.sock", CONTAINERS },
	{ "bus", SERVICES },
};

static const char *port_hazard(struct port_range range)
{
	static const char *const hazards[] = {
		[PORT_FOR_PROXY] = PROXY, [PORT_FOR_CONTAINERS] = CONTAINERS
	};

	return hazards[port_use_of(range)];
}

static bool only_fetches(const struct host_rule *rule)
{
	FOR_EACH(method, &rule->methods)
		if (!text_equal(*method, "GET") && !text_equal(*method, "HEAD"))
			return false;
	return rule->methods.count > 0;
}

static bool has_narrow_paths(const struct host_rule *rule)
{
	FOR_EACH(path, &rule->paths)
		if (text_after(*path, "/*"))
			return false;
	return rule->paths.count > 0;
}

static const char *host_hazard(const struct policy *policy, const struct host_rule *rule)
{
	if (rule->name[0] == '*' && strchr(rule->name, '.') == strrchr(rule->name, '.'))
		return ANYONES_SERVER;
	if (text_after(rule->name, "proxy."))
		return PROXY;
	for (const struct hazard *host = hosts; host < hosts + COUNT_OF(hosts); host++) {
		if (!host_pattern_matches(rule->name, host->name))
			continue;
		const struct host_rule *decides =
			find_host_rule(policy, host->name, rule->ports.first);
		const bool narrowed = text_equal(host->what, OPEN_TO_ALL) &&
				      (only_fetches(rule) || has_narrow_paths(rule));
		if (decides && !decides->deny && !narrowed)
			return host->what;
	}
	return port_hazard(rule->ports);
}

static const char *address_hazard(const struct address_rule *rule)
{
	if (rule->prefix == 0 || rule->prefix == 96)
		return "is a way out: it reaches any server, whatever the rules for names say";
	return port_hazard(rule->ports);
}

static const char *socket_hazard(const struct path_rule *rule)
{
	for (const struct hazard *socket = sockets; socket < sockets + COUNT_OF(sockets); socket++)
		if (socket->name[0] == '/' ? path_rule_covers(rule, socket->name, false)
					   : text_equal(basename(rule->pattern), socket->name))
			return socket->what;
	return NULL;
}

static bool is_reachable(const struct policy *policy, const struct secret_rule *secret)
{
	FOR_EACH(rule, &policy->hosts)
		if (!rule->deny && (host_pattern_matches(rule->name, secret->name) ||
				    host_pattern_matches(secret->name, rule->name)))
			return true;
	return false;
}

static bool can_connect(const struct policy *policy, const struct signing_rule *login)
{
	const uint16_t port = login->ports.first == login->ports.last ? login->ports.first : 0;
	struct address address;

	FOR_EACH(rule, &policy->hosts)
		if (!rule->deny && (host_rule_covers(rule, login->name, port, 0) ||
				    host_pattern_matches(login->name, rule->name)))
			return true;
	if (!address_from_text(login->name, &address))
		return false;
	FOR_EACH(rule, &policy->addresses)
		if (!rule->deny && address_within(address.bytes, rule->address, rule->prefix))
			return true;
	return false;
}

/* A remote's rule has an alias, and comes with the network that it needs. */
static const char *signing_hazard(const struct policy *policy, const struct signing_rule *rule)
{
	if (text_equal(rule->name, "*"))
		return rule->use == USE_SSH_LOGIN ? "logs in to every known host; list exact names"
						  : "signs anything in your name; list namespaces";
	if (rule->use != USE_SSH_LOGIN || rule->alias)
		return NULL;
	if (text_equal(rule->name, "localhost"))
		return "is a way out: a login here runs outside the sandbox; remove it";
	return can_connect(policy, rule) ? NULL
					 : "is allowed by no rule; unless it lies behind a jump "
					   "host, add it to network.allow with its port";
}

void policy_warnings(const struct policy *policy, struct strlist *ret)
{
	FOR_EACH(rule, &policy->hosts)
		if (!rule->deny)
			policy_warn(ret, &rule->source, host_hazard(policy, rule));
	FOR_EACH(rule, &policy->addresses)
		if (!rule->deny)
			policy_warn(ret, &rule->source, address_hazard(rule));
	FOR_EACH(rule, &policy->paths)
		if (rule->kind == RULE_SOCKET)
			policy_warn(ret, &rule->source, socket_hazard(rule));
	FOR_EACH(rule, &policy->signing)
		policy_warn(ret, &rule->source, signing_hazard(policy, rule));
	FOR_EACH(secret, &policy->secrets) {
		AUTO_FREE char *what = xasprintf(
			"is for %s, which no rule allows; add it to network.allow", secret->name);

		policy_warn(ret, &secret->source, is_reachable(policy, secret) ? NULL : what);
	}
}
