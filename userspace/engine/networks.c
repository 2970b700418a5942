#include "engine/networks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/containers.h"
#include "engine/handlers.h"
#include "engine/spec.h"
#include "engine/system.h"
#include "engine/upstream.h"

/* Engines take these for modes. */
#define RESERVED_NAMES "host none private slirp4netns pasta container ns"
#define DEFAULT_NAMES "default bridge"

static int create(struct session *session, json_t *network, json_t **ret)
{
	labels_add(session->filter, network, false);
	json_object_set_new(network, "Driver", json_string("bridge"));
	json_object_set_new(network, "CheckDuplicate", json_true());
	return engine_ask(
		session,
		&(struct call){ .method = "POST", .path = "/networks/create", .json = network },
		ret);
}

static int find_default(struct session *session, json_t **ret)
{
	AUTO_FREE char *name = xasprintf("cgfence_%s", session->filter->sandbox);
	AUTO_CLOSE int lock = open(session->filter->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	json_auto_t *network = json_pack("{ss}", "Name", name);

	flock(lock, LOCK_EX);
	const int result = network_find(session, name, ret);

	return result == MISSING
		       ? create(session, network, NULL) ?: network_find(session, name, ret)
		       : result;
}

int network_find(struct session *session, const char *name, json_t **ret)
{
	json_auto_t *network = NULL;

	if (!*name || names_find(DEFAULT_NAMES, name))
		return find_default(session, ret);
	if (!name_is_plain(name) || names_find(RESERVED_NAMES, name))
		return fail(&session->error, REFUSED,
			    "a container with the network %.64s, which cgfence cannot hold", name);
	const int result = engine_do(session, &network, "GET", "/networks/%s", name);
	if (result < 0)
		return result;
	if (!has_label(network, SANDBOX_LABEL, session->filter->sandbox) ||
	    !name_is_plain(json_get_text(network, "Name")))
		return not_its_own(session, "network", name);
	*ret = TAKE(network);
	return 0;
}

static int settle_mode(struct session *session, json_t *host)
{
	const char *mode = json_get_text(host, "NetworkMode") ?: "";
	const char *sibling = text_after(mode, "container:");
	json_auto_t *found = NULL;

	if (text_equal(mode, "none"))
		return 0;
	const int result = sibling ? container_find(session, sibling, &found)
				   : network_find(session, mode, &found);
	if (result < 0)
		return result;
	return json_object_set_new(
		host, "NetworkMode",
		sibling ? json_sprintf("container:%s", json_get_text(found, "Id"))
			: json_string(json_get_text(found, "Name")));
}

int networks_settle(struct session *session, json_t *spec)
{
	json_t *networking = json_object_get(spec, "NetworkingConfig"), *endpoint;
	json_auto_t *given = json_incref(json_object_get(networking, "EndpointsConfig"));
	json_t *endpoints = json_object();
	const char *name;

	json_object_set_new(networking, "EndpointsConfig", endpoints);
	json_object_foreach(given, name, endpoint) {
		json_auto_t *network = NULL;

		if (text_equal(name, "none") || text_after(name, "container:"))
			continue;
		const int result = network_find(session, name, &network);
		if (result < 0)
			return result;
		json_object_set(endpoints, json_get_text(network, "Name"), endpoint);
	}
	return settle_mode(session, json_object_get(spec, "HostConfig"));
}

int handle_network(struct session *session)
{
	json_auto_t *network = NULL;

	return network_find(session, session->subject, &network)
		       ?: relay_about(session, json_get_text(network, "Name"));
}

/* A subnet of the sandbox's choice could take the host's traffic for real addresses. */
int handle_new_network(struct session *session)
{
	static const struct members members = { "a network",
						"Name Driver Internal Attachable Labels IPAM",
						"CheckDuplicate EnableIPv4 Scope" };
	static const struct members addresses = { "a network's own addresses", NULL, "Driver" };
	json_auto_t *network = NULL;
	json_auto_t *made = NULL;
	int result = client_read_json(session, &members, &network)
			     ?: members_replace(network, "IPAM", &addresses, &session->error);

	if (result < 0)
		return result;
	const char *name = json_get_text(network, "Name"),
		   *driver = json_get_text(network, "Driver");
	if (!name_is_plain(name) || names_find(RESERVED_NAMES " " DEFAULT_NAMES, name) ||
	    (driver && *driver && !text_equal(driver, "bridge")))
		return fail(&session->error, REFUSED,
			    "the network %.64s, because cgfence can hold only a bridge with a "
			    "plain name",
			    name ?: "");
	json_object_del(network, "IPAM");
	result = create(session, network, &made);
	return result ?: client_answer(session, HTTP_STATUS_CREATED, made);
}

int handle_connect(struct session *session)
{
	static const struct members members = { "a change of network",
						"Container EndpointConfig Force", "id" };
	json_auto_t *body = NULL;
	json_auto_t *network = NULL;
	json_auto_t *container = NULL;
	const char *action = strrchr(session->path, '/');
	const int result = client_read_json(session, &members, &body)
				   ?: members_replace(body, "EndpointConfig", &endpoint_members, &session->error)
				   ?: network_find(session, session->subject, &network)
				   ?: container_find(session, json_get_text(body, "Container"), &container);

	if (result < 0)
		return result;
	if (container_is_running(container))
		return fail(&session->error, REFUSED,
			    "changing the networks of a running container, whose rules were made "
			    "at its "
			    "start. Stop it first");
	AUTO_FREE char *path = xasprintf("/networks/%s%s", json_get_text(network, "Name"), action);

	json_object_set(body, "Container", json_object_get(container, "Id"));
	return engine_relay(session,
			    &(struct call){ .method = "POST", .path = path, .json = body });
}
