#include "engine/system.h"

#include <event2/http.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/handlers.h"
#include "engine/upstream.h"
#include "rules/container.h"

#define LONGEST_NAME 512

bool name_is_plain(const char *name)
{
	return text_is_made_of(name, "_.-") && *name != '.' && strlen(name) <= LONGEST_NAME;
}

bool name_is_for_image(const char *name)
{
	return text_is_made_of(name, "_.-/:@") && !strchr("./", *name) && !strstr(name, "/.") &&
	       !strstr(name, "//") && strlen(name) <= LONGEST_NAME;
}

char *url_decode(const char *text)
{
	size_t length = 0;
	AUTO_FREE char *decoded = evhttp_uridecode(text, false, &length);

	return xstrdup(decoded && strlen(decoded) == length ? decoded : "");
}

int relay_about(struct session *session, const char *name)
{
	const char *kind_end = strchr(session->path + 1, '/') + 1;
	AUTO_FREE char *path = xasprintf("%.*s%s%s", (int)(kind_end - session->path), session->path,
					 name, kind_end + strlen(session->subject));

	return engine_relay(session, &(struct call){ .method = session->request.method,
						     .path = path,
						     .query = &session->query });
}

void labels_add(const struct filter *filter, json_t *object, bool lasts)
{
	if (!json_is_object(json_object_get(object, "Labels")))
		json_object_set_new(object, "Labels", json_object());
	json_t *labels = json_object_get(object, "Labels");

	json_object_set_new(labels, PROJECT_LABEL, json_string(filter->project));
	if (lasts)
		json_object_del(labels, SANDBOX_LABEL);
	else
		json_object_set_new(labels, SANDBOX_LABEL, json_string(filter->sandbox));
}

bool has_label(const json_t *object, const char *label, const char *value)
{
	return text_equal(json_get_text(json_object_get(object, "Labels"), label), value);
}

int not_its_own(struct session *session, const char *kind, const char *name)
{
	error_set(&session->error, "using the %s %s, because this sandbox did not make it", kind,
		  name);
	session_report_refusal(session);
	return fail(&session->error, MISSING, "No such %s: %s (cgfence: it is not this sandbox's)",
		    kind, name);
}

int engine_learn(struct session *session)
{
	struct filter *filter = session->filter;
	json_auto_t *info = NULL;
	const int result = filter->knows_engine ? 0 : engine_do(session, &info, "GET", "/info");

	if (result < 0 || filter->knows_engine)
		return result;
	const char *driver = json_get_text(info, "CgroupDriver") ?: "no";
	const char *storage = json_get_text(info, "Driver") ?: "no";
	if (!names_find("systemd cgroupfs", driver) ||
	    !names_find("overlay overlay2 overlayfs", storage))
		return fail(
			&session->error, REFUSED,
			"a container, because the engine has the %.32s cgroup driver and the %.32s "
			"storage driver. cgfence can hold only systemd or cgroupfs, with overlay",
			driver, storage);
	filter->uses_systemd = text_equal(driver, "systemd");
	filter->is_podman = json_object_get(info, "BuildahVersion");
	filter->is_rootless = json_is_true(json_object_get(info, "Rootless"));
	filter->knows_engine = true;
	return 0;
}

/* The lock goes with a filter that is killed, though its folder stays. */
static bool has_living_filter(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/" ALIVE_FILE, folder);
	AUTO_CLOSE int lock = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) < 0;
}

static void sweep(struct session *session, const char *list, const char *kind, const char *options)
{
	AUTO_QUERY struct query query = { 0 };
	json_auto_t *objects = NULL;
	const json_t *object;
	size_t i;

	query_add(&query, "all", "1");
	query_require_label(&query, PROJECT_LABEL, session->filter->project, &session->error);
	engine_ask(session, &(struct call){ .method = "GET", .path = list, .query = &query },
		   &objects);
	json_array_foreach(objects, i, object) {
		const char *sandbox =
			json_get_text(json_object_get(object, "Labels"), SANDBOX_LABEL);
		const char *id = json_get_text(object, "Id");
		AUTO_FREE char *folder = xasprintf(CONTAINERS_FOLDER "%s", sandbox ?: "");

		if (sandbox && name_is_plain(id) && !has_living_filter(folder) &&
		    has_label(object, PROJECT_LABEL, session->filter->project))
			engine_do(session, NULL, "DELETE", "/%s/%s%s", kind, id, options);
	}
}

void engine_sweep(struct session *session)
{
	sweep(session, "/containers/json", "containers", "?force=1&v=1");
	sweep(session, "/networks", "networks", "");
}

int handle_plainly(struct session *session)
{
	return engine_relay(session, &(struct call){ .method = session->request.method,
						     .path = session->path,
						     .query = &session->query });
}

int engine_learn_version(struct session *session)
{
	struct filter *filter = session->filter;
	json_auto_t *version = NULL;

	if (*filter->api_version)
		return 0;
	RETURN_ON_ERROR(engine_do(session, &version, "GET", "/version"));
	const char *number = json_get_text(version, "ApiVersion");

	snprintf(filter->api_version, sizeof(filter->api_version), "%s",
		 name_is_plain(number) ? number : "1.41");
	return 0;
}

/* The engine's own answer would have clients choose BuildKit. */
int handle_ping(struct session *session)
{
	*session->version = '\0';
	RETURN_ON_ERROR(engine_learn_version(session));
	dprintf(session->client,
		"HTTP/1.1 200 OK\r\nApi-Version: %s\r\nBuilder-Version: 1\r\nOSType: linux\r\n"
		"Content-Type: text/plain\r\nContent-Length: 2\r\nConnection: close\r\n\r\n%s",
		session->filter->api_version,
		text_equal(session->request.method, "HEAD") ? "" : "OK");
	return 0;
}

static int pass_own_events(struct session *session, json_t *event)
{
	const json_t *attributes = json_object_get(json_object_get(event, "Actor"), "Attributes");

	if (!text_equal(json_get_text(attributes, SANDBOX_LABEL), session->filter->sandbox))
		return 0;
	AUTO_FREE char *line = json_to_line(event);

	return dprintf(session->client, "%zx\r\n%s\r\n", strlen(line), line) < 0 ? FAILED : 0;
}

/* Podman takes any one of several labels as a match, so the engine's filter would not do. */
int handle_engine_events(struct session *session)
{
	return engine_stream(
		session,
		&(struct call){ .method = "GET", .path = session->path, .query = &session->query },
		pass_own_events);
}
