#include <sys/mman.h>

#include "decide/hosts.h"
#include "eventlog/denial_record.h"
#include "explain/explainer.h"
#include "ip/address.h"
#include "rules/json.h"
#include "support/scene.h"

#include "support/testing.h"

static struct explainer explainer;
static json_t *reply;

/* The members of the reply, which last until the next call. */
static const json_t *handle(struct message message)
{
	json_decref(reply);
	reply = explainer_handle(&explainer, &message);
	message_done(&message);
	return json_object_get(reply, "members");
}

static void announce(int own, int parent, const char *name, const char *policy)
{
	const int fd = memfd_create("sandbox", 0);

	scene_load(policy);
	json_auto_t *json = json_pack("{ss si so}", "name", name, "parent", parent, "policy",
				      policy_to_json(&scene.policy));
	json_dumpfd(json, fd, 0);
	handle((struct message){ .json = json_pack("{ss si}", "op", "sandbox", "handle", own),
				 .fds = { fd },
				 .fd_count = 1 });
	assert_null(reply);
}

static const json_t *network(int own, json_t *facts)
{
	return handle((struct message){
		.json = json_pack("{ss si so}", "op", "network", "handle", own, "facts", facts) });
}

static const json_t *lookup(int own, const char *name)
{
	return network(own, json_pack("{ss ss}", "op", "resolve", "name", name));
}

#define assert_member(members, key, text) assert_string_equal(json_get_text(members, key), text)

TEST(a_name_is_blamed_on_the_layer_that_refuses)
{
	announce(1, 0, "outer", "network: {allow: [a.example], deny: [d.example]}");
	announce(2, 1, "inner", "network: {allow: [a.example, b.example]}");
	const json_t *members = lookup(2, "b.example");
	assert_member(
		members, "message",
		"Blocked: looking up b.example, because no rule of a parent sandbox allows it.");
	assert_member(members, "hint", "cgfence allow outer --host b.example");
	assert_member(members, "access", "host");
	assert_member(lookup(2, "c.example"), "hint", "cgfence allow inner --host c.example");
	members = network(
		1, json_pack("{ss ss ss}", "op", "resolve", "name", "c.example", "program", "ssh"));
	assert_member(members, "hint", "cgfence allow outer --host c.example:22");
	assert_member(lookup(1, "d.example"), "rule", "deny d.example");
	members = network(
		1, json_pack("{ss ss sb}", "op", "resolve", "name", "a.example", "private", 1));
	assert_contains(json_get_text(members, "hint"), "private: true");

	handle((struct message){ .json = json_pack("{ss si}", "op", "end", "handle", 1) });
	assert_null(lookup(2, "b.example"));
	assert_member(reply, "op", "explained");
}

static const json_t *connection(enum layer_kind kind)
{
	return network(1, json_pack("{ss ss ss si ss s{si} sb}", "op", "connect", "target",
				    "b.example:443", "host", "b.example", "port", 443, "message",
				    "Blocked.", "layer", "kind", kind, "grantable", 1));
}

TEST(only_the_sandbox_s_own_refusal_can_be_granted)
{
	announce(1, 0, "box", "network: {allow: [a.example]}");
	assert_member(connection(LAYER_OWN), "hint", "cgfence allow box --host b.example:443");
	assert_member(connection(LAYER_TRIAL), "rule", "trial: network.allow");
	assert_null(json_object_get(connection(LAYER_CEILING), "access"));
	assert_null(network(1, json_pack("{ss}", "op", "other")));
}

static const json_t *kernel(const struct denial *denial, size_t size)
{
	struct message message = { .json = json_pack("{ss si}", "op", "kernel", "handle", 1) };

	buffer_add(&message.bytes, denial, size);
	return handle(message);
}

TEST(a_kernel_record_is_worded_only_if_it_is_whole)
{
	struct denial denial = {
		.refusal = { .op = OP_CONNECT, .target_kind = TARGET_ENDPOINT, .endpoint.port = 22 }
	};
	struct address address;

	announce(1, 0, "box", "network: {deny: ['192.0.2.4:22']}");
	assert_true(address_from_text("192.0.2.4", &address));
	memcpy(denial.refusal.endpoint.address, address.bytes, sizeof(address.bytes));
	const json_t *members = kernel(&denial, sizeof(denial));
	assert_member(members, "rule", "deny 192.0.2.4:22");
	assert_null(json_object_get(members, "pid"));
	assert_null(kernel(&denial, sizeof(denial) - 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_name_is_blamed_on_the_layer_that_refuses),
		SCENE_TEST(only_the_sandbox_s_own_refusal_can_be_granted),
		SCENE_TEST(a_kernel_record_is_worded_only_if_it_is_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
