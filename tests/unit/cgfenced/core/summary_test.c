#include "cgfenced/core/summary.h"

#include "rules/hosts.h"
#include "rules/json.h"
#include "support/scene.h"

#include "support/testing.h"

TEST(root_reads_host_rules_as_the_helpers_do)
{
	AUTO(summary_done) struct policy summary = { 0 };

	scene_load("network: {allow: ['*.a.example:81-90', {host: b.example, methods: GET},"
		   " {host: c.example, paths: /x}, {host: d.example, private: true}],"
		   " deny: x.a.example}\n"
		   "secrets: {env: TOKEN, hosts: b.example}");
	scene.policy.hosts.items[0].expires = 7;
	json_auto_t *json = policy_to_json(&scene.policy);
	assert_int_equal(summary_read(json, &summary, &scene.error), 0);
	assert_int_equal(summary.hosts.count, scene.policy.hosts.count);
	for (size_t i = 0; i < summary.hosts.count; i++) {
		const struct host_rule *got = &summary.hosts.items[i];
		const struct host_rule *whole = &scene.policy.hosts.items[i];

		assert_string_equal(got->name, whole->name);
		assert_memory_equal(&got->ports, &whole->ports, sizeof(got->ports));
		assert_true(got->deny == whole->deny && got->expires == whole->expires);
		assert_true(got->may_be_private == whole->may_be_private);
		assert_true(host_rule_limits_requests(got) == host_rule_limits_requests(whole));
	}
	assert_int_equal(summary.secrets.count, 1);
	assert_true(secret_covers(summary.secrets.items, "b.example", 443));
}

TEST(a_rule_without_its_name_or_ports_is_refused)
{
	static const char *const cases[] = {
		"{\"hosts\":[1]}",
		"{\"hosts\":[{\"name\":\"a.example\"}]}",
		"{\"secrets\":[{\"ports\":[1,2]}]}",
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(summary_done) struct policy summary = { 0 };
		json_auto_t *json = json_loads(cases[i], 0, NULL);

		assert_false(summary_add_hosts(json, &summary));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(root_reads_host_rules_as_the_helpers_do),
		SCENE_TEST(a_rule_without_its_name_or_ports_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
