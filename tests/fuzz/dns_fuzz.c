/* The input as a sandbox's query, and as a server's reply to each type that is relayed. */
#include "fuzz.h"
#include "gateway/dns/dns.h"

static void check_reply(const struct dns_query *query, const struct dns_answer *answer)
{
	for (int on_stream = 0; on_stream < 2; on_stream++) {
		AUTO_BUFFER struct buffer reply = { 0 };

		dns_reply_write(query, answer, on_stream, &reply);
		require(reply.length >= LDNS_HEADER_SIZE);
		require(reply.length <= (on_stream ? DNS_STREAM_BYTES : DNS_DATAGRAM_BYTES));
		require(LDNS_ID_WIRE((uint8_t *)reply.data) == query->id);
		require(LDNS_QR_WIRE((uint8_t *)reply.data));
	}
}

static void relay(const uint8_t *data, size_t size, uint8_t type)
{
	const uint8_t question[] = { 0, 7, 1, 0, 0, 1, [12] = 1, 'a', 0, 0, type, 0, 1 };
	AUTO(dns_query_done) struct dns_query query = { 0 };
	AUTO(dns_answer_done) struct dns_answer answer = dns_answer_read(data, size, type);

	require(dns_query_read(question, sizeof(question), &query) == 0 && !query.flaw);
	require(answer.ttl <= DNS_LONGEST_TTL);
	check_reply(&query, &answer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t types[] = { LDNS_RR_TYPE_A,    LDNS_RR_TYPE_AAAA, LDNS_RR_TYPE_CNAME,
					 LDNS_RR_TYPE_MX,   LDNS_RR_TYPE_SRV,  LDNS_RR_TYPE_TXT,
					 LDNS_RR_TYPE_SSHFP };
	AUTO(dns_query_done) struct dns_query query = { 0 };

	if (dns_query_read(data, size, &query) == 0) {
		require(query.flaw || query.name);
		check_reply(&query, &(struct dns_answer){ .code = query.flaw });
	}
	for (size_t i = 0; i < COUNT_OF(types); i++)
		relay(data, size, types[i]);
	return 0;
}
