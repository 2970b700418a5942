#include "rules/json.h"

#include "cgfence/limits.h"
#include "support/scene.h"

#include "support/testing.h"

static json_t *sample(void)
{
	scene_workspace("odd \xff\n\\x41*");
	scene_load("mode: audit\n"
		   "network: {allow: localhost, deny: '[2001:db8::/32]:1-9', listen: 80, sockets: "
		   "'@a'}\n"
		   "env: {keep: A}");
	return policy_to_json(&scene.policy);
}

static int read_back(const json_t *json)
{
	AUTO_POLICY struct policy policy = { 0 };

	return policy_from_json(json, &policy, &scene.error);
}

TEST(a_policy_survives_the_wire)
{
	json_auto_t *sent = sample();
	AUTO_FREE char *line = json_to_line(sent);
	json_auto_t *received = json_loads(line, 0, NULL);
	AUTO_POLICY struct policy policy = { 0 };

	assert_int_equal(policy_from_json(received, &policy, &scene.error), 0);
	json_auto_t *again = policy_to_json(&policy);
	assert_true(json_equal(sent, again));
	assert_string_equal(policy.workspace, scene.request.workspace);
	assert_true(policy.audit);
}

TEST(every_broken_invariant_is_refused)
{
	/* The list whose last item is changed, if any, and the change. */
	static const char *const cases[][2] = {
		{ "", "{\"v\":2}" },
		{ "", "{\"ceiling\":1}" },
		{ "", "{\"name\":\"\"}" },
		{ "", "{\"audit\":1}" },
		{ "", "{\"workspace\":null}" },
		{ "", "{\"home\":\"/a/../b\"}" },
		{ "", "{\"tmp\":\"/a\\\\x00\"}" },
		{ "", "{\"paths\":{}}" },
		{ "", "{\"paths\":[1]}" },
		{ "", "{\"listen\":[[0,1]]}" },
		{ "", "{\"listen\":[[1]]}" },
		{ "", "{\"env_keep\":[\"A=1\"]}" },
		{ "", "{\"env_set\":[\"A\"]}" },
		{ "", "{\"env_drop\":[1]}" },
		{ "paths", "{\"kind\":\"exec\"}" },
		{ "paths", "{\"pattern\":\"/a/**\"}" },
		{ "paths", "{\"pattern\":\"@a\"}" },
		{ "paths", "{\"pattern\":null}" },
		{ "paths", "{\"except\":[\"a\"]}" },
		{ "paths", "{\"origin\":null}" },
		{ "paths", "{\"new\":true}" },
		{ "addresses", "{\"prefix\":129}" },
		{ "addresses", "{\"prefix\":8}" },
		{ "addresses", "{\"address\":\"x\"}" },
		{ "addresses", "{\"ports\":[2,1]}" },
		{ "addresses", "{\"ports\":[1,65537]}" },
	};
	json_auto_t *good = sample();

	assert_int_equal(read_back(NULL), -EINVAL);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		json_auto_t *bad = json_deep_copy(good);
		json_auto_t *change = json_loads(cases[i][1], 0, NULL);
		json_t *list = json_object_get(bad, cases[i][0]);
		json_t *object = list ? json_array_get(list, json_array_size(list) - 1) : bad;

		assert_int_equal(json_object_update(object, change), 0);
		if (read_back(bad) != -EINVAL)
			fail_msg("accepted: %s", cases[i][1]);
	}
}

TEST(too_many_patterns_are_refused)
{
	json_auto_t *json = sample();
	json_t *paths = json_object_get(json, "paths");
	json_auto_t *rule = json_deep_copy(json_array_get(paths, 0));

	json_object_set_new(rule, "pattern", json_string("/*"));
	json_array_clear(paths);
	for (int i = 0; i < LIMIT_RESOLVED_PATTERNS; i++)
		json_array_append(paths, rule);
	assert_int_equal(read_back(json), 0);
	json_array_append(paths, rule);
	assert_int_equal(read_back(json), -E2BIG);
}

TEST(a_request_survives_the_wire)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };

	strlist_add(&scene.request.write, "/\xff");
	strlist_add(&scene.request.without, ".vscode");
	scene.request.uid = 4000000000U;
	json_auto_t *sent = policy_spec_to_json(&scene.request);
	assert_int_equal(policy_spec_from_json(sent, &spec, &scene.error), 0);
	json_auto_t *again = policy_spec_to_json(&spec);
	assert_true(json_equal(sent, again));
	assert_string_equal(spec.write.items[0], "/\xff");
	assert_int_equal(spec.uid, 4000000000U);
	json_object_set_new(sent, "home", json_string("relative"));
	assert_int_equal(policy_spec_from_json(sent, &spec, &scene.error), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_policy_survives_the_wire),
		SCENE_TEST(every_broken_invariant_is_refused),
		SCENE_TEST(too_many_patterns_are_refused),
		SCENE_TEST(a_request_survives_the_wire),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
