#include "decide/hosts.h"
#include "policy/warnings.h"
#include "rules/json.h"
#include "support/scene.h"

#include "support/testing.h"

static bool reaches(const char *name, uint16_t port)
{
	const struct host_rule *rule = find_host_rule(&scene.policy, name, port);

	return rule && !rule->deny;
}

TEST(names_have_exact_edges)
{
	scene_load(
		"network:\n"
		"  allow: [API.Example.ORG., '*.example.net', git.example.org:22, Bücher.example]\n"
		"  deny: [paste.example.net, 'b.example.net:80']\n");
	assert_true(reaches("api.example.org", 80));
	assert_true(reaches("api.example.org", 443));
	assert_false(reaches("api.example.org", 22));
	assert_false(reaches("x.api.example.org", 443));
	assert_true(reaches("a.b.example.net", 443));
	assert_false(reaches("example.net", 443));
	assert_false(reaches("badexample.net", 443));
	assert_false(reaches("paste.example.net", 443));
	assert_false(reaches("b.example.net", 80));
	assert_true(reaches("b.example.net", 443));
	assert_true(reaches("git.example.org", 22));
	assert_false(reaches("git.example.org", 443));
	assert_true(reaches("xn--bcher-kva.example", 443));
	scene.policy.hosts.items[0].expires = 100;
	assert_false(reaches("api.example.org", 80));
}

TEST(details_survive_the_wire_and_a_copy)
{
	AUTO_POLICY struct policy read = { 0 };
	AUTO_POLICY struct policy copy = { 0 };

	scene_load("network: {allow: [{host: 'a.example:443', private: true, methods: get,\n"
		   "  paths: ['/acme/**'], push: []}]}\n"
		   "secrets: [{env: TOKEN, hosts: [A.example, 'b.example:8443']}]\n");
	scene.policy.hosts.items[0].expires = 7;
	json_auto_t *json = policy_to_json(&scene.policy);
	assert_int_equal(policy_from_json(json, &read, &scene.error), 0);
	policy_copy(&read, &copy);
	const struct host_rule *rule = copy.hosts.items;
	assert_true(rule->may_be_private && rule->limits_push && rule->expires == 7);
	assert_string_equal(rule->methods.items[0], "GET");
	assert_string_equal(rule->paths.items[0], "/acme/**");
	assert_int_equal(copy.secrets.count, 2);
	assert_true(secret_covers(&copy.secrets.items[0], "a.example", 443));
	assert_true(secret_covers(&copy.secrets.items[1], "b.example", 8443));

	json_object_set_new(json_array_get(json_object_get(json, "hosts"), 0), "name",
			    json_string("A.example"));
	policy_done(&read);
	assert_int_equal(policy_from_json(json, &read, &scene.error), -EINVAL);
}

TEST(mistakes_come_with_their_fix)
{
	static const char *const cases[][2] = {
		{ "network: {allow: 'api*.example.org'}", "whole start of a name" },
		{ "network: {allow: .example.org}", "write \"*.example.org\"" },
		{ "network: {allow: a..example}", "not a host name" },
		{ "network: {allow: .}", "not an address" },
		{ "network: {allow: 'user@example.org'}", "not a host name" },
		{ "network: {allow: example.org/acme}", "`paths`" },
		{ "network: {allow: 'https://example.org/a'}", "host and port: example.org" },
		{ "network: {allow: '\u2603\u200d.example'}", "xn-- form" },
		{ "network: {allow: {hots: a.example}}", "{host: NAME" },
		{ "network: {allow: {host: a.example, method: GET}}", "did you mean `methods`" },
		{ "network: {allow: {host: a.example, methods: []}}", "is empty" },
		{ "network: {allow: {host: a.example, methods: '*'}}", "not an HTTP method" },
		{ "network: {allow: {host: a.example, paths: acme}}", "cannot match" },
		{ "network: {allow: {host: a.example, paths: /a/../b}}", "cannot match" },
		{ "network: {allow: {host: a.example, paths: '/a?b=c'}}", "cannot match" },
		{ "network: {allow: {host: a.example, push: main}}", "full ref" },
		{ "network: {allow: {host: a.example, private: maybe}}", "true or false" },
		{ "network: {allow: {host: 192.0.2.4, methods: GET}}", "need a host name" },
		{ "network: {deny: {host: a.example, methods: GET}}", "unknown key" },
		{ "secrets: [TOKEN]", "needs `env` and `hosts`" },
		{ "secrets: [{env: TOKEN, hosts: []}]", "is empty" },
		{ "secrets: [{env: TOKEN, hosts: 192.0.2.4}]", "write a host name" },
		{ "secrets: [{env: $TOKEN, hosts: a.example}]", "name alone" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
}

TEST(drop_boxes_and_ways_out_are_pointed_out)
{
	static const char *const cases[][2] = {
		{ "network: {allow: github.com}", "drop box" },
		{ "network: {allow: '*.github.com'}", "drop box" },
		{ "network: {allow: {host: github.com, paths: '/**'}}", "drop box" },
		{ "network: {allow: {host: github.com, paths: '/acme/**'}}", NULL },
		{ "network: {allow: {host: github.com, methods: GET}}", NULL },
		{ "network: {allow: github.com, deny: github.com}", NULL },
		{ "network: {allow: '*.amazonaws.com'}", "drop box" },
		{ "network: {allow: '*.org'}", "way out" },
		{ "network: {allow: '*'}", "way out" },
		{ "network: {allow: ['*.example.org', 192.0.2.4]}", NULL },
		{ "network: {allow: 'localhost:3128'}", "proxy" },
		{ "network: {allow: 0.0.0.0/0}", "any server" },
		{ "network: {sockets: /run/docker.sock}", "containers" },
		{ "secrets: {env: TOKEN, hosts: a.example}", "no rule allows" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_STRLIST struct strlist warnings = { 0 };

		scene_load(cases[i][0]);
		policy_warnings(&scene.policy, &warnings);
		assert_int_equal(warnings.count, cases[i][1] != NULL);
		if (warnings.count)
			assert_contains(warnings.items[0], cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(names_have_exact_edges),
		SCENE_TEST(details_survive_the_wire_and_a_copy),
		SCENE_TEST(mistakes_come_with_their_fix),
		SCENE_TEST(drop_boxes_and_ways_out_are_pointed_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
