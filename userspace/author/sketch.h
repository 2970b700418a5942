/* A policy that is being written for a person to read: what `init`, `learn` and `import` print. */
#pragma once

#include <stdbool.h>

#include "util/error.h"
#include "util/strlist.h"

enum part {
	PART_EXTENDS,
	PART_WITHOUT,
	PART_READ,
	PART_WRITE,
	PART_PROTECT,
	PART_DENY,
	PART_ALLOW_HOST,
	PART_DENY_HOST,
	PART_LISTEN,
	PART_SOCKETS,
	PART_KEEP,
	PART_DROP,
	PART_SET,
	PART_SECRETS,
	SKETCH_PARTS,
};

struct sketch_item {
	char *yaml; /* on one line */
	char *comment;
};

struct sketch {
	struct strlist preamble; /* comments */
	ARRAY(struct sketch_item) parts[SKETCH_PARTS];
	struct strlist postscript;
};

#define AUTO_SKETCH AUTO(sketch_done)

/* Each fails, and adds nothing, if the parser would refuse the item. A repeat is dropped. */
int sketch_add(struct sketch *sketch, enum part part, const char *text, const char *comment,
	       struct error *error);
int sketch_add_yaml(struct sketch *sketch, enum part part, const char *yaml, const char *comment,
		    struct error *error);
int sketch_add_rule(struct sketch *sketch, enum part part, const char *path,
		    const struct strlist *except, const char *comment, struct error *error);
NEVER_NULL char *sketch_render(const struct sketch *sketch);
void sketch_done(struct sketch *sketch);

/* Any UTF-8 text as a YAML scalar that is also safe on a terminal. */
NEVER_NULL char *yaml_quote(const char *text);
NEVER_NULL char *yaml_list(const struct strlist *texts);
