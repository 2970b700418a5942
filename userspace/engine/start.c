/* Starting a container, and looking after it until it stops. */
#include <string.h>
#include <sys/socket.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/containers.h"
#include "engine/handlers.h"
#include "engine/hold.h"
#include "engine/names.h"
#include "engine/networks.h"
#include "engine/own_rules.h"
#include "engine/ports.h"
#include "engine/system.h"
#include "engine/upstream.h"

static int add_networks(struct session *session, const json_t *container, struct policy *policy)
{
	const char *mode =
		json_get_text(json_object_get(container, "HostConfig"), "NetworkMode") ?: "";
	json_auto_t *sibling = NULL;
	const char *name;
	json_t *unused;
	int result = text_after(mode, "container:")
			     ? container_find(session, text_after(mode, "container:"), &sibling)
			     : 0;

	own_rules_add_loopback(policy);
	json_object_foreach(
		json_object_get(json_object_get(sibling ?: container, "NetworkSettings"),
				"Networks"),
		name, unused) {
		json_auto_t *network = NULL;

		if (result == 0 && !text_equal(name, "none"))
			result = network_find(session, name, &network);
		if (network)
			own_rules_add_network(policy, network);
	}
	return result;
}

static int prepare(struct session *session, const json_t *container, struct hold *hold)
{
	const char *name = text_after(json_get_text(container, "Name") ?: "", "/");
	const json_t *mount;
	size_t i;

	hold->id = json_get_text(container, "Id");
	hold->name = name_is_plain(name) ? name : hold->id;
	json_array_foreach(json_object_get(container, "Mounts"), i, mount)
		if (text_equal(json_get_text(mount, "Type"), "bind"))
			strlist_add(&hold->binds, json_get_text(mount, "Source") ?: "");
	own_rules_begin(&session->policy, &hold->policy);
	return add_networks(session, container, &hold->policy);
}

/* Podman has the runtime make a container as soon as a client attaches to it. */
int handle_container_attach(struct session *session)
{
	static const struct members members = { "attaching", NULL,
						"stream stdin stdout stderr logs hijack" };
	AUTO(hold_done) struct hold hold = { 0 };
	json_auto_t *container = NULL;
	json_auto_t *body = NULL;

	RETURN_ON_ERROR(client_read_json(session, &members, &body));
	RETURN_ON_ERROR(container_find(session, session->subject, &container));
	RETURN_ON_ERROR(engine_learn(session));
	const bool makes_it = session->filter->is_podman && !container_is_running(container);
	AUTO_FREE char *path = xasprintf("/containers/%s/attach", json_get_text(container, "Id"));

	if (makes_it)
		RETURN_ON_ERROR(session_load_rules(session) ?: prepare(session, container, &hold));
	const int result =
		engine_tunnel(session, &(struct call){ .method = "POST",
						       .path = path,
						       .query = &session->query,
						       .hold = makes_it ? &hold : NULL });
	if (hold.result < 0)
		session->error = hold.error;
	return hold.result ?: result;
}

/* A start that found it running already has nothing to look after. */
static int start(struct session *session, const json_t *container, bool *ret_is_new)
{
	AUTO(hold_done) struct hold hold = { 0 };
	AUTO_FREE char *path = xasprintf("/containers/%s%s", json_get_text(container, "Id"),
					 strrchr(session->path, '/'));
	struct reply reply = { 0 };
	const int result = prepare(session, container, &hold)
				   ?: engine_exchange(session,
						      &(struct call){ .method = "POST",
								      .path = path,
								      .query = &session->query,
								      .hold = &hold },
						      &reply);

	buffer_done(&reply.body);
	if (hold.result < 0)
		session->error = hold.error;
	*ret_is_new = hold.seen.count ||
		      (reply.status == HTTP_STATUS_NO_CONTENT && !container_is_running(container));
	return hold.result ?: result;
}

int handle_container_start(struct session *session)
{
	AUTO_STRLIST struct strlist grants = { 0 };
	json_auto_t *container = NULL;
	json_auto_t *running = NULL;
	bool is_new = false;
	const int result = container_find(session, session->subject, &container)
				   ?: session_load_rules(session)
				   ?: engine_learn(session) ?: start(session, container, &is_new);
	const char *id = json_get_text(container, "Id");

	if (result < 0 || !is_new)
		return result ?: client_answer(session, HTTP_STATUS_NOT_MODIFIED, NULL);
	if (container_find(session, id, &running) == 0 && container_is_running(running)) {
		names_publish(session->filter, running);
		ports_open(session, running, &grants);
	}
	client_answer(session, HTTP_STATUS_NO_CONTENT, NULL);
	shutdown(session->client, SHUT_RDWR);
	if (!container_is_running(running))
		return 0;
	engine_do(session, NULL, "POST", "/containers/%s/wait", id);
	ports_close(session, &grants);
	names_publish(session->filter, NULL);
	return 0;
}
