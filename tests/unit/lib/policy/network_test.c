#include "rules/destination.h"
#include "rules/find_rule.h"
#include "support/scene.h"

#include "support/testing.h"

static bool reaches(const char *endpoint)
{
	uint8_t address[16];
	uint16_t port;

	assert_int_equal(endpoint_parse(endpoint, address, &port, &scene.error), 0);
	const struct address_rule *rule = find_address_rule(&scene.policy, address, port);
	return rule && !rule->deny;
}

TEST(base_reaches_nothing)
{
	assert_int_equal(scene_resolve(), 0);
	assert_int_equal(scene.policy.addresses.count, 0);
	assert_int_equal(scene.policy.listen.count, 0);
}

TEST(ranges_and_ports_have_exact_edges)
{
	scene_load("network:\n"
		   "  allow: [192.0.2.0/25:5432-5433, 198.51.100.7, '[2001:db8::/33]:*', "
		   "LocalHost:81]\n"
		   "  deny: 192.0.2.9:5433\n");
	assert_true(reaches("192.0.2.127:5432"));
	assert_true(reaches("[::ffff:192.0.2.0]:5433"));
	assert_false(reaches("192.0.2.128:5432"));
	assert_false(reaches("192.0.2.1:5431"));
	assert_false(reaches("192.0.2.1:5434"));
	assert_true(reaches("192.0.2.9:5432"));
	assert_false(reaches("192.0.2.9:5433"));
	assert_true(reaches("198.51.100.7:80"));
	assert_true(reaches("198.51.100.7:443"));
	assert_false(reaches("198.51.100.7:81"));
	assert_true(reaches("[2001:db8:7fff::1]:65535"));
	assert_false(reaches("[2001:db8:8000::1]:1"));
	assert_true(reaches("127.9.9.9:81"));
	assert_true(reaches("[::1]:81"));
	assert_false(reaches("localhost:82"));
}

TEST(the_families_stay_apart)
{
	scene_load("network: {allow: ['[::/0]:1', 0.0.0.0/0:2]}");
	assert_true(reaches("[2001:db8::1]:1"));
	assert_false(reaches("192.0.2.1:1"));
	assert_true(reaches("192.0.2.1:2"));
	assert_false(reaches("[2001:db8::1]:2"));
}

TEST(a_denial_without_a_port_covers_every_port)
{
	scene_load("network: {allow: '192.0.2.0/24:*', deny: 192.0.2.9}");
	assert_false(reaches("192.0.2.9:443"));
	assert_false(reaches("192.0.2.9:22"));
	assert_true(reaches("192.0.2.8:22"));
}

TEST(the_host_flag_takes_the_same_text)
{
	strlist_add(&scene.request.hosts, "192.0.2.4:2222");
	assert_int_equal(scene_resolve(), 0);
	assert_true(reaches("192.0.2.4:2222"));
	assert_string_equal(scene.policy.addresses.items[0].source.origin, "--host");
	strlist_add(&scene.request.hosts, "192.0.2.4:0");
	assert_int_equal(scene_resolve(), -EINVAL);
	assert_contains(scene.error.text, "--host: \"0\" is not a port");
}

TEST(mistakes_come_with_their_fix)
{
	static const char *const cases[][2] = {
		{ "192.0.2.4/24", "write 192.0.2.0/24 for the range, or 192.0.2.4" },
		{ "[2001:db8::1/32]", "write 2001:db8::/32" },
		{ "192.0.2.0/33", "from 0 to 32" },
		{ "192.0.2.256", "is not an address" },
		{ "192.0.2.04", "is not an address" },
		{ "192.0.2.*", "192.0.2.0/24" },
		{ "[fe80::1%eth0]", "is not an address" },
		{ "2001:db8::1:443", "brackets" },
		{ "[::1", "write IPv6 like" },
		{ "[::1]443", "write IPv6 like" },
		{ "0.0.0.0:80", "0.0.0.0/0" },
		{ "[::]", "localhost" },
		{ "192.0.2.4:", "not a port" },
		{ "192.0.2.4:65536", "not a port" },
		{ "192.0.2.4:80,443", "not a port" },
		{ "192.0.2.4:9-8", "write 8-9" },
		{ "https://192.0.2.4:8443/x", "host and port: 192.0.2.4:8443" },
	};
	struct destination destination;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(destination_parse(cases[i][0], &destination, &scene.error) < 0);
		assert_contains(scene.error.text, cases[i][1]);
	}
}

TEST(an_endpoint_is_one_address_and_one_port)
{
	static const char *const bad[] = { "192.0.2.4", "192.0.2.4:1-2", "192.0.2.0/24:1",
					   "::1:2" };
	static const char *const good[] = { "192.0.2.4:22", "[2001:db8::4]:65535" };
	uint8_t address[16];
	uint16_t port;

	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_true(endpoint_parse(bad[i], address, &port, &scene.error) < 0);
	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_int_equal(endpoint_parse(good[i], address, &port, &scene.error), 0);
		assert_text(endpoint_format(address, port), good[i]);
	}
}

TEST(listen_and_sockets_are_resolved)
{
	strlist_add(&scene.request.environment, "AGENT=@agent");
	scene_load("network: {listen: [8080, 9000-9009], sockets: [db.sock, '${env:AGENT}']}");
	assert_int_equal(scene.policy.listen.count, 2);
	assert_int_equal(scene.policy.listen.items[1].first, 9000);
	assert_int_equal(scene.policy.listen.items[1].last, 9009);
	assert_non_null(
		find_path_rule(&scene.policy, RULE_SOCKET, scene_path("work/db.sock"), false));
	assert_non_null(find_path_rule(&scene.policy, RULE_SOCKET, "@agent", false));
	assert_null(
		find_path_rule(&scene.policy, RULE_SOCKET, scene_path("work/other.sock"), false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(base_reaches_nothing),
		SCENE_TEST(ranges_and_ports_have_exact_edges),
		SCENE_TEST(the_families_stay_apart),
		SCENE_TEST(a_denial_without_a_port_covers_every_port),
		SCENE_TEST(the_host_flag_takes_the_same_text),
		SCENE_TEST(mistakes_come_with_their_fix),
		SCENE_TEST(an_endpoint_is_one_address_and_one_port),
		SCENE_TEST(listen_and_sockets_are_resolved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
