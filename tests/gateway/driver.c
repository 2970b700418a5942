/*
 * The gateway without a kernel or a daemon: this file takes the place of its link.c, orig_dst.c and
 * route.c. What arrives at a sandbox's loopback address is taken to be aimed at the same port of
 * 127.0.0.1. Each line of standard input is a JSON command and gets one reply; denials go to the
 * file named by the argument.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "gateway/link.h"
#include "gateway/listeners.h"
#include "gateway/orig_dst.h"
#include "gateway/route.h"

#define BACKLOG 1024

static const uint8_t loopback[16] = { [10] = 0xff, 0xff, 127, 0, 0, 1 };
static struct event_base *base;
static struct gateway *gateway;
static uint16_t ports[SLOT_COUNT];
static bool proxied;
static FILE *denials;

static void print(FILE *file, json_t *json)
{
	AUTO_FREE char *line = json_to_line(json);

	fputs(line, file);
	fflush(file);
	json_decref(json);
}

enum route route_find(const struct sandbox *sandbox, const char *name, const uint8_t address[16])
{
	(void)sandbox, (void)address;
	if (text_after(name, "private."))
		return ROUTE_PRIVATE;
	if (text_after(name, "elsewhere."))
		return ROUTE_UNRESOLVED;
	return proxied ? ROUTE_PROXY : ROUTE_DIRECT;
}

const char *route_name_at(const struct sandbox *sandbox, const uint8_t address[16])
{
	(void)sandbox, (void)address;
	return "code.example";
}

/* Every name has 127.0.0.1, and some have 127.0.0.9 too. */
size_t route_addresses_of(const struct sandbox *sandbox, const char *name, uint8_t (*ret)[16],
			  size_t most)
{
	(void)sandbox, (void)most;
	memcpy(ret[0], loopback, sizeof(loopback));
	memcpy(ret[1], loopback, sizeof(loopback));
	ret[1][15] = 9;
	return text_after(name, "twice.") ? 2 : 1;
}

bool orig_dst_find(const struct gateway *unused, const struct orig_dst_key *key,
		   struct orig_dst *ret)
{
	(void)unused;
	*ret = (struct orig_dst){ .destination.port = ports[SLOT_OF(key->handle)] };
	memcpy(ret->destination.address, loopback, sizeof(loopback));
	return true;
}

bool link_ask_for_lease(struct sandbox *sandbox, const struct orig_dst *orig_dst, json_t *request)
{
	(void)sandbox, (void)orig_dst;
	json_decref(request);
	return false;
}

void link_report_denial(struct sandbox *sandbox, const struct orig_dst *orig_dst, bool audited,
			json_t *facts)
{
	(void)sandbox, (void)orig_dst;
	json_object_set_new(facts, "audited", json_boolean(audited));
	print(denials, facts);
}

void link_report_unreachable(struct sandbox *sandbox, const struct orig_dst *orig_dst,
			     json_t *facts)
{
	(void)sandbox, (void)orig_dst;
	print(denials, json_pack("{so}", "unreachable", facts));
}

static int announce(uint32_t handle, const json_t *description)
{
	AUTO_MESSAGE struct message message = { .fds = { memfd_create("description", 0) },
						.fd_count = 1 };

	json_dumpfd(description, message.fds[0], 0);
	return sandbox_announce(gateway, handle, &message);
}

/* Returns the sandbox's certificate. */
static json_t *listen_at(struct sandbox *sandbox, const char *address, uint16_t port)
{
	const struct sockaddr_in place = { AF_INET, htons(port), { inet_addr(address) }, { 0 } };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	AUTO_FREE char *certificate = authority_certificate(sandbox->authority.seed);

	evutil_make_listen_socket_reuseable(fd);
	if (bind(fd, (const struct sockaddr *)&place, sizeof(place)) < 0 || listen(fd, BACKLOG) < 0)
		abort();
	ports[SLOT_OF(sandbox->handle)] = port;
	listeners_add(sandbox, LISTENER_TCP4, fd);
	return json_string(certificate);
}

static json_t *configure(const json_t *json)
{
	struct gateway_settings settings = {
		.proxy_port = json_get_integer(json, "proxy_port"),
		.proxy_login = json_get_text(json, "proxy_login"),
		.ca_file = json_get_text(json, "ca_file"),
		.connections = json_get_integer(json, "connections"),
		.sandbox_connections = json_get_integer(json, "sandbox_connections"),
		.sandbox_streams = json_get_integer(json, "sandbox_streams"),
		.handshake_ms = json_get_integer(json, "handshake_ms"),
		.silence_ms = json_get_integer(json, "silence_ms"),
	};
	struct error error;

	memcpy(settings.proxy_address, loopback, sizeof(loopback));
	proxied = settings.proxy_port;
	return gateway_configure(gateway, &settings, &error) ? json_string(error.text)
							     : json_null();
}

static json_t *obey(const json_t *command)
{
	const char *op = json_get_text(command, "op");
	const uint32_t handle = (uint32_t)json_get_integer(command, "handle");
	struct sandbox *sandbox = gateway_find_sandbox(gateway, handle);

	if (text_equal(op, "settings"))
		return configure(command);
	if (text_equal(op, "sandbox"))
		return json_integer(announce(handle, command));
	if (text_equal(op, "listen"))
		return listen_at(sandbox, json_get_text(command, "address"),
				 (uint16_t)json_get_integer(command, "port"));
	if (text_equal(op, "connections"))
		return json_integer((json_int_t)sandbox->quota->used[QUOTA_CONNECTIONS]);
	if (text_equal(op, "streams"))
		return json_integer((json_int_t)sandbox->quota->used[QUOTA_STREAMS]);
	if (text_equal(op, "secrets"))
		return json_integer((json_int_t)sandbox->secrets.count);
	if (text_equal(op, "drain"))
		gateway_drain(gateway);
	if (text_equal(op, "end") && sandbox)
		sandbox_end(sandbox);
	return json_null();
}

static void read_command(int fd, short what, void *unused)
{
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	(void)fd, (void)what, (void)unused;
	if (getline(&line, &size, stdin) < 0) {
		event_base_loopbreak(base);
		return;
	}
	json_t *command = json_loads(line, 0, NULL);

	print(stdout, json_pack("[o]", obey(command)));
	json_decref(command);
}

int main(int argc, char **argv)
{
	denials = argc == 2 ? fopen(argv[1], "w") : NULL;
	if (!denials)
		return 2;
	base = event_base_new();
	gateway = gateway_new(base);
	struct event *commands = event_new(base, 0, EV_READ | EV_PERSIST, read_command, NULL);

	event_add(commands, NULL);
	event_base_dispatch(base);
	event_free(commands);
	gateway_free(gateway);
	event_base_free(base);
	return fclose(denials);
}
