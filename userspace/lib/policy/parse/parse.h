/* One policy file as it is written. Whatever can be checked without the machine is checked here. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "rules/policy.h"

enum list {
	LIST_PATHS,
	LIST_ALLOW,
	LIST_DENY,
	LIST_LISTEN,
	LIST_ENV_KEEP,
	LIST_ENV_DROP,
	LIST_ENV_SET,
	LIST_ENV_FROM,
	LIST_SECRETS,
	LIST_SSH_LOGIN, /* these three are in the order of enum key_use */
	LIST_SSH_SIGN,
	LIST_GPG_SIGN,
	LIST_LIMITS,
	LIST_QUIET,
	LIST_ARGS,
	LIST_CACHES,
	LIST_CODE_HOST,
	LIST_EXTENDS,
	LIST_WITHOUT,
	LIST_COUNT,
};

struct entry {
	struct rule_source source;
	const char *key;     /* of its list: "hide", "allow" */
	enum rule_kind kind; /* this and the next four lines: LIST_PATHS only */
	struct strlist except, all_but, not_in;
	struct strlist when;   /* paths of which one must exist; empty if the rule always holds */
	struct strlist groups; /* further names for `without` */
	bool files_only, only_lists, unless_committed;
	char *value;           /* LIST_ENV_SET only; the text is the name */
	uint64_t amount;       /* LIST_LIMITS only; the text is the key */
	enum key_use use;      /* from LIST_SSH_LOGIN to LIST_GPG_SIGN only */
	struct host_rule host; /* LIST_ALLOW only: what the rule says beside its host */
	struct strlist hosts;  /* LIST_SECRETS only; the text is the variable */
	/* LIST_CACHES has `from` as its text, `to` in `value`, `copy` in `all_but` and `unless_in`
	 * in `when`. */
	bool dropped; /* by a `without` */
};

enum policy_mode {
	MODE_UNSTATED,
	MODE_AUDIT,
	MODE_ENFORCE,
};

enum home_kind {
	HOME_UNSTATED,
	HOME_REAL,
	HOME_PRIVATE,
};

struct policy_file {
	enum policy_mode mode;
	enum home_kind home;
	bool states_extends, lists_programs;
	unsigned int unlisted; /* of a ceiling */
	ARRAY(struct entry) lists[LIST_COUNT];
};

#define AUTO_POLICY_FILE AUTO(policy_file_done)

/* Adds what `all_but` and `not_in` say to a pattern that was made of the entry's text. */
void entry_finish_pattern(const struct entry *entry, char **pattern);

/* `path` only names the text. `file` needs policy_file_done() after a failure too. */
int policy_file_parse(const char *path, const struct buffer *bytes, struct policy_file *file,
		      struct error *error);
struct document;
struct node;
/* The same for a part of a document. `root` may be NULL. */
int policy_node_parse(const struct document *document, const struct node *root,
		      struct policy_file *file, struct error *error);
void policy_file_done(struct policy_file *file);

/* Puts "ORIGIN: " before the error's text if `result` is a failure, and returns `result`. */
static inline int blame(const char *origin, int result, struct error *error)
{
	return result < 0 ? fail(error, result, "%s: %s", origin, error->text) : result;
}
