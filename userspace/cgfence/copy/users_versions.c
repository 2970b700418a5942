#include "cgfence/copy/users_versions.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/broker/file_history.h"
#include "cgfence/copy/tree.h"

void users_versions_open(const struct copy *copy, const char *home, struct users_versions *ret)
{
	AUTO_FREE char *git_dir = path_join(copy->copy_mapping.to, ".git");
	AUTO_STRLIST struct strlist starts = { 0 };

	*ret = (struct users_versions){ .copy = copy,
					.in_copy.record.folder = record_folder(home, git_dir) };
	strlist_add(&starts, copy->original);
	repositories_open(home, &starts, &ret->real);
}

/* In the innermost checkout that was copied. False if its commits are not known. */
static bool find_place(struct users_versions *versions, const char *real_path,
		       struct file_place *ret)
{
	const struct repository *found = NULL;

	FOR_EACH(repository, &versions->copy->repositories)
		if (path_beneath(real_path, repository->top) &&
		    (!found || path_beneath(repository->top, found->top)))
			found = repository;
	if (!found || text_equal(found->top, real_path))
		return false;
	*ret = (struct file_place){ repository_by_common(&versions->real, found->common),
				    path_beneath(real_path, found->top) + 1, true };
	return ret->repository != NULL;
}

static bool is_approved(struct users_versions *versions, const struct file_place *place,
			const struct entry_state *state)
{
	return place->repository == versions->real.all.items[0] &&
	       content_is_recorded(&(struct file_place){ &versions->in_copy, place->inner, true },
				   state);
}

static bool is_users(struct users_versions *versions, const struct file_place *place,
		     const struct entry_state *state)
{
	if (is_approved(versions, place, state))
		return true;
	return (state->mode ? S_ISREG(state->mode) : place_is_tracked(place)) &&
	       content_is_committed(place, state);
}

/* A file whose folder is missing is missing too. */
static bool read_in_copy(const struct users_versions *versions, const char *path,
			 struct entry_state *ret)
{
	AUTO_FREE char *copied = path_join(versions->copy->workspace, path);
	AUTO_CLOSE int folder = entry_folder(copied);

	return folder < 0 ? tree_is_missing(folder) : entry_read(folder, basename(path), ret) == 0;
}

bool users_version_in_copy(struct users_versions *versions, const char *path)
{
	AUTO_FREE char *real_path = path_join(versions->copy->original, path);
	AUTO_ENTRY_STATE struct entry_state state = { 0 };
	struct file_place place;

	return find_place(versions, real_path, &place) && read_in_copy(versions, path, &state) &&
	       is_users(versions, &place, &state);
}

bool users_version_in_commit(struct users_versions *versions, const char *real_path, mode_t mode,
			     const char *id)
{
	const char *path = path_beneath(real_path, versions->copy->original);
	AUTO_ENTRY_STATE struct entry_state state = { 0 };
	char copied_id[GIT_ID_BYTES];
	struct file_place place;

	if (!path || !*path || !find_place(versions, real_path, &place))
		return false;
	if ((mode ? S_ISREG(mode) : place_is_tracked(&place)) &&
	    blob_is_committed(&place, mode, id))
		return true;
	/* An approval names the content, which is at hand only if the copy has it checked out. */
	if (!read_in_copy(versions, path + 1, &state) || entry_git_mode(state.mode) != mode)
		return false;
	git_object_id("blob", buffer_text(&state.content), state.content.length,
		      strlen(id) == GIT_ID_BYTES - 1, copied_id);
	return (!mode || text_equal(copied_id, id)) && is_approved(versions, &place, &state);
}

void users_versions_done(struct users_versions *versions)
{
	repositories_close(&versions->real);
	repositories_done(&versions->real);
	record_close(&versions->in_copy.record);
}
