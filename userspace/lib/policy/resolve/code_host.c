#include "policy/resolve/code_host.h"

#include <string.h>

#include "base/text.h"
#include "base/url.h"
#include "base/variables.h"
#include "policy/remotes.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/ssh_config.h"
#include "rules/destination.h"
#include "rules/hosts.h"

#define PATH_BYTES "-._~/0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct code_host {
	struct policy_resolver *resolver;
	const struct entry *first, *push, *pull_requests;
	char *place;     /* HOST or HOST:PORT */
	char *api_place; /* NULL if it has none that is known */
	const char *rest, *graphql;
};

/* HOST[:PORT]/PATH, without `.git`; NULL for what is neither HTTPS nor SSH. */
static char *location_of(const char *text, bool *ret_is_https)
{
	AUTO(ssh_target_done) struct ssh_target target = { 0 };
	AUTO(ssh_hop_done) struct ssh_hop hop = { 0 };
	AUTO_URL struct url url = { 0 };
	const bool is_url = url_split(text, &url);

	*ret_is_https = is_url && text_equal(url.scheme, "https");
	if (!*ret_is_https && !ssh_target_of_url(text, &target))
		return NULL;
	if (!*ret_is_https)
		ssh_hop_find(&target, &hop);
	const char *path = is_url ? url.path : strrchr(text, ':') + 1;
	const char *place = *ret_is_https                         ? url.place
			    : text_equal(hop.host, "ssh." GITHUB) ? GITHUB
								  : hop.host;
	AUTO_FREE char *tidy = path_tidy(path);
	char *ending = strrchr(tidy, '.');

	if (text_equal(ending, ".git"))
		*ending = '\0';
	/* A shorter or wilder path would stand for other repositories too. */
	return path[strspn(path, PATH_BYTES)] || !tidy[1] || !http_path_pattern_is_valid(tidy)
		       ? NULL
		       : xasprintf("%s%s", place, tidy);
}

/* Takes the lists of `rule` over. */
static int allow(struct code_host *host, const struct entry *cause, const char *place,
		 struct host_rule rule)
{
	struct entry entry = { .source = cause->source, .host = rule };

	entry.source.text = (char *)place;
	entry.host.may_be_private = !text_equal(host->place, GITHUB);
	const int result = resolve_allow(host->resolver, &entry);
	host_rule_done(&rule);
	return result;
}

static int allow_git(struct code_host *host, const char *path)
{
	static const char *const services[] = { "info/refs", "git-upload-pack", "git-receive-pack",
						"info/lfs/**" };
	AUTO_FREE char *url = xasprintf("https://%s%s", host->place, path);
	const char *branch = variables_get(&host->resolver->request->code_host, url);
	struct host_rule rule = { .limits_push = true };

	for (size_t i = 0; i < COUNT_OF(services); i++) {
		strlist_adopt(&rule.paths, xasprintf("%s.git/%s", path, services[i]));
		strlist_adopt(&rule.paths, xasprintf("%s/%s", path, services[i]));
	}
	if (host->push && branch) {
		strlist_add(&rule.push, "refs/heads/*");
		strlist_adopt(&rule.push, xasprintf("!%s", branch));
	}
	if (host->push && !strlist_has(&host->resolver->policy.code_host_urls, url))
		strlist_add(&host->resolver->policy.code_host_urls, url);
	return allow(host, host->push ?: host->first, host->place, rule);
}

static int allow_rest(struct code_host *host, const char *path)
{
	struct host_rule reads = { 0 }, opens = { 0 };

	strlist_add(&reads.methods, "GET");
	strlist_add(&reads.methods, "HEAD");
	strlist_adopt(&reads.paths, xasprintf("%s/repos%s/**", host->rest, path));
	const int result = allow(host, host->first, host->api_place, reads);
	if (result < 0 || !host->pull_requests)
		return result;
	strlist_add(&opens.methods, "POST");
	strlist_adopt(&opens.paths, xasprintf("%s/repos%s/pulls", host->rest, path));
	return allow(host, host->pull_requests, host->api_place, opens);
}

/* What `gh` asks whichever repository it works on. */
static int allow_general(struct code_host *host)
{
	static const char *const paths[] = { "/", "/user", "/meta", "/rate_limit" };
	struct host_rule reads = { 0 }, graphql = { .limits_mutations = true };

	strlist_add(&reads.methods, "GET");
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		strlist_adopt(&reads.paths,
			      xasprintf("%s%s", host->rest, *host->rest && !i ? "" : paths[i]));
	strlist_add(&graphql.paths, host->graphql);
	if (host->pull_requests)
		strlist_add(&graphql.mutations, "createPullRequest");
	const int result = allow(host, host->first, host->api_place, reads);
	const int more = allow(host, host->pull_requests ?: host->first, host->api_place, graphql);
	return result ?: more;
}

static void find_api(struct code_host *host)
{
	const bool is_hosted =
		text_equal(host->place, GITHUB) || host_pattern_matches("*.ghe.com", host->place);

	if (!is_hosted && !variables_get(&host->resolver->request->code_host, CODE_HOST_API))
		return;
	host->api_place = xasprintf("%s%s", is_hosted ? "api." : "", host->place);
	host->rest = is_hosted ? "" : "/api/v3";
	host->graphql = is_hosted ? "/graphql" : "/api/graphql";
}

static int add_secret(struct code_host *host)
{
	const char *variable = variables_get(&host->resolver->request->code_host, CODE_HOST_TOKEN);
	struct entry entry = { .source = host->first->source };

	if (!variable)
		return 0;
	entry.source.text = (char *)variable;
	strlist_add(&entry.hosts, host->place);
	if (host->api_place && !text_equal(host->api_place, host->place))
		strlist_add(&entry.hosts, host->api_place);
	const int result = resolve_secret(host->resolver, &entry);
	strlist_done(&entry.hosts);
	return result;
}

static void note_wider_rules(const struct code_host *host)
{
	FOR_EACH(rule, &host->resolver->policy.hosts)
		if (!rule->deny && !host_rule_limits_requests(rule) &&
		    (host_rule_covers(rule, host->place, 443, 0) ||
		     host_rule_covers(rule, host->api_place ?: host->place, 443, 0)))
			resolver_note(
				host->resolver,
				"%s: %s lifts the limits of `code_host`, so the sandbox can do all "
				"that your token can",
				rule->source.origin, rule->source.text);
}

static int add_remote(struct code_host *host, const struct remote *remote)
{
	bool is_https;
	AUTO_FREE char *location = location_of(remote->url, &is_https);
	struct destination parsed;
	struct error unfit;

	if (!location)
		return 0;
	const char *path = strchr(location, '/');
	AUTO_FREE char *place = xstrndup(location, (size_t)(path - location));
	const char *doubt = NULL;
	if (remote->was_added)
		doubt = "a sandbox added it";
	else if (strchr(place, '*') || destination_parse(place, &parsed, &unfit) < 0 ||
		 !parsed.name[0])
		doubt = "it has no host name";
	else if (host->place && !text_equal(place, host->place))
		doubt = "only one host is served";
	if (doubt) {
		resolver_note(host->resolver, "`code_host` leaves out the remote %s: %s",
			      remote->name, doubt);
		return 0;
	}
	if (!host->place) {
		host->place = TAKE(place);
		find_api(host);
	}
	const int result = is_https ? allow_git(host, path) : 0;
	/* Only OWNER/NAME is a repository there, and a shorter path would open all of an owner's.
	 */
	const char *name = strchr(path + 1, '/');
	return result == 0 && host->api_place && name && !strchr(name + 1, '/')
		       ? allow_rest(host, path)
		       : result;
}

static int add_remotes(struct code_host *host, const struct remotes *remotes)
{
	int result = 0;

	for (int wants_origin = 1; wants_origin >= 0; wants_origin--)
		FOR_EACH(remote, remotes)
			if (result == 0 && text_equal(remote->name, "origin") == wants_origin)
				result = add_remote(host, remote);
	if (result < 0 || !host->place)
		return result;
	host->resolver->policy.code_host = xstrdup(host->place);
	note_wider_rules(host);
	return (host->api_place ? allow_general(host) : 0) ?: add_secret(host);
}

int resolve_code_host(struct policy_resolver *resolver)
{
	struct code_host host = {
		resolver,
		.first = resolver_find_entry(resolver, LIST_CODE_HOST, NULL),
		.push = resolver_find_entry(resolver, LIST_CODE_HOST, "push"),
		.pull_requests = resolver_find_entry(resolver, LIST_CODE_HOST, "pull-requests"),
	};
	AUTO_REMOTES struct remotes remotes = { 0 };

	if (!host.first)
		return 0;
	const bool may_be_planted = resolver_read_remotes(resolver, &remotes);
	const int result = may_be_planted ? 0 : add_remotes(&host, &remotes);
	if (result == 0 && !host.place)
		resolver_note(resolver, "%s: `code_host` is left out: %s",
			      host.first->source.origin,
			      may_be_planted ? "a sandbox could have made this repository, and "
					       "chosen its remotes"
					     : "the workspace has no remote over HTTPS or SSH");
	free(host.place);
	free(host.api_place);
	return result;
}
