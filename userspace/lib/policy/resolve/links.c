#include "policy/resolve/links.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/policy_resolver.h"

static char *folder_of(const char *path)
{
	return xstrndup(path, (size_t)(strrchr(path, '/') - path) ?: 1);
}

/* Where each user has a group of their own, folders are group-writable by default. */
static bool is_private_group(gid_t gid, uid_t uid)
{
	const struct passwd *user = getpwuid(uid);
	const struct group *group = user && user->pw_gid == gid ? getgrgid(gid) : NULL;

	return gid == 0 || (group && text_equal(group->gr_name, user->pw_name));
}

/* In a sticky folder others can add entries, but not replace the one that the path goes through. */
static bool is_open_to_others(const struct policy_resolver *resolver, const char *folder,
			      const struct stat *status, bool holds_the_link)
{
	const bool is_sticky = status->st_mode & S_ISVTX;

	if (status->st_mode & S_IWOTH)
		return holds_the_link || !is_sticky;
	return (status->st_mode & S_IWGRP) && !is_sticky &&
	       !path_beneath(folder, resolver->policy.home) &&
	       !is_private_group(status->st_gid, resolver->request->uid);
}

struct ownership {
	enum link_doubt doubt;
	bool only_roots;
};

/* The folders above the home are the administrator's choice, whoever owns them. */
static struct ownership check_owners(const struct policy_resolver *resolver,
				     const struct crossing *crossing)
{
	const uid_t user = resolver->request->uid;
	AUTO_FREE char *folder = xstrdup(crossing->link);
	bool only_roots = crossing->owner == 0;

	if (crossing->owner != 0 && crossing->owner != user)
		return (struct ownership){ .doubt = DOUBT_FOREIGN };
	for (bool holds_the_link = true; *folder; holds_the_link = false) {
		struct stat status;

		*strrchr(folder, '/') = '\0';
		if (lstat(*folder ? folder : "/", &status) < 0 ||
		    (status.st_uid != 0 && status.st_uid != user))
			return (struct ownership){ .doubt = DOUBT_FOREIGN };
		if (is_open_to_others(resolver, folder, &status, holds_the_link))
			return (struct ownership){ .doubt = DOUBT_SHARED };
		if (text_equal(folder, resolver->policy.home))
			return (struct ownership){ .doubt = DOUBT_NONE };
		only_roots &= status.st_uid == 0;
	}
	return (struct ownership){ .doubt = DOUBT_NONE, .only_roots = only_roots };
}

static bool was_writable(struct policy_resolver *resolver, const char *link)
{
	void **verdict = strmap_slot(&resolver->suspects, link);
	struct error error;

	if (!resolver->history_loaded &&
	    history_load(resolver->policy.home, &resolver->history, &error) < 0)
		resolver_note(resolver, "%s", error.text);
	resolver->history_loaded = true;
	if (!*verdict)
		*verdict = history_suspects(&resolver->history, link) ? "yes" : "no";
	return text_equal(*verdict, "yes");
}

bool links_was_writable(struct policy_resolver *resolver, const char *path)
{
	AUTO_FREE char *real_tmp = resolution_target(&resolver->cache, "/tmp");

	return path_is_shared(path) || path_beneath(path, real_tmp) ||
	       coverage_has(&resolver->writable, path) || was_writable(resolver, path);
}

/* Whether anyone but the user and root could have put the link there. */
static enum link_doubt doubt_maker(struct policy_resolver *resolver,
				   const struct crossing *crossing)
{
	const struct ownership ownership = check_owners(resolver, crossing);

	if (ownership.doubt || (ownership.only_roots && resolver->request->uid != 0))
		return ownership.doubt;
	return links_was_writable(resolver, crossing->link) ? DOUBT_SANDBOX : DOUBT_NONE;
}

static bool is_checkout_top(struct resolution_cache *cache, const char *folder)
{
	static const char *const markers[] = { ".git", ".hg", ".jj", ".svn" };
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(markers); i++) {
		AUTO_FREE char *marker = xasprintf("%s/%s", folder, markers[i]);

		/* Anyone can make /tmp/.git. */
		if (resolution_exists(cache, marker))
			return lstat(folder, &status) < 0 || !(status.st_mode & S_ISVTX);
	}
	return false;
}

char *checkout_around(struct resolution_cache *cache, const char *path, const char *home)
{
	AUTO_FREE char *folder = xstrdup(path);

	for (;;) {
		*strrchr(folder, '/') = '\0';
		if (!*folder || path_beneath(home, folder))
			return NULL;
		if (is_checkout_top(cache, folder))
			return TAKE(folder);
	}
}

static bool is_dotfile(const struct policy_resolver *resolver, const char *path)
{
	const char *inner = path_beneath(path, resolver->policy.home);

	return inner && text_after(inner, "/.");
}

/* A folder of settings that is kept under version control, such as ~/.config/fish or /etc. */
static bool holds_settings(const struct policy_resolver *resolver, const char *top)
{
	AUTO_FREE char *parent = folder_of(top);
	const char *inner = path_beneath(parent, resolver->policy.home);

	if (text_equal(inner, ""))
		return is_dotfile(resolver, top);
	return text_equal(inner, "/.config") || text_equal(inner, "/.local/share") ||
	       text_equal(top, "/etc");
}

/* The user's dotfiles repository may link among its own files, once a link of theirs leads in. */
static bool continues_a_chain(struct policy_resolver *resolver, const struct resolution *route,
			      const struct crossing *crossing, const char *top)
{
	if (crossing == route->links.items)
		return false;
	AUTO_FREE char *entered = resolution_target(&resolver->cache, crossing[-1].link);
	AUTO_FREE char *reached = resolution_target(&resolver->cache, crossing->link);
	AUTO_FREE char *git_dir = xasprintf("%s/.git", top);

	return path_beneath(entered, top) && path_beneath(reached, top) &&
	       !path_beneath(reached, git_dir) &&
	       (text_equal(entered, reached) || is_dotfile(resolver, route->links.items[0].link));
}

/* Whether the link may have come with a project, by a clone or out of an archive. */
static enum link_doubt doubt_place(struct policy_resolver *resolver, const struct resolution *route,
				   const struct crossing *crossing, enum link_use use)
{
	const struct policy *policy = &resolver->policy;
	AUTO_FREE char *folder = folder_of(crossing->link);
	AUTO_FREE char *top = checkout_around(&resolver->cache, crossing->link, policy->home);
	const bool is_above_workspace = path_beneath(policy->workspace, folder);

	if (top && !holds_settings(resolver, top))
		return continues_a_chain(resolver, route, crossing, top) ? DOUBT_NONE
									 : DOUBT_CHECKOUT;
	if (use == LINKS_NEARBY && crossing == route->links.items &&
	    !text_equal(folder, policy->home))
		return DOUBT_NEARBY;
	if (path_beneath(policy->home, folder) ||
	    path_beneath(resolver->request->home, crossing->link))
		return DOUBT_NONE;
	if (path_beneath(policy->home, route->target))
		return DOUBT_HOME;
	if (is_above_workspace && is_dotfile(resolver, route->target) &&
	    !is_dotfile(resolver, route->links.items[0].link))
		return DOUBT_HOME;
	return DOUBT_NONE;
}

/* A link between a project's own folders, or its packages, opens nothing beyond them. */
static bool stays_inside(struct policy_resolver *resolver, const struct resolution *route,
			 const char *link, enum link_use use)
{
	if (use == LINKS_PROGRAM) {
		AUTO_FREE char *packages = packages_around(route->target);

		return packages && path_beneath(link, packages);
	}
	if (use != LINKS_ENTERED)
		return false;
	AUTO_FREE char *top = checkout_around(&resolver->cache, link, resolver->policy.home);
	AUTO_FREE char *project = top ? TAKE(top) : folder_of(link);
	const char *inner = path_beneath(route->target, project);

	return inner && !path_beneath(resolver->policy.home, project) && !strstr(inner, "/.git");
}

struct link_verdict links_judge(struct policy_resolver *resolver, const struct resolution *route,
				enum link_use use)
{
	FOR_EACH(crossing, &route->links) {
		if (resolver->distrusts_links || !route->target)
			return (struct link_verdict){ DOUBT_SANDBOX, crossing->link };
		if (stays_inside(resolver, route, crossing->link, use))
			continue;
		const enum link_doubt doubt =
			doubt_maker(resolver, crossing)
				?: doubt_place(resolver, route, crossing, use);
		if (doubt)
			return (struct link_verdict){ doubt, crossing->link };
	}
	return (struct link_verdict){ DOUBT_NONE, NULL };
}

char *link_verdict_text(struct link_verdict verdict)
{
	static const char *const reasons[] = {
		[DOUBT_FOREIGN] = "is another user's, or lies in their folder",
		[DOUBT_SHARED] = "lies in a folder that others can write",
		[DOUBT_CHECKOUT] = "lies in a checkout, which may have brought it",
		[DOUBT_NEARBY] = "may have come with the project",
		[DOUBT_HOME] = "would open the home or its settings",
	};

	if (verdict.doubt == DOUBT_SANDBOX)
		return xasprintf("a sandbox could have made the symlink %s", verdict.link);
	return xasprintf("the symlink %s %s", verdict.link, reasons[verdict.doubt]);
}
