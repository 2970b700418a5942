#include "table/spans.h"

#include <errno.h>

#include "cgfence/limits.h"
#include "util/intern.h"

#define MAPPED_PREFIX 96
#define PORT_COUNT 65536
#define EDGES_MAX 20000000

typedef unsigned __int128 address_t;

struct block {
	address_t first, last;
	const struct address_rule *rule;
};

/* Where the number of rules that allow or deny a port changes. */
struct edge {
	uint32_t port;
	int allows, denies;
};

struct edges {
	struct edge *items;
	size_t count, capacity;
};

struct spans {
	struct table_span *items;
	size_t count, capacity;
};

struct writer {
	struct words *table;
	struct interner port_lists;
	struct words port_list_offsets;
	size_t edges_seen;
};

static bool is_full(const struct writer *writer)
{
	return writer->edges_seen > EDGES_MAX ||
	       writer->table->count * sizeof(uint32_t) > LIMIT_TABLE_BYTES;
}

static int compare_edges(const void *a, const void *b)
{
	return (int)((const struct edge *)a)->port - (int)((const struct edge *)b)->port;
}

static void add_edges(struct edges *edges, struct port_range ports, bool deny)
{
	ARRAY_PUSH(edges, (struct edge){ ports.first, !deny, deny });
	ARRAY_PUSH(edges, (struct edge){ ports.last + 1U, -!deny, -deny });
}

static struct table_list write_list(struct words *table, const struct spans *spans)
{
	const size_t size = spans->count * sizeof(struct table_span);

	return (struct table_list){ words_append(table, spans->items, size,
						 WORDS_OF(struct table_span)),
				    (uint32_t)spans->count };
}

static struct table_list write_ports(struct writer *writer, struct edges *edges)
{
	struct spans spans = { 0 };
	int allows = 0, denies = 0;

	ARRAY_PUSH(edges, (struct edge){ 0 });
	qsort(edges->items, edges->count, sizeof(struct edge), compare_edges);
	writer->edges_seen += edges->count;
	for (size_t i = 0; i < edges->count && edges->items[i].port < PORT_COUNT; i++) {
		const struct edge *edge = &edges->items[i];

		allows += edge->allows;
		denies += edge->denies;
		const uint32_t verdict = denies ? PORT_DENY : allows ? PORT_ALLOW : 0;
		if ((i + 1 == edges->count || edge[1].port != edge->port) &&
		    (!spans.count || spans.items[spans.count - 1].verdict != verdict))
			ARRAY_PUSH(&spans, (struct table_span){ .first[3] = edge->port,
								.verdict = verdict });
	}
	const uint32_t number =
		intern(&writer->port_lists, spans.items, spans.count * sizeof(*spans.items));
	if (number == writer->port_list_offsets.count)
		words_push(&writer->port_list_offsets, write_list(writer->table, &spans).at);
	free(spans.items);
	return (struct table_list){ writer->port_list_offsets.items[number],
				    (uint32_t)spans.count };
}

static void add_span(struct spans *spans, address_t first, struct table_list ports)
{
	const struct table_span span = { .first = { (uint32_t)(first >> 96),
						    (uint32_t)(first >> 64),
						    (uint32_t)(first >> 32), (uint32_t)first },
					 .ports = ports };

	if (spans->count &&
	    memcmp(spans->items[spans->count - 1].first, span.first, sizeof(span.first)) == 0)
		spans->count--;
	ARRAY_PUSH(spans, span);
}

/*
 * Prefixes nest or lie apart, so in sorted order they form a tree. Takes the blocks that lie within
 * `first` to `last` off the front, and returns the first one left.
 */
static const struct block *add_blocks(struct writer *writer, struct spans *spans,
				      const struct block *next, const struct block *end,
				      const struct block *range, const struct edges *outer)
{
	struct edges edges = { 0 };

	FOR_EACH(edge, outer)
		ARRAY_PUSH(&edges, *edge);
	for (; next < end && next->first == range->first && next->last == range->last; next++)
		add_edges(&edges, next->rule->ports, next->rule->deny);
	const struct table_list ports = write_ports(writer, &edges);
	add_span(spans, range->first, ports);
	while (next < end && next->first <= range->last && !is_full(writer)) {
		const struct block *inner = next;

		next = add_blocks(writer, spans, next, end, inner, &edges);
		if (inner->last < range->last)
			add_span(spans, inner->last + 1, ports);
	}
	free(edges.items);
	return next;
}

static int compare_blocks(const void *first, const void *second)
{
	const struct block *a = first, *b = second;

	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return (a->last < b->last) - (a->last > b->last);
}

static struct table_list write_family(struct writer *writer, const struct policy *policy, bool ipv4)
{
	AUTO_FREE struct block *blocks = xcalloc(policy->addresses.count, sizeof(*blocks));
	const struct block everything = { .last = ~(address_t)0 };
	struct spans spans = { 0 };
	size_t count = 0;

	FOR_EACH(rule, &policy->addresses) {
		address_t first = 0;

		for (size_t i = 0; i < sizeof(rule->address); i++)
			first = first << 8 | rule->address[i];
		if ((rule->prefix >= MAPPED_PREFIX && first >> 32 == 0xffff) == ipv4)
			blocks[count++] = (struct block){
				first,
				first | (rule->prefix < 128 ? everything.last >> rule->prefix : 0),
				rule
			};
	}
	qsort(blocks, count, sizeof(*blocks), compare_blocks);
	add_blocks(writer, &spans, blocks, blocks + count, &everything, &(struct edges){ 0 });
	const struct table_list list = write_list(writer->table, &spans);
	free(spans.items);
	return list;
}

int spans_write(const struct policy *policy, struct words *table, struct table_header *header)
{
	struct writer writer = { .table = table };
	struct edges listening = { 0 };

	header->ipv4 = write_family(&writer, policy, true);
	header->ipv6 = write_family(&writer, policy, false);
	FOR_EACH(ports, &policy->listen)
		add_edges(&listening, *ports, false);
	header->listen = write_ports(&writer, &listening);
	free(listening.items);
	interner_done(&writer.port_lists);
	words_done(&writer.port_list_offsets);
	return is_full(&writer) ? -E2BIG : 0;
}
