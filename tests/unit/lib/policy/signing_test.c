#include "base/git_id.h"
#include "ceiling/resolve.h"
#include "decide/signing.h"
#include "explain/signing.h"
#include "policy/remotes.h"
#include "policy/ssh_config.h"
#include "policy/warnings.h"
#include "rules/json.h"
#include "support/scene.h"

#include "support/testing.h"

#define KEY "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
#define GIT_SSH "extends: git-ssh\n"

static bool allows(const struct policy *policy, const char *op, const char *target)
{
	AUTO_DECISION struct decision decision = { 0 };

	assert_int_equal(judge_key_use(policy, op, target, &decision, &scene.error), 0);
	return decision.allowed;
}

static bool logs_in(const char *target)
{
	return allows(&scene.policy, "login", target);
}

static bool reaches(const char *host, uint16_t port)
{
	return find_host_rule(&scene.policy, host, port) != NULL;
}

TEST(entries_survive_the_wire)
{
	AUTO_POLICY struct policy copy = { 0 };

	scene_load(
		"ssh: {login: [A.example, 'git@*.b.example:2222', '[2001:db8::0:4]'], sign: git}\n"
		"gpg: {sign: commit}");
	json_auto_t *json = policy_to_json(&scene.policy);
	assert_int_equal(policy_from_json(json, &copy, &scene.error), 0);
	assert_true(policy_has_signer(&copy));
	assert_true(allows(&copy, "login", "me@a.example:443") &&
		    allows(&copy, "login", "[2001:db8::4]"));
	assert_true(allows(&copy, "login", "git@x.b.example:2222"));
	assert_false(allows(&copy, "login", "root@x.b.example:2222"));
	assert_false(allows(&copy, "login", "git@x.b.example") || allows(&copy, "login", "git"));
	assert_true(allows(&copy, "sign", "git") && allows(&copy, "gpg-sign", "commit"));
	assert_false(allows(&copy, "sign", "commit") || allows(&copy, "gpg-sign", "tag"));
	scene_load("ssh: {login: []}");
	assert_false(policy_has_signer(&scene.policy));
}

TEST(mistakes_are_named)
{
	AUTO_STRLIST struct strlist warnings = { 0 };

	assert_refused("ssh: {login: 'ssh://a.example/x'}", "is a URL");
	assert_refused("ssh: {login: 'git@a.example:x/y.git'}", "is not a port");
	assert_refused("ssh: {login: 192.0.2.0/24}", "is a range");
	assert_refused("ssh: {login: '-o@a.example'}", "is not a login");
	assert_refused("ssh: {sign: 'g*'}", "is not a namespace");
	assert_refused("gpg: {sign: git}", "write commit, tag or push");
	assert_refused("network: {deny: '${git_ssh_remotes}'}", "is not a host name");
	scene_file(".ssh/known_hosts", "");
	scene_load("ssh: {login: [a.example, b.example]}\nnetwork: {allow: 'a.example:22'}");
	assert_contains(scene_notes(), "add the preset ssh-client");
	policy_warnings(&scene.policy, &warnings);
	assert_int_equal(warnings.count, 1);
	assert_contains(warnings.items[0], "b.example is allowed by no rule");
}

static int resolve_ceiling(const char *text, struct ceilings *ret)
{
	json_auto_t *sources = json_pack("[{ss ss}]", "name", "ceiling.yaml", "text", text);

	return ceilings_resolve(sources, &scene.request, ret, &scene.error);
}

TEST(a_ceiling_bounds_the_lists_that_it_states)
{
	AUTO_CEILINGS struct ceilings ceilings = { 0 };
	json_auto_t *event = json_object();

	assert_int_equal(resolve_ceiling("ssh: {login: a.example}\ngpg: {sign: []}", &ceilings), 0);
	const struct policy *ceiling = &ceilings.items[0];
	assert_true(allows(ceiling, "login", "a.example") && allows(ceiling, "sign", "any"));
	assert_false(allows(ceiling, "login", "b.example") || allows(ceiling, "gpg-sign", "tag"));

	scene_load("ssh: {login: b.example}");
	struct host_layer items[] = { { &scene.policy, LAYER_OWN }, layer_of_ceiling(ceiling) };
	json_auto_t *facts = key_denial_facts(
		&(struct key_request){ USE_SSH_LOGIN, "b.example", "a\033[2J", 2222 },
		KEY_UNLISTED);
	assert_int_equal(
		signing_denial_describe(event, facts, false, &(struct host_layers){ items, 2, 2 }),
		0);
	assert_string_equal(json_get_text(event, "rule"), "ceiling: ssh.login");
	assert_string_equal(
		json_get_text(event, "message"),
		"Blocked: logging in to a\\x1b[2J@b.example:2222, because the ceiling does "
		"not list it under `ssh.login`.");
	assert_true(resolve_ceiling("ssh: {login: '${git_ssh_remotes}'}", &ceilings) < 0);
	assert_true(resolve_ceiling("env: {from: .env}", &ceilings) < 0);
}

TEST(urls_are_read_as_git_reads_them)
{
	static const char *const cases[][2] = {
		{ "git@a.example:x/y.git", "git@a.example" },
		{ "alias:/srv/x", "alias" },
		{ "ssh://git@a.example:2222/x", "git@a.example:2222" },
		{ "git+ssh://a.example:/x", "a.example" },
		{ "ssh://[2001:db8::4]:22/x", "[2001:db8::4]:22" },
		{ "me@[2001:db8::4]:x", "me@[2001:db8::4]" },
		{ "https://a.example/x", "" },
		{ "./a:b", "" },
		{ "ext::ssh a", "" },
		{ "-oProxyCommand=x:y", "" },
		{ "ssh://`id`/x", "" },
		{ "ssh://a;b@a.example/x", "" },
		{ "ssh://a.example:1-9/x", "" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(ssh_target_done) struct ssh_target target = { 0 };

		assert_text(ssh_target_of_url(cases[i][0], &target)
				    ? login_text(target.user, target.host, target.port)
				    : xstrdup(""),
			    cases[i][1]);
	}
}

static void make_repository(void)
{
	scene_file(".ssh/known_hosts", "a.example,[b.example]:2222,c.example,localhost " KEY "\n");
	scene_shell("cd work; git init -q; git remote add origin git@a.example:x");
}

TEST(git_ssh_opens_the_remotes_and_no_more)
{
	make_repository();
	scene_file("work/included", "[remote \"brought\"]\nurl = git@c.example:x\n");
	scene_shell("cd work; git config include.path ../included\n"
		    "git config --global url.ssh://git@b.example:2222/.pushInsteadOf "
		    "https://b.example/\n"
		    "git remote add web https://b.example/x; git remote add new git@new.example:x\n"
		    "git remote add here git@localhost:x");
	scene_load(GIT_SSH);
	assert_true(logs_in("git@a.example") && reaches("a.example", 22));
	assert_true(logs_in("git@b.example:2222") && reaches("b.example", 2222));
	assert_false(logs_in("root@a.example") || reaches("a.example", 443) ||
		     reaches("b.example", 443));
	assert_false(logs_in("c.example") || logs_in("new.example") || reaches("new.example", 22));
	assert_false(logs_in("localhost") || scene.policy.addresses.count);
	assert_contains(scene_notes(),
			"git@new.example:22 is left out: it is not among your known");
	assert_contains(scene_notes(), "a login to this machine leads out");
	scene_load(GIT_SSH "without: ['${env:SSH_AUTH_SOCK}']");
	assert_false(policy_has_signer(&scene.policy));
	scene_load(GIT_SSH "without: ['socket ${env:SSH_AUTH_SOCK}', ~/.ssh/config.d]");
	assert_false(logs_in("git@a.example"));
}

TEST(a_remote_that_a_sandbox_added_is_left_out)
{
	AUTO_FREE char *record = record_folder(scene.home, scene_path("work/.git"));
	AUTO_FREE char *path = xasprintf("%s/facts", record);
	char digest[GIT_ID_BYTES];

	make_repository();
	scene_shell("cd work; git remote add other git@c.example:x");
	git_object_id("url", "git@c.example:x", strlen("git@c.example:x"), true, digest);
	AUTO_FREE char *facts = xasprintf("# cgfence git record 1\nadded 12 %s other\n", digest);
	scene_file(path, facts);
	scene_load(GIT_SSH "network: {allow: 'c.example:22'}");
	assert_true(logs_in("git@a.example"));
	assert_false(logs_in("git@c.example"));
	assert_contains(scene_notes(), "the remote other is left out: a sandbox added it");
}

TEST(a_repository_that_a_sandbox_could_have_made_needs_its_host_named)
{
	make_repository();
	scene_load(GIT_SSH);
	assert_int_equal(history_record(&scene.policy, &scene.error), 0);
	scene_load(GIT_SSH);
	assert_true(logs_in("git@a.example"));
	scene_shell("git init -q work/inner; git -C work/inner remote add origin git@c.example:x");
	scene_workspace("work/inner");
	scene_load(GIT_SSH "network: {allow: [c.example, '*.example:22']}");
	assert_false(logs_in("git@c.example"));
	assert_contains(scene_notes(), "if you mean it, add --host c.example:22");
	scene_load(GIT_SSH "network: {allow: 'c.example:22'}");
	assert_true(logs_in("git@c.example"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(entries_survive_the_wire),
		SCENE_TEST(mistakes_are_named),
		SCENE_TEST(a_ceiling_bounds_the_lists_that_it_states),
		cmocka_unit_test(urls_are_read_as_git_reads_them),
		SCENE_TEST(git_ssh_opens_the_remotes_and_no_more),
		SCENE_TEST(a_remote_that_a_sandbox_added_is_left_out),
		SCENE_TEST(a_repository_that_a_sandbox_could_have_made_needs_its_host_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
