/*
 * One query: judged, sent upstream only if allowed, and answered only once the daemon has put its
 * addresses in the kernel.
 */
#include <string.h>

#include "base/text.h"
#include "gateway/service.h"
#include "rules/destination.h"

/* Past the first, only sandboxes with little under way are served. c-ares has 65,536 ids. */
#define BUSY_LOOKUPS 8192
#define MOST_LOOKUPS 32768
#define FEW_LOOKUPS 4
#define PLACEHOLDER_TTL 60

struct lookup {
	LIST_ENTRY(lookup) link;
	struct customer *customer; /* NULL once nobody waits for it */
	struct caller caller;
	struct dns_query query;
	struct dns_answer answer;
	json_int_t ticket; /* 0 until the daemon is asked */
};

static void let_go(struct lookup *lookup)
{
	struct customer *customer = TAKE(lookup->customer);

	if (!customer)
		return;
	LIST_REMOVE(lookup, link);
	if (customer->lookup_count-- == LIMIT_LOOKUPS)
		customer_pace(customer);
}

static void lookup_free(struct lookup *lookup)
{
	let_go(lookup);
	dns_query_done(&lookup->query);
	dns_answer_done(&lookup->answer);
	free(lookup);
}

static void finish(struct lookup *lookup, ldns_pkt_rcode code)
{
	const struct caller *caller = &lookup->caller;
	AUTO_BUFFER struct buffer reply = { 0 };

	if (code != LDNS_RCODE_NOERROR)
		dns_answer_done(&lookup->answer);
	lookup->answer.code = code;
	dns_reply_write(&lookup->query, &lookup->answer, caller->stream, &reply);
	if (caller->stream)
		stream_reply(caller->stream, &reply);
	else
		(void)sendto(event_get_fd(lookup->customer->listeners[caller->listener]),
			     reply.data, reply.length, MSG_DONTWAIT,
			     (const struct sockaddr *)&caller->address, caller->address_length);
	lookup_free(lookup);
}

void lookup_leased(struct customer *customer, const json_t *reply)
{
	const char *usable = json_get_text(reply, "usable") ?: "";
	struct lookup *lookup = LIST_FIRST(&customer->lookups);
	size_t kept = 0;

	while (lookup && lookup->ticket != json_get_integer(reply, "ticket"))
		lookup = LIST_NEXT(lookup, link);
	if (!lookup)
		return;
	struct addresses *addresses = &lookup->answer.addresses;
	for (size_t i = 0; i < addresses->count && usable[i]; i++)
		if (usable[i] == '1')
			addresses->items[kept++] = addresses->items[i];
	addresses->count = kept;
	if (json_is_true(json_object_get(reply, "failed")))
		finish(lookup, LDNS_RCODE_SERVFAIL);
	else
		finish(lookup, kept ? LDNS_RCODE_NOERROR : LDNS_RCODE_NXDOMAIN);
}

static void ask_for_lease(struct lookup *lookup, bool is_placeholder)
{
	json_t *addresses = json_array();

	FOR_EACH(address, &lookup->answer.addresses) {
		AUTO_FREE char *text = address_format(address->bytes);

		json_array_append_new(addresses, json_string(text));
	}
	lookup->ticket = (json_int_t)++lookup->customer->service->tickets;
	customer_report(lookup->customer, &lookup->caller.orig_dst,
			json_pack("{ss sI ss si so sb}", "op", "lease", "ticket", lookup->ticket,
				  "name", lookup->query.name, "ttl", lookup->answer.ttl,
				  "addresses", addresses, "placeholder", is_placeholder));
}

/* A connection to the gateway succeeds at once, so a client would never fall back to IPv4. */
static void drop_unreachable(struct lookup *lookup)
{
	struct addresses *addresses = &lookup->answer.addresses;

	if (lookup->query.type == LDNS_RR_TYPE_AAAA && addresses->count &&
	    !address_is_routed(&addresses->items[0]) &&
	    !address_is_routed(&addresses->items[addresses->count - 1]))
		addresses->count = 0;
}

static void on_answer(void *context, struct dns_answer answer)
{
	struct lookup *lookup = context;

	lookup->answer = answer;
	if (!lookup->customer) {
		lookup_free(lookup);
		return;
	}
	drop_unreachable(lookup);
	const bool left_to_proxy = answer.code != LDNS_RCODE_NOERROR &&
				   web_is_proxied(lookup->customer->service, lookup->query.name);
	if (left_to_proxy && lookup->query.type == LDNS_RR_TYPE_A) {
		ARRAY_PUSH(&lookup->answer.addresses, address_placeholder(lookup->query.name));
		lookup->answer.ttl = PLACEHOLDER_TTL;
	}
	if (lookup->answer.addresses.count)
		ask_for_lease(lookup, left_to_proxy);
	else
		finish(lookup, left_to_proxy ? LDNS_RCODE_NOERROR : answer.code);
}

static struct name_verdict judge_name(const struct customer *customer, const char *name)
{
	AUTO_NAME_RULES struct name_rules rules = name_rules_find(&customer->layers, name);

	return name_judge(&rules, 0, false);
}

static bool was_just_refused(const struct customer *customer, const char *name)
{
	for (size_t i = 0; i < RECENT_REFUSALS; i++)
		if (text_equal(customer->refused[i], name))
			return true;
	return false;
}

/* The C library's own guesses: a reverse lookup, or another name with a search domain added. */
static bool is_probe(const struct customer *customer, const struct dns_query *query)
{
	struct upstream *upstream = &customer->service->upstream;
	const size_t length = strlen(query->name);

	if (query->type == LDNS_RR_TYPE_PTR && host_pattern_matches("*.arpa", query->name))
		return true;
	upstream_refresh(upstream);
	FOR_EACH(domain, &upstream->search) {
		AUTO_FREE char *below = xasprintf("*.%s", *domain);

		if (!host_pattern_matches(below, query->name))
			continue;
		AUTO_FREE char *stem = xstrndup(query->name, length - strlen(*domain) - 1);
		if (!judge_name(customer, stem).fault || was_just_refused(customer, stem))
			return true;
	}
	return false;
}

static void report_refusal(const struct lookup *lookup, bool audited)
{
	struct customer *customer = lookup->customer;
	const char *name = lookup->query.name;

	if (is_probe(customer, &lookup->query))
		return;
	if (!was_just_refused(customer, name)) {
		char **oldest = &customer->refused[customer->refusals++ % RECENT_REFUSALS];

		free(*oldest);
		*oldest = xstrdup(name);
	}
	customer_report(customer, &lookup->caller.orig_dst,
			json_pack("{ss so sb}", "op", "refused", "name", json_from_bytes(name),
				  "audited", audited));
}

static void answer_localhost(struct lookup *lookup)
{
	struct address address;

	if (dns_is_address(lookup->query.type) &&
	    address_from_text(lookup->query.type == LDNS_RR_TYPE_A ? "127.0.0.1" : "::1", &address))
		ARRAY_PUSH(&lookup->answer.addresses, address);
	finish(lookup, LDNS_RCODE_NOERROR);
}

/* Not HTTPS records above all, which would lead clients to QUIC and to hiding the site's name. */
static bool is_relayed(ldns_rr_type type)
{
	return dns_is_address(type) || type == LDNS_RR_TYPE_CNAME || type == LDNS_RR_TYPE_MX ||
	       type == LDNS_RR_TYPE_SRV || type == LDNS_RR_TYPE_TXT || type == LDNS_RR_TYPE_SSHFP;
}

static void resolve(struct lookup *lookup)
{
	const struct customer *customer = lookup->customer;
	struct upstream *upstream = &customer->service->upstream;
	const struct name_verdict verdict = judge_name(customer, lookup->query.name);
	const size_t room = customer->lookup_count > FEW_LOOKUPS ? BUSY_LOOKUPS : MOST_LOOKUPS;

	if (verdict.fault)
		report_refusal(lookup, verdict.allowed);
	if (!verdict.allowed)
		finish(lookup, LDNS_RCODE_NXDOMAIN);
	else if (!is_relayed(lookup->query.type))
		finish(lookup, LDNS_RCODE_NOERROR);
	else if (upstream->pending >= room)
		finish(lookup, LDNS_RCODE_SERVFAIL);
	else
		upstream_ask(upstream, lookup->query.name, lookup->query.type, on_answer, lookup);
}

bool lookup_start(struct customer *customer, const struct caller *caller, const uint8_t *bytes,
		  size_t length)
{
	struct dns_query query;

	if (dns_query_read(bytes, length, &query) < 0)
		return false;
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));
	*lookup = (struct lookup){ .customer = customer, .caller = *caller, .query = query };
	LIST_INSERT_HEAD(&customer->lookups, lookup, link);
	if (++customer->lookup_count == LIMIT_LOOKUPS)
		customer_pace(customer);
	if (query.flaw)
		finish(lookup, query.flaw);
	else if (text_equal(query.name, "localhost") ||
		 host_pattern_matches("*.localhost", query.name))
		answer_localhost(lookup);
	else
		resolve(lookup);
	return true;
}

void lookups_abandon(struct customer *customer, const struct stream *stream)
{
	for (struct lookup *lookup = LIST_FIRST(&customer->lookups), *next; lookup; lookup = next) {
		next = LIST_NEXT(lookup, link);
		if (stream && lookup->caller.stream != stream)
			continue;
		/* One that is upstream cannot be called back, and is freed by its answer. */
		if (lookup->ticket)
			lookup_free(lookup);
		else
			let_go(lookup);
	}
}
