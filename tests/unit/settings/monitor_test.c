#include "cgfenced/settings/sink_files.h"
#include "ip/address.h"
#include "read_text.h"

#include "support/testing.h"

#define WEBHOOK "sinks: {type: webhook, url: 'https://a.example/', "

static char *listener_of(const char *text)
{
	AUTO_SETTINGS struct daemon_settings settings = { 0 };

	assert_int_equal(read_text(text, &settings), 0);
	const json_t *metrics = settings.monitor.metrics;
	struct address address;

	if (!metrics)
		return xstrdup("off");
	assert_true(address_from_text(json_get_text(metrics, "address"), &address));
	return endpoint_format(address.bytes, (uint16_t)json_get_integer(metrics, "port"));
}

TEST(metrics_are_off_or_on_loopback_unless_told)
{
	assert_text(listener_of("sinks: []"), "off");
	assert_text(listener_of("metrics: false"), "off");
	assert_text(listener_of("metrics: true"), "127.0.0.1:9464");
	assert_text(listener_of("metrics: {listen: 9000}"), "127.0.0.1:9000");
	assert_text(listener_of("metrics: {listen: '0.0.0.0:9000'}"), "0.0.0.0:9000");
	assert_text(listener_of("metrics: {listen: '[::]:9000'}"), "[::]:9000");
}

TEST(a_url_is_taken_apart_and_files_are_read_afresh)
{
	AUTO_SETTINGS struct daemon_settings settings = { 0 };
	AUTO_FREE char *text = xasprintf("log: {max_size: 2G}\nsinks: {type: otlp, url: "
					 "'http://me:a@b@[2001:db8::1]:4318/x?y', "
					 "header_files: {Authorization: %s}}",
					 scene_path("token"));
	json_auto_t *loaded = NULL;

	scene_file("token", "first\n");
	assert_int_equal(read_text(text, &settings), 0);
	assert_true(settings.monitor.log_size == 2LL << 30);
	json_t *sink = json_array_get(settings.monitor.sinks, 0);
	assert_string_equal(json_get_text(sink, "name"), "otlp");
	assert_string_equal(json_get_text(sink, "host"), "2001:db8::1");
	assert_string_equal(json_get_text(sink, "port"), "4318");
	scene_file("token", "Bearer second\r\n");
	loaded = sink_files_load(sink, &scene.error);
	assert_string_equal(json_get_text(json_object_get(loaded, "headers"), "Authorization"),
			    "Bearer second");
	scene_file("token", "hunter2\nX-Forged: 1\n");
	assert_null(sink_files_load(sink, &scene.error));
	assert_contains(scene.error.text, "one line of printable ASCII");
}

TEST(mistakes_are_placed_and_show_no_secret)
{
	static const char *const cases[][2] = {
		{ "log: {max_size: 100}", ":1:17: write `max_size` as a size from 1M" },
		{ "log: {maxsize: 1G}", "did you mean `max_size`?" },
		{ "metrics: yes", "true, false or {listen" },
		{ "metrics: {listen: everywhere}", "as a port" },
		{ "metrics: {listen: 0}", "as a port" },
		{ "sinks: [journald]", "a mapping with `type:`" },
		{ "sinks: {type: kafka}", ":1:15: a sink is" },
		{ "sinks: {type: syslog}", "needs a `url`" },
		{ "sinks: [{type: journald}, {type: journald}]", "its own `name`" },
		{ "sinks: {type: journald, name: ../x}", "letters, digits" },
		{ "sinks: {type: journald, url: 'unix://x'}", "unix:///run" },
		{ "sinks: {type: journald, compress: true}", "means nothing to a sink of type" },
		{ "sinks: {type: syslog, url: 'https://a.example'}", "tls://HOST" },
		{ "sinks: {type: syslog, url: 'tcp://me:hunter2@a.example'}", "tls://HOST" },
		{ "sinks: {type: syslog, url: 'tcp://a.example:65536'}", "tls://HOST" },
		{ "sinks: {type: syslog, url: 'tcp://[::1'}", "tls://HOST" },
		{ "sinks: {type: syslog, url: 'udp://a', facility: mail}", "choose from: auth" },
		{ "sinks: {type: otlp, url: 'https://a.example/hunter2 x'}", "https://HOST" },
		{ "sinks: {type: otlp, url: [a]}", "https://HOST" },
		{ WEBHOOK "format: cef}", "choose from: native ocsf" },
		{ WEBHOOK "types: [denials]}", "choose from: denial lost" },
		{ WEBHOOK "types: []}", "no event would be sent" },
		{ WEBHOOK "max_size: 480}", "from 2K" },
		{ WEBHOOK "proxy: 'http://me:hunter2@b.example'}", "HOST:PORT" },
		{ WEBHOOK "headers: [a]}", "as a mapping" },
		{ WEBHOOK "headers: {'A b': c}}", "a header's name" },
		{ WEBHOOK "headers: {A: \"hunter2\\r\\nB: c\"}}", "printable ASCII" },
		{ WEBHOOK "headers: {content-length: 1}}", "sets Content-Length itself" },
		{ WEBHOOK "header_files: {A: /nonexistent}}", ":1:69: cannot read /nonexistent" },
		{ WEBHOOK "header_files: {A: Bearer hunter2}}", "absolute path" },
		{ WEBHOOK "ca_file: /dev/zero}", "absolute path" },
		{ WEBHOOK "ca_file: /etc/passwd}", "not a PEM file" },
		{ WEBHOOK "cert_file: /etc/ssl/certs/ca-certificates.crt}", "or neither" },
		{ "sinks: {type: otlp, url: 'http://a', ca_file: "
		  "/etc/ssl/certs/ca-certificates.crt}",
		  "needs a tls:// or https://" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_SETTINGS struct daemon_settings settings = { 0 };

		assert_true(read_text(cases[i][0], &settings) < 0);
		assert_contains(scene.error.text, cases[i][1]);
		assert_null(strstr(scene.error.text, "hunter2"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(metrics_are_off_or_on_loopback_unless_told),
		SCENE_TEST(a_url_is_taken_apart_and_files_are_read_afresh),
		SCENE_TEST(mistakes_are_placed_and_show_no_secret),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
