#include "cgfence/broker/check_file.h"

#include <sha2.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/broker/checkouts.h"
#include "cgfence/copy/tree.h"
#include "policy/gitconfig.h"

/* The blobs that git could have checked out as one content. */
enum form {
	FORM_AS_IT_IS,
	FORM_LINE_FEEDS,
	FORM_LFS_POINTER,
	FORM_COUNT,
};

void state_id(const struct entry_state *state, char ret[static GIT_ID_BYTES])
{
	AUTO_FREE char *type = xasprintf("%o", entry_git_mode(state->mode));

	git_object_id(type, buffer_text(&state->content), state->content.length, true, ret);
}

static char *fact_for(const struct checkout *checkout, const struct entry_state *state)
{
	AUTO_FREE char *path = text_for_terminal(checkout->inner);
	char id[GIT_ID_BYTES];

	state_id(state, id);
	return xasprintf("content %s %s", id, path);
}

static bool is_recorded(const struct checkout *checkout, const struct entry_state *state)
{
	AUTO_FREE char *fact = fact_for(checkout, state);

	record_refresh(&checkout->repository->record);
	return record_position(&checkout->repository->record, fact) > 0;
}

/* Outside a checkout the path starts at the root, and a repository could track any such path. */
static bool committed_version(const struct checkout *checkout, size_t index, struct version *ret)
{
	return *checkout->top &&
	       repository_version(checkout->repository, checkout->inner, index, ret);
}

static void find_forms(const struct buffer *content, bool sha256,
		       char ret[static FORM_COUNT][GIT_ID_BYTES])
{
	const char *bytes = buffer_text(content);
	AUTO_BUFFER struct buffer unix_text = { 0 };
	char digest[SHA256_DIGEST_STRING_LENGTH];

	for (size_t i = 0; i < content->length; i++)
		if (bytes[i] != '\r' || bytes[i + 1] != '\n')
			buffer_add_byte(&unix_text, bytes[i]);
	AUTO_FREE char *pointer = xasprintf(
		"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %zu\n",
		SHA256Data((const uint8_t *)bytes, content->length, digest), content->length);
	git_object_id("blob", bytes, content->length, sha256, ret[FORM_AS_IT_IS]);
	git_object_id("blob", buffer_text(&unix_text), unix_text.length, sha256,
		      ret[FORM_LINE_FEEDS]);
	git_object_id("blob", pointer, strlen(pointer), sha256, ret[FORM_LFS_POINTER]);
}

/* A stray carriage return can undo a script's line continuation, so it is all lines or none. */
static bool has_mixed_line_ends(const struct buffer *content)
{
	for (size_t i = 0; i < content->length; i++)
		if (content->data[i] == '\n' && (i == 0 || content->data[i - 1] != '\r'))
			return true;
	return false;
}

static bool is_committed(const struct checkout *checkout, const struct entry_state *state)
{
	const bool is_mixed = has_mixed_line_ends(&state->content);
	char forms[FORM_COUNT][GIT_ID_BYTES] = { "" };
	struct version version;

	for (size_t i = 0; committed_version(checkout, i, &version); i++) {
		if (entry_git_mode(version.mode) != entry_git_mode(state->mode))
			continue;
		if (!state->mode)
			return true;
		if (!*forms[0])
			find_forms(&state->content, strlen(version.id) == GIT_ID_BYTES - 1, forms);
		for (enum form form = 0; form < FORM_COUNT; form++)
			if (text_equal(forms[form], version.id) &&
			    !(form == FORM_LINE_FEEDS && is_mixed))
				return true;
	}
	return false;
}

static bool is_tracked(const struct checkout *checkout)
{
	struct version version;

	for (size_t i = 0; committed_version(checkout, i, &version); i++)
		if (version.mode && !S_ISDIR(version.mode))
			return true;
	return false;
}

static bool is_sparse(const struct checkout *checkout)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (!checkout->git_dir)
		return false;
	AUTO_FREE char *shared = path_join(checkout->repository->common, "config");
	AUTO_FREE char *own = path_join(checkout->git_dir, "config.worktree");
	git_config_read(shared, &config);
	git_config_read(own, &config);
	return text_equal(git_config_get(&config, "core.sparsecheckout"), "true");
}

static bool may_remove(const struct session *session, const struct checkout *checkout,
		       const struct proposal *proposal)
{
	if (!is_recorded(checkout, &proposal->before) && !is_tracked(checkout))
		return false;
	/* A worktree or a submodule goes as a whole. */
	return (checkout->git_dir && checkout_is_inner(session, checkout->top)) ||
	       is_sparse(checkout) || is_committed(checkout, &proposal->after);
}

static bool passes(const struct session *session, const struct checkout *checkout,
		   const struct proposal *proposal)
{
	const struct entry_state *after = &proposal->after;

	if (checkout->is_third_party || (checkout->is_new && !after->mode) ||
	    entry_content_equal(&proposal->before, after) || is_recorded(checkout, after))
		return true;
	if (!after->mode)
		return may_remove(session, checkout, proposal);
	/* What a link leads to was protected only if the link was there at the start. */
	return (!S_ISLNK(after->mode) || checkout->is_new) && is_committed(checkout, after);
}

static struct verdict hold(const struct checkout *checkout, const struct proposal *proposal)
{
	struct record *record = &checkout->repository->record;

	if (record->is_unusable)
		return refusal("it is protected, and the record of your own commits is damaged or "
			       "full. The user can remove %s to start it afresh",
			       record->folder);
	struct verdict verdict =
		proposal->after.mode
			? refusal("it is protected, and the user has not had this content there")
			: refusal("it is protected, and no commit of the user's removes it");
	verdict.fact = fact_for(checkout, &proposal->after);
	verdict.record = record;
	return verdict;
}

struct verdict check_file(struct session *session, const struct proposal *proposal)
{
	AUTO_CHECKOUT struct checkout checkout = checkout_of(session, proposal);

	if (proposal->before.mode && !checkout.is_new && session_denies(session, proposal->path) &&
	    !is_recorded(&checkout, &proposal->before) &&
	    !is_committed(&checkout, &proposal->before))
		return refusal("it is denied, and what is in it is in no commit");
	if (!passes(session, &checkout, proposal))
		return hold(&checkout, proposal);
	return (struct verdict){ .answer = ANSWER_DONE, .is_in_new_checkout = checkout.is_new };
}

static bool has_original(const struct session *session, const char *path)
{
	FOR_EACH(original, &session->originals)
		if (text_equal(original->path, path))
			return true;
	return false;
}

void remember_replaced(struct session *session, const struct proposal *proposal)
{
	AUTO_CHECKOUT struct checkout checkout = checkout_of(session, proposal);
	const struct entry_state *before = &proposal->before;

	/* Content that the sandbox could write itself must not pass once the path is protected. */
	if (!session_protects(session, proposal->path) && !session_denies(session, proposal->path))
		return;
	if (!has_original(session, proposal->path)) {
		struct original *original = ARRAY_ADD(&session->originals);

		original->path = xstrdup(proposal->path);
		original->top = xstrdup(checkout.top);
		state_id(before, original->id);
	}
	/* A third party's file that was moved here is not the user's for that. */
	if (before->mode && !followed_has(&session->placed, before->device, before->inode)) {
		AUTO_FREE char *fact = fact_for(&checkout, before);

		record_add(&checkout.repository->record, fact);
	}
}
