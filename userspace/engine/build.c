#include "engine/build.h"

#include <unistd.h>

#include "base/text.h"
#include "engine/client.h"
#include "engine/context.h"
#include "engine/dockerfile.h"
#include "engine/handlers.h"
#include "engine/hold.h"
#include "engine/images.h"
#include "engine/own_rules.h"
#include "engine/proof.h"
#include "engine/registry.h"
#include "engine/system.h"
#include "engine/upstream.h"

void build_add_parameters(const struct filter *filter, struct query *query)
{
	AUTO_FREE char *parent = filter_cgroup_parent(filter, true);
	AUTO_FREE char *name = filter_cgroup(filter, true);
	AUTO_FREE char *top =
		filter->is_rootless ? xasprintf(USER_MANAGER, getuid(), getuid()) : NULL;
	/* Podman takes it for the step's own cgroup. */
	AUTO_FREE char *own = xasprintf("%s/%s/step-%08x", top ?: "", name, arc4random());

	query_set(query, "cgroupparent", filter->is_podman ? own : parent);
	query_set(query, "rm", "1");
	query_set(query, "forcerm", "1");
}

static int find_image(void *context, const char *name, char **ret_id)
{
	struct session *session = context;
	AUTO_FREE char *found = NULL;
	json_auto_t *image = NULL;
	const json_t *trigger;
	size_t i;
	int result = image_find(session, name, &found, &image);

	if (result == MISSING || (result == 0 && query_is_true(&session->query, "pull") &&
				  !text_after(found, OWN_IMAGES))) {
		json_decref(TAKE(image));
		result = registry_pull(session, name) ?: image_find(session, name, NULL, &image);
	}
	if (result < 0)
		return result;
	json_array_foreach(json_object_get(json_object_get(image, "Config"), "OnBuild"), i, trigger)
		if (!trigger_is_harmless(json_string_value(trigger) ?: ""))
			return fail(&session->error, REFUSED,
				    "a build from %s, whose ONBUILD %.100s cgfence cannot hold",
				    name, json_string_value(trigger) ?: "");
	if (!name_is_for_image(json_get_text(image, "Id")))
		return fail(&session->error, NO_ENGINE, "cgfence: the engine gave no id for %s",
			    name);
	*ret_id = xstrdup(json_get_text(image, "Id"));
	return 0;
}

static int check_parameters(struct session *session)
{
	const char *version = query_get(&session->query, "version") ?: "";
	const char *network = query_get(&session->query, "networkmode") ?: "";

	if (*version && !text_equal(version, "1"))
		return fail(&session->error, REFUSED, BUILDKIT_REFUSAL);
	if (*network && !names_find("default bridge none", network))
		return fail(&session->error, REFUSED,
			    "a build with the network %.64s, which cgfence cannot hold", network);
	FOR_EACH(parameter, &session->query)
		if (text_equal(parameter->name, "t") && *parameter->value &&
		    !name_is_for_image(parameter->value))
			return fail(&session->error, MALFORMED,
				    "cgfence: \"%.200s\" is no image's name", parameter->value);
	return 0;
}

static void make_query(const struct session *session, struct query *ret)
{
	FOR_EACH(parameter, &session->query) {
		AUTO_FREE char *own = image_own_name(session->filter, parameter->value);

		if (*parameter->value &&
		    !names_find("pull version networkmode platform", parameter->name))
			query_add(ret, parameter->name,
				  text_equal(parameter->name, "t") ? own : parameter->value);
	}
	if (text_equal(query_get(&session->query, "networkmode"), "none"))
		query_add(ret, "networkmode", session->filter->is_podman ? "1" : "none");
	query_set(ret, "dockerfile", OWN_DOCKERFILE);
	build_add_parameters(session->filter, ret);
}

/* Returns the new context. */
static int read_context(struct session *session)
{
	json_auto_t *arguments = json_loads(query_get(&session->query, "buildargs") ?: "", 0, NULL);
	AUTO_FREE char *label = xasprintf("cgfence.built-for=%s", session->filter->project);
	struct dockerfile_plan steps = { arguments, label, find_image, session };
	const char *name = query_get(&session->query, "dockerfile");
	AUTO_CLOSE int given = client_read_file(session);
	AUTO_CLOSE int context = given < 0 ? given : scratch_file(&session->error);
	const struct context_plan plan = { given, context, name && *name ? name : "Dockerfile",
					   dockerfile_rewrite, &steps };
	const int result = context < 0 ? context : check_parameters(session) ?: context_rewrite(&plan, &session->error);

	return result < 0 ? result : TAKE_FD(context);
}

int handle_build(struct session *session)
{
	AUTO_CLOSE int context = read_context(session);
	AUTO(hold_done) struct hold hold = { .for_builds = true, .name = "build" };
	AUTO_QUERY struct query query = { 0 };
	int result = context < 0 ? context
				 : session_load_rules(session) ?: engine_learn(session) ?: proof_for_builds(session);

	if (result < 0)
		return result;
	own_rules_begin(&session->policy, &hold.policy);
	make_query(session, &query);
	result = engine_relay(session, &(struct call){ .method = "POST",
						       .path = "/build",
						       .query = &query,
						       .archive = &context,
						       .hold = &hold });
	if (hold.result < 0)
		session->error = hold.error;
	return hold.result ?: result;
}
