#include "engine/registry.h"

#include <string.h>

#include "base/text.h"
#include "decide/request.h"
#include "engine/client.h"
#include "engine/handlers.h"
#include "engine/images.h"
#include "engine/upstream.h"
#include "rules/destination.h"
#include "rules/find_rule.h"

#define HUB "docker.io"
#define HUB_SERVER "registry-1.docker.io"

/* In full, or Podman would choose the registry. With a tag, or every tag would be meant. */
static char *full_name(const char *name)
{
	const size_t first = strcspn(name, "/");
	const bool has_registry =
		name[first] && (strcspn(name, ".:ABCDEFGHIJKLMNOPQRSTUVWXYZ") < first ||
				text_after(name, "localhost/"));

	return xasprintf("%s%s%s",
			 has_registry  ? ""
			 : name[first] ? HUB "/"
				       : HUB "/library/",
			 name, strchr(strrchr(name, '/') ?: name, ':') ? "" : ":latest");
}

/* A registry of the sandbox's own could send the engine on to any server. */
static bool allows_address(const struct host_layers *layers, const uint8_t address[16],
			   uint16_t port)
{
	FOR_EACH(layer, layers) {
		const struct address_rule *rule = find_address_rule(layer->policy, address, port);

		if (rule ? rule->deny || text_equal(rule->source.text, PUBLISHED_PORT_RULE)
			 : !layer_allows_unlisted(layer))
			return false;
	}
	return true;
}

/* The filter sees none of the engine's requests, so a rule that limits those cannot be kept. */
static bool allows_name(const struct host_layers *layers, const char *name, uint16_t port)
{
	const struct inspection needed = request_inspection(&(struct host_query){
		.layers = layers, .name = name, .port = port, .resolved = true });

	return !needed.refused && !needed.requests;
}

static int check_registry(struct session *session, const char *name, const char *act)
{
	AUTO_FREE char *registry = xstrndup(name, strcspn(name, "/"));
	const char *host = names_find(HUB " index." HUB, registry) ? HUB_SERVER : registry;
	const int result = session_load_rules(session);
	struct destination server = { 0 };
	struct error unused;

	if (result < 0)
		return result;
	const bool is_valid =
		!text_after(name, OWN_IMAGES) && destination_parse(host, &server, &unused) == 0;
	const uint16_t port = is_valid ? server.ports[server.port_count - 1].first : 0;
	if (is_valid &&
	    (server.name[0] ? allows_name(&session->layers, server.name, port)
			    : allows_address(&session->layers, server.ranges[0].address, port)))
		return 0;
	return fail(&session->error, REFUSED,
		    "%s %s, because no plain rule allows its registry. To allow it: --host %s", act,
		    name, host);
}

static int pull(struct session *session, const char *name, struct reply *ret)
{
	AUTO_FREE char *full = full_name(name);
	AUTO_FREE char *own = image_own_name(session->filter, name);
	AUTO_QUERY struct query query = { 0 };
	const struct call call = { .method = "POST",
				   .path = "/images/create",
				   .query = &query,
				   .with_registry_login = true };
	const int result = check_registry(session, full, "pulling");

	if (result < 0)
		return result;
	query_add(&query, "fromImage", full);
	if (query_is_true(&session->query, "platform"))
		query_add(&query, "platform", query_get(&session->query, "platform"));
	/* The project's image of that name would go on hiding the new one. */
	engine_do(session, NULL, "DELETE", "/images/%s?noprune=1", own);
	return ret ? engine_exchange(session, &call, ret) : engine_relay(session, &call);
}

int registry_pull(struct session *session, const char *name)
{
	struct reply reply = { 0 };
	int result = pull(session, name, &reply);
	const char *failure = strstr(buffer_text(&reply.body), "\"error\"");

	if (result == 0 && failure)
		result = fail(&session->error, FAILED, "cannot pull %s: %.500s", name, failure);
	buffer_done(&reply.body);
	return result;
}

static int import(struct session *session)
{
	const char *name = query_get(&session->query, "repo");

	if (!text_equal(query_get(&session->query, "fromSrc"), "-"))
		return fail(&session->error, REFUSED,
			    "having the engine download an image, from a host that cgfence does "
			    "not see");
	if (name && *name) {
		AUTO_FREE char *whole = image_named_by(session, name, "tag");
		AUTO_FREE char *own = image_own_name(session->filter, name);

		if (!whole)
			return MALFORMED;
		query_set(&session->query, "repo", own);
	}
	AUTO_CLOSE int archive = client_read_file(session);

	query_set(&session->query, "fromImage", NULL);
	query_set(&session->query, "fromSrc", "-");
	return archive < 0 ? archive
			   : engine_relay(session, &(struct call){ .method = "POST",
								   .path = session->path,
								   .query = &session->query,
								   .archive = &archive });
}

int handle_pull(struct session *session)
{
	if (query_is_true(&session->query, "fromSrc"))
		return import(session);
	AUTO_FREE char *name =
		image_named_by(session, query_get(&session->query, "fromImage"), "tag");

	return name ? pull(session, name, NULL) : MALFORMED;
}

/* An engine pushes only under the real name, so the image bears that for as long as it takes. */
int handle_push(struct session *session)
{
	AUTO_FREE char *name = image_named_by(session, session->subject, "tag");

	if (!name || strchr(name, '@'))
		return fail(&session->error, MALFORMED, "cgfence: that is no image's name and tag");
	AUTO_FREE char *full = full_name(name);
	AUTO_FREE char *own = image_own_name(session->filter, name);
	const char *tag = strrchr(full, ':') + 1;
	AUTO_FREE char *repository = xstrndup(full, (size_t)(tag - 1 - full));
	AUTO_FREE char *path = xasprintf("/images/%s/push?tag=%s", repository, tag);
	int result = check_registry(session, full, "pushing");

	if (result == 0 && engine_do(session, NULL, "GET", "/images/%s/json", full) == 0)
		return fail(
			&session->error, REFUSED,
			"pushing %s, because the engine has an image of that name that is not the "
			"project's. Choose another tag",
			name);
	result = result
			 ?: engine_do(session, NULL, "POST", "/images/%s/tag?repo=%s&tag=%s", own,
				      repository, tag);
	if (result < 0)
		return result;
	result = engine_relay(
		session,
		&(struct call){ .method = "POST", .path = path, .with_registry_login = true });
	engine_do(session, NULL, "DELETE", "/images/%s?noprune=1", full);
	return result;
}
