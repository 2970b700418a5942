/* The parsers of values that the parse*.c files and sections.c share. */
#pragma once

#include "policy/parse/schema.h"

/* Appends the value to the key's list, as parser->entry. */
value_parser add_entry;
value_parser already_read;
value_parser parse_reason;
value_parser parse_group;
value_parser parse_path_rule;
int parse_boolean(struct parser *parser, const struct key *key, const struct node *value,
		  bool *ret);
int check_path(struct parser *parser, const struct node *value, bool may_be_abstract);

value_parser parse_destination;
value_parser parse_secret;
value_parser parse_code_host_right;
value_parser parse_cache;
value_parser parse_env_file;
value_parser parse_quiet;
value_parser parse_argument;
extern const struct key exec_keys[], limits_keys[], ssh_keys[], gpg_keys[];

/* The bytes in "512M" or "8 GiB"; 0 if it is no size. */
double size_from_text(const char *text);
