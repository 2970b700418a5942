/*
 * What the importers share. Each takes the keys that it knows out of the settings, and whatever is
 * left is reported, so that no rule is lost without a note.
 */
#pragma once

#include "cgfence/author/draft.h"
#include "cgfence/author/import_glob.h"
#include "cgfence/author/import_notes.h"
#include "cgfence/author/import_take.h"
#include "rules/policy.h"

/* How the other tool settles a conflict between a grant and a restriction. */
enum precedence {
	RESTRICTION_WINS,
	DEEPER_WINS, /* only if both say so */
};

/* A path of the other tool. */
struct foreign_path {
	enum part part;
	enum precedence precedence;
	enum glob_syntax syntax;
	const char *source;            /* what a note calls it; NULL if the tool implies it */
	const char *start;             /* before the glob: "" or a policy's path with its slash */
	const struct strlist *all_but; /* or NULL */
	bool forbids_writing;          /* a grant to read that takes back a wider one to write */
};

/* Rules are held back until all are known, since one may make an exception to another. */
struct held_path {
	enum part part;
	enum precedence precedence;
	char *text, *pattern;
	char *root; /* the pattern's names before its first wildcard */
	struct strlist sources, all_but;
	bool forbids_writing, is_redundant;
	bool stops_at_agent; /* a grant that a restriction would keep out of the agent's folder */
};

struct held_host {
	enum part part;
	char *text, *source;
};

struct import {
	const char *path; /* of the settings, absolute */
	const char *home, *workspace;
	char *const *environment;
	struct draft draft;
	struct strlist report, summary; /* the same notes, naming all rules or the first few */
	bool lost_a_restriction;

	const struct import_format *format;
	struct policy preset; /* what the result extends, resolved */
	struct notes notes;
	ARRAY(struct held_path *) paths;
	struct strmap paths_by_key;
	ARRAY(struct held_host) hosts;
	struct strlist model_servers;
	bool only_fetches;      /* from the allowed hosts */
	size_t bytes, patterns; /* in the draft so far */
};

struct import_format {
	const char *name, *preset;
	bool is_toml;
	bool is_like_srt; /* where a grant to read beats a denial of the same path */
	void (*convert)(struct import *import, json_t *settings);
	/* The agent, if there is one: its command, its folder, and what it reads as it starts. */
	const char *command, *folder, *settings[5];
};

#define AUTO_IMPORT AUTO(import_done)
/* The rest is for the presets' entries, and for the notes. */
#define MOST_OF(limit) ((size_t)(limit) / 10 * 9)
#define READS_LESS "only what `base` and this policy list can be read, not everything"
#define ASKED_IS_DENIED "nobody is asked here, so it is denied"

/* `format` is "claude", "srt" or "codex". */
int import_file(struct import *import, const char *format, struct error *error);
void import_done(struct import *import);

void import_srt(struct import *import, json_t *settings);
void import_claude(struct import *import, json_t *settings);
/* `own_start` is where the settings' own paths start. */
void import_permissions(struct import *import, json_t *permissions, const char *own_start);
void import_codex(struct import *import, json_t *settings);
void import_codex_paths(struct import *import, json_t *filesystem, const struct strlist *roots);
void import_codex_environment(struct import *import, json_t *section);
/* Returns whether the section gives network access. It cannot, unless `may_enable`. */
bool import_codex_network(struct import *import, json_t *network, bool may_enable);
/* The older place for the same rules, which only narrows the access that is given elsewhere. */
void import_codex_proxy(struct import *import, json_t *settings, bool has_network);
void import_codex_provider(struct import *import, const json_t *settings);

/* A NULL source gets no note. */
void import_note(struct import *import, enum difference kind, const char *source, const char *why);
/* A restriction is lost, which fails the import. */
void import_lose(struct import *import, const char *source, const char *why);
/* A NULL reason is that the policy is full. */
void import_leave_out(struct import *import, enum part part, const char *source, const char *why);
/* Reports what is left in a part of the settings. */
void import_report_rest(struct import *import, const char *name, const json_t *rest);
/* The same at the top, where most keys have nothing to do with a sandbox. */
void import_report_others(struct import *import, const json_t *settings);

/* These add the item, or report why it cannot be. */
void import_add(struct import *import, enum part part, const char *text, const char *source);
void import_add_yaml(struct import *import, enum part part, const char *yaml, const char *source);
bool import_add_rule(struct import *import, const struct held_path *rule,
		     const struct strlist *except);
bool import_has_room(const struct import *import, enum part part, bool is_pattern);
void import_drop(struct import *import, const char *variable, const char *source);
void import_unwritable_workspace(struct import *import);

/* Returns whether the path has a wildcard, or a class. */
bool import_path(struct import *import, const struct foreign_path *path, const char *glob);
/* The rule for this text of a policy, if it is held. */
struct held_path *import_find_path(const struct import *import, enum part part,
				   enum precedence precedence, const char *text);
/* Fills in the pattern and the root, from the text. */
int held_path_locate(const struct import *import, struct held_path *rule, struct error *error);
void held_path_done(struct held_path *rule);
void import_note_path(struct import *import, enum difference kind, const struct held_path *rule,
		      const char *why);
void import_put_restrictions(struct import *import);
void import_put_grants(struct import *import);

void import_host(struct import *import, enum part part, const char *text, const char *source);
/* Where the agent's settings have it reach its model. */
void import_model_server(struct import *import, const char *address, const char *source);
void import_put_hosts(struct import *import);

static inline bool part_restricts(enum part part)
{
	return part == PART_PROTECT || part == PART_DENY || part == PART_DENY_HOST ||
	       part == PART_DROP;
}
