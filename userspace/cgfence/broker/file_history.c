#include "cgfence/broker/file_history.h"

#include <sha2.h>
#include <string.h>

#include "base/text.h"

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

char *content_fact(const struct file_place *place, const struct entry_state *state)
{
	AUTO_FREE char *path = text_for_terminal(place->inner);
	char id[GIT_ID_BYTES];

	state_id(state, id);
	return xasprintf("content %s %s", id, path);
}

bool content_is_recorded(const struct file_place *place, const struct entry_state *state)
{
	AUTO_FREE char *fact = content_fact(place, state);

	record_refresh(&place->repository->record);
	return record_position(&place->repository->record, fact) > 0;
}

/* Outside a checkout the path starts at the root, and a repository could track any such path. */
static bool committed_version(const struct file_place *place, size_t index, struct version *ret)
{
	return place->is_in_checkout &&
	       repository_version(place->repository, place->inner, index, ret);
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

bool content_is_committed(const struct file_place *place, const struct entry_state *state)
{
	const bool is_mixed = has_mixed_line_ends(&state->content);
	char forms[FORM_COUNT][GIT_ID_BYTES] = { "" };
	struct version version;

	for (size_t i = 0; committed_version(place, i, &version); i++) {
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

bool place_is_tracked(const struct file_place *place)
{
	struct version version;

	for (size_t i = 0; committed_version(place, i, &version); i++)
		if (version.mode && !S_ISDIR(version.mode))
			return true;
	return false;
}

bool blob_is_committed(const struct file_place *place, mode_t mode, const char *id)
{
	struct version version;

	for (size_t i = 0; committed_version(place, i, &version); i++)
		if (version.mode == mode && (!mode || text_equal(version.id, id)))
			return true;
	return false;
}
