/* What the files that each parse a part of cgfenced.yaml share. */
#pragma once

#include "base/json.h"
#include "policy/parse/schema.h"

struct settings_parser {
	struct parser parser; /* first, so that the one leads to the other */
	json_t *object;       /* that is being filled in */
};

/* values.c */
json_t *object_of(struct parser *parser);
/* Takes `value` over. Returns 0. */
int store_member(struct parser *parser, const char *name, json_t *value);
/* The list of that name, which is made when first needed. */
json_t *list_member(struct parser *parser, const char *name);
/* These store the value under its key's name. */
value_parser parse_public_file, parse_seconds;

/* The file's sections. */
value_parser parse_bundle_settings, parse_upstream_proxy, parse_proxy_exemption;
value_parser parse_log_settings, parse_metrics_settings, parse_sink_settings;
