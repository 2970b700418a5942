#include "engine/volumes.h"

#include "base/text.h"
#include "engine/client.h"
#include "engine/handlers.h"
#include "engine/system.h"
#include "engine/upstream.h"

/* The engine gives no label to one without a name, which Compose hands on to the next container. */
static bool is_in_own_container(struct session *session, const char *name)
{
	AUTO_QUERY struct query query = { 0 };
	json_auto_t *containers = NULL;
	const json_t *container, *mount;
	size_t i, k;

	query_add(&query, "all", "1");
	query_require_label(&query, SANDBOX_LABEL, session->filter->sandbox, &session->error);
	engine_ask(session,
		   &(struct call){ .method = "GET", .path = "/containers/json", .query = &query },
		   &containers);
	json_array_foreach(containers, i, container)
		json_array_foreach(json_object_get(container, "Mounts"), k, mount)
			if (text_equal(json_get_text(mount, "Name"), name))
				return true;
	return false;
}

/* Podman also finds a volume by the start of its name. */
static bool is_own(struct session *session, const json_t *volume, const char *name)
{
	return text_equal(json_get_text(volume, "Name"), name) &&
	       (has_label(volume, PROJECT_LABEL, session->filter->project) ||
		is_in_own_container(session, name));
}

/* An engine answers with the volume that has the name already, if there is one. */
static int create(struct session *session, json_t *wanted, json_t **ret)
{
	const char *name = json_get_text(wanted, "Name");
	json_auto_t *volume = NULL;

	labels_add(session->filter, wanted, true);
	const int result = engine_ask(
		session,
		&(struct call){ .method = "POST", .path = "/volumes/create", .json = wanted },
		&volume);
	if (result < 0)
		return result;
	if (name && *name && !is_own(session, volume, name))
		return fail(
			&session->error, REFUSED,
			"using the volume %s, because no sandbox of this project made it. Choose "
			"another name, or remove that volume outside",
			name);
	if (ret)
		*ret = TAKE(volume);
	return 0;
}

int volume_claim(struct session *session, const char *name)
{
	json_auto_t *wanted = json_pack("{ss}", "Name", name);

	return create(session, wanted, NULL);
}

int handle_new_volume(struct session *session)
{
	static const struct members members = { "a volume", "Name Driver Labels", NULL };
	json_auto_t *wanted = NULL;
	json_auto_t *volume = NULL;
	const int result = client_read_json(session, &members, &wanted);
	const char *name = json_get_text(wanted, "Name") ?: "",
		   *driver = json_get_text(wanted, "Driver") ?: "";

	if (result < 0)
		return result;
	if ((*name && !name_is_plain(name)) || (*driver && !text_equal(driver, "local")))
		return fail(&session->error, REFUSED,
			    "the volume %.64s, because cgfence can hold only a local one with a "
			    "plain name",
			    name);
	return create(session, wanted, &volume)
		       ?: client_answer(session, HTTP_STATUS_CREATED, volume);
}

int handle_volume(struct session *session)
{
	json_auto_t *volume = NULL;
	const int result = engine_do(session, &volume, "GET", "/volumes/%s", session->subject);

	if (result < 0)
		return result;
	return is_own(session, volume, session->subject)
		       ? handle_plainly(session)
		       : not_its_own(session, "volume", session->subject);
}

/* Podman takes any one of several labels as a match, so the engine's filter would not do. */
int handle_volume_list(struct session *session)
{
	json_auto_t *listing = NULL;
	const int result = engine_ask(
		session,
		&(struct call){ .method = "GET", .path = "/volumes", .query = &session->query },
		&listing);
	json_t *volumes = json_object_get(listing, "Volumes");

	for (size_t i = json_array_size(volumes); i-- > 0;)
		if (!has_label(json_array_get(volumes, i), PROJECT_LABEL, session->filter->project))
			json_array_remove(volumes, i);
	return result ?: client_answer(session, HTTP_STATUS_OK, listing);
}
