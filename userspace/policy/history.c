#include "policy/history.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cgfence/limits.h"
#include "policy/pattern.h"
#include "util/file.h"
#include "util/text.h"

/* Then one line: everywhere_since. Then a line an entry: path, identity, since and rest. */
#define HEADER "cgfence writable 1\n"
#define MOST_FILE_BYTES (4 << 20)
#define NEVER INT64_MAX
#define SECOND INT64_C(1000000000)

struct sighting {
	uint64_t identity; /* 0 if nothing is there */
	bool unique;       /* without a time of birth, an inode's number comes round again */
	int64_t changed;
};

/* FNV-1a. A collision can only make a link suspect. */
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

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_CTIME | STATX_BTIME,
		  &status) < 0)
		return (struct sighting){ .changed = NEVER };
	const bool born = (status.stx_mask & STATX_BTIME) && status.stx_btime.tv_sec;
	const uint64_t facts[] = { status.stx_ino, born ? (uint64_t)status.stx_btime.tv_sec : 0,
				   born ? status.stx_btime.tv_nsec : 0 };
	/* A filesystem that counts whole seconds has rounded down, by up to two. */
	const int64_t fraction = status.stx_ctime.tv_nsec ?: 2 * SECOND;
	const int64_t seconds = status.stx_ctime.tv_sec;

	return (struct sighting){
		.identity = S_ISDIR(status.stx_mode) ? history_digest(facts, sizeof(facts)) : 0,
		.unique = born && S_ISDIR(status.stx_mode),
		.changed = seconds < 0 || seconds > NEVER / SECOND - 3
				   ? NEVER
				   : seconds * SECOND + fraction,
	};
}

bool path_is_shared(const char *path)
{
	return text_after(path, "/tmp/") || text_after(path, "/dev/shm/");
}

/* `changed` is the latest change to the link or to a folder between it and this one. */
static bool suspect_beneath(const struct history *history, const char *folder, const char *rest,
			    struct sighting seen, int64_t changed)
{
	const uint64_t path = history_digest(folder, strlen(folder));

	FOR_EACH(entry, &history->entries) {
		const bool same_folder = seen.identity && entry->identity == seen.identity;

		if (entry->path != path && !(same_folder && seen.unique))
			continue;
		/* Another folder than the granted one may have been moved in, links and all. */
		if ((changed >= entry->since || (!same_folder && seen.changed >= entry->since)) &&
		    (text_equal(entry->rest, ".") ? !*rest : pattern_covers(entry->rest, rest)))
			return true;
	}
	return false;
}

bool history_suspects(const struct history *history, const char *link)
{
	AUTO_FREE char *folder = xstrdup(link);
	int64_t changed = 0;

	for (size_t length = strlen(link);; length = (size_t)(strrchr(folder, '/') - folder)) {
		folder[length] = '\0';
		const char *path = length ? folder : "/";
		const struct sighting seen = sight(path);

		if (suspect_beneath(history, path, link + length, seen, changed))
			return true;
		if (!length)
			return history->everywhere_since != NEVER &&
			       changed >= history->everywhere_since;
		changed = seen.changed > changed ? seen.changed : changed;
	}
}

static bool parse_number(char **text, int base, char end, uint64_t *ret)
{
	const char *start = *text;

	*ret = strtoull(start, text, base);
	return *text != start && *(*text)++ == end;
}

static bool parse(char *text, struct history *history)
{
	uint64_t time;

	if (!text_after(text, HEADER))
		return false;
	text += strlen(HEADER);
	if (!parse_number(&text, 10, '\n', &time))
		return false;
	history->everywhere_since = (int64_t)time;
	while (*text) {
		struct history_entry *entry = ARRAY_ADD(&history->entries);

		if (!parse_number(&text, 16, ' ', &entry->path) ||
		    !parse_number(&text, 16, ' ', &entry->identity) ||
		    !parse_number(&text, 10, ' ', &time) || !strchr(text, '\n'))
			return false;
		entry->since = (int64_t)time;
		entry->rest = text_unescape(strsep(&text, "\n"));
		if (!entry->rest || (entry->rest[0] && !text_equal(entry->rest, ".") &&
				     !pattern_is_valid(entry->rest)))
			return false;
	}
	return true;
}

int history_load(const char *home, struct history *ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" HISTORY_FILE, home);
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, MOST_FILE_BYTES, &text);

	*ret = (struct history){ .everywhere_since = NEVER };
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

/* Returns whether anything is new. The file keeps its entries in order. */
static bool add_grants(struct history *history, const struct policy *policy, int64_t now)
{
	const size_t known = history->entries.count;

	FOR_EACH(rule, &policy->paths) {
		const char *rest;

		if (rule->kind != RULE_WRITE)
			continue;
		AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
		if (!is_worth_recording(policy, path))
			continue;
		const struct history_entry entry = {
			history_digest(path, strlen(path)), sight(path).identity, now,
			xstrdup(!*rest && excepts_its_content(rule) ? "." : rest)
		};
		if (known && bsearch(&entry, history->entries.items, known, sizeof(entry), compare))
			free(entry.rest);
		else
			ARRAY_PUSH(&history->entries, entry);
	}
	return history->entries.count > known;
}

static char *format(struct history *history)
{
	struct buffer text = { 0 };

	qsort(history->entries.items, history->entries.count, sizeof(struct history_entry),
	      compare);
	buffer_printf(&text, HEADER "%" PRId64 "\n", history->everywhere_since);
	FOR_EACH(entry, &history->entries) {
		AUTO_FREE char *rest = text_for_terminal(entry->rest);

		buffer_printf(&text, "%016" PRIx64 " %016" PRIx64 " %" PRId64 " %s\n", entry->path,
			      entry->identity, entry->since, rest);
	}
	return buffer_take(&text);
}

/* Forgetting a grant would trust its links, so a full file stops telling places apart instead. */
static void overflow(struct history *history, int64_t now)
{
	size_t kept = 0;

	FOR_EACH(entry, &history->entries) {
		if (entry->since < now)
			history->entries.items[kept++] = *entry;
		else
			free(entry->rest);
	}
	history->entries.count = kept;
	history->everywhere_since = now;
}

static int update(const struct policy *policy, const char *path, struct error *error)
{
	AUTO_HISTORY struct history history = { 0 };
	struct timespec clock;

	/* An unreadable history makes every link suspect, so it has nothing to learn. */
	if (history_load(policy->home, &history, error) < 0)
		return 0;
	/* The clock that stamps files, which lags behind the fine one. */
	clock_gettime(CLOCK_REALTIME_COARSE, &clock);
	const int64_t now = clock.tv_sec * SECOND + clock.tv_nsec;
	if (history.everywhere_since != NEVER || !add_grants(&history, policy, now))
		return 0;
	AUTO_FREE char *text = format(&history);
	if (history.entries.count > LIMIT_HISTORY_ENTRIES || strlen(text) > MOST_FILE_BYTES) {
		overflow(&history, now);
		free(text);
		text = format(&history);
	}
	const int result = file_replace(path, text, 0600);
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
