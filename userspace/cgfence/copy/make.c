#include "cgfence/copy/make.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/copier.h"
#include "rules/json.h"
#include "table/compile.h"

#define TICK_WAIT_MICROSECONDS 1000
#define MOST_TICK_WAITS 3000

static void copier_done(struct copier *copier)
{
	baseline_done(&copier->baseline);
	buffer_done(&copier->path);
	buffer_done(&copier->bytes);
	strlist_done(&copier->left_out_list);
	strmap_done(&copier->left_out);
	strlist_done(&copier->checkouts);
}

static void find_top(struct copy *copy, const struct path_filter *filter, const char *workspace)
{
	struct repository repository;

	if (!checkout_find(filter, workspace, &repository)) {
		copy_place(copy, workspace, workspace);
		return;
	}
	copy_place(copy, workspace, repository.top);
	strlist_add(&copy->copy_mapping.git_dirs, repository.git_dir);
	if (!text_equal(repository.git_dir, repository.common))
		strlist_add(&copy->copy_mapping.git_dirs, repository.common);
	ARRAY_PUSH(&copy->repositories, repository);
}

static int64_t touch(int fd)
{
	struct stat status;

	return futimens(fd, NULL) < 0 || fstat(fd, &status) < 0
		       ? 0
		       : node_from_status(&status).stamp.changed;
}

/* A file that is changed within the tick in which it was made would keep its stamp. */
static void wait_for_next_tick(int fd)
{
	const int64_t made = touch(fd);

	for (int i = 0; i < MOST_TICK_WAITS && touch(fd) == made; i++)
		usleep(TICK_WAIT_MICROSECONDS);
}

static bool is_not_git(const char *name)
{
	return !text_equal(name, ".git");
}

static int fill(struct copier *copier)
{
	struct copy *copy = copier->copy;
	const bool has_git = copy->repositories.count > 0;

	errno = -(folder_make(copy->workspace, 0755)
			  ?: baseline_create(copy->fd, &copier->baseline));
	if (errno)
		return fail_errno(copier->error, "cannot make %s", copy->workspace);
	AUTO_CLOSE int top = tree_open_root(copy->copy_mapping.to);
	AUTO_CLOSE int workspace = tree_open_root(copy->workspace);
	int result = has_git ? checkout_copy(copier, copy->repositories.items, top) : 0;
	result = result
			 ?: copier_fill(copier, copy->original, workspace,
					has_git ? is_not_git : NULL);
	if (result < 0)
		return result;
	errno = -baseline_save(&copier->baseline, copy->fd, false);
	return errno ? fail_errno(copier->error, "cannot write to %s", copy->folder)
		     : checkout_finish(copier, top);
}

int copy_note_policy(struct copy *copy, const struct policy_spec *spec, const struct policy *live,
		     struct error *error)
{
	json_decref(copy->restrictions);
	json_decref(copy->request);
	copy->restrictions = restrictions_to_json(live);
	copy->request = policy_spec_to_json(spec);
	/* ${env:NAME} may be a secret, and is looked up again when it is needed. */
	json_object_del(copy->request, "environment");
	return copy_save(copy, error);
}

static int check_places(const struct policy *live, struct error *error)
{
	AUTO_FREE char *store = store_path(live->home);

	if (path_beneath(store, live->workspace))
		return fail(
			error, -EINVAL,
			"copies are kept in %s, so %s cannot be copied: it holds them. Change to a "
			"project's folder",
			store, live->workspace);
	return 0;
}

int copy_make(const char *name, const struct policy_spec *spec, const struct policy *live,
	      struct transfer *transfer, struct copy *ret, size_t *ret_left_out,
	      struct error *error)
{
	AUTO_PATH_FILTER struct path_filter filter = { 0 };
	AUTO_FOLDED_FILTER struct folded_filter folded = { 0 };
	AUTO(copier_done)
	struct copier copier = { .copy = ret,
				 .filter = &filter,
				 .folded = &folded,
				 .transfer = transfer,
				 .baseline = BASELINE_INIT,
				 .error = error };
	struct error ignored;

	RETURN_ON_ERROR(check_places(live, error));
	RETURN_ON_ERROR(path_filter_add(&filter, live, error));
	/* Otherwise every file would count as denied, and be left out. */
	RETURN_ON_ERROR(table_check_usable(filter.tables.items, live, &filter.mounts, error));
	RETURN_ON_ERROR(folded_filter_add(&folded, live, error));
	RETURN_ON_ERROR(copy_begin(live->home, name, ret, error));
	find_top(ret, &filter, live->workspace);
	const mode_t mask = umask(0);
	int result = fill(&copier);
	umask(mask);
	result = result ?: copy_note_policy(ret, spec, live, error);
	if (result < 0) {
		copy_remove(ret, &ignored);
		return result;
	}
	wait_for_next_tick(ret->fd);
	*ret_left_out = copier.left_out_list.count;
	return 0;
}

void copy_redirect(const struct copy *copy, struct policy_spec *spec)
{
	spec->copy_mapping.from = xstrdup(copy->copy_mapping.from);
	spec->copy_mapping.to = xstrdup(copy->copy_mapping.to);
	strlist_add_all(&spec->copy_mapping.git_dirs, &copy->copy_mapping.git_dirs);
}
