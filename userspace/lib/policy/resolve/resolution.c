#include "policy/resolve/resolution.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/parse/expand.h"

/* The kernel's own bound on one lookup. */
#define MOST_LINKS 40

static char is_plain[1], is_absent[1];

static bool depends_on_the_process(const char *path)
{
	const char *name = text_after(path, "/proc/");

	return name && (isdigit((unsigned char)*name) || path_beneath(name, "self") ||
			path_beneath(name, "thread-self"));
}

static bool is_in_roots_folder(const char *path)
{
	AUTO_FREE char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path) ?: 1);
	struct stat status;

	return lstat(folder, &status) == 0 && status.st_uid == 0 &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/*
 * A link's content, is_plain or is_absent. Unlike lstat(), readlink() of anything else asks no
 * security module, so resolving inside a sandbox causes no denials for the paths that it hides.
 */
static const char *look_at(struct resolution_cache *cache, const char *path)
{
	void **answer = strmap_slot(&cache->seen, path);
	char content[PATH_MAX];

	if (*answer)
		return *answer;
	if (depends_on_the_process(path) || (cache->only_roots && !is_in_roots_folder(path)))
		return *answer = is_absent;
	const ssize_t length = readlink(path, content, sizeof(content));
	if (length <= 0)
		return *answer = errno == EINVAL ? is_plain : is_absent;
	*answer = xstrndup(content, (size_t)length);
	strlist_adopt(&cache->answers, *answer);
	return *answer;
}

static void cross(struct resolution *route, const char *link, const char *rest)
{
	AUTO_FREE char *alias = xasprintf("%s%s/", link, rest);
	struct stat status;

	*ARRAY_ADD(&route->links) = (struct crossing){
		.link = xstrdup(link),
		.alias = strstr(alias, "/../") ? NULL : path_tidy(alias),
		.owner = lstat(link, &status) == 0 ? status.st_uid : (uid_t)-1,
	};
}

static void shorten(struct buffer *path, size_t length)
{
	path->length = length;
	buffer_add(path, "", 0);
}

void resolution_follow(struct resolution_cache *cache, const char *path, struct resolution *ret)
{
	AUTO_BUFFER struct buffer walked = { 0 };
	AUTO_FREE char *ahead = xstrdup(path);
	size_t absent_from = SIZE_MAX;

	*ret = (struct resolution){ 0 };
	for (const char *at = ahead; *(at += strspn(at, "/"));) {
		const char *name = at;
		const size_t length = strcspn(name, "/"), folder = walked.length;

		at += length;
		if (length <= 2 && strspn(name, ".") == length) {
			if (length == 2 && folder)
				shorten(&walked, (size_t)(strrchr(walked.data, '/') - walked.data));
			continue;
		}
		buffer_add_byte(&walked, '/');
		buffer_add(&walked, name, length);
		if (folder > absent_from)
			continue;
		const char *content = look_at(cache, walked.data);
		absent_from = content == is_absent ? folder : SIZE_MAX;
		if (content == is_absent || content == is_plain)
			continue;
		if (ret->links.count == MOST_LINKS)
			return;
		cross(ret, walked.data, at);
		shorten(&walked, content[0] == '/' ? 0 : folder);
		char *longer = xasprintf("%s%s", content, at);
		free(ahead);
		at = ahead = longer;
	}
	ret->target = xstrdup(walked.length ? walked.data : "/");
}

char *resolution_target(struct resolution_cache *cache, const char *path)
{
	AUTO_RESOLUTION struct resolution route = { 0 };

	resolution_follow(cache, path, &route);
	return TAKE(route.target) ?: path_tidy(path);
}

bool resolution_exists(struct resolution_cache *cache, const char *path)
{
	return look_at(cache, path) != is_absent;
}

void resolution_done(struct resolution *route)
{
	FOR_EACH(crossing, &route->links) {
		free(crossing->link);
		free(crossing->alias);
	}
	free(route->links.items);
	free(route->target);
	*route = (struct resolution){ 0 };
}

void resolution_cache_done(struct resolution_cache *cache)
{
	strmap_done(&cache->seen);
	strlist_done(&cache->answers);
}
