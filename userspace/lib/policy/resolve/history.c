#include "policy/resolve/history.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/resolve/link_search.h"
#include "rules/pattern.h"

/*
 * After the header comes one line, "all" or "some", and then a line for each place (path, identity
 * and rest) and for each known link ("link", stamp and content). Version 1 had no links, and had a
 * time in that first line and before each rest.
 */
#define HEADER "cgfence writable 2\n"
#define FIRST_HEADER "cgfence writable 1\n"
#define MOST_FILE_BYTES (8 << 20)

struct sighting {
	uint64_t identity; /* 0 if no folder is there */
	bool unique;       /* without a time of birth, an inode's number comes round again */
};

/* FNV-1a. */
uint64_t history_digest(const void *bytes, size_t length)
{
	uint64_t sum = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < length; i++)
		sum = (sum ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return sum;
}

static struct sighting sight(const char *path)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_INO | STATX_BTIME,
		  &status) < 0 ||
	    !S_ISDIR(status.stx_mode))
		return (struct sighting){ 0 };
	const bool born = (status.stx_mask & STATX_BTIME) && status.stx_btime.tv_sec;
	const uint64_t facts[] = { status.stx_ino, born ? (uint64_t)status.stx_btime.tv_sec : 0,
				   born ? status.stx_btime.tv_nsec : 0 };

	return (struct sighting){ history_digest(facts, sizeof(facts)), born };
}

/*
 * The stamp holds nothing that a sandbox can choose, so it cannot aim for a collision. Its time is
 * only compared for equality, so what the clock does later has no bearing.
 */
static bool describe_link(const char *path, struct known_link *ret)
{
	char content[PATH_MAX];
	const ssize_t length = readlink(path, content, sizeof(content));
	struct stat status;

	if (length < 0 || lstat(path, &status) < 0)
		return false;
	const uint64_t facts[] = { history_digest(path, strlen(path)), status.st_ino,
				   (uint64_t)status.st_ctim.tv_sec,
				   (uint64_t)status.st_ctim.tv_nsec };
	ret->stamp = history_digest(facts, sizeof(facts));
	ret->content = history_digest(content, (size_t)length);
	return true;
}

bool path_is_shared(const char *path)
{
	return text_after(path, "/tmp/") || text_after(path, "/dev/shm/");
}

static int compare_links(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct known_link));
}

static bool is_known(const struct history *history, const char *path)
{
	struct known_link link;

	return history->links.count && describe_link(path, &link) &&
	       bsearch(&link, history->links.items, history->links.count, sizeof(link),
		       compare_links);
}

static bool was_writable_in(const struct history *history, const char *folder, const char *rest)
{
	const uint64_t path = history_digest(folder, strlen(folder));
	const struct sighting seen = sight(folder);

	FOR_EACH(entry, &history->entries) {
		if (entry->path != path && !(seen.unique && entry->identity == seen.identity))
			continue;
		if (text_equal(entry->rest, ".") ? !*rest : pattern_covers(entry->rest, rest))
			return true;
	}
	return false;
}

bool history_covers(const struct history *history, const char *path)
{
	AUTO_FREE char *folder = xstrdup(path);

	for (; *folder; *strrchr(folder, '/') = '\0')
		if (was_writable_in(history, folder, path + strlen(folder)))
			return true;
	return was_writable_in(history, "/", path);
}

bool history_suspects(const struct history *history, const char *link)
{
	return (!history->is_complete || history_covers(history, link)) && !is_known(history, link);
}

static bool parse_number(char **text, int base, char end, uint64_t *ret)
{
	const char *start = *text;

	*ret = strtoull(start, text, base);
	return *text != start && *(*text)++ == end;
}

static bool parse_line(char *line, bool has_time, struct history *history)
{
	uint64_t time;

	if (text_after(line, "link ")) {
		struct known_link *link = ARRAY_ADD(&history->links);

		line += strlen("link ");
		return parse_number(&line, 16, ' ', &link->stamp) &&
		       parse_number(&line, 16, '\0', &link->content);
	}
	struct history_entry *entry = ARRAY_ADD(&history->entries);
	if (!parse_number(&line, 16, ' ', &entry->path) ||
	    !parse_number(&line, 16, ' ', &entry->identity) ||
	    (has_time && !parse_number(&line, 10, ' ', &time)))
		return false;
	entry->rest = text_unescape(line);
	return entry->rest &&
	       (!entry->rest[0] || text_equal(entry->rest, ".") || pattern_is_valid(entry->rest));
}

static bool parse(char *text, struct history *history)
{
	const bool has_times = text_after(text, FIRST_HEADER);
	uint64_t full_since;

	if (!has_times && !text_after(text, HEADER))
		return false;
	text += strlen(HEADER);
	if (has_times) {
		if (!parse_number(&text, 10, '\n', &full_since))
			return false;
		history->is_complete = full_since == INT64_MAX;
	} else {
		const char *extent = strsep(&text, "\n");

		history->is_complete = text_equal(extent, "all");
		if (!text || (!history->is_complete && !text_equal(extent, "some")))
			return false;
	}
	while (*text)
		if (!strchr(text, '\n') || !parse_line(strsep(&text, "\n"), has_times, history))
			return false;
	return true;
}

int history_load(const char *home, struct history *ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" HISTORY_FILE, home);
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, MOST_FILE_BYTES, &text);

	*ret = (struct history){ .is_complete = true };
	if (result == -ENOENT || result == -ENOTDIR || (result == 0 && parse(text.data, ret)))
		return 0;
	/* A home that the user cannot enter holds no history of theirs. */
	if (result == -EACCES && access(path, F_OK) < 0)
		return 0;
	history_done(ret);
	return fail(error, result ?: -EINVAL, "cannot read %s (%s); remove it to start afresh",
		    path, result ? strerror(-result) : "damaged, or of another version");
}

void history_done(struct history *history)
{
	FOR_EACH(entry, &history->entries)
		free(entry->rest);
	free(history->entries.items);
	free(history->links.items);
	*history = (struct history){ 0 };
}

static int compare(const void *left, const void *right)
{
	const struct history_entry *a = left, *b = right;

	if (a->path != b->path)
		return a->path < b->path ? -1 : 1;
	if (a->identity != b->identity)
		return a->identity < b->identity ? -1 : 1;
	return strcmp(a->rest, b->rest);
}

static bool is_worth_recording(const struct policy *policy, const char *path)
{
	return !path_is_shared(path) && !text_after(path, "/dev/") && !text_after(path, "/proc/") &&
	       !(policy->tmp && path_beneath(path, policy->tmp));
}

/* Such a rule lets a folder be made, but nothing in it. */
static bool excepts_its_content(const struct path_rule *rule)
{
	AUTO_FREE char *content = xasprintf("%s/*", rule->pattern);

	return strlist_has(&rule->except, content);
}

/* Links that no sandbox could have made so far stay good once their folder is writable. */
static void note_links(const struct history *before, const char *pattern, struct history *added)
{
	AUTO_STRLIST struct strlist links = { 0 };
	struct known_link known;

	link_search(pattern, &links);
	FOR_EACH(link, &links)
		if (before->links.count + added->links.count < LIMIT_HISTORY_ENTRIES &&
		    !history_covers(before, *link) && describe_link(*link, &known))
			ARRAY_PUSH(&added->links, known);
}

/* The file keeps its entries in order. */
static void find_additions(const struct history *before, const struct policy *policy,
			   struct history *added)
{
	FOR_EACH(rule, &policy->paths) {
		const char *rest;

		if (rule->kind != RULE_WRITE)
			continue;
		AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
		if (!is_worth_recording(policy, path))
			continue;
		const bool is_alone = !*rest && excepts_its_content(rule);
		AUTO_FREE char *tail = xstrdup(is_alone ? "." : rest);
		const struct history_entry entry = { history_digest(path, strlen(path)),
						     sight(path).identity, tail };
		if (before->entries.count && bsearch(&entry, before->entries.items,
						     before->entries.count, sizeof(entry), compare))
			continue;
		if (!is_alone)
			note_links(before, rule->pattern, added);
		ARRAY_PUSH(&added->entries, entry);
		tail = NULL;
	}
}

static char *format(struct history *history)
{
	struct buffer text = { 0 };

	if (history->entries.count)
		qsort(history->entries.items, history->entries.count, sizeof(struct history_entry),
		      compare);
	if (history->links.count)
		qsort(history->links.items, history->links.count, sizeof(struct known_link),
		      compare_links);
	buffer_printf(&text, HEADER "%s\n", history->is_complete ? "all" : "some");
	FOR_EACH(entry, &history->entries) {
		AUTO_FREE char *rest = text_for_terminal(entry->rest);

		buffer_printf(&text, "%016" PRIx64 " %016" PRIx64 " %s\n", entry->path,
			      entry->identity, rest);
	}
	FOR_EACH(link, &history->links)
		buffer_printf(&text, "link %016" PRIx64 " %016" PRIx64 "\n", link->stamp,
			      link->content);
	return buffer_take(&text);
}

static bool has_room(const struct history *history, const struct history *added)
{
	const struct history *const parts[] = { history, added };
	size_t bytes = 0;

	/* Escaping makes at most four bytes of one, and the other half is for the numbers. */
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		FOR_EACH(entry, &parts[i]->entries)
			bytes += 4 * strlen(entry->rest);
	return history->entries.count + added->entries.count <= LIMIT_HISTORY_ENTRIES &&
	       bytes <= MOST_FILE_BYTES / 2;
}

static int update(const struct policy *policy, const char *path, struct error *error)
{
	AUTO_HISTORY struct history history = { 0 };
	AUTO_HISTORY struct history added = { 0 };

	/* An unreadable or full history makes every new link suspect, so it has nothing to learn.
	 */
	if (history_load(policy->home, &history, error) < 0 || !history.is_complete)
		return 0;
	find_additions(&history, policy, &added);
	if (!added.entries.count)
		return 0;
	/* Forgetting a place would trust its links, so a full file stops telling places apart. */
	history.is_complete = has_room(&history, &added);
	if (!history.is_complete) {
		AUTO_FREE char *home = pattern_from_literal(policy->home);

		note_links(&history, home, &added);
	}
	while (history.is_complete && added.entries.count)
		ARRAY_PUSH(&history.entries, added.entries.items[--added.entries.count]);
	FOR_EACH(link, &added.links)
		ARRAY_PUSH(&history.links, *link);
	AUTO_FREE char *text = format(&history);
	const int result = file_replace_synced(path, text, 0600);
	return result < 0 ? fail(error, result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

static int record(const struct policy *policy, struct error *error)
{
	AUTO_FREE char *folder = xasprintf("%s" HISTORY_DIR, policy->home);
	AUTO_FREE char *path = xasprintf("%s" HISTORY_FILE, policy->home);
	AUTO_FREE char *lock_path = xasprintf("%s.lock", path);
	const int made = folder_make(folder, 0700);

	if (made < 0)
		return fail(error, made, "cannot make %s: %s", folder, strerror(-made));
	/* Unreadable and protected, so that no sandbox can open it and hold the lock. */
	AUTO_CLOSE int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0200);
	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return fail_errno(error, "cannot lock %s", lock_path);
	return update(policy, path, error);
}

int history_record(const struct policy *policy, struct error *error)
{
	const int result = record(policy, error);

	switch (-result) {
	case EACCES:
	case EPERM:
	case EROFS:
	case ENOENT:
	case ENOTDIR:
	case ENOSPC:
	case EDQUOT:
		return 0;
	default:
		return result;
	}
}
