#include "rules/find_rule.h"
#include "rules/json.h"
#include "support/scene.h"

#include "support/testing.h"

TEST(exec_rules_follow_links)
{
	scene_link("bin/tool", "../real/tool");
	scene_load("exec: {deny: ~/bin/tool}");
	assert_false(scene.policy.exec_listed);
	assert_non_null(
		find_path_rule(&scene.policy, RULE_EXEC_DENY, scene_path("real/tool"), false));
	scene_load("exec: {allow: ~/bin/tool}");
	assert_true(scene.policy.exec_listed);
	assert_non_null(
		find_path_rule(&scene.policy, RULE_EXEC_ALLOW, scene_path("real/tool"), false));
	assert_right("real/tool", "none");
	scene_load("exec: {allow: []}");
	assert_true(scene.policy.exec_listed);
	assert_refused("exec: {deny: docker}", "1:14: programs are not looked up on PATH");
}

TEST(limits_take_the_usual_spellings)
{
	static const char *const sizes[] = { "1.5G", "1536m", "1536 MB", "1.5GiB", "1610612736" };
	static const char *const bad[] = { "memory: 8",   "memory: 8X",   "memory: -1G",
					   "memory: 1e9", "memory: [1G]", "memory: 9999T",
					   "pids: 0",     "pids: 2.048",  "pids: 2k",
					   "cpus: 0",     "cpus: 50%",    "cpus: '1,5'" };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		AUTO_FREE char *text =
			xasprintf("limits: {memory: %s, pids: 64, cpus: 0.29}", sizes[i]);

		scene_load(text);
		assert_int_equal(scene.policy.limits.memory, 3 << 29);
		assert_int_equal(scene.policy.limits.pids, 64);
		assert_int_equal(scene.policy.limits.cpu_percent, 29);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		AUTO_FREE char *text = xasprintf("limits: {%s}", bad[i]);

		assert_refused(text, "write `");
	}
}

TEST(limits_and_args_combine)
{
	scene_file("a.yaml", "limits: {pids: 10, cpus: 1, memory: 1G}\nargs: [-a, '${uid}']");
	scene_file("b.yaml", "limits: {pids: 5, cpus: 2}");
	scene.request.uid = 7;
	scene_load("extends: [a.yaml, b.yaml]\nwithout: memory\nlimits: {cpus: 4}\nargs: -c");
	assert_int_equal(scene.policy.limits.pids, 5);
	assert_int_equal(scene.policy.limits.cpu_percent, 400);
	assert_int_equal(scene.policy.limits.memory, 0);
	assert_text(strlist_join(&scene.policy.args, " "), "-a 7 -c");
	assert_refused("args: '${env:NO}'", "1:7: the variable NO is not set");
}

TEST(quiet_names_paths_hosts_and_addresses)
{
	static const char *const quiet[] = { "T.example.org",    "t.example.org:443",
					     "a.b.example.net.", "git.example.com:22",
					     "git.example.com",  "192.0.2.9:1",
					     "[::1]:53",         "@bus" };
	static const char *const loud[] = { "example.net",        "xt.example.org",
					    "git.example.com:23", "198.51.100.1:1",
					    "127.0.0.1:54",       "@other",
					    "/etc/shadow" };

	scene_link(".netrc", "dotfiles/netrc");
	scene_link("work/planted", "/etc");
	scene_load("quiet: [t.example.org, '*.example.net', git.example.com:22, 192.0.2.0/24, "
		   "localhost:53, '@bus', ~/.netrc, planted, '${env:NO}']");
	for (size_t i = 0; i < COUNT_OF(quiet); i++)
		assert_true(policy_is_quiet(&scene.policy, quiet[i]));
	for (size_t i = 0; i < COUNT_OF(loud); i++)
		assert_false(policy_is_quiet(&scene.policy, loud[i]));
	assert_true(policy_is_quiet(&scene.policy, scene_path("dotfiles/netrc")));
}

TEST(a_copy_and_the_wire_keep_every_section)
{
	AUTO_POLICY struct policy copy = { 0 };
	AUTO_POLICY struct policy received = { 0 };

	scene_load("mode: audit\nexec: {allow: /usr, deny: /usr/sbin}\nlimits: {memory: 8G, pids: "
		   "9, cpus: 2}\n"
		   "quiet: [a.example]\nargs: -x\nnetwork: {allow: localhost, listen: 1}\nenv: "
		   "{keep: A}");
	policy_copy(&scene.policy, &copy);
	json_auto_t *original = policy_to_json(&scene.policy);
	json_auto_t *sent = policy_to_json(&copy);
	assert_int_equal(policy_from_json(sent, &received, &scene.error), 0);
	json_auto_t *again = policy_to_json(&received);
	assert_true(json_equal(original, again));
	assert_int_equal(received.limits.memory, 8ULL << 30);
	json_object_set_new(sent, "pids", json_integer(-1));
	assert_int_equal(policy_from_json(sent, &received, &scene.error), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(exec_rules_follow_links),
		SCENE_TEST(limits_take_the_usual_spellings),
		SCENE_TEST(limits_and_args_combine),
		SCENE_TEST(quiet_names_paths_hosts_and_addresses),
		SCENE_TEST(a_copy_and_the_wire_keep_every_section),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
