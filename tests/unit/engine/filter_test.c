#include "base/text.h"
#include "engine/dockerfile.h"
#include "engine/routes.h"
#include "engine/spec.h"

#include "support/testing.h"

static struct error error;

/* What would go to the engine, or NULL. */
static char *checked(const char *host_config)
{
	AUTO_FREE char *text = xasprintf("{\"Image\":\"box\",\"hostconfig\":{%s}}", host_config);
	json_auto_t *given = json_loads(text, 0, NULL);
	json_auto_t *spec = NULL;

	assert_non_null(given);
	if (members_take(given, &container_members, &spec, &error) < 0 ||
	    spec_check(spec, &error) < 0)
		return NULL;
	return json_dumps(spec, JSON_COMPACT | JSON_SORT_KEYS);
}

TEST(a_setting_is_refused_in_any_case_unless_it_is_empty)
{
	static const char *const pairs[][2] = {
		{ "\"Privileged\":true", "\"Privileged\":false" },
		{ "\"pRiViLeGeD\":true", "\"pRiViLeGeD\":null" },
		{ "\"CapAdd\":[\"SYS_ADMIN\"]", "\"CapDrop\":[\"ALL\"]" },
		{ "\"IpcMode\":\"host\"", "\"IpcMode\":\"private\"" },
		{ "\"NewInNextRelease\":{\"A\":1}", "\"NewInNextRelease\":{\"A\":0}" },
		{ "\"Binds\":[\"/a:/b:rshared\"]", "\"Binds\":[\"/a:/b:ro\"]" },
		{ "\"Binds\":[\"/a,src=/:/b\"]", "\"Binds\":[\"/a b:/b\"]" },
		{ "\"Tmpfs\":{\"/a\":\"bind\"}", "\"Tmpfs\":{\"/a\":\"size=1m\"}" },
		{ "\"LogConfig\":{\"Type\":\"syslog\"}", "\"LogConfig\":{\"Type\":\"none\"}" },
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		AUTO_FREE char *refused = checked(pairs[i][0]), *allowed = checked(pairs[i][1]);

		assert_null(refused);
		assert_non_null(allowed);
		assert_contains(allowed, "\"SETFCAP\"");
		assert_null(strcasestr(allowed, "privileged"));
	}
}

/* The query that would be passed on, or NULL. */
static char *routed(const char *line)
{
	AUTO(engine_session_done) struct session session = { 0 };
	handler *handle = NULL;

	buffer_printf(&session.input, "%s HTTP/1.1\r\nHost: docker\r\n\r\n", line);
	http_message_init(&session.request, HTTP_REQUEST);
	assert_int_equal(http_message_read_head(&session.request, &session.input), 0);
	return engine_route_find(&session, &handle) < 0 ? NULL : query_format(&session.query);
}

TEST(only_known_requests_and_parameters_pass)
{
	assert_text(routed("POST /v1.41/build?t=a%20b&remote="), "?t=a%20b");
	assert_text(routed("POST /containers/create?name=a&Name=b&Privileged=1&...=1"), "?name=a");
	assert_null(routed("POST /v1.41/build?remote=http://host.test"));
	assert_null(routed("POST /v1.23/containers/a/start"));
	assert_null(routed("POST /v4.0.0/libpod/containers/create"));
	assert_null(routed("GET /containers/..%2Fsecrets/json"));
	assert_null(routed("POST /plugins/pull"));
}

static int find_image(UNUSED void *context, const char *name, char **ret_id)
{
	*ret_id = xasprintf("id-of-%s", name);
	return 0;
}

static char *rewritten(const char *dockerfile)
{
	struct dockerfile_plan plan = { .label = "for=us", .find_image = find_image };
	AUTO_BUFFER struct buffer text = { 0 };

	return dockerfile_rewrite(&plan, dockerfile, &text, &error) < 0 ? NULL : buffer_take(&text);
}

TEST(a_dockerfile_is_the_same_however_it_was_saved)
{
	static const char expected[] = "ARG B=box\nFROM id-of-box AS one\nLABEL for=us\nRUN a b\n";

	assert_text(rewritten("ARG B=box\nFROM $B AS one\nRUN a b\n"), expected);
	assert_text(rewritten("\xef\xbb\xbf"
			      "arg B=box\r\n\r\n  from ${B} as One\r\nRUN a \\ \r\n# c\r\nb"),
		    expected);
}

TEST(the_engine_is_left_nothing_to_fetch)
{
	assert_text(rewritten("FROM scratch\nCOPY --from=a.test/b / /\nADD a.tar /b:c"),
		    "FROM scratch\nLABEL for=us\nCOPY --from=id-of-a.test/b / /\nADD a.tar /b:c\n");
	assert_null(rewritten("FROM box\nADD http://a.test/ /b"));
	assert_null(rewritten("FROM box\nADD $PLACE /b"));
	assert_null(rewritten("FROM box\nONBUILD ADD a /b"));
	assert_null(rewritten("FROM box\nRUN --network=host a"));
	assert_contains(error.text, "--network=host");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_setting_is_refused_in_any_case_unless_it_is_empty),
		cmocka_unit_test(only_known_requests_and_parameters_pass),
		cmocka_unit_test(a_dockerfile_is_the_same_however_it_was_saved),
		cmocka_unit_test(the_engine_is_left_nothing_to_fetch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
