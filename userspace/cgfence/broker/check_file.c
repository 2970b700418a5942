#include "cgfence/broker/check_file.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/broker/checkouts.h"
#include "cgfence/copy/tree.h"
#include "policy/gitconfig.h"

static bool is_sparse(const struct checkout *checkout)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (!checkout->git_dir)
		return false;
	AUTO_FREE char *shared = path_join(checkout->place.repository->common, "config");
	AUTO_FREE char *own = path_join(checkout->git_dir, "config.worktree");
	git_config_read(shared, &config);
	git_config_read(own, &config);
	return text_equal(git_config_get(&config, "core.sparsecheckout"), "true");
}

static bool may_remove(const struct session *session, const struct checkout *checkout,
		       const struct proposal *proposal)
{
	if (!content_is_recorded(&checkout->place, &proposal->before) &&
	    !place_is_tracked(&checkout->place))
		return false;
	/* A worktree or a submodule goes as a whole. */
	return (checkout->git_dir && checkout_is_inner(session, checkout->top)) ||
	       is_sparse(checkout) || content_is_committed(&checkout->place, &proposal->after);
}

static bool passes(const struct session *session, const struct checkout *checkout,
		   const struct proposal *proposal)
{
	const struct entry_state *after = &proposal->after;

	if (checkout->is_third_party || (checkout->is_new && !after->mode) ||
	    entry_content_equal(&proposal->before, after) ||
	    content_is_recorded(&checkout->place, after))
		return true;
	if (!after->mode)
		return may_remove(session, checkout, proposal);
	/* What a link leads to was protected only if the link was there at the start. */
	return (!S_ISLNK(after->mode) || checkout->is_new) &&
	       content_is_committed(&checkout->place, after);
}

static struct verdict hold(const struct checkout *checkout, const struct proposal *proposal)
{
	struct record *record = &checkout->place.repository->record;

	if (record->is_unusable)
		return refusal("it is protected, and the record of your own commits is damaged or "
			       "full. The user can remove %s to start it afresh",
			       record->folder);
	struct verdict verdict =
		proposal->after.mode
			? refusal("it is protected, and the user has not had this content there")
			: refusal("it is protected, and no commit of the user's removes it");
	verdict.fact = content_fact(&checkout->place, &proposal->after);
	verdict.record = record;
	return verdict;
}

struct verdict check_file(struct session *session, const struct proposal *proposal)
{
	AUTO_CHECKOUT struct checkout checkout = checkout_of(session, proposal);

	if (proposal->before.mode && !checkout.is_new && session_denies(session, proposal->path) &&
	    !content_is_recorded(&checkout.place, &proposal->before) &&
	    !content_is_committed(&checkout.place, &proposal->before))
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
		AUTO_FREE char *fact = content_fact(&checkout.place, before);

		record_add(&checkout.place.repository->record, fact);
	}
}
