/*
 * Files whose content git has stored, and which a sandbox can therefore read anyway. A sandbox can
 * write the index, so the only proof is the hash: whoever wrote that knew the content.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/git_id.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/git_index.h"
#include "policy/survey/parts.h"
#include "rules/pattern.h"

/* A long path makes a large table, so it counts as several files. */
#define BYTES_PER_FILE 128

struct committed_search {
	struct survey *survey;
	struct committed *committed;
	struct strlist stems; /* what the patterns' last names start with */
	bool initials[UCHAR_MAX + 1];
	size_t files, bytes, index_bytes; /* what is left of each limit */
};

/* NULL unless it is a regular file within `*allowance`, which it then reduces. */
static char *read_within(struct survey *survey, const char *path, size_t *allowance,
			 size_t *ret_length)
{
	struct stat status;

	/* Opening a FIFO or a device would be felt at its other end. */
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;
	const size_t length = (size_t)status.st_size;
	if (length > *allowance) {
		survey->budget.exceeded = true;
		return NULL;
	}
	*allowance -= length;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
	AUTO_FREE char *bytes = xreallocarray(NULL, length + 1, 1);

	/* Asking for a byte more shows whether it has grown. */
	if (fd < 0 || read(fd, bytes, length + 1) != (ssize_t)length)
		return NULL;
	*ret_length = length;
	return TAKE(bytes);
}

static bool has_id(const char *bytes, size_t length, const unsigned char *id, size_t hash_bytes)
{
	static const char digits[] = "0123456789abcdef";
	char actual[GIT_ID_BYTES];

	git_object_id("blob", bytes, length, hash_bytes == 32, actual);
	for (size_t i = 0; i < hash_bytes; i++)
		if (actual[2 * i] != digits[id[i] >> 4] || actual[2 * i + 1] != digits[id[i] & 15])
			return false;
	return true;
}

static size_t drop_carriage_returns(char *bytes, size_t length)
{
	size_t kept = 0;

	for (size_t i = 0; i < length; i++)
		if (bytes[i] != '\r' || i + 1 == length || bytes[i + 1] != '\n')
			bytes[kept++] = bytes[i];
	return kept;
}

static bool holds_blob(struct committed_search *search, const char *path,
		       const struct git_index_record *record, size_t hash_bytes)
{
	size_t length = 0;
	struct stat status;

	/* Git too takes another size for a change. Inside a sandbox, this spares a denial. */
	if (record->size && (lstat(path, &status) < 0 || status.st_size != record->size))
		return false;
	AUTO_FREE char *bytes = read_within(search->survey, path, &search->bytes, &length);
	if (!bytes)
		return false;
	if (has_id(bytes, length, record->id, hash_bytes))
		return true;
	const size_t shorter = drop_carriage_returns(bytes, length);
	return shorter < length && has_id(bytes, shorter, record->id, hash_bytes);
}

/* This runs for every tracked file. */
static bool has_a_stem(const struct committed_search *search, const struct git_index_entry *entry)
{
	if (entry->name_length >= LIMIT_COMMITTED_PATH_BYTES)
		return false;
	const char *slash = memrchr(entry->name, '/', entry->name_length);
	const char *name = slash ? slash + 1 : entry->name;

	if (search->initials[(unsigned char)*name])
		FOR_EACH(stem, &search->stems)
			if (text_after(name, *stem))
				return true;
	return false;
}

static bool is_wanted(const struct committed_search *search, const char *path)
{
	FOR_EACH(pattern, &search->committed->patterns)
		if (pattern_matches(*pattern, path))
			return true;
	return false;
}

static void consider(struct committed_search *search, const char *top,
		     const struct git_index *index, const struct git_index_entry *entry)
{
	struct survey *survey = search->survey;
	const struct git_index_record record = git_index_record_of(index, entry);
	AUTO_FREE char *path = place_join(top, entry->name);
	const size_t cost = 1 + strlen(path) / BYTES_PER_FILE;

	if (!survey_spend(survey, &survey->budget.looks, cost) || !S_ISREG(record.mode) ||
	    !record.is_settled || !git_path_stays_in_checkout(entry->name) ||
	    !survey_fits_a_rule(path) || !is_wanted(search, path))
		return;
	/* Each further entry for one path would be another guess at its content. */
	if (!survey_is_new(survey, "committed", path) ||
	    !survey_spend(survey, &search->files, cost))
		return;
	AUTO_FREE char *real = survey_follow(survey, "/", path);
	if (text_equal(real, path) && survey->budget.looks &&
	    holds_blob(search, path, &record, index->hash_bytes))
		strlist_add(&search->committed->files, path);
}

static size_t hash_bytes_of(struct survey *survey, const char *common)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_read_config(survey, common, "config", MOST_CONFIG_BYTES, &config);
	return git_config_hash_bytes(&config);
}

static void search_index(struct committed_search *search, const struct repository_place *place)
{
	struct survey *survey = search->survey;
	AUTO_FREE char *path = place_join(place->git_dir, "index");
	size_t length = 0;
	AUTO_FREE char *bytes = read_within(survey, path, &search->index_bytes, &length);
	AUTO_GIT_INDEX struct git_index index = { 0 };
	struct git_index_entry entry;

	if (!bytes || !git_index_open(&index, (const unsigned char *)bytes, length,
				      hash_bytes_of(survey, place->common)))
		return;
	while (survey->budget.looks && git_index_next(&index, &entry))
		if (has_a_stem(search, &entry))
			consider(search, place->top, &index, &entry);
}

/* What a repository of dotfiles in the home holds, for one, is still a secret to the sandbox. */
static bool is_within_reach(const struct survey *survey, const char *common)
{
	FOR_EACH(store, &survey->sets[SET_GIT_STORE])
		if (path_beneath(common, *store))
			return true;
	return survey_inside(survey, common) != NULL;
}

void git_find_committed(struct survey *survey, struct committed *committed)
{
	const char *workspace = survey->variables->workspace;
	struct committed_search search = { .survey = survey,
					   .committed = committed,
					   .files = LIMIT_COMMITTED_FILES,
					   .bytes = LIMIT_COMMITTED_BYTES,
					   .index_bytes = LIMIT_COMMITTED_INDEX_BYTES };

	FOR_EACH(pattern, &committed->patterns) {
		const char *name = basename(*pattern);

		strlist_adopt(&search.stems, xstrndup(name, strcspn(name, "*?\\")));
		search.initials[(unsigned char)*name] = true;
	}
	FOR_EACH(place, &survey->repositories)
		if (search.stems.count && place->top && is_within_reach(survey, place->common) &&
		    (path_beneath(place->top, workspace) ||
		     (!place->is_stray && path_beneath(workspace, place->top))))
			search_index(&search, place);
	strlist_done(&search.stems);
	if (survey->budget.exceeded)
		strlist_add(survey->notes,
			    "there is too much to compare with git's index, so some committed "
			    "files, such as .env.test, may stay denied");
}
