#include "cgfence/options/proxies.h"

#include "support/scene.h"
#include "support/testing.h"

static bool is_withheld(const char *entry)
{
	return proxy_is_withheld(&scene.policy, entry);
}

TEST(a_proxy_out_of_reach_is_withheld)
{
	scene_load("version: 1\nnetwork: {allow: [gate.example], deny: [shut.example]}");
	assert_true(is_withheld("https_proxy=http://gate.example:3128"));
	assert_true(is_withheld("https_proxy=http://shut.example"));
	assert_true(is_withheld("HTTP_PROXY=10.0.0.1:8080"));
	assert_true(is_withheld("ALL_PROXY=socks5h://me@[::1]:1080/"));
	assert_true(is_withheld("npm_config_https_proxy=http://localhost:7890"));
	assert_false(is_withheld("no_proxy=gate.example"));
	assert_false(is_withheld("https_proxy="));
	assert_false(is_withheld("npm_config_proxy=false"));
	assert_false(is_withheld("GOPROXY=https://mirror.example"));
	assert_false(is_withheld("INSTALL_PROXY=https://mirror.example"));
}

TEST(a_proxy_that_the_policy_wants_stays)
{
	scene_load("version: 1\nnetwork: {allow: ['gate.example:3128', 'localhost:7890']}\n"
		   "env: {keep: [ftp_proxy], set: {grpc_proxy: 'http://own.example:1'}}");
	assert_false(is_withheld("https_proxy=http://gate.example:3128"));
	assert_false(is_withheld("https_proxy=http://127.0.0.1:7890"));
	assert_false(is_withheld("ftp_proxy=http://other.example:3128"));
	assert_false(is_withheld("grpc_proxy=http://own.example:1"));
	assert_true(is_withheld("https_proxy=http://127.0.0.1:7891"));
}

TEST(the_note_names_no_address)
{
	AUTO_STRLIST struct strlist environment = { 0 }, notes = { 0 };

	scene_load("version: 1");
	strlist_add(&environment, "https_proxy=http://gate.example:3128");
	strlist_add(&environment, "LANG=C");
	proxies_withhold(&scene.policy, &environment, &notes);
	assert_int_equal(environment.count, 1);
	assert_string_equal(environment.items[0], "LANG=C");
	assert_contains(notes.items[0], "does not get https_proxy");
	assert_null(strstr(notes.items[0], "gate.example"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_proxy_out_of_reach_is_withheld),
		SCENE_TEST(a_proxy_that_the_policy_wants_stays),
		SCENE_TEST(the_note_names_no_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
