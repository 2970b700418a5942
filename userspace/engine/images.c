#include "engine/images.h"

#include <string.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/handlers.h"
#include "engine/system.h"
#include "engine/upstream.h"

/* In the place of the colon before a registry's port, which only a name's first part may have. */
#define PORT_MARK "__"

static char *own_prefix(const struct filter *filter)
{
	return xasprintf(OWN_IMAGES "%s/", filter->project);
}

char *image_own_name(const struct filter *filter, const char *name)
{
	AUTO_FREE char *prefix = own_prefix(filter);

	name = text_after(name, prefix) ?: name;
	name = text_after(name, "docker.io/") ?: name;
	name = text_after(name, "library/") ?: name;
	const char *colon = strchr(name, ':');

	if (colon && colon < (strchr(name, '/') ?: name))
		return xasprintf("%s%.*s" PORT_MARK "%s", prefix, (int)(colon - name), name,
				 colon + 1);
	return xasprintf("%s%s", prefix, name);
}

int image_find(struct session *session, const char *name, char **ret_name, json_t **ret)
{
	if (!name_is_for_image(name))
		return fail(&session->error, MALFORMED, "cgfence: \"%.200s\" is no image's name",
			    name ?: "");
	AUTO_FREE char *found = image_own_name(session->filter, name);
	int result = strchr(name, '@') ? MISSING
				       : engine_do(session, ret, "GET", "/images/%s/json", found);

	if (result < 0 && result != NO_ENGINE && !text_after(name, OWN_IMAGES)) {
		free(found);
		found = xstrdup(name);
		result = engine_do(session, ret, "GET", "/images/%s/json", found);
	}
	if (result == MISSING)
		return fail(&session->error, MISSING, "No such image: %s", name);
	if (result == 0 && ret_name)
		*ret_name = TAKE(found);
	return result;
}

char *image_named_by(struct session *session, const char *name, const char *tag)
{
	const char *given = query_get(&session->query, tag) ?: "";
	AUTO_FREE char *whole = xasprintf("%s%s%s", name ?: "",
					  !*given              ? ""
					  : strchr(given, ':') ? "@"
							       : ":",
					  given);

	if (name_is_for_image(whole) && !strchr(given, '/'))
		return TAKE(whole);
	error_set(&session->error, "cgfence: \"%.200s\" is no image's name", whole);
	return NULL;
}

/* Returns whether the image is another project's alone. */
static bool show_plain_names(const struct filter *filter, json_t *image)
{
	AUTO_FREE char *prefix = own_prefix(filter);
	json_t *tags = json_object_get(image, "RepoTags");
	const bool had_tags = json_array_size(tags);

	for (size_t i = json_array_size(tags); i-- > 0;) {
		const char *tag = json_string_value(json_array_get(tags, i)) ?: "";
		const char *own = text_after(tag, prefix),
			   *mark = own ? strstr(own, PORT_MARK) : NULL;

		if (mark &&
		    mark[strlen(PORT_MARK) + strspn(mark + strlen(PORT_MARK), "0123456789")] == '/')
			json_array_set_new(tags, i,
					   json_sprintf("%.*s:%s", (int)(mark - own), own,
							mark + strlen(PORT_MARK)));
		else if (own)
			json_array_set_new(tags, i, json_string(own));
		else if (text_after(tag, OWN_IMAGES))
			json_array_remove(tags, i);
	}
	return had_tags && !json_array_size(tags);
}

int handle_image_list(struct session *session)
{
	json_auto_t *images = NULL;
	const int result = engine_ask(
		session,
		&(struct call){ .method = "GET", .path = session->path, .query = &session->query },
		&images);

	for (size_t i = json_array_size(images); i-- > 0;)
		if (show_plain_names(session->filter, json_array_get(images, i)))
			json_array_remove(images, i);
	return result ?: client_answer(session, HTTP_STATUS_OK, images);
}

int handle_image(struct session *session)
{
	AUTO_FREE char *name = NULL;
	json_auto_t *image = NULL;
	const int result = image_find(session, session->subject, &name, &image);

	if (result < 0 || !text_equal(strrchr(session->path, '/'), "/json"))
		return result ?: relay_about(session, name);
	show_plain_names(session->filter, image);
	return client_answer(session, HTTP_STATUS_OK, image);
}

int handle_tag(struct session *session)
{
	AUTO_FREE char *given = image_named_by(session, query_get(&session->query, "repo"), "tag");
	AUTO_FREE char *name = NULL;
	json_auto_t *image = NULL;
	const int result = given ? image_find(session, session->subject, &name, &image) : MALFORMED;

	if (result < 0)
		return result;
	AUTO_FREE char *own = image_own_name(session->filter, query_get(&session->query, "repo"));

	query_set(&session->query, "repo", own);
	return relay_about(session, name);
}

int handle_image_removal(struct session *session)
{
	AUTO_FREE char *prefix = own_prefix(session->filter);
	AUTO_FREE char *name = NULL;
	json_auto_t *image = NULL;
	const int result = image_find(session, session->subject, &name, &image);
	const json_t *tags = json_object_get(image, "RepoTags");
	/* By its id, it may be an image that has just one name. */
	const char *only =
		json_array_size(tags) == 1 ? json_string_value(json_array_get(tags, 0)) : NULL;

	if (result < 0)
		return result;
	const char *own = text_after(name, prefix) ? name : only;
	if (!own || !text_after(own, prefix) || !name_is_for_image(own))
		return fail(&session->error, REFUSED,
			    "removing the image %s, because no sandbox of this project gave it "
			    "that name",
			    session->subject);
	return relay_about(session, own);
}
