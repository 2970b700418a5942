#include "table/spans.h"

#include <errno.h>

#include "base/intern.h"
#include "cgfence/limits.h"

#define MAPPED_PREFIX 96
#define PORT_COUNT 65536
#define EDGES_MAX 20000000

typedef unsigned __int128 address_t;

struct block {
	address_t first, last;
	const struct address_rule *rule;
	uint32_t counter;
};

/* Rules are counted for each port: those that allow it layer by layer, then those that deny it. */
#define DENY_COUNTER LAYERS_MAX

struct edge {
	uint32_t port;
	uint32_t counter;
	int change;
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
	struct u32_array *table;
	struct interner port_lists;
	struct u32_array port_list_offsets;
	size_t edges_seen;
	const struct layers *layers;
	enum unlisted list; /* that is being written */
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

static void add_edges(struct edges *edges, struct port_range ports, uint32_t counter)
{
	ARRAY_PUSH(edges, (struct edge){ ports.first, counter, 1 });
	ARRAY_PUSH(edges, (struct edge){ ports.last + 1U, counter, -1 });
}

static uint32_t verdict_of(const int *counts, const struct writer *writer)
{
	if (counts[DENY_COUNTER])
		return PORT_DENY;
	for (size_t layer = 0; layer < writer->layers->count; layer++)
		if (!counts[layer] && !(writer->layers->items[layer]->unlisted & writer->list))
			return 0;
	return PORT_ALLOW;
}

static struct table_list write_list(struct u32_array *table, const struct spans *spans)
{
	const size_t size = spans->count * sizeof(struct table_span);

	return (struct table_list){ u32_array_append(table, spans->items, size,
						     WORDS_OF(struct table_span)),
				    (uint32_t)spans->count };
}

static struct table_list write_ports(struct writer *writer, struct edges *edges)
{
	struct spans spans = { 0 };
	int counts[DENY_COUNTER + 1] = { 0 };

	ARRAY_PUSH(edges, (struct edge){ 0 });
	qsort(edges->items, edges->count, sizeof(struct edge), compare_edges);
	writer->edges_seen += edges->count;
	for (size_t i = 0; i < edges->count && edges->items[i].port < PORT_COUNT; i++) {
		const struct edge *edge = &edges->items[i];

		counts[edge->counter] += edge->change;
		const uint32_t verdict = verdict_of(counts, writer);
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
		add_edges(&edges, next->rule->ports, next->counter);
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

static struct block block_of(const struct address_rule *rule, uint32_t layer)
{
	address_t first = 0;

	for (size_t i = 0; i < sizeof(rule->address); i++)
		first = first << 8 | rule->address[i];
	return (struct block){ first,
			       first | (rule->prefix < 128 ? ~(address_t)0 >> rule->prefix : 0),
			       rule, rule->deny ? DENY_COUNTER : layer };
}

static struct table_list write_family(struct writer *writer, bool ipv4)
{
	const struct block everything = { .last = ~(address_t)0 };
	ARRAY(struct block) blocks = { 0 };
	struct spans spans = { 0 };

	/* The first is a placeholder, so that the array always exists. */
	ARRAY_ADD(&blocks);
	for (uint32_t layer = 0; layer < writer->layers->count; layer++) {
		FOR_EACH(rule, &writer->layers->items[layer]->addresses) {
			const struct block block = block_of(rule, layer);

			if ((rule->prefix >= MAPPED_PREFIX && block.first >> 32 == 0xffff) == ipv4)
				ARRAY_PUSH(&blocks, block);
		}
	}
	qsort(blocks.items + 1, blocks.count - 1, sizeof(struct block), compare_blocks);
	add_blocks(writer, &spans, blocks.items + 1, blocks.items + blocks.count, &everything,
		   &(struct edges){ 0 });
	const struct table_list list = write_list(writer->table, &spans);
	free(spans.items);
	free(blocks.items);
	return list;
}

int spans_write(const struct layers *layers, struct u32_array *table, struct table_header *header)
{
	struct writer writer = { .table = table, .layers = layers, .list = UNLISTED_HOSTS };
	struct edges listening = { 0 };

	header->ipv4 = write_family(&writer, true);
	header->ipv6 = write_family(&writer, false);
	for (uint32_t layer = 0; layer < layers->count; layer++)
		FOR_EACH(ports, &layers->items[layer]->listen)
			add_edges(&listening, *ports, layer);
	writer.list = UNLISTED_LISTEN;
	header->listen = write_ports(&writer, &listening);
	free(listening.items);
	interner_done(&writer.port_lists);
	u32_array_done(&writer.port_list_offsets);
	return is_full(&writer) ? -E2BIG : 0;
}
