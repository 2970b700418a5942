/* Looking at files, and adding paths to the sets, within the budget. */
#include <pwd.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/survey/parts.h"
#include "rules/validate.h"

/* Rules append names to a set's value, and a copy moves it to a longer path. */
#define SPARE_BYTES 1100
#define SPARE_NAMES 32
#define BYTES_PER_PATH 256
#define LOOKS_PER_USER 200
#define MOST_ENTRIES 16384
#define ENTRIES_PER_LOOK 4
#define PIN_NAME ".cgfence-pin"

char *survey_variable(const struct survey *survey, const char *name)
{
	AUTO_FREE char *reference = xasprintf("${env:%s}", name);
	char *value = NULL;
	struct error unset;

	return expand_value(survey->variables, reference, &value, &unset) == 0 ? value : NULL;
}

char *survey_expand_home(struct survey *survey, const char *path)
{
	const char *rest = strchrnul(path, '/');

	if (path[0] != '~')
		return xstrdup(path);
	if (rest == path + 1)
		return xasprintf("%s%s", survey->variables->home, rest);
	AUTO_FREE char *name = xstrndup(path + 1, (size_t)(rest - path) - 1);
	/* The answer may have to come from a server. */
	const struct passwd *user =
		survey_spend(survey, &survey->budget.looks, LOOKS_PER_USER) ? getpwnam(name) : NULL;
	return user ? xasprintf("%s%s", user->pw_dir, rest) : xstrdup(path);
}

static size_t count_names(const char *path)
{
	size_t count = 0;

	for (; *path; path++)
		count += *path == '/';
	return count;
}

/* A deep path takes long to follow, and the more so the more links it has. */
static bool follow_within_budget(struct survey *survey, const char *path, struct resolution *ret)
{
	if (strlen(path) >= LIMIT_PATH_BYTES ||
	    !survey_spend(survey, &survey->budget.looks, 1 + count_names(path) / 4))
		return false;
	const size_t known = survey->cache->answers.count;
	resolution_follow(survey->cache, path, ret);
	size_t cost = ret->links.count;
	for (size_t i = known; i < survey->cache->answers.count; i++)
		cost += count_names(survey->cache->answers.items[i]) / 4;
	FOR_EACH(crossing, &ret->links)
		cost += count_names(crossing->link) / 4;
	survey_spend(survey, &survey->budget.looks, cost);
	return true;
}

char *survey_follow(struct survey *survey, const char *folder, const char *path)
{
	AUTO_FREE char *joined = place_join(folder, path);
	AUTO_RESOLUTION struct resolution route = { 0 };

	follow_within_budget(survey, joined, &route);
	return TAKE(route.target) ?: path_tidy(joined);
}

bool survey_is_new(struct survey *survey, const char *kind, const char *text)
{
	AUTO_FREE char *key = xasprintf("%s:%s", kind, text);
	void **seen = strmap_slot(&survey->seen, key);
	const bool is_new = !*seen;

	*seen = survey;
	return is_new;
}

bool survey_spend(struct survey *survey, size_t *member, size_t amount)
{
	const bool fits = amount <= *member;

	*member = fits ? *member - amount : 0;
	survey->budget.exceeded |= !fits;
	return fits;
}

char *survey_read(struct survey *survey, const char *path, size_t limit)
{
	struct stat status;

	if (!survey_spend(survey, &survey->budget.looks, 1) || stat(path, &status) < 0 ||
	    !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	/* One huge file does not use up what the others need. */
	if ((size_t)status.st_size > limit) {
		survey->budget.exceeded = true;
		return NULL;
	}
	return survey_spend(survey, &survey->budget.bytes, (size_t)status.st_size)
		       ? git_file_read(path)
		       : NULL;
}

/* One full folder does not use up the budget. */
bool survey_list(struct survey *survey, const char *folder, unsigned char type, struct strlist *ret)
{
	AUTO_DIR DIR *dir = survey->budget.looks ? opendir(folder) : NULL;
	size_t count = 0;

	for (const struct dirent *entry; dir && count < MOST_ENTRIES && (entry = readdir(dir));
	     count++) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (type == DT_UNKNOWN || entry->d_type == type || entry->d_type == DT_UNKNOWN)
			strlist_adopt(ret, place_join(folder, entry->d_name));
	}
	survey->budget.exceeded |= count == MOST_ENTRIES;
	return survey_spend(survey, &survey->budget.looks, 1 + count / ENTRIES_PER_LOOK) &&
	       count < MOST_ENTRIES;
}

const char *survey_inside(const struct survey *survey, const char *path)
{
	const char *shortest = NULL;

	FOR_EACH(start, survey->starts) {
		const char *rest = path_beneath(path, *start);

		if (rest && (!shortest || rest > shortest))
			shortest = rest;
	}
	return shortest;
}

bool survey_is_too_wide(const struct survey *survey, const char *path)
{
	const char *const needed[] = { "/tmp", survey->variables->home,
				       survey->variables->tmp ?: "/tmp" };

	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (path_beneath(needed[i], path))
			return true;
	FOR_EACH(start, survey->starts)
		if (path_beneath(*start, path))
			return true;
	/* /dev/null is how a setting is switched off. */
	return !survey_inside(survey, path) &&
	       (path_beneath(path, "/dev") || path_beneath(path, "/proc"));
}

bool survey_fits_a_rule(const char *path)
{
	return strlen(path) < LIMIT_PATH_BYTES - SPARE_BYTES &&
	       count_names(path) < LIMIT_PATH_DEPTH - SPARE_NAMES && path_is_normal(path);
}

/* A restriction becomes one rule for each link on its way. */
static size_t cost_of(const char *path, const struct resolution *route)
{
	size_t cost = 1 + strlen(path) / BYTES_PER_PATH;

	if (!survey_fits_a_rule(path) || (route->target && !survey_fits_a_rule(route->target)))
		return 0;
	FOR_EACH(crossing, &route->links) {
		if (crossing->alias && !survey_fits_a_rule(crossing->alias))
			return 0;
		cost += 1 + strlen(crossing->alias ?: "") / BYTES_PER_PATH;
	}
	return cost;
}

bool survey_add(struct survey *survey, enum path_set set, const char *path)
{
	AUTO_FREE char *tidy = path_tidy(path);
	AUTO_FREE char *key = xasprintf("%d:%s", set, tidy);
	AUTO_RESOLUTION struct resolution route = { 0 };

	if (strmap_get(&survey->seen, key) || !follow_within_budget(survey, tidy, &route))
		return false;
	const char *target = route.target ?: tidy;
	const size_t cost = cost_of(tidy, &route);
	if (!cost || text_equal(target, "/dev/null") ||
	    (survey->within && !path_beneath(target, survey->within)) ||
	    !survey_spend(survey, &survey->budget.paths, cost))
		return false;
	*strmap_slot(&survey->seen, key) = survey;
	strlist_add(&survey->sets[set], tidy);
	return true;
}

/* No folder on the way to a protected path can be replaced, even if nothing lies at its end. */
void survey_pin(struct survey *survey, enum path_set set, const char *path)
{
	AUTO_FREE char *name = place_join(path, PIN_NAME);

	survey_add(survey, set, name);
}

/* Where "name/.." leads depends on what `name` is, though no rule for the target names it. */
static void pin_turns(struct survey *survey, enum path_set set, const char *path,
		      const struct resolution *route)
{
	for (const char *turn = path; (turn = strstr(turn, "/../")); turn += strlen("/..")) {
		AUTO_FREE char *before = xstrndup(path, (size_t)(turn - path));
		AUTO_FREE char *folder = survey_follow(survey, "/", before);
		const char *inside = survey_inside(survey, folder);

		if (inside && *inside)
			survey_pin(survey, set, folder);
	}
	FOR_EACH(crossing, &route->links)
		if (!crossing->alias)
			survey_pin(survey, set, crossing->link);
}

bool survey_protect(struct survey *survey, enum path_set set, const char *path)
{
	AUTO_RESOLUTION struct resolution route = { 0 };

	if (!follow_within_budget(survey, path, &route) ||
	    (route.target && survey_is_too_wide(survey, route.target)))
		return false;
	pin_turns(survey, set, path, &route);
	if (!route.target || !strstr(path, "/.."))
		return survey_add(survey, set, path);
	FOR_EACH(crossing, &route.links)
		if (crossing->alias)
			survey_add(survey, set, crossing->alias);
	return survey_add(survey, set, route.target);
}
