/* Address and port rules as sorted lists of spans, for a binary search. */
#pragma once

#include "base/u32_array.h"
#include "cgfence/table.h"
#include "rules/layers.h"

/* Fills in the header's ipv4, ipv6 and listen. -E2BIG past the limit on a table's size. */
int spans_write(const struct layers *layers, struct u32_array *table, struct table_header *header);
