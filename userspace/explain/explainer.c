#include "explain/explainer.h"

#include <errno.h>

#include "base/json_file.h"
#include "base/mounts_json.h"
#include "base/text.h"
#include "explain/network.h"
#include "explain/unconfined.h"
#include "rules/json.h"

static struct known_sandbox *find(const struct explainer *explainer, uint32_t handle)
{
	FOR_EACH(sandbox, &explainer->sandboxes)
		if (sandbox->handle == handle)
			return sandbox;
	return NULL;
}

static void known_sandbox_done(struct known_sandbox *sandbox)
{
	free(sandbox->name);
	policy_done(&sandbox->policy);
	ceilings_done(&sandbox->ceilings);
	mounts_done(&sandbox->view);
}

static void forget(struct explainer *explainer, uint32_t handle)
{
	struct known_sandbox *sandbox = find(explainer, handle);

	if (!sandbox)
		return;
	known_sandbox_done(sandbox);
	*sandbox = explainer->sandboxes.items[--explainer->sandboxes.count];
}

static json_t *attachment_of(const struct message *message)
{
	return message->fd_count ? json_from_fd(message->fds[0]) : NULL;
}

static void take_mounts(struct explainer *explainer, const struct message *message)
{
	json_auto_t *json = attachment_of(message);

	mounts_done(&explainer->host);
	mounts_from_json(json_object_get(json, "mounts"), &explainer->host);
}

static void take_sandbox(struct explainer *explainer, uint32_t handle,
			 const struct message *message)
{
	json_auto_t *json = attachment_of(message);
	struct known_sandbox sandbox = {
		.handle = handle,
		.parent = (uint32_t)json_get_integer(json, "parent"),
		.name = json_to_bytes(json_object_get(json, "name")) ?: xstrdup(""),
		.is_container = json_is_true(json_object_get(json, "is_container")),
		.is_require = json_is_true(json_object_get(json, "require")),
	};
	struct error error;

	forget(explainer, handle);
	mounts_from_json(json_object_get(json, "view"), &sandbox.view);
	if (policy_from_json(json_object_get(json, "policy"), &sandbox.policy, &error) == 0 &&
	    ceilings_from_json(json_object_get(json, "ceilings"), &sandbox.ceilings, &error) == 0)
		ARRAY_PUSH(&explainer->sandboxes, sandbox);
	else
		known_sandbox_done(&sandbox);
}

/* Ancestors in audit mode refuse nothing, so they are no layers. */
static int find_setting(const struct explainer *explainer, const struct known_sandbox *sandbox,
			struct denial_setting *ret)
{
	*ret = (struct denial_setting){ .host = &explainer->host };
	for (int depth = 0; sandbox && depth <= LIMIT_NESTING; depth++) {
		if (!depth || !sandbox->policy.audit) {
			ret->names[ret->layers.count] = sandbox->name;
			ret->layers.items[ret->layers.count++] = &sandbox->policy;
		}
		if (!sandbox->parent) {
			ret->ceilings = &sandbox->ceilings;
			ret->own_view = &sandbox->view;
			return 0;
		}
		sandbox = find(explainer, sandbox->parent);
	}
	return -ENOENT;
}

static int describe_kernel(json_t *members, const struct message *message, bool is_require,
			   struct denial_setting setting)
{
	const struct denial *denial = (const void *)message->bytes.data;
	AUTO_FREE char *host_name = json_to_bytes(json_object_get(message->json, "host_name"));

	if (!denial || !record_is_whole(denial, message->bytes.length))
		return -EINVAL;
	setting.host_name = host_name;
	if (is_require)
		unconfined_describe(members, denial, setting.layers.items[0], setting.host);
	else
		denial_describe(members, denial, &setting);
	return 0;
}

static void name_container(json_t *members, const struct known_sandbox *container)
{
	json_object_set_new(members, "message",
			    json_sprintf("%s (In container %s.)",
					 json_get_text(members, "message") ?: "", container->name));
}

static json_t *explain(const struct explainer *explainer, uint32_t handle,
		       const struct message *message, bool is_kernel)
{
	const struct known_sandbox *sandbox = find(explainer, handle);
	const json_t *facts = json_object_get(message->json, "facts");
	const bool audited = json_is_true(json_object_get(message->json, "audited"));
	json_t *reply = json_pack("{ss}", "op", "explained");
	json_auto_t *members = json_object();
	struct denial_setting setting;
	/* A container has no rules of its own that could be to blame. */
	const struct known_sandbox *parent =
		sandbox && sandbox->is_container ? find(explainer, sandbox->parent) : NULL;
	int result = find_setting(explainer, parent ?: sandbox, &setting);

	if (result < 0 || !sandbox)
		return reply;
	if (is_kernel)
		result = describe_kernel(members, message, sandbox->is_require, setting);
	else
		result = network_denial_describe(members, facts, audited, &setting);
	if (result == 0 && parent)
		name_container(members, sandbox);
	if (result == 0)
		json_object_set(reply, "members", members);
	return reply;
}

json_t *explainer_handle(struct explainer *explainer, const struct message *message)
{
	const char *op = json_get_text(message->json, "op");
	const uint32_t handle = (uint32_t)json_get_integer(message->json, "handle");

	if (text_equal(op, "kernel") || text_equal(op, "network"))
		return explain(explainer, handle, message, text_equal(op, "kernel"));
	if (text_equal(op, "ping"))
		return json_pack("{ss}", "op", "pong");
	if (text_equal(op, "mounts"))
		take_mounts(explainer, message);
	else if (text_equal(op, "sandbox"))
		take_sandbox(explainer, handle, message);
	else if (text_equal(op, "end"))
		forget(explainer, handle);
	return NULL;
}

void explainer_done(struct explainer *explainer)
{
	FOR_EACH(sandbox, &explainer->sandboxes)
		known_sandbox_done(sandbox);
	free(explainer->sandboxes.items);
	mounts_done(&explainer->host);
}
