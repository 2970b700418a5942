/* DNS messages, read and written by ldns. */
#pragma once

#include <stdbool.h>

#include <ldns/ldns.h>

#include "base/buffer.h"
#include "ip/address.h"

#define DNS_QUERY_BYTES 2048
#define DNS_DATAGRAM_BYTES 1232
#define DNS_STREAM_BYTES 65535
#define DNS_LONGEST_TTL 3600

struct dns_query {
	uint16_t id;
	bool wants_recursion;
	uint16_t datagram_bytes; /* 0 without EDNS */
	ldns_rr *question;       /* NULL unless there is exactly one */
	ldns_rr_type type;
	char *name;          /* in lower case with no final dot; odd bytes are written \DDD */
	ldns_pkt_rcode flaw; /* why it cannot be answered, if so */
};

/* Aliases are left out: their names need not be allowed ones. */
struct dns_answer {
	ldns_pkt_rcode code;
	uint32_t ttl;
	struct addresses addresses; /* of an A or AAAA query */
	ldns_rr_list *records;      /* of any other, or NULL */
};

/* -EBADMSG for what deserves no reply at all. */
int dns_query_read(const uint8_t *bytes, size_t length, struct dns_query *ret);
void dns_query_done(struct dns_query *query);
/* A server's reply. One that cannot be read is SERVFAIL. */
struct dns_answer dns_answer_read(const uint8_t *bytes, size_t length, ldns_rr_type type);
void dns_answer_done(struct dns_answer *answer);
/* Appends the reply, marked as truncated if it does not all fit. */
void dns_reply_write(const struct dns_query *query, const struct dns_answer *answer, bool on_stream,
		     struct buffer *into);

static inline bool dns_is_address(ldns_rr_type type)
{
	return type == LDNS_RR_TYPE_A || type == LDNS_RR_TYPE_AAAA;
}
