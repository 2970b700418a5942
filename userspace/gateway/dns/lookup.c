#include "gateway/dns/lookup.h"

#include <string.h>

#include "base/text.h"
#include "gateway/denial.h"
#include "gateway/dns/stream.h"
#include "gateway/link.h"
#include "gateway/listeners.h"
#include "gateway/settings.h"
#include "gateway/unreachable.h"
#include "ip/hosts_file.h"
#include "ip/route.h"
#include "rules/container.h"

/* Past the first, only sandboxes with little under way are served. c-ares has 65,536 ids. */
#define BUSY_LOOKUPS 8192
#define MOST_LOOKUPS 32768
#define FEW_LOOKUPS 4
/* Only datagrams can wait their turn: each stream adds a lookup. */
#define SANDBOX_LOOKUPS (LIMIT_LOOKUPS + LIMIT_DNS_CONNECTIONS)
#define PLACEHOLDER_TTL 60

struct lookup {
	LIST_ENTRY(lookup) link;
	struct sandbox *sandbox; /* NULL once nobody waits for it */
	struct quota *quota;     /* charged until it is freed, even if nobody waits */
	struct dns_client client;
	struct dns_query query;
	struct dns_answer answer;
	json_int_t ticket; /* 0 until the daemon is asked */
};

static void detach(struct lookup *lookup)
{
	if (TAKE(lookup->sandbox))
		LIST_REMOVE(lookup, link);
}

static void lookup_free(struct lookup *lookup)
{
	detach(lookup);
	if (lookup->quota->used[QUOTA_LOOKUPS]-- == LIMIT_LOOKUPS)
		listeners_pace(lookup->quota);
	quota_unref(lookup->quota);
	dns_query_done(&lookup->query);
	dns_answer_done(&lookup->answer);
	free(lookup);
}

static void finish(struct lookup *lookup, ldns_pkt_rcode code)
{
	const struct dns_client *client = &lookup->client;
	AUTO_BUFFER struct buffer reply = { 0 };

	if (code != LDNS_RCODE_NOERROR)
		dns_answer_done(&lookup->answer);
	lookup->answer.code = code;
	dns_reply_write(&lookup->query, &lookup->answer, client->stream, &reply);
	if (client->stream)
		stream_reply(client->stream, &reply);
	else
		(void)sendto(event_get_fd(lookup->sandbox->listeners[client->listener]), reply.data,
			     reply.length, MSG_DONTWAIT, (const struct sockaddr *)&client->address,
			     client->address_length);
	lookup_free(lookup);
}

void lookup_leased(struct sandbox *sandbox, const json_t *reply)
{
	const char *usable = json_get_text(reply, "usable") ?: "";
	struct lookup *lookup = LIST_FIRST(&sandbox->lookups);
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
	lookup->ticket = (json_int_t)++lookup->sandbox->gateway->tickets;
	json_t *request = json_pack("{ss sI ss si so sb}", "op", "lease", "ticket", lookup->ticket,
				    "name", lookup->query.name, "ttl", lookup->answer.ttl,
				    "addresses", addresses, "placeholder", is_placeholder);
	if (!link_ask_for_lease(lookup->sandbox, &lookup->client.orig_dst, request))
		finish(lookup, LDNS_RCODE_SERVFAIL);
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
	if (!lookup->sandbox) {
		lookup_free(lookup);
		return;
	}
	drop_unreachable(lookup);
	const bool left_to_proxy = answer.code != LDNS_RCODE_NOERROR &&
				   gateway_is_proxied(lookup->sandbox->gateway, lookup->query.name);
	if (left_to_proxy && lookup->query.type == LDNS_RR_TYPE_A) {
		ARRAY_PUSH(&lookup->answer.addresses, address_placeholder(lookup->query.name));
		lookup->answer.ttl = PLACEHOLDER_TTL;
	}
	/* Some servers fail every other type of query, and programs do not mind. */
	if (answer.code == LDNS_RCODE_SERVFAIL && !left_to_proxy &&
	    lookup->query.type == LDNS_RR_TYPE_A)
		unreachable_report(lookup->sandbox, &lookup->client.orig_dst, "resolve",
				   lookup->query.name, "the machine's name servers gave no answer");
	if (lookup->answer.addresses.count)
		ask_for_lease(lookup, left_to_proxy);
	else
		finish(lookup, left_to_proxy ? LDNS_RCODE_NOERROR : answer.code);
}

static struct host_decision judge_name(const struct sandbox *sandbox, const char *name)
{
	AUTO_HOST_MATCHES struct host_matches matches = host_matches_find(&sandbox->layers, name);

	return host_decide(&matches, 0, false);
}

static bool was_just_refused(const struct sandbox *sandbox, const char *name)
{
	for (size_t i = 0; i < RECENT_REFUSALS; i++)
		if (text_equal(sandbox->refused[i], name))
			return true;
	return false;
}

/* The C library's own guesses: a reverse lookup, or another name with a search domain added. */
static bool is_probe(const struct sandbox *sandbox, const struct dns_query *query)
{
	struct upstream *upstream = &sandbox->gateway->upstream;
	const size_t length = strlen(query->name);

	if (query->type == LDNS_RR_TYPE_PTR && host_pattern_matches("*.arpa", query->name))
		return true;
	upstream_refresh(upstream);
	FOR_EACH(domain, &upstream->search) {
		AUTO_FREE char *below = xasprintf("*.%s", *domain);

		if (!host_pattern_matches(below, query->name))
			continue;
		AUTO_FREE char *stem = xstrndup(query->name, length - strlen(*domain) - 1);
		if (!judge_name(sandbox, stem).fault || was_just_refused(sandbox, stem))
			return true;
	}
	return false;
}

static void report_refusal(const struct lookup *lookup, bool audited)
{
	struct sandbox *sandbox = lookup->sandbox;
	const char *name = lookup->query.name;

	if (is_probe(sandbox, &lookup->query))
		return;
	if (!was_just_refused(sandbox, name)) {
		char **oldest = &sandbox->refused[sandbox->refusals++ % RECENT_REFUSALS];

		free(*oldest);
		*oldest = xstrdup(name);
	}
	const struct orig_dst *asker = &lookup->client.orig_dst;
	AUTO_FREE char *program = xstrndup(asker->comm, sizeof(asker->comm));
	link_report_denial(sandbox, asker, audited,
			   json_pack("{ss so so}", "op", "resolve", "name", json_from_bytes(name),
				     "program", json_from_bytes(program)));
	listeners_charge_refusal(sandbox->quota);
}

static void answer_localhost(struct lookup *lookup)
{
	struct address address;

	if (dns_is_address(lookup->query.type) &&
	    address_from_text(lookup->query.type == LDNS_RR_TYPE_A ? "127.0.0.1" : "::1", &address))
		ARRAY_PUSH(&lookup->answer.addresses, address);
	finish(lookup, LDNS_RCODE_NOERROR);
}

/* Those are open by their addresses, so nothing is leased. */
static bool find_siblings(struct lookup *lookup)
{
	const struct description *description = &lookup->sandbox->description;
	AUTO(hosts_file_done) struct hosts_file file = { 0 };
	bool is_known = false;

	if (description->siblings)
		hosts_file_refresh(&file, description->siblings);
	FOR_EACH(entry, &file.entries) {
		if (!text_equal(entry->name, lookup->query.name) ||
		    !container_owns_address(&description->policy, entry->address.bytes))
			continue;
		is_known = true;
		if (lookup->query.type == LDNS_RR_TYPE_A)
			ARRAY_PUSH(&lookup->answer.addresses, entry->address);
	}
	return is_known;
}

/* Not HTTPS records above all, which would lead clients to QUIC and to hiding the site's name. */
static bool is_relayed(ldns_rr_type type)
{
	return dns_is_address(type) || type == LDNS_RR_TYPE_CNAME || type == LDNS_RR_TYPE_MX ||
	       type == LDNS_RR_TYPE_SRV || type == LDNS_RR_TYPE_TXT || type == LDNS_RR_TYPE_SSHFP;
}

static void refuse_for_limit(struct lookup *lookup, size_t limit, const char *whose)
{
	const char *name = lookup->query.name;
	AUTO_FREE char *message = xasprintf("Blocked: looking up %s, because too many lookups are "
					    "under way: the limit is %zu %s.",
					    name, limit, whose);

	denial_report(
		lookup->sandbox, &lookup->client.orig_dst,
		&(struct gateway_denial){ .op = "resolve", .target = name, .message = message });
	finish(lookup, LDNS_RCODE_SERVFAIL);
}

static void resolve(struct lookup *lookup)
{
	const struct sandbox *sandbox = lookup->sandbox;
	struct upstream *upstream = &sandbox->gateway->upstream;
	const struct host_decision decision = judge_name(sandbox, lookup->query.name);
	const size_t used = lookup->quota->used[QUOTA_LOOKUPS];
	const size_t room = used > FEW_LOOKUPS ? BUSY_LOOKUPS : MOST_LOOKUPS;

	if (decision.fault)
		report_refusal(lookup, decision.allowed);
	if (!decision.allowed)
		finish(lookup, LDNS_RCODE_NXDOMAIN);
	else if (!is_relayed(lookup->query.type))
		finish(lookup, LDNS_RCODE_NOERROR);
	else if (used > SANDBOX_LOOKUPS)
		refuse_for_limit(lookup, SANDBOX_LOOKUPS, QUOTA_OF_SANDBOX);
	else if (upstream->pending >= room)
		refuse_for_limit(lookup, room, QUOTA_OF_USER);
	else
		upstream_ask(upstream, lookup->query.name, lookup->query.type, on_answer, lookup);
}

bool lookup_start(struct sandbox *sandbox, const struct dns_client *client, const uint8_t *bytes,
		  size_t length)
{
	struct dns_query query;

	if (dns_query_read(bytes, length, &query) < 0)
		return false;
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));
	*lookup = (struct lookup){ .sandbox = sandbox, .client = *client, .query = query };
	LIST_INSERT_HEAD(&sandbox->lookups, lookup, link);
	lookup->quota = quota_ref(sandbox->quota);
	if (++lookup->quota->used[QUOTA_LOOKUPS] == LIMIT_LOOKUPS)
		listeners_pace(lookup->quota);
	if (query.flaw)
		finish(lookup, query.flaw);
	else if (text_equal(query.name, "localhost") ||
		 host_pattern_matches("*.localhost", query.name))
		answer_localhost(lookup);
	else if (find_siblings(lookup))
		finish(lookup, LDNS_RCODE_NOERROR);
	else
		resolve(lookup);
	return true;
}

void lookups_abandon(struct sandbox *sandbox, const struct stream *stream)
{
	for (struct lookup *lookup = LIST_FIRST(&sandbox->lookups), *next; lookup; lookup = next) {
		next = LIST_NEXT(lookup, link);
		if (stream && lookup->client.stream != stream)
			continue;
		/* One that is upstream cannot be called back, and is freed by its answer. */
		if (lookup->ticket)
			lookup_free(lookup);
		else
			detach(lookup);
	}
}
