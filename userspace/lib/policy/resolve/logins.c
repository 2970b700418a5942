#include "policy/resolve/logins.h"

#include <string.h>

#include "base/text.h"
#include "policy/resolve/policy_resolver.h"
#include "rules/destination.h"

static int deny(struct policy_resolver *resolver, const struct entry *login, const char *pattern)
{
	AUTO(path_rule_done)
	struct path_rule rule = { .kind = RULE_DENY,
				  .pattern = xstrdup(pattern),
				  .files_only = true,
				  .source = rule_source_copy(&login->source) };

	free(rule.source.reason);
	rule.source.reason = xstrdup("The sandbox has stand-ins for this login.");
	return resolver_emit(resolver, &rule);
}

static int add_finding(struct policy_resolver *resolver, const struct entry *login,
		       const char *finding)
{
	AUTO_FREE char *what = xstrndup(finding, strcspn(finding, " "));
	const char *where = text_after(finding + strlen(what), " ") ?: "";
	struct destination host;

	if (text_equal(what, LOGIN_DENY))
		return deny(resolver, login, where);
	const int result = destination_parse(where, &host, resolver->error);
	if (result < 0)
		return blame(login->source.origin, result, resolver->error);
	const struct secret_rule rule = { what, host.name, host.ports[host.port_count - 1],
					  login->source };
	ARRAY_PUSH(&resolver->policy.secrets, secret_rule_copy(&rule));
	return 0;
}

static int add_login(struct policy_resolver *resolver, const struct entry *login)
{
	AUTO_FREE char *start = xasprintf("%s ", login->source.text);
	int result = 0;

	strlist_add(&resolver->policy.logins, login->source.text);
	FOR_EACH(finding, &resolver->request->logins)
		if (result == 0 && text_after(*finding, start))
			result = add_finding(resolver, login, *finding + strlen(start));
	return result;
}

int resolve_logins(struct policy_resolver *resolver)
{
	int result = 0;

	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_SECRETS])
			if (result == 0 && !entry->dropped && !entry->hosts.count &&
			    !strlist_has(&resolver->policy.logins, entry->source.text))
				result = add_login(resolver, entry);
	return result;
}
