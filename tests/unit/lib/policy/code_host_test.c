/* The rules that `code_host` makes of a repository's remotes. */
#include "decide/request.h"
#include "support/scene.h"

#include "support/testing.h"

static void load(const char *remotes, const char *policy)
{
	AUTO_FREE char *script = xasprintf("cd work; rm -rf .git; git init -q; %s", remotes);

	scene_shell(script);
	scene_load(policy);
}

static bool allows(const char *method, const char *host, const char *path)
{
	struct host_layer own = { &scene.policy, LAYER_OWN };
	const struct host_layers layers = { &own, 1, 1 };
	AUTO_FREE char *why = request_explain(&layers, method, host, 443, path).why;

	return !why;
}

TEST(only_this_repository_and_its_upstream_are_open)
{
	load("git remote add upstream git@github.com:acme/app.git;"
	     "git remote add mirror https://code.example/a/b;"
	     "git remote add origin https://github.com/dev/app",
	     "extends: code-host");
	assert_true(allows("POST", "github.com", "/dev/app.git/git-upload-pack"));
	assert_true(allows("GET", "api.github.com", "/repos/dev/app/issues/1"));
	assert_true(allows("POST", "api.github.com", "/repos/acme/app/pulls"));
	assert_true(allows("POST", "api.github.com", "/graphql"));
	assert_false(allows("GET", "github.com", "/dev/app-secrets.git/info/refs"));
	assert_false(allows("GET", "api.github.com", "/repos/acme/other"));
	assert_false(allows("PUT", "api.github.com", "/repos/dev/app/contents/x"));
	assert_false(allows("POST", "api.github.com", "/user"));
	assert_false(allows("GET", "code.example", "/a/b/info/refs"));
	assert_contains(scene_notes(), "only one host");
}

TEST(reading_opens_no_pull_request)
{
	load("git remote add origin https://github.com/dev/app", "code_host: read");
	assert_true(allows("GET", "api.github.com", "/repos/dev/app/pulls"));
	assert_false(allows("POST", "api.github.com", "/repos/dev/app/pulls"));
	assert_int_equal(scene.policy.code_host_urls.count, 0);
	assert_refused("code_host: merge", "read, push and pull-requests");
	assert_refused("network: {allow: [{host: a.example, mutations: []}]}", "needs `paths`");
}

TEST(a_remote_cannot_stand_for_many_repositories)
{
	load("git remote add origin 'https://github.com/acme/*';"
	     "git remote add owner https://github.com/acme; git remote add any 'https://*.com/a/b'",
	     "extends: code-host");
	assert_false(allows("GET", "api.github.com", "/repos/acme/other"));
	assert_false(allows("GET", "github.com", "/acme/other/info/refs"));
	assert_false(allows("GET", "other.com", "/a/b/info/refs"));
}

TEST(a_plain_rule_for_the_host_is_pointed_out)
{
	load("git remote add origin https://github.com/dev/app",
	     "{extends: code-host, network: {allow: [api.github.com]}}");
	assert_contains(scene_notes(), "all that your token can");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(only_this_repository_and_its_upstream_are_open),
		SCENE_TEST(reading_opens_no_pull_request),
		SCENE_TEST(a_remote_cannot_stand_for_many_repositories),
		SCENE_TEST(a_plain_rule_for_the_host_is_pointed_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
