#include "gateway/dns/upstream.h"

#include <ctype.h>
#include <resolv.h>
#include <string.h>
#include <sys/queue.h>

#include "base/text.h"
#include "gateway/dns/cares.h"
#include "ip/address.h"

#define CONFIGURATION_FILE "/etc/resolv.conf"
#define TICK_US 100000

struct watch {
	LIST_ENTRY(watch) link;
	struct event *event;
};

/* One reading of resolv.conf. A newer one replaces it, and it goes once its queries have. */
struct servers {
	struct upstream *upstream;
	ares_channel channel;
	size_t pending;
	struct event *tick;
	LIST_HEAD(, watch) watches;
};

struct asking {
	struct cares_query query;
	struct servers *servers;
	ldns_rr_type type;
	answer_handler *handler;
	void *context;
};

static void on_socket(evutil_socket_t fd, short what, void *context)
{
	const struct servers *servers = context;

	ares_process_fd(servers->channel, what & EV_READ ? fd : ARES_SOCKET_BAD,
			what & EV_WRITE ? fd : ARES_SOCKET_BAD);
}

static void on_socket_state(void *context, ares_socket_t fd, int reads, int writes)
{
	struct servers *servers = context;
	struct watch *watch = LIST_FIRST(&servers->watches);

	while (watch && event_get_fd(watch->event) != fd)
		watch = LIST_NEXT(watch, link);
	if (watch) {
		LIST_REMOVE(watch, link);
		event_free(watch->event);
		free(watch);
	}
	if (!reads && !writes)
		return;
	watch = xcalloc(1, sizeof(*watch));
	watch->event =
		event_new(servers->upstream->base, fd,
			  (short)(EV_PERSIST | (reads ? EV_READ : 0) | (writes ? EV_WRITE : 0)),
			  on_socket, servers);
	event_add(watch->event, NULL);
	LIST_INSERT_HEAD(&servers->watches, watch, link);
}

static void tick_soon(struct servers *servers)
{
	if (!evtimer_pending(servers->tick, NULL))
		evtimer_add(servers->tick, &((struct timeval){ 0, TICK_US }));
}

static void on_tick(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct servers *servers = context;

	ares_process_fd(servers->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
	if (servers->pending) {
		tick_soon(servers);
	} else if (servers != servers->upstream->servers) {
		ares_destroy(servers->channel);
		event_free(servers->tick);
		free(servers);
	}
}

/* From the C library, whose guesses these are. Newer releases of c-ares do not tell theirs. */
static void read_search(struct upstream *upstream)
{
	struct __res_state state = { 0 };

	strlist_done(&upstream->search);
	if (res_ninit(&state) != 0)
		return;
	for (char **listed = state.dnsrch; *listed; listed++) {
		AUTO_FREE char *domain = xstrdup(*listed);

		for (char *next = domain; *next; next++)
			*next = (char)(*next == '.' && !next[1] ? 0
								: tolower((unsigned char)*next));
		strlist_add(&upstream->search, domain);
	}
	res_nclose(&state);
}

void upstream_refresh(struct upstream *upstream)
{
	if (!file_has_changed(CONFIGURATION_FILE, &upstream->configuration) && upstream->servers)
		return;
	struct servers *servers = xcalloc(1, sizeof(*servers));
	if (upstream->servers)
		tick_soon(TAKE(upstream->servers));
	if (cares_open(upstream->impatient, on_socket_state, servers, &servers->channel) !=
	    ARES_SUCCESS) {
		free(servers);
		return;
	}
	servers->upstream = upstream;
	servers->tick = evtimer_new(upstream->base, on_tick, servers);
	upstream->servers = servers;
	read_search(upstream);
}

static void on_reply(struct cares_query *query, int status, const uint8_t *bytes, size_t length)
{
	AUTO_FREE struct asking *asking = (struct asking *)query;
	struct dns_answer answer = { .code = LDNS_RCODE_SERVFAIL };

	asking->servers->pending--;
	asking->servers->upstream->pending--;
	if (status == ARES_SUCCESS)
		answer = dns_answer_read(bytes, length, asking->type);
	else if (status == ARES_ENODATA)
		answer.code = LDNS_RCODE_NOERROR;
	else if (status == ARES_ENOTFOUND)
		answer.code = LDNS_RCODE_NXDOMAIN;
	asking->handler(asking->context, answer);
}

static bool find_in_hosts(struct upstream *upstream, const char *name, ldns_rr_type type,
			  struct addresses *ret)
{
	bool found = false;

	hosts_file_refresh(&upstream->hosts, HOSTS_FILE);
	FOR_EACH(entry, &upstream->hosts.entries) {
		if (!text_equal(entry->name, name))
			continue;
		found = true;
		if (address_is_ipv4(entry->address.bytes) == (type == LDNS_RR_TYPE_A))
			ARRAY_PUSH(ret, entry->address);
	}
	return found;
}

void upstream_ask(struct upstream *upstream, const char *name, ldns_rr_type type,
		  answer_handler *handler, void *context)
{
	struct dns_answer answer = { 0 };

	if (dns_is_address(type) && find_in_hosts(upstream, name, type, &answer.addresses)) {
		handler(context, answer);
		return;
	}
	upstream_refresh(upstream);
	struct servers *servers = upstream->servers;
	if (!servers) {
		handler(context, (struct dns_answer){ .code = LDNS_RCODE_SERVFAIL });
		return;
	}
	struct asking *asking = xcalloc(1, sizeof(*asking));
	*asking = (struct asking){ { on_reply }, servers, type, handler, context };
	servers->pending++;
	upstream->pending++;
	tick_soon(servers);
	/* Only a name of one label is tried under the search domains: others go out as allowed. */
	if (strchr(name, '.'))
		cares_query(servers->channel, name, (int)type, &asking->query);
	else
		cares_search(servers->channel, name, (int)type, &asking->query);
}
