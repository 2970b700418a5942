#include "cgfence/run/placeholders.h"
#include "read_text.h"

#include "support/testing.h"

TEST(the_file_may_be_missing_or_empty)
{
	AUTO_SETTINGS struct daemon_settings settings = { 0 };

	assert_int_equal(daemon_settings_read(scene_path("none"), &settings, &scene.error), 0);
	daemon_settings_done(&settings);
	assert_int_equal(read_text("# nothing\n", &settings), 0);
	assert_int_equal(settings.address_grace, 600);
	assert_null(json_get_text(settings.network, "proxy"));
}

TEST(a_proxy_is_a_url)
{
	AUTO_SETTINGS struct daemon_settings named = { 0 };
	AUTO_SETTINGS struct daemon_settings plain = { 0 };

	assert_int_equal(
		read_text("version: 1\nupstream_proxy: http://me:a%40b%21@Proxy.example:81/\n"
			  "no_proxy: '*.Corp.example'\n",
			  &named),
		0);
	assert_string_equal(json_get_text(named.network, "proxy"), "proxy.example");
	assert_int_equal(json_get_integer(named.network, "proxy_port"), 81);
	assert_string_equal(json_get_text(named.network, "proxy_login"), "me:a@b!");
	assert_string_equal(
		json_string_value(json_array_get(json_object_get(named.network, "no_proxy"), 0)),
		"*.corp.example");
	assert_int_equal(read_text("upstream_proxy: http://[2001:db8::3]:3128", &plain), 0);
	assert_string_equal(json_get_text(plain.network, "proxy"), "2001:db8::3");
}

TEST(mistakes_are_placed_and_show_no_password)
{
	static const char *const cases[][2] = {
		{ "sinks: 1\nversion: 2", ":2:10: this cgfenced reads only" },
		{ "proxy: x", ":1:1: unknown key" },
		{ "upstream_proxy: socks5://me:hunter2@a.example:1", "http://[USER" },
		{ "upstream_proxy: http://me:hunter2@a.example", "HOST:PORT" },
		{ "upstream_proxy: [a]", "HOST:PORT" },
		{ "no_proxy: .corp.example", "*.corp.example" },
		{ "ca_file: ca.pem", "absolute path" },
		{ "address_grace: 10m", "number of seconds" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_SETTINGS struct daemon_settings settings = { 0 };

		assert_true(read_text(cases[i][0], &settings) < 0);
		assert_contains(scene.error.text, cases[i][1]);
		assert_null(strstr(scene.error.text, "hunter2"));
	}
}

TEST(a_wrong_answer_is_refused)
{
	static const char *const answers[] = {
		"{\"proxy\":1}",
		"{\"proxy_port\":65536}",
		"{\"require\":[1]}",
		"{\"address_grace\":0}",
		"{\"log_size\":\"1G\"}",
		"{\"bundle\":{\"url\":\"file:///a\",\"interval\":1}}",
		"{\"metrics_port\":1}",
		"{\"sinks\":{}}",
		"{\"sinks\":[{\"name\":\"../a\"}]}",
	};

	for (size_t i = 0; i < COUNT_OF(answers); i++) {
		AUTO_SETTINGS struct daemon_settings settings = { 0 };
		json_auto_t *answer = json_loads(answers[i], 0, NULL);

		assert_true(settings_take(answer, &settings, &scene.error) < 0);
	}
}

static int conceal(const char *value, const char *word, struct strlist *environment)
{
	json_auto_t *request = json_pack("{s[s]}", "command", word);
	json_auto_t *secrets = json_object();
	AUTO_STRLIST struct strlist inherited = { 0 };

	strlist_adopt(&inherited, xasprintf("TEST_TOKEN=%s", value));
	return stand_ins_make(&(struct placeholders){ &scene.policy, request, false, &inherited },
			      environment, &scene.notes, secrets, &scene.error);
}

TEST(a_stand_in_replaces_every_copy)
{
	AUTO_STRLIST struct strlist environment = { 0 };
	const char *value = "0123456789abcdefghijklmnop";

	scene_load("secrets: {env: TEST_TOKEN, hosts: [a.example, b.example]}");
	strlist_adopt(&environment, xasprintf("URL=https://%s@a.example/%s", value, value));
	assert_int_equal(conceal(value, "true", &environment), 0);
	assert_int_equal(environment.count, 2);
	const char *stand_in = environment.items[1] + strlen("TEST_TOKEN=");
	assert_int_equal(strlen(stand_in), strlen(value));
	assert_string_not_equal(stand_in, value);
	assert_text(xasprintf("URL=https://%s@a.example/%s", stand_in, stand_in),
		    environment.items[0]);

	assert_true(conceal(value, "--token=0123456789abcdefghijklmnop", &environment) < 0);
	assert_true(conceal("two\nlines", "true", &environment) < 0);
	assert_int_equal(conceal("", "true", &environment), 0);
	assert_contains(scene_notes(), "TEST_TOKEN is left out");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(the_file_may_be_missing_or_empty),
		SCENE_TEST(a_proxy_is_a_url),
		SCENE_TEST(mistakes_are_placed_and_show_no_password),
		SCENE_TEST(a_wrong_answer_is_refused),
		SCENE_TEST(a_stand_in_replaces_every_copy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
