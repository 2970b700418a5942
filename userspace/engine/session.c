#include "engine/session.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "cgfence/maps.h"
#include "control/client.h"
#include "rules/json.h"

#define PATIENCE_MS 120000
#define COMM_BYTES 64

void engine_session_done(struct session *session)
{
	buffer_done(&session->input);
	http_message_done(&session->request);
	free(session->version);
	free(session->path);
	free(session->subject);
	query_done(&session->query);
	json_decref(session->shown);
	policy_done(&session->policy);
	ceilings_done(&session->ceilings);
	free(session->layers.items);
}

int daemon_ask(json_t *request, int fd, json_t **ret, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *reply = NULL;
	const int result = client_send(&client, CONTROL_SOCKET, request, fd, PATIENCE_MS, error)
				   ?: client_read_reply(&client, PATIENCE_MS, &reply, error);

	json_decref(request);
	if (ret)
		*ret = TAKE(reply);
	return result;
}

int session_load_rules(struct session *session)
{
	struct error *error = &session->error;

	if (session->shown)
		return 0;
	json_t *request = client_request("show");
	json_auto_t *shown = NULL;

	json_object_set_new(request, "name", json_string(session->filter->sandbox));
	if (daemon_ask(request, -1, &shown, error) < 0 ||
	    policy_from_json(json_object_get(shown, "policy"), &session->policy, error) < 0 ||
	    ceilings_from_json(json_object_get(shown, "ceilings"), &session->ceilings, error) < 0)
		return fail(error, FAILED, "cgfence: cannot get the sandbox's rules: %s",
			    error->text);
	ARRAY_PUSH(&session->layers, (struct host_layer){ &session->policy, LAYER_OWN });
	FOR_EACH_CEILING(ceiling, &session->ceilings)
	if (!ceiling->audit)
		ARRAY_PUSH(&session->layers, layer_of_ceiling(ceiling));
	session->shown = TAKE(shown);
	return 0;
}

void session_report_refusal(const struct session *session)
{
	struct ucred peer = { 0 };
	AUTO_BUFFER struct buffer comm = { 0 };
	struct error unused;

	getsockopt(session->client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", peer.pid);
	file_read(AT_FDCWD, path, COMM_BYTES, &comm);
	AUTO_FREE char *program = xstrndup(buffer_text(&comm), strcspn(buffer_text(&comm), "\n"));
	AUTO_FREE char *target =
		xasprintf("%.16s %.200s", session->request.method ?: "", session->path ?: "");
	AUTO_FREE char *message = xasprintf("Blocked: %.1000s.", session->error.text);
	json_t *request = client_request("sign");

	json_object_update_new(
		request, json_pack("{ss s{si so s{ss so so}}}", "name", session->filter->sandbox,
				   "report", "pid", peer.pid, "comm", json_from_bytes(program),
				   "facts", "op", "container", "target", json_from_bytes(target),
				   "message", json_from_bytes(message)));
	daemon_ask(request, -1, NULL, &unused);
}

char *filter_cgroup(const struct filter *filter, bool for_builds)
{
	return xasprintf(CONTAINER_CGROUP_PREFIX "%u_%s%s", getuid(), filter->sandbox,
			 for_builds ? "_builds" : "");
}

char *filter_cgroup_parent(const struct filter *filter, bool for_builds)
{
	AUTO_FREE char *name = filter_cgroup(filter, for_builds);

	return filter->uses_systemd ? xasprintf("%s.slice", name) : xasprintf("/%s", name);
}
