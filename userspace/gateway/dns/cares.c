#include "gateway/dns/cares.h"

#include "gateway/dns/dns.h"

#define PATIENCE_MS 1500
#define SHORT_PATIENCE_MS 1000

#if ARES_VERSION >= 0x011c00

/*
 * These releases wait as little as 250 ms for a server that has been quick so far, so it takes more
 * tries to wait as long. Their cache stays off: it would tell a sandbox what others have looked up.
 */
static int set_tries(struct ares_options *options, bool impatient)
{
	options->tries = impatient ? 3 : 5;
	options->maxtimeout = impatient ? SHORT_PATIENCE_MS / 2 : PATIENCE_MS * 2;
	options->qcache_max_ttl = 0;
	return ARES_OPT_TRIES | ARES_OPT_MAXTIMEOUTMS | ARES_OPT_QUERY_CACHE;
}

static void on_reply(void *context, ares_status_t status, UNUSED size_t timeouts,
		     const ares_dns_record_t *reply)
{
	struct cares_query *query = context;
	unsigned char *bytes = NULL;
	size_t length = 0;

	if (status == ARES_SUCCESS)
		status = ares_dns_write(reply, &bytes, &length);
	query->done(query, (int)status, bytes, length);
	ares_free_string(bytes);
}

void cares_query(ares_channel channel, const char *name, int type, struct cares_query *query)
{
	ares_query_dnsrec(channel, name, ARES_CLASS_IN, (ares_dns_rec_type_t)type, on_reply, query,
			  NULL);
}

void cares_search(ares_channel channel, const char *name, int type, struct cares_query *query)
{
	ares_dns_record_t *request = NULL;
	ares_status_t status = ares_dns_record_create(&request, 0, ARES_FLAG_RD, ARES_OPCODE_QUERY,
						      ARES_RCODE_NOERROR);

	if (status == ARES_SUCCESS)
		status = ares_dns_record_query_add(request, name, (ares_dns_rec_type_t)type,
						   ARES_CLASS_IN);
	if (status == ARES_SUCCESS)
		ares_search_dnsrec(channel, request, on_reply, query);
	else
		query->done(query, (int)status, NULL, 0);
	ares_dns_record_destroy(request);
}

#else

static int set_tries(struct ares_options *options, bool impatient)
{
	options->tries = impatient ? 1 : 3;
	return ARES_OPT_TRIES;
}

static void on_reply(void *context, int status, UNUSED int timeouts, unsigned char *bytes,
		     int length)
{
	struct cares_query *query = context;

	query->done(query, status, bytes, (size_t)length);
}

void cares_query(ares_channel channel, const char *name, int type, struct cares_query *query)
{
	ares_query(channel, name, LDNS_RR_CLASS_IN, type, on_reply, query);
}

void cares_search(ares_channel channel, const char *name, int type, struct cares_query *query)
{
	ares_search(channel, name, LDNS_RR_CLASS_IN, type, on_reply, query);
}

#endif

int cares_open(bool impatient, ares_sock_state_cb on_socket_state, void *context, ares_channel *ret)
{
	struct ares_options options = {
		.flags = ARES_FLAG_EDNS,
		.timeout = impatient ? SHORT_PATIENCE_MS : PATIENCE_MS,
		.ednspsz = DNS_DATAGRAM_BYTES,
		.sock_state_cb = on_socket_state,
		.sock_state_cb_data = context,
	};
	const int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_EDNSPSZ |
			  ARES_OPT_SOCK_STATE_CB | set_tries(&options, impatient);

	return ares_init_options(ret, &options, given);
}
