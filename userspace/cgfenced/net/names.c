/* A sandbox's listeners and secrets, and what cgfence-gateway is told of it. */
#include <errno.h>
#include <openssl/crypto.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfenced/net/names_private.h"
#include "rules/destination.h"

#define SAFE_FORMAT 1

struct name_layers names_layers_of(const struct sandbox *sandbox)
{
	struct name_layers layers = { 0 };

	for (const struct sandbox *layer = sandbox; layer; layer = sandbox_next_layer(layer))
		ARRAY_PUSH(&layers,
			   (struct gateway_layer){
				   .policy = &layer->effective,
				   .title = layer == sandbox ? "the policy" : "a parent sandbox",
			   });
	FOR_EACH_CEILING(ceiling, &sandbox_top(sandbox)->ceilings)
	ARRAY_PUSH(&layers, layer_of_ceiling(ceiling));
	return layers;
}

void name_layers_done(struct name_layers *layers)
{
	free(TAKE(layers->items));
}

static json_t *describe_layer(const struct gateway_layer *layer)
{
	const struct policy *whole = layer->policy;
	const struct policy part = { .name = whole->name,
				     .audit = whole->audit,
				     .workspace = "/",
				     .home = "/",
				     .addresses = whole->addresses,
				     .hosts = whole->hosts };

	return json_pack("{so ss sb}", "policy", policy_to_json(&part), "title", layer->title,
			 "unlisted_allowed", layer->unlisted_allowed);
}

/* A nested sandbox may have inherited its parents' stand-ins. */
static json_t *describe_secrets(const struct sandbox *sandbox)
{
	json_t *list = json_array();

	for (int distance = 0; sandbox && sandbox->names; sandbox = sandbox->parent, distance++) {
		const json_t *held = json_object_get(sandbox->names->safe, "secrets");

		FOR_EACH(rule, &sandbox->effective.secrets) {
			json_t *secret = json_object_get(held, rule->env);

			if (secret)
				json_array_append_new(list, json_pack("{sO ss si si si}", "secret",
								      secret, "name", rule->name,
								      "first", rule->ports.first,
								      "last", rule->ports.last,
								      "distance", distance));
		}
	}
	return list;
}

static char *describe(const struct sandbox *sandbox)
{
	AUTO_NAME_LAYERS struct name_layers layers = names_layers_of(sandbox);
	json_t *list = json_array();
	int listeners = 0;

	FOR_EACH(layer, &layers)
		json_array_append_new(list, describe_layer(layer));
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++)
		listeners |= (sandbox->names->listeners[listener] >= 0) << listener;
	json_auto_t *description =
		json_pack("{so so ss? si sb}", "layers", list, "secrets", describe_secrets(sandbox),
			  "seed", json_get_text(sandbox->names->safe, "seed"), "doors", listeners,
			  "leases", sandbox->names->leases != NULL);
	return json_to_line(description);
}

void names_announce(struct sandbox *sandbox)
{
	const struct sandbox_names *own = sandbox->names;

	if (!own || !own->described)
		return;
	AUTO_CLOSE int text = memfd_create("description", MFD_CLOEXEC);
	int fds[MESSAGE_FDS] = { text };
	size_t count = 1;
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++)
		if (own->listeners[listener] >= 0)
			fds[count++] = own->listeners[listener];
	if (own->leases)
		fds[count++] = own->lease_file;
	/* Without a description it refuses the sandbox everything. */
	if (text < 0 || fd_write_all(text, own->described, strlen(own->described)) < 0)
		count = 0;
	gateway_post(sandbox->daemon,
		     json_pack("{ss sI}", "op", "sandbox", "handle", (json_int_t)sandbox->handle),
		     fds, count);
}

static bool can_resolve(const struct sandbox *sandbox)
{
	return sandbox->effective.hosts.count || sandbox->effective.audit;
}

static int refresh(struct sandbox *sandbox)
{
	struct sandbox_names *own = sandbox->names;
	const int result = can_resolve(sandbox) && !own->leases ? leases_open(sandbox, true) : 0;
	AUTO_FREE char *description = describe(sandbox);

	if (text_equal(description, own->described))
		return result;
	SWAP(description, own->described);
	names_follow_hosts_file(sandbox->daemon);
	leases_renew(sandbox);
	names_announce(sandbox);
	return result;
}

void names_refresh(struct sandbox *sandbox)
{
	const int result = sandbox->names && sandbox->names->is_open ? refresh(sandbox) : 0;

	if (result < 0)
		publish_health(sandbox->daemon, sandbox, false,
			       "Sandbox %s cannot use host names: %s.", sandbox->name,
			       strerror(-result));
}

static void make_state(struct sandbox *sandbox)
{
	sandbox->names = xcalloc(1, sizeof(*sandbox->names));
	sandbox->names->lease_file = -1;
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++)
		sandbox->names->listeners[listener] = -1;
}

/* A sandbox that may resolve nothing loses only a prompt NXDOMAIN if it gets no listeners. */
static int open_listeners(struct sandbox *sandbox, struct error *error)
{
	const int opened = listeners_open(&sandbox->daemon->names->maps, sandbox->handle,
					  sandbox->names->listeners);
	const int result = refresh(sandbox) ?: can_resolve(sandbox) ? opened : 0;

	sandbox->names->is_open = true;
	return result < 0
		       ? fail(error, -EIO,
			      "cannot set up host names, which need 127.0.0.1 and room in /run: %s",
			      strerror(-result))
		       : 0;
}

static bool needs_authority(const struct sandbox *sandbox)
{
	while (sandbox && !policy_inspects(&sandbox->effective) &&
	       !ceilings_inspect(&sandbox->ceilings))
		sandbox = sandbox->parent;
	return sandbox;
}

static int fill_safe(struct sandbox *sandbox, json_t *secrets, struct error *error)
{
	uint8_t seed[AUTHORITY_SEED_BYTES];
	char hex[2 * sizeof(seed) + 1];

	arc4random_buf(seed, sizeof(seed));
	OPENSSL_buf2hexstr_ex(hex, sizeof(hex), NULL, seed, sizeof(seed), '\0');
	sandbox->names->safe =
		json_pack("{si ss sO?}", "v", SAFE_FORMAT, "seed", hex, "secrets", secrets);
	AUTO_FREE char *text = json_to_line(sandbox->names->safe);
	const int result = safe_put(sandbox->id, text);
	return result < 0 ? fail(error, -EIO, "the kernel did not take the sandbox's secrets: %s",
				 strerror(-result))
			  : 0;
}

int names_admit(struct sandbox *sandbox, json_t *secrets, struct error *error)
{
	make_state(sandbox);
	return (needs_authority(sandbox) ? fill_safe(sandbox, secrets, error) : 0)
		       ?: open_listeners(sandbox, error);
}

char *names_authority(const struct sandbox *sandbox)
{
	const char *hex = json_get_text(sandbox->names->safe, "seed");
	uint8_t seed[AUTHORITY_SEED_BYTES];

	return hex && OPENSSL_hexstr2buf_ex(seed, sizeof(seed), NULL, hex, '\0')
		       ? authority_certificate(seed)
		       : NULL;
}

void names_recall(struct sandbox *sandbox)
{
	struct listeners *listeners =
		&sandbox->daemon->names->maps.listeners[SLOT_OF(sandbox->handle)];
	AUTO_FREE char *text = safe_get(sandbox->id);
	json_auto_t *safe = text ? json_loads(text, 0, NULL) : NULL;

	make_state(sandbox);
	if (json_get_integer(safe, "v") == SAFE_FORMAT)
		sandbox->names->safe = TAKE(safe);
	leases_open(sandbox, false);
	if (listeners->handle == sandbox->handle)
		__atomic_add_fetch(
			&kernel_counters(&sandbox->daemon->kernel, sandbox->handle)->lost,
			listeners->merged, __ATOMIC_SEQ_CST);
	listeners->merged = 0;
}

void names_end(struct sandbox *sandbox)
{
	struct sandbox_names *own = sandbox->names;

	if (!own)
		return;
	sandbox->daemon->names->maps.listeners[SLOT_OF(sandbox->handle)] = (struct listeners){ 0 };
	gateway_post(sandbox->daemon,
		     json_pack("{ss sI}", "op", "end", "handle", (json_int_t)sandbox->handle), NULL,
		     0);
	leases_close(sandbox);
	safe_remove(sandbox->id);
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++)
		close_fd(&own->listeners[listener]);
	FOR_EACH(repeat, &own->repeats)
		json_decref(repeat->facts);
	free(own->repeats.items);
	json_decref(own->safe);
	free(own->described);
	free(TAKE(sandbox->names));
}

void names_follow_hosts_file(struct daemon *daemon)
{
	if (!hosts_file_refresh(&daemon->names->hosts, HOSTS_FILE))
		return;
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (sandbox->names && sandbox->names->is_open)
			leases_renew(sandbox);
}

/* A private address in /etc/hosts stays an address: allowing the name would not open it. */
const char *names_host_of(struct sandbox *sandbox, const struct refusal *refusal)
{
	struct address address;

	if (!sandbox->names || refusal->target_kind != TARGET_ENDPOINT || refusal->op == OP_LISTEN)
		return NULL;
	memcpy(address.bytes, refusal->endpoint.address, sizeof(address.bytes));
	const struct lease *lease = lease_find(sandbox->names->leases, &address, NULL);
	if (lease)
		return lease->flags & LEASE_PRIVATE ? NULL : lease->name;
	names_follow_hosts_file(sandbox->daemon);
	FOR_EACH(entry, &sandbox->daemon->names->hosts.entries)
		if (memcmp(&entry->address, &address, sizeof(address)) == 0)
			return address_is_private(&address) ? NULL : entry->name;
	return NULL;
}

static int on_etc(sd_event_source *source, const struct inotify_event *event, void *daemon)
{
	(void)source, (void)event;
	names_follow_hosts_file(daemon);
	return 0;
}

int names_prepare(struct daemon *daemon, struct error *error)
{
	daemon->names = xcalloc(1, sizeof(*daemon->names));
	STAILQ_INIT(&daemon->names->outbox);
	/* If this fails, a change is still noticed at the next refusal. */
	sd_event_add_inotify(daemon->loop, NULL, "/etc", IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE,
			     on_etc, daemon);
	return name_maps_open(&daemon->kernel, &daemon->names->maps, error);
}

int names_start(struct daemon *daemon, struct error *error)
{
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (open_listeners(sandbox, error) < 0)
			publish_health(daemon, sandbox, false, "For sandbox %s, cgfenced %s.",
				       sandbox->name, error->text);
	return gateway_process_start(daemon, error);
}

void names_stop(struct daemon *daemon)
{
	gateway_process_stop(daemon);
}
