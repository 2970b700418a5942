#include "engine/ports.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "control/client.h"
#include "engine/members.h"
#include "engine/registry.h"
#include "ip/address.h"
#include "rules/json.h"

#define LOOPBACK "127.0.0.1"
#define LARGEST_SOCKET_TABLE (16 << 20)

static bool may_listen(const struct host_layers *layers, unsigned long port)
{
	FOR_EACH(layer, layers) {
		bool is_listed = layer->policy->unlisted & UNLISTED_LISTEN;

		FOR_EACH(ports, &layer->policy->listen)
			is_listed |= port >= ports->first && port <= ports->last;
		if (!is_listed)
			return false;
	}
	return true;
}

static unsigned long port_of(const json_t *binding)
{
	return strtoul(json_get_text(binding, "HostPort") ?: "", NULL, 10);
}

static int settle(struct session *session, json_t *binding)
{
	const char *address = json_get_text(binding, "HostIp");

	if (may_listen(&session->layers, port_of(binding)))
		return 0;
	if (*address && !names_find("0.0.0.0 :: ::1 " LOOPBACK, address))
		return fail(&session->error, REFUSED,
			    "publishing a port on %.64s, because `listen` does not name it. To "
			    "allow it: "
			    "--listen %lu",
			    address, port_of(binding));
	return json_object_set_new(binding, "HostIp", json_string(LOOPBACK));
}

static void publish_all(json_t *published, json_t *exposed)
{
	const char *port;
	json_t *unused;

	json_object_foreach(exposed, port, unused)
		if (!json_object_get(published, port))
			json_object_set_new(published, port,
					    json_pack("[{ss ss}]", "HostIp", "", "HostPort", ""));
}

int ports_settle(struct session *session, json_t *spec, const json_t *image)
{
	json_t *host = json_object_get(spec, "HostConfig");
	json_t *published = json_object_get(host, "PortBindings"), *bindings, *binding;
	const char *port;
	size_t i;
	int result = 0;

	if (json_is_true(json_object_get(host, "PublishAllPorts"))) {
		publish_all(published, json_object_get(spec, "ExposedPorts"));
		publish_all(published,
			    json_object_get(json_object_get(image, "Config"), "ExposedPorts"));
	}
	json_object_del(host, "PublishAllPorts");
	json_object_foreach(published, port, bindings)
		json_array_foreach(bindings, i, binding)
			result = result ?: settle(session, binding);
	return result;
}

/* A rule holds for both protocols, so it would also open an outsider's service on UDP. */
static bool is_taken_on_udp(unsigned long port)
{
	AUTO_FREE char *mark = xasprintf(":%04lX 0000", port);
	AUTO_BUFFER struct buffer table = { 0 };

	file_read(AT_FDCWD, "/proc/net/udp", LARGEST_SOCKET_TABLE, &table);
	file_read(AT_FDCWD, "/proc/net/udp6", LARGEST_SOCKET_TABLE, &table);
	return strstr(buffer_text(&table), mark);
}

static void open_port(struct session *session, uint16_t port, struct strlist *grants)
{
	struct address loopback;
	struct address_rule rule = { .prefix = 128,
				     .ports = { port, port },
				     .source = { PUBLISHED_PORT_RULE, "--publish", NULL,
						 SOURCE_FLAG } };
	const struct policy *own = &session->policy;
	const struct policy policy = { .name = own->name,
				       .workspace = own->workspace,
				       .home = own->home,
				       .tmp = own->tmp,
				       .addresses = { &rule, 1, 1 } };
	json_t *request = client_request("allow");
	json_auto_t *reply = NULL;

	address_from_text(LOOPBACK, &loopback);
	memcpy(rule.address, loopback.bytes, sizeof(rule.address));
	json_object_update_new(request, json_pack("{ss ss so so}", "name", session->filter->sandbox,
						  "access", "host", "target",
						  json_sprintf("localhost:%u", port), "policy",
						  policy_to_json(&policy)));
	if (daemon_ask(request, -1, &reply, &session->error) == 0) {
		strlist_add(grants, json_get_text(json_object_get(reply, "grant"), "id") ?: "");
		return;
	}
	error_set(&session->error, "reaching the published port %u, because %s", port,
		  session->error.text);
	session_report_refusal(session);
}

void ports_open(struct session *session, const json_t *container, struct strlist *grants)
{
	json_t *published = json_object_get(json_object_get(container, "NetworkSettings"), "Ports");
	const char *port;
	json_t *bindings;

	json_object_foreach(published, port, bindings) {
		const json_t *binding = json_array_get(bindings, 0);
		const char *address = json_get_text(binding, "HostIp") ?: "-";
		const unsigned long number = port_of(binding);

		if (text_equal(strchr(port, '/'), "/tcp") && number && number <= UINT16_MAX &&
		    (!*address || names_find("0.0.0.0 " LOOPBACK, address)) &&
		    !is_taken_on_udp(number))
			open_port(session, (uint16_t)number, grants);
	}
}

void ports_close(struct session *session, const struct strlist *grants)
{
	FOR_EACH(grant, grants) {
		json_t *request = client_request("revoke");

		json_object_update_new(
			request,
			json_pack("{ss ss}", "name", session->filter->sandbox, "grant", *grant));
		daemon_ask(request, -1, NULL, &session->error);
	}
}
