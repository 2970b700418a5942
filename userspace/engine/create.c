/* Creating a container. */
#include <string.h>

#include "base/text.h"
#include "engine/binds.h"
#include "engine/client.h"
#include "engine/handlers.h"
#include "engine/images.h"
#include "engine/networks.h"
#include "engine/ports.h"
#include "engine/proof.h"
#include "engine/spec.h"
#include "engine/system.h"
#include "engine/upstream.h"
#include "engine/volumes.h"
#include "rules/container.h"

#define FOLDER_INSIDE "/.cgfence"
#define NANO_CPUS_PER_PERCENT 10000000

static void add_keys(struct strlist *list, json_t *object)
{
	const char *key;
	json_t *unused;

	json_object_foreach(object, key, unused)
		strlist_add(list, key);
}

static int settle_mounts(struct session *session, json_t *spec, const json_t *image)
{
	json_t *host = json_object_get(spec, "HostConfig"),
	       *mounts = json_object_get(host, "Mounts");
	const json_t *defaults = json_object_get(image, "Config"), *mount;
	const char *start = json_get_text(spec, "WorkingDir");
	AUTO_STRLIST struct strlist targets = { 0 };
	size_t i;

	add_keys(&targets, json_object_get(spec, "Volumes"));
	add_keys(&targets, json_object_get(defaults, "Volumes"));
	add_keys(&targets, json_object_get(host, "Tmpfs"));
	strlist_add(&targets, start && *start ? start : json_get_text(defaults, "WorkingDir") ?: "");
	int result = binds_settle(session, mounts, &targets);

	json_array_foreach(mounts, i, mount)
		if (result == 0 && text_equal(json_get_text(mount, "Type"), "volume") &&
		    json_get_text(mount, "Source"))
			result = volume_claim(session, json_get_text(mount, "Source"));
	/* It goes with the sandbox, so a container that is left over cannot be started either. */
	json_array_append_new(mounts, json_pack("{ss ss ss sb}", "Type", "bind", "Source",
						session->filter->folder, "Target", FOLDER_INSIDE,
						"ReadOnly", true));
	return result;
}

/* First, so that the container's own variables win. */
static void add_authority(json_t *spec)
{
	static const char *const names[] = { "SSL_CERT_FILE",  "CURL_CA_BUNDLE",
					     "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
					     "PIP_CERT",       "NODE_EXTRA_CA_CERTS" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		json_array_insert_new(
			json_object_get(spec, "Env"), 0,
			json_sprintf("%s=" FOLDER_INSIDE "/" CONTAINERS_AUTHORITIES, names[i]));
}

static void lower(json_t *host, const char *key, uint64_t limit)
{
	const json_int_t given = json_get_integer(host, key);

	if (limit && (given <= 0 || (uint64_t)given > limit))
		json_object_set_new(host, key, json_integer((json_int_t)limit));
}

/* Its cgroup is not beneath the sandbox's, so it gets a budget of the same size. */
static void add_limits(const struct session *session, json_t *host)
{
	FOR_EACH(layer, &session->layers) {
		const struct limits *limits = &layer->policy->limits;

		lower(host, "Memory", limits->memory);
		lower(host, "PidsLimit", limits->pids);
		lower(host, "NanoCpus", limits->cpu_percent * NANO_CPUS_PER_PERCENT);
	}
}

int handle_create(struct session *session)
{
	AUTO_FREE char *name = NULL;
	json_auto_t *spec = NULL;
	json_auto_t *image = NULL;
	const int result = client_read_json(session, &container_members, &spec)
				   ?: spec_check(spec, &session->error)
				   ?: session_load_rules(session)
				   ?: image_find(session, json_get_text(spec, "Image"), &name, &image)
				   ?: ports_settle(session, spec, image)
				   ?: settle_mounts(session, spec, image)
				   ?: engine_learn(session)
				   ?: networks_settle(session, spec) ?: proof_for_containers(session);

	if (result < 0)
		return result;
	AUTO_FREE char *parent = filter_cgroup_parent(session->filter, false);
	json_t *host = json_object_get(spec, "HostConfig");

	json_object_set_new(spec, "Image", json_string(name));
	json_object_set_new(host, "CgroupParent", json_string(parent));
	labels_add(session->filter, spec, false);
	add_limits(session, host);
	if (session->filter->has_authority)
		add_authority(spec);
	return engine_relay(session, &(struct call){ .method = "POST",
						     .path = session->path,
						     .query = &session->query,
						     .json = spec });
}
