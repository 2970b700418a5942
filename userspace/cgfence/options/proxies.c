#include "cgfence/options/proxies.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "decide/hosts.h"
#include "rules/destination.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

/* In either case, and also behind a tool's prefix, as in npm_config_https_proxy. */
static bool names_a_proxy(const char *entry)
{
	static const char *const endings[] = { "http_proxy", "https_proxy", "all_proxy",
					       "ftp_proxy",  "grpc_proxy",  "npm_config_proxy",
					       "pip_proxy" };
	const size_t length = strcspn(entry, "=");

	for (size_t i = 0; entry[length] && entry[length + 1] && i < COUNT_OF(endings); i++) {
		const size_t size = strlen(endings[i]);

		if (size <= length && !strncasecmp(entry + length - size, endings[i], size) &&
		    (size == length || entry[length - size - 1] == '_'))
			return true;
	}
	return false;
}

/* Returns HOST:PORT for the caller to free, or NULL. */
static char *place_of(const char *entry, struct destination *ret)
{
	const char *url = strchr(entry, '=') + 1;
	const char *scheme_end = strstr(url, "://"), *login_end = strrchr(url, '@');
	const char *host = login_end    ? login_end + 1
			   : scheme_end ? scheme_end + strlen("://")
					: url;
	AUTO_FREE char *text = xstrndup(host, strcspn(host, "/"));
	struct error unused;

	return destination_parse(text, ret, &unused) == 0 ? TAKE(text) : NULL;
}

void proxies_of_environment(struct strlist *ret)
{
	for (char *const *entry = environ; *entry; entry++) {
		struct destination unused;
		AUTO_FREE char *text = names_a_proxy(*entry) ? place_of(*entry, &unused) : NULL;

		if (text && !strlist_has(ret, text))
			strlist_add(ret, text);
	}
}

static bool is_allowed(const struct policy *policy, const struct destination *proxy)
{
	const uint16_t port = proxy->ports[0].first;
	const struct host_rule *by_name =
		proxy->name[0] ? find_host_rule(policy, proxy->name, port) : NULL;

	for (size_t i = 0; i < proxy->range_count; i++) {
		const struct address_rule *rule =
			find_address_rule(policy, proxy->ranges[i].address, port);

		if (rule && !rule->deny)
			return true;
	}
	return by_name && !by_name->deny;
}

bool proxy_is_withheld(const struct policy *policy, const char *entry)
{
	if (!names_a_proxy(entry) || strlist_has(&policy->env_set, entry))
		return false;
	AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
	struct destination proxy;
	AUTO_FREE char *place = place_of(entry, &proxy);

	FOR_EACH(pattern, &policy->env_keep)
		if (pattern_name_matches(*pattern, name))
			return false;
	/* What is no address, such as a tool's `false`, sends nobody anywhere. */
	return place && strpbrk(strchr(entry, '='), ":.") && !is_allowed(policy, &proxy);
}

void proxies_withhold(const struct policy *policy, struct strlist *environment,
		      struct strlist *notes)
{
	AUTO_STRLIST struct strlist names = { 0 };
	size_t kept = 0;

	FOR_EACH(entry, environment) {
		if (proxy_is_withheld(policy, *entry)) {
			strlist_adopt(&names, xstrndup(*entry, strcspn(*entry, "=")));
			free(*entry);
		} else {
			environment->items[kept++] = *entry;
		}
	}
	environment->count = kept;
	if (!names.count)
		return;
	AUTO_FREE char *list = strlist_join(&names, ", ");

	strlist_adopt(notes,
		      xasprintf("the sandbox does not get %s: it reaches hosts through cgfence, "
				"which uses `upstream_proxy` in cgfenced.yaml if that is set",
				list));
}
