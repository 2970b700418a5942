#include "engine/containers.h"

#include <string.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/handlers.h"
#include "engine/system.h"
#include "engine/upstream.h"

int container_find(struct session *session, const char *name, json_t **ret)
{
	json_auto_t *container = NULL;
	AUTO_FREE char *cgroup = filter_cgroup(session->filter, false);
	const int result =
		name_is_plain(name)
			? engine_do(session, &container, "GET", "/containers/%s/json", name)
			: fail(&session->error, MISSING, "No such container");

	if (result < 0)
		return result;
	/* Labels alone can come from an image. */
	if (!has_label(json_object_get(container, "Config"), SANDBOX_LABEL,
		       session->filter->sandbox) ||
	    !strstr(json_get_text(json_object_get(container, "HostConfig"), "CgroupParent") ?: "",
		    cgroup) ||
	    !name_is_plain(json_get_text(container, "Id")))
		return not_its_own(session, "container", name);
	*ret = TAKE(container);
	return 0;
}

bool container_is_running(const json_t *container)
{
	return json_is_true(json_object_get(json_object_get(container, "State"), "Running"));
}

/* The label goes into the query too, or `limit` would count what the sandbox cannot see. */
int handle_own_list(struct session *session)
{
	const struct call call = { .method = "GET",
				   .path = session->path,
				   .query = &session->query };
	const char *sandbox = session->filter->sandbox;
	json_auto_t *objects = NULL;
	const int result =
		query_require_label(&session->query, SANDBOX_LABEL, sandbox, &session->error)
			?: engine_ask(session, &call, &objects);

	for (size_t i = json_array_size(objects); i-- > 0;)
		if (!has_label(json_array_get(objects, i), SANDBOX_LABEL, sandbox))
			json_array_remove(objects, i);
	return result ?: client_answer(session, HTTP_STATUS_OK, objects);
}

int handle_container(struct session *session)
{
	json_auto_t *container = NULL;

	return container_find(session, session->subject, &container)
		       ?: relay_about(session, json_get_text(container, "Id"));
}

int handle_new_exec(struct session *session)
{
	static const struct members members = { "a command in a container",
						"AttachStdin AttachStdout AttachStderr ConsoleSize "
						"DetachKeys Tty Env Cmd User WorkingDir",
						"Container Detach id" };
	json_auto_t *container = NULL;
	json_auto_t *body = NULL;
	const int result = client_read_json(session, &members, &body)
				   ?: container_find(session, session->subject, &container);

	if (result < 0)
		return result;
	AUTO_FREE char *path = xasprintf("/containers/%s/exec", json_get_text(container, "Id"));

	return engine_relay(session,
			    &(struct call){ .method = "POST", .path = path, .json = body });
}

static int check_exec(struct session *session)
{
	json_auto_t *exec = NULL;
	json_auto_t *container = NULL;
	const int result = engine_do(session, &exec, "GET", "/exec/%s/json", session->subject);

	if (result == 0 && !text_equal(json_get_text(exec, "ID"), session->subject))
		return fail(&session->error, MISSING, "No such exec instance: %s",
			    session->subject);
	return result ?: container_find(session, json_get_text(exec, "ContainerID"), &container);
}

int handle_exec(struct session *session)
{
	return check_exec(session) ?: handle_plainly(session);
}

int handle_exec_start(struct session *session)
{
	static const struct members members = { "a command in a container",
						"Detach Tty ConsoleSize",
						"hijack stdin stdout stderr stream id" };
	json_auto_t *body = NULL;
	const int result = client_read_json(session, &members, &body) ?: check_exec(session);
	const struct call call = { .method = "POST", .path = session->path, .json = body };

	if (result < 0)
		return result;
	return json_is_true(json_object_get(body, "Detach")) ? engine_relay(session, &call)
							     : engine_tunnel(session, &call);
}
