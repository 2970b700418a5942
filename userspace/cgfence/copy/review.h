/* What a copy holds that the real folder does not: the ground of both `diff` and `apply`. */
#pragma once

#include "cgfence/copy/baseline.h"
#include "cgfence/copy/folded_filter.h"
#include "cgfence/copy/store.h"
#include "cgfence/copy/users_versions.h"

struct change {
	const char *path; /* from the workspace */
	size_t entry;     /* in the baseline */
	struct node after, real;
	bool selected;
	bool settled;         /* the real folder has it already */
	const char *withheld; /* why it is never brought over, or NULL */
	const char *conflict; /* what stands in its way in the real folder, or NULL */
	const char *warning;  /* how it could run later, or NULL */
	/* From patch_measure() and patch_write(): */
	const char *not_shown; /* why no patch can hold it, or NULL */
	bool binary;
	uint64_t lines_added, lines_removed;
};

enum move_kind {
	MOVE_CREATE,
	MOVE_FORWARD,
	MOVE_REWRITE,
	MOVE_MERGE,
	MOVE_ASIDE, /* to a branch of its own */
};

/* What becomes of one ref that moved in the copy. */
struct move {
	enum move_kind kind;
	char *name;      /* in the copy */
	char *target;    /* in the real repository */
	char *from, *to; /* `from` is NULL for a new ref */
	char *reason;    /* for MOVE_ASIDE */
};

struct commit {
	char *id, *author, *subject;
};

/* The commits of one repository. */
struct extraction {
	const struct repository *repository;
	const struct repository *primary; /* see copy_primary_of() */
	ptrdiff_t number;                 /* of `repository`, in the copy's list */
	json_t *start, *copied, *real;    /* refs */
	json_t *claims;                   /* see worktrees_claim_branches() */
	char *stand_in;                   /* see git_make_stand_in(); NULL if no ref changes */
	char *checked; /* the scratch repository with the verified objects, or NULL */
	ARRAY(struct commit) commits;
	ARRAY(struct move) moves;
	const char *switch_to; /* the branch that the real checkout changes to, or NULL */
	bool has_stash;
	char *trouble; /* why its commits cannot be brought over, or NULL */
};

struct review {
	const struct copy *copy;
	int tree, real; /* the two workspaces */
	char *work;
	struct path_filter filter;
	struct folded_filter folded;
	struct users_versions *users_versions;
	struct baseline baseline;
	ARRAY(struct change) changes; /* a folder comes right before what is in it */
	struct strlist specials;      /* sockets and FIFOs */
	ARRAY(struct extraction) extractions;
	bool running; /* a sandbox is working in the copy; for the caller to set */
	bool partial; /* only some paths are selected, and no commits */
	struct error *error;
};

#define REVIEW_INIT ((struct review){ .tree = -1, .real = -1, .baseline = BASELINE_INIT })
#define AUTO_REVIEW AUTO(review_done)

/* `copy` is locked. `paths` start at the workspace; none selects everything, commits too. */
int review_open(const struct copy *copy, const char *home, const struct strlist *paths,
		struct review *ret, struct error *error);
void review_done(struct review *review);
/* NULL if the path has not changed. */
struct change *review_find(const struct review *review, const char *path);
/* Fails with a sentence about a path of the workspace. */
int review_fail(const struct review *review, int code, const char *verb, const char *path);

static inline const struct node *change_before(const struct review *review,
					       const struct change *change)
{
	return &review->baseline.entries.items[change->entry].node;
}

static inline bool change_is_pending(const struct change *change)
{
	return change->selected && !change->settled && !change->withheld;
}

/* The old content of a file; -ESTALE if it is gone. */
int change_open_before(const struct review *review, const struct change *change,
		       struct content *ret);

/* The steps of review_open(). */
int scan_copy(struct review *review);
void check_changes(struct review *review);
int find_conflicts(struct review *review);
void extract_commits(struct review *review);
void extraction_done(struct extraction *extraction);
void move_done(struct move *move);
int plan_moves(const struct review *review, struct extraction *extraction, struct error *error);
/* Whether a ref of the copy holds something that the real repository has yet to get. */
bool extraction_wants(const struct extraction *extraction, const char *name);
/* Appends "^ID" lines. */
void extraction_exclude(const json_t *refs, struct buffer *into);

/* Whether two nodes are alike but for the content of a file. */
bool nodes_alike(const struct node *a, const struct node *b);
/* 1 if `path` beneath `root` holds what the baseline has for it, 0 if not or if that is unknown. */
int matches_baseline(const struct review *review, const struct baseline_entry *entry, int root);
