/* A policy that is being written for a person to read: what `init`, `learn` and `import` print. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/strlist.h"
#include "base/strmap.h"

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
	PART_SSH_LOGIN,
	DRAFT_PARTS,
};

struct draft_item {
	char *yaml; /* on one line */
	char *comment;
};

struct draft {
	struct strlist preamble; /* comments */
	ARRAY(struct draft_item) parts[DRAFT_PARTS];
	struct strmap written[DRAFT_PARTS]; /* each item's YAML */
	struct strlist postscript;
};

#define AUTO_DRAFT AUTO(draft_done)

/* Each fails, and adds nothing, if the parser would refuse the item. A repeat is dropped. */
int draft_add(struct draft *draft, enum part part, const char *text, const char *comment,
	      struct error *error);
int draft_add_yaml(struct draft *draft, enum part part, const char *yaml, const char *comment,
		   struct error *error);
int draft_add_rule(struct draft *draft, enum part part, const char *path,
		   const struct strlist *except, const char *comment, struct error *error);
NEVER_NULL char *draft_render(const struct draft *draft);
void draft_done(struct draft *draft);

/* Any UTF-8 text as a YAML scalar that is also safe on a terminal. */
NEVER_NULL char *yaml_quote(const char *text);
NEVER_NULL char *yaml_list(const struct strlist *texts);
