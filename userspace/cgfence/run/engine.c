#include "cgfence/run/engine.h"

#include <fcntl.h>
#include <sha2.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/run/ca_bundle.h"
#include "cgfence/run/companion.h"
#include "rules/container.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define PROJECT_DIGITS 12

static bool is_listed(const struct policy *policy, const char *socket)
{
	AUTO_FREE char *pattern = pattern_from_literal(socket);

	FOR_EACH(rule, &policy->paths)
		if (rule->kind == RULE_SOCKET && text_equal(rule->pattern, pattern))
			return true;
	return false;
}

/* The kernel would refuse the connection anyway. */
static bool is_forbidden(struct rule_stack rules, const char *socket)
{
	FOR_EACH_CEILING(ceiling, rules.ceilings)
	if (!ceiling->audit && (find_path_rule(ceiling, RULE_DENY, socket, false) ||
				!((ceiling->unlisted & UNLISTED_SOCKETS) ||
				  find_path_rule(ceiling, RULE_SOCKET, socket, false))))
		return true;
	return false;
}

static char *find_engine(void)
{
	static const char *const of_user[] = { "docker.sock", "podman/podman.sock" };
	const char *named = getenv("DOCKER_HOST"), *runtime = getenv("XDG_RUNTIME_DIR");

	if (named && *named)
		return text_after(named, "unix:///") ? xstrdup(text_after(named, "unix://")) : NULL;
	if (access("/var/run/docker.sock", W_OK) == 0)
		return xstrdup("/var/run/docker.sock");
	for (size_t i = 0; runtime && i < COUNT_OF(of_user); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", runtime, of_user[i]);

		if (access(path, W_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}

static json_t *project_key(const struct policy *policy)
{
	AUTO_FREE char *text = xasprintf("%u %s", getuid(), policy->project ?: policy->workspace);
	char digits[SHA256_DIGEST_STRING_LENGTH];

	SHA256Data((const uint8_t *)text, strlen(text), digits);
	return json_stringn(digits, PROJECT_DIGITS);
}

static int start(const struct policy *policy, const char *sandbox_id, const char *engine,
		 const char *socket, bool has_authority)
{
	AUTO_FREE char *authorities = has_authority ? trust_read(policy->tmp) : NULL;
	json_auto_t *plan = json_pack("{ss so so so so*}", "sandbox", sandbox_id, "project",
				      project_key(policy), "engine", json_from_bytes(engine), "own",
				      json_from_bytes(socket), "authorities",
				      authorities ? json_from_bytes(authorities) : NULL);
	AUTO_CLOSE int listener = companion_listen(socket);

	return companion_start("cgfence-engine", plan, listener);
}

void engine_filter_start(struct rule_stack rules, const char *sandbox_id, bool nested,
			 bool has_authority, struct strlist *notes)
{
	AUTO_FREE char *socket = xasprintf("%s" ENGINE_SOCKET, rules.policy->tmp);

	if (!is_listed(rules.policy, socket))
		return;
	AUTO_FREE char *engine = find_engine();
	const char *obstacle =
		nested                        ? "only an outermost sandbox can have them"
		: is_forbidden(rules, socket) ? "the ceiling forbids them"
		: !engine ? "you may use no engine's socket on this machine. Start Docker or "
			    "Podman's service, or set DOCKER_HOST to unix://PATH"
			  : NULL;
	const int result =
		obstacle ? 0 : start(rules.policy, sandbox_id, engine, socket, has_authority);

	if (obstacle || result < 0)
		strlist_adopt(notes, xasprintf("there are no containers here, as %s%s",
					       obstacle ?: "cgfence-engine did not start: ",
					       obstacle ? "" : strerror(-result)));
}
