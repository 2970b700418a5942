/* The settings `bundle` and `require`. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

struct key;
struct node;
struct parser;

struct bundle_settings {
	char *url; /* NULL if there is none */
	struct strlist keys;
	uint32_t interval; /* seconds */
	char *ca_file;
};

int parse_bundle_settings(struct parser *parser, const struct key *key, const struct node *value);
int parse_required_program(struct parser *parser, const struct key *key, const struct node *value);
void bundle_settings_done(struct bundle_settings *settings);
