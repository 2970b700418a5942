#include "engine/routes.h"

#include <string.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/system.h"

/* Earlier ones take a container's settings with its start, and know no `Mounts`. */
#define OLDEST_MINOR 25
#define LIST "filters"
#define BUILD                                                                                      \
	"t dockerfile q nocache rm forcerm pull buildargs labels target platform networkmode "     \
	"shmsize memory memswap cpushares cpuperiod cpuquota extrahosts ulimits version"

/* In a path, * is a name, and @ that of an image, which may have slashes. The first match counts.
 */
static const struct route {
	const char *methods, *path, *parameters;
	handler *handle;
} routes[] = {
	{ "GET HEAD", "/_ping", "", handle_ping },
	{ "GET", "/version", "", handle_plainly },
	{ "GET", "/info", "", handle_plainly },
	{ "GET", "/events", "since until filters", handle_engine_events },

	{ "GET", "/containers/json", "all limit size filters", handle_own_list },
	{ "POST", "/containers/create", "name platform " DROP_OTHERS, handle_create },
	{ "POST", "/containers/*/start", "detachKeys", handle_container_start },
	{ "POST", "/containers/*/restart", "t signal", handle_container_start },
	{ "POST", "/containers/*/attach", "detachKeys logs stream stdin stdout stderr",
	  handle_container_attach },
	{ "POST", "/containers/*/exec", DROP_OTHERS, handle_new_exec },
	{ "GET HEAD PUT", "/containers/*/archive", "path noOverwriteDirNonDir copyUIDGID",
	  handle_archive },
	{ "GET", "/containers/*/json", "size", handle_container },
	{ "GET", "/containers/*/logs", "follow stdout stderr since until timestamps tail details",
	  handle_container },
	{ "GET", "/containers/*/stats", "stream one-shot", handle_container },
	{ "GET", "/containers/*/top", "", handle_container },
	{ "GET", "/containers/*/changes", "", handle_container },
	{ "POST", "/containers/*/stop", "t signal", handle_container },
	{ "POST", "/containers/*/kill", "signal", handle_container },
	{ "POST", "/containers/*/wait", "condition", handle_container },
	{ "POST", "/containers/*/resize", "h w", handle_container },
	{ "POST", "/containers/*/rename", "name", handle_container },
	{ "POST", "/containers/*/pause", "", handle_container },
	{ "POST", "/containers/*/unpause", "", handle_container },
	{ "DELETE", "/containers/*", "v force", handle_container },
	{ "POST", "/exec/*/start", DROP_OTHERS, handle_exec_start },
	{ "POST", "/exec/*/resize", "h w", handle_exec },
	{ "GET", "/exec/*/json", "", handle_exec },

	{ "GET", "/networks", LIST, handle_own_list },
	{ "POST", "/networks/create", DROP_OTHERS, handle_new_network },
	{ "POST", "/networks/*/connect", DROP_OTHERS, handle_connect },
	{ "POST", "/networks/*/disconnect", DROP_OTHERS, handle_connect },
	{ "GET DELETE", "/networks/*", "verbose scope", handle_network },

	{ "GET", "/volumes", LIST, handle_volume_list },
	{ "POST", "/volumes/create", DROP_OTHERS, handle_new_volume },
	{ "GET DELETE", "/volumes/*", "force", handle_volume },

	{ "GET", "/images/json", "all filters digests shared-size manifests", handle_image_list },
	{ "POST", "/images/create", "fromImage tag platform fromSrc repo changes message",
	  handle_pull },
	{ "GET", "/images/@/json", "", handle_image },
	{ "GET", "/images/@/history", "", handle_image },
	{ "POST", "/images/@/tag", "repo tag force", handle_tag },
	{ "POST", "/images/@/push", "tag", handle_push },
	{ "DELETE", "/images/@", "force noprune", handle_image_removal },
	{ "POST", "/build", BUILD, handle_build },
};

static bool matches(const char *pattern, struct session *session)
{
	const char *path = session->path, *wildcard = strpbrk(pattern, "*@");

	if (!wildcard)
		return text_equal(pattern, path);
	const size_t before = (size_t)(wildcard - pattern), after = strlen(wildcard + 1);
	if (strlen(path) <= before + after || strncmp(path, pattern, before) != 0 ||
	    !text_equal(path + strlen(path) - after, wildcard + 1))
		return false;
	AUTO_FREE char *name = xstrndup(path + before, strlen(path) - before - after);
	if (!(*wildcard == '@' ? name_is_for_image(name) : name_is_plain(name)))
		return false;
	session->subject = TAKE(name);
	return true;
}

static int read_target(struct session *session, const char **ret_query)
{
	const char *target = buffer_text(&session->request.line),
		   *minor = text_after(target, "/v1.");
	const size_t digits = minor ? strspn(minor, "0123456789") : 0;
	const char *path = digits ? minor + digits : target;
	AUTO_FREE char *encoded = xstrndup(path, strcspn(path, "?"));

	session->version = xstrndup(target, (size_t)(path - target));
	session->path = url_decode(encoded);
	*ret_query = text_after(path + strlen(encoded), "?") ?: "";
	if (digits && (digits > 2 || strtoul(minor, NULL, 10) < OLDEST_MINOR) &&
	    !names_find("/_ping /version", session->path))
		return fail(&session->error, REFUSED,
			    "a request of an API version before 1.%d, which cgfence cannot hold",
			    OLDEST_MINOR);
	return 0;
}

int engine_route_find(struct session *session, handler **ret)
{
	const char *query = NULL, *method = session->request.method;
	const int result = read_target(session, &query);

	/* They would be refused anyway, with a poorer reason. */
	if (result == 0 && (names_find("/session /grpc", session->path) ||
			    (text_equal(session->path, "/build") && strstr(query, "version=2"))))
		return fail(&session->error, REFUSED, BUILDKIT_REFUSAL);
	for (const struct route *route = routes; result == 0 && route < routes + COUNT_OF(routes);
	     route++) {
		const char *known = names_find(route->methods, method);

		if (!known || strncmp(known, method, strlen(method)) != 0 ||
		    !matches(route->path, session))
			continue;
		*ret = route->handle;
		return query_parse(query, route->parameters, &session->query, &session->error);
	}
	return result
		       ?: fail(&session->error, REFUSED,
			       "%.16s %.200s to the engine, which cgfence cannot hold", method,
			       session->path);
}

void session_serve(struct session *session)
{
	handler *handle = NULL;
	const int result = client_read_head(session) ?: engine_route_find(session, &handle) ?: handle(session);

	if (result < 0 && session->request.method)
		client_answer_error(session, result);
}
