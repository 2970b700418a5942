/* A resolved policy: no `extends`, variables, relative paths or symlinks are left in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strlist.h"

enum rule_kind {
	RULE_READ,
	RULE_WRITE,
	RULE_SOCKET,
	RULE_EXEC_ALLOW,
	RULE_PROTECT,
	RULE_DENY,
	RULE_HIDE,
	RULE_EXEC_DENY,
	RULE_PROTECT_SPECIAL,     /* `type: special` */
	RULE_PROTECT_UNLESS_MADE, /* `unless_made: true` */
	RULE_PROTECT_LINKED,      /* `type: linked` */
	RULE_REPORT,              /* this and the next two match one name, and nothing beneath */
	RULE_REPORT_LINKS,        /* `type: link` */
	RULE_REPORT_GIT,          /* `type: git` */
	RULE_KIND_COUNT,
};

#define ORIGIN_BUILT_IN "built in"

enum source_kind {
	SOURCE_FILE,
	SOURCE_FLAG,
	SOURCE_BUILT_IN,
};

/* What a person needs to recognise a rule. Several resolved rules can share one source. */
struct rule_source {
	char *text;            /* as written: "~/.ssh" */
	char *origin;          /* "FILE:LINE:COLUMN", a flag such as "--write", or "built in" */
	char *reason;          /* or NULL */
	enum source_kind kind; /* decisions use this, and never `origin` */
};

/*
 * A pattern is "/" or a run of "/NAME" with no empty, "." or ".." name. In a name, * and ? are
 * wildcards and a backslash makes *, ? or itself literal. A name that is exactly two stars spans
 * any number of names; it is never the last, and two stars appear nowhere else.
 * The first two stars, and a last name with a wildcard, may be followed by names that they leave
 * out, each after PATTERN_BUT.
 * A RULE_SOCKET pattern may instead be "@" and the literal bytes of an abstract name.
 */
struct path_rule {
	enum rule_kind kind;
	char *pattern;
	struct strlist except; /* patterns */
	bool files_only; /* `type: file`: matches anything but a folder, and nothing beneath */
	struct rule_source source;
};

struct port_range {
	uint16_t first, last;
};

/* IPv4 is held as ::ffff:a.b.c.d with 96 added to the prefix. A shorter prefix is IPv6 only. */
struct address_rule {
	bool deny;
	uint8_t address[16]; /* no bit is set past the prefix */
	uint8_t prefix;
	struct port_range ports;
	struct rule_source source;
};

/* An entry without a port comes to two of these: one for 80 and one for 443. */
struct host_rule {
	bool deny;
	char *name; /* lower-case ASCII with no final dot; it may start with "*." */
	struct port_range ports;
	bool may_be_private;
	struct strlist methods, paths; /* empty: any */
	bool limits_push;              /* to `push`, which may be empty */
	struct strlist push;           /* one that starts with ! is left out */
	bool limits_mutations;         /* of GraphQL, to `mutations`. Only with `paths` */
	struct strlist mutations;
	uint64_t expires; /* nanoseconds of CLOCK_BOOTTIME, or 0 for never */
	struct rule_source source;
};

/* One host of one entry of `secrets`. The value is never part of a policy. */
struct secret_rule {
	char *env;
	char *name;              /* as in a host rule */
	struct port_range ports; /* 443 unless the host has a port */
	struct rule_source source;
};

/* A cache of the user's, whose content the project's private one starts with. */
struct shared_cache {
	char *from;
	char *to;              /* within ${state}/cache */
	struct strlist copied; /* names, with * and ? */
};

enum key_use {
	USE_SSH_LOGIN,
	USE_SSH_SIGN,
	USE_GPG_SIGN,
	KEY_USE_COUNT,
};

/* One entry of `ssh.login`, `ssh.sign` or `gpg.sign`. */
struct signing_rule {
	enum key_use use;
	char *name; /* as in a host rule, or an address; a namespace; commit, tag or push */
	struct port_range ports; /* all, unless a login names some */
	char *user;              /* the only account to log in to, or NULL */
	char *alias;             /* by which ssh's settings know the host, or NULL */
	struct rule_source source;
};

/* 0 means no limit. */
struct limits {
	uint64_t memory; /* bytes */
	uint64_t pids;
	uint64_t cpu_percent; /* 100 is one whole CPU */
};

/* The allow-lists that a ceiling may leave out, and then sets no limit on. */
enum unlisted {
	UNLISTED_READ = 1 << 0,
	UNLISTED_WRITE = 1 << 1,
	UNLISTED_SOCKETS = 1 << 2,
	UNLISTED_HOSTS = 1 << 3,
	UNLISTED_LISTEN = 1 << 4,
	UNLISTED_SSH_LOGIN = 1 << 5, /* these three are in the order of enum key_use */
	UNLISTED_SSH_SIGN = 1 << 6,
	UNLISTED_GPG_SIGN = 1 << 7,
	UNLISTED_ALL = (1 << 8) - 1,
};

struct policy {
	char *name; /* of the policies that were asked for: "base", "node+extra" */
	bool audit;
	/* These two travel only in the form of rules/ceiling.h. */
	bool is_ceiling;
	unsigned int unlisted;
	char *workspace;
	char *original; /* the real folder, if the workspace is a copy of it; else NULL */
	char *home;
	char *tmp; /* NULL under `attach` */
	ARRAY(struct path_rule) paths;
	bool exec_listed; /* only what a RULE_EXEC_ALLOW covers may start, even if there is none */
	ARRAY(struct address_rule) addresses;
	ARRAY(struct host_rule) hosts;
	ARRAY(struct secret_rule) secrets;
	ARRAY(struct signing_rule) signing;
	ARRAY(struct port_range) listen;
	struct strlist env_keep, env_drop; /* names, with * and ? */
	struct strlist env_set;            /* NAME=VALUE */
	struct strlist env_from;           /* files, of which a later one wins */
	/* Of the caller's environment, for messages only: names, and HOST:PORT. */
	struct strlist env_dropped, proxies;
	struct limits limits;
	struct strlist quiet_paths; /* patterns */
	struct strlist quiet_peers; /* host names, addresses and @names, as written */
	struct strlist args;
	/* "claude", "codex" or "gemini" if that is the command and its preset is loaded. Not sent.
	 */
	const char *agent;
	/* Nor are these. `project` is the folder or repository that `state` belongs to. */
	char *state, *project;
	bool private_home;
	ARRAY(struct shared_cache) caches;
	char *code_host;               /* HOST or HOST:PORT, if `code_host` has found one */
	struct strlist code_host_urls; /* that are to be pushed to */
	struct strlist logins;         /* that `secrets` names */
};

#define AUTO_POLICY AUTO(policy_done)

void policy_done(struct policy *policy);
void policy_copy(const struct policy *from, struct policy *ret);
/* Appends what allows or restricts: paths, destinations and ports to listen on. */
void policy_add_rules(struct policy *to, const struct policy *from);
/* Whether `quiet` names this target of an event: a path, @name, HOST, HOST:PORT or ADDRESS:PORT. */
bool policy_is_quiet(const struct policy *policy, const char *target);
struct rule_source rule_source_copy(const struct rule_source *source);
void rule_source_done(struct rule_source *source);
void signing_rule_done(struct signing_rule *rule);
struct path_rule path_rule_copy(const struct path_rule *rule);
void path_rule_done(struct path_rule *rule);
/* Whether it counts against the limit on patterns: it has a wildcard or an `except`. */
bool path_rule_is_pattern(const struct path_rule *rule);
/* "read", "write", "socket", "protect", "deny", "hide", "report", "exec.allow" or "exec.deny". */
const char *rule_kind_name(enum rule_kind kind);
/* What tells it from the other kinds of that name: "special", "unless_made", "link", "git" or NULL.
 */
const char *rule_kind_variant(enum rule_kind kind);

static inline bool rule_reports(enum rule_kind kind)
{
	return kind == RULE_REPORT || kind == RULE_REPORT_LINKS || kind == RULE_REPORT_GIT;
}

static inline bool rule_protects(enum rule_kind kind)
{
	return kind == RULE_PROTECT || kind == RULE_PROTECT_SPECIAL ||
	       kind == RULE_PROTECT_UNLESS_MADE;
}

/* Reports count too: like restrictions, they allow nothing. */
static inline bool rule_restricts(enum rule_kind kind)
{
	return kind >= RULE_PROTECT;
}
