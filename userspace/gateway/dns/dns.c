#include "gateway/dns/dns.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "cgfence/limits.h"

#define PLAIN_DATAGRAM_BYTES 512
#define LONGEST_CHAIN 16
/* Reading costs more than it is worth past this. */
#define MOST_RECORDS 4096

#define AUTO_PACKET AUTO(packet_free)

static void packet_free(ldns_pkt **packet)
{
	ldns_pkt_free(*packet);
}

static ldns_pkt *read_packet(const uint8_t *bytes, size_t length)
{
	ldns_pkt *packet = NULL;

	if (length < LDNS_HEADER_SIZE || LDNS_QDCOUNT(bytes) != 1 ||
	    LDNS_ANCOUNT(bytes) + LDNS_NSCOUNT(bytes) + LDNS_ARCOUNT(bytes) > MOST_RECORDS)
		return NULL;
	return ldns_wire2pkt(&packet, bytes, length) == LDNS_STATUS_OK ? packet : NULL;
}

static char *name_text(const ldns_rdf *name)
{
	AUTO_FREE char *written = ldns_rdf2str(name);
	char *text = xstrdup(written ?: ".");
	const size_t length = strlen(text);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)tolower((unsigned char)text[i]);
	if (length > 1)
		text[length - 1] = '\0';
	return text;
}

int dns_query_read(const uint8_t *bytes, size_t length, struct dns_query *ret)
{
	if (length < LDNS_HEADER_SIZE || LDNS_QR_WIRE(bytes))
		return -EBADMSG;
	AUTO_PACKET ldns_pkt *packet = length > DNS_QUERY_BYTES ? NULL : read_packet(bytes, length);
	*ret = (struct dns_query){ .id = LDNS_ID_WIRE(bytes),
				   .wants_recursion = LDNS_RD_WIRE(bytes),
				   .flaw = LDNS_RCODE_FORMERR };
	if (!packet)
		return 0;
	ret->question = ldns_rr_list_pop_rr(ldns_pkt_question(packet));
	if (!ret->question)
		return 0;
	ret->type = ldns_rr_get_type(ret->question);
	ret->name = name_text(ldns_rr_owner(ret->question));
	if (ldns_pkt_edns(packet))
		ret->datagram_bytes = MIN(MAX(ldns_pkt_edns_udp_size(packet), PLAIN_DATAGRAM_BYTES),
					  DNS_DATAGRAM_BYTES);
	const bool is_plain = ldns_pkt_get_opcode(packet) == LDNS_PACKET_QUERY &&
			      ldns_rr_get_class(ret->question) == LDNS_RR_CLASS_IN;
	ret->flaw = is_plain ? LDNS_RCODE_NOERROR : LDNS_RCODE_NOTIMPL;
	return 0;
}

void dns_query_done(struct dns_query *query)
{
	ldns_rr_free(TAKE(query->question));
	free(TAKE(query->name));
}

static bool is_record_of(const ldns_rr *record, const ldns_rdf *name, ldns_rr_type type)
{
	return ldns_rr_get_type(record) == type && ldns_rr_get_class(record) == LDNS_RR_CLASS_IN &&
	       ldns_rr_rd_count(record) > 0 && ldns_dname_compare(ldns_rr_owner(record), name) == 0;
}

static const ldns_rdf *follow_aliases(const ldns_rr_list *records, const ldns_rdf *name,
				      uint32_t *ttl)
{
	for (size_t i = 0, steps = 0;
	     steps < LONGEST_CHAIN && i < ldns_rr_list_rr_count(records);) {
		const ldns_rr *record = ldns_rr_list_rr(records, i++);

		if (!is_record_of(record, name, LDNS_RR_TYPE_CNAME))
			continue;
		name = ldns_rr_rdf(record, 0);
		*ttl = MIN(*ttl, ldns_rr_ttl(record));
		steps++;
		i = 0;
	}
	return name;
}

static void take_record(struct dns_answer *answer, const ldns_rr *record)
{
	const ldns_rr_type type = ldns_rr_get_type(record);
	const ldns_rdf *data = ldns_rr_rdf(record, 0);

	answer->ttl = MIN(answer->ttl, ldns_rr_ttl(record));
	if (!dns_is_address(type))
		ldns_rr_list_push_rr(answer->records, ldns_rr_clone(record));
	else if (type == LDNS_RR_TYPE_A && ldns_rdf_size(data) == 4)
		ARRAY_PUSH(&answer->addresses, address_from_ipv4(ldns_rdf_data(data)));
	else if (ldns_rdf_size(data) == sizeof(struct address))
		memcpy(ARRAY_ADD(&answer->addresses), ldns_rdf_data(data), sizeof(struct address));
}

struct dns_answer dns_answer_read(const uint8_t *bytes, size_t length, ldns_rr_type type)
{
	AUTO_PACKET ldns_pkt *packet = read_packet(bytes, length);
	const ldns_rr *question = packet ? ldns_rr_list_rr(ldns_pkt_question(packet), 0) : NULL;

	if (!question || ldns_pkt_get_rcode(packet) != LDNS_RCODE_NOERROR)
		return (struct dns_answer){ .code = LDNS_RCODE_SERVFAIL };
	struct dns_answer answer = { .ttl = DNS_LONGEST_TTL, .records = ldns_rr_list_new() };
	const ldns_rr_list *records = ldns_pkt_answer(packet);
	const ldns_rdf *name = ldns_rr_owner(question);
	if (type != LDNS_RR_TYPE_CNAME)
		name = follow_aliases(records, name, &answer.ttl);
	for (size_t i = 0, taken = 0;
	     i < ldns_rr_list_rr_count(records) && taken < LIMIT_ANSWER_ADDRESSES; i++) {
		if (!is_record_of(ldns_rr_list_rr(records, i), name, type))
			continue;
		take_record(&answer, ldns_rr_list_rr(records, i));
		taken++;
	}
	return answer;
}

void dns_answer_done(struct dns_answer *answer)
{
	free(answer->addresses.items);
	ldns_rr_list_deep_free(answer->records);
	*answer = (struct dns_answer){ 0 };
}

static ldns_rr *address_record(ldns_rr_type type, const struct address *address)
{
	ldns_rr *record = ldns_rr_new();

	ldns_rr_set_type(record, type);
	ldns_rr_push_rdf(record,
			 type == LDNS_RR_TYPE_A
				 ? ldns_rdf_new_frm_data(LDNS_RDF_TYPE_A, 4, address->bytes + 12)
				 : ldns_rdf_new_frm_data(LDNS_RDF_TYPE_AAAA, 16, address->bytes));
	return record;
}

static ldns_pkt *make_reply(const struct dns_query *query, const struct dns_answer *answer,
			    size_t count)
{
	ldns_pkt *packet = ldns_pkt_new();

	ldns_pkt_set_id(packet, query->id);
	ldns_pkt_set_qr(packet, true);
	ldns_pkt_set_rd(packet, query->wants_recursion);
	ldns_pkt_set_ra(packet, true);
	ldns_pkt_set_rcode(packet, answer->code);
	ldns_pkt_set_edns_udp_size(packet, query->datagram_bytes ? DNS_DATAGRAM_BYTES : 0);
	if (query->question)
		ldns_pkt_push_rr(packet, LDNS_SECTION_QUESTION, ldns_rr_clone(query->question));
	for (size_t i = 0; query->question && i < count; i++) {
		ldns_rr *record = dns_is_address(query->type)
					  ? address_record(query->type, &answer->addresses.items[i])
					  : ldns_rr_clone(ldns_rr_list_rr(answer->records, i));

		ldns_rdf_deep_free(ldns_rr_owner(record));
		ldns_rr_set_owner(record, ldns_rdf_clone(ldns_rr_owner(query->question)));
		ldns_rr_set_ttl(record, answer->ttl);
		ldns_pkt_push_rr(packet, LDNS_SECTION_ANSWER, record);
	}
	return packet;
}

void dns_reply_write(const struct dns_query *query, const struct dns_answer *answer, bool on_stream,
		     struct buffer *into)
{
	const size_t room =
		on_stream ? DNS_STREAM_BYTES : (query->datagram_bytes ?: PLAIN_DATAGRAM_BYTES);
	const size_t all = dns_is_address(query->type) ? answer->addresses.count
						       : ldns_rr_list_rr_count(answer->records);

	/* A client that cannot ask again over TCP still gets a part. */
	for (size_t count = all;; count = MIN(count / 2, room / 32)) {
		AUTO_PACKET ldns_pkt *packet = make_reply(query, answer, count);
		AUTO_FREE uint8_t *bytes = NULL;
		size_t length = 0;

		ldns_pkt_set_tc(packet, count < all);
		if (ldns_pkt2wire(&bytes, packet, &length) != LDNS_STATUS_OK)
			return;
		if (length <= room || !count) {
			buffer_add(into, bytes, length);
			return;
		}
	}
}
