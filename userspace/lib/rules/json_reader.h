/* The reading of JSON that json.c and json_hosts.c share. */
#pragma once

#include "base/json.h"
#include "rules/policy.h"

/*
 * Reads an object's members and counts them. One that nobody asked for may be a newer program's
 * restriction, so it is an error.
 */
struct reader {
	const json_t *object;
	size_t taken;
	bool malformed;
};

const json_t *reader_take(struct reader *reader, const char *key);
char *reader_take_text(struct reader *reader, const char *key);
bool reader_take_flag(struct reader *reader, const char *key);
void reader_take_list(struct reader *reader, const char *key, struct strlist *into);
uint32_t reader_to_number(struct reader *reader, const json_t *value, uint32_t most);
struct port_range reader_to_ports(struct reader *reader, const json_t *value);
bool reader_is_done(const struct reader *reader);
void reader_take_source(struct reader *reader, struct rule_source *source);
