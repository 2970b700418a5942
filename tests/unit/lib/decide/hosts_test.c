#include "base/buffer.h"
#include "decide/hosts.h"
#include "explain/hosts.h"
#include "ip/address.h"
#include "ip/hosts_file.h"
#include "support/scene.h"

#include "support/testing.h"

#define LATER (END_OF_TIME - 1)

static const char *const marks[] = {
	[PORT_ACTION_GATEWAY] = "w", [PORT_ACTION_AUDITED] = "?", [PORT_ACTION_DENIED] = "!"
};

/* Each run as FIRST-LAST, with the mark of its port action. `parent` may be NULL. */
static char *runs_of(const struct policy *parent, const char *name, struct opening opening)
{
	struct host_layer items[] = { { &scene.policy, LAYER_OWN },
				      parent && parent->is_ceiling
					      ? layer_of_ceiling(parent)
					      : (struct host_layer){ parent, LAYER_PARENT } };
	const struct host_layers layers = { items, parent ? 2 : 1, 2 };
	AUTO_HOST_MATCHES struct host_matches rules = host_matches_find(&layers, name);
	struct resolved ports = { 0 };
	struct buffer text = { 0 };

	opening.deadline = END_OF_TIME;
	if (host_open_ports(&rules, opening, &ports) < 0)
		return xstrdup("too many");
	for (const struct resolved_ports *run = ports.runs;
	     run < ports.runs + LIMIT_PORT_RUNS && run->deadline; run++)
		buffer_printf(&text, "%u-%u%s%s ", run->first, run->last,
			      marks[run->port_action] ?: "", run->deadline == LATER ? "t" : "");
	return buffer_take(&text);
}

static const struct opening plain;

TEST(web_ports_go_through_the_gateway)
{
	scene_load("network:\n"
		   "  allow: ['*.a.example:*', {host: 'x.a.example:8443', methods: GET}]\n"
		   "  deny: x.a.example:22\n"
		   "secrets: {env: T, hosts: 'x.a.example:9000'}\n");
	assert_text(runs_of(NULL, "y.a.example", plain), "1-79 80-80w 81-442 443-443w 444-65535 ");
	assert_text(runs_of(NULL, "x.a.example", plain),
		    "1-21 23-79 80-80w 81-442 443-443w 444-8442 8443-8443w 8444-8999 9000-9000w "
		    "9001-65535 ");
	assert_text(runs_of(NULL, "y.a.example", (struct opening){ .web_only = true }),
		    "80-80w 443-443w ");
	assert_text(runs_of(NULL, "a.example", plain), "");
}

TEST(every_layer_has_to_agree_and_the_first_deadline_holds)
{
	AUTO_POLICY struct policy parent = { 0 };

	scene_load("network: {allow: [{host: 'a.example:20-30', private: true}]}");
	policy_copy(&scene.policy, &parent);
	parent.hosts.items[0].expires = LATER;
	scene_load("network: {allow: [a.example:25-40, {host: 'a.example:22', private: true}]}");
	assert_text(runs_of(&parent, "a.example", plain), "22-22t 25-30t ");
	assert_text(runs_of(&parent, "a.example", (struct opening){ .is_private = true }),
		    "22-22t ");
	parent.hosts.items[0].expires = 1;
	assert_text(runs_of(&parent, "a.example", plain), "");
}

static void load_ceiling(struct policy *ret, const char *text, unsigned int unlisted)
{
	scene_load(text);
	policy_done(ret);
	policy_copy(&scene.policy, ret);
	ret->is_ceiling = true;
	ret->unlisted = unlisted;
}

TEST(audit_mode_opens_only_what_the_ceiling_allows)
{
	AUTO_POLICY struct policy ceiling = { 0 };

	load_ceiling(&ceiling, "network: {allow: ['a.example:20-30', 'a.example:443']}", 0);
	scene_load("mode: audit\nnetwork: {allow: ['a.example:25-40']}");
	assert_text(runs_of(&ceiling, "a.example", plain), "20-24? 25-30 443-443w ");
	load_ceiling(&ceiling, "network: {deny: ['a.example:22', 'a.example:80']}", UNLISTED_HOSTS);
	scene_load("mode: audit");
	assert_text(runs_of(&ceiling, "a.example", plain), "22-22! 80-80! 443-443w ");
}

TEST(a_trial_opens_and_closes_nothing)
{
	AUTO_POLICY struct policy trial = { 0 };

	load_ceiling(&trial, "network: {allow: ['a.example:20-30']}", 0);
	trial.audit = true;
	scene_load("network: {allow: ['a.example:25-40', 'a.example:443']}");
	assert_text(runs_of(&trial, "a.example", plain), "25-30 31-40? 443-443w ");
}

TEST(the_limit_on_runs_is_exact)
{
	for (int count = LIMIT_PORT_RUNS; count <= LIMIT_PORT_RUNS + 1; count++) {
		AUTO_BUFFER struct buffer text = { 0 };

		buffer_add_text(&text, "network:\n  allow:\n");
		for (int i = 0; i < count; i++)
			buffer_printf(&text, "  - a.example:%d\n", 1000 + 2 * i);
		scene_load(text.data);
		AUTO_FREE char *runs = runs_of(NULL, "a.example", plain);
		assert_contains(runs, count > LIMIT_PORT_RUNS ? "too many" : "1030-1030");
	}
}

static bool is_private(const char *text)
{
	struct address address;

	assert_true(address_from_text(text, &address));
	return address_is_private(&address);
}

TEST(private_ranges_have_exact_edges)
{
	static const char *const inside[] = {
		"0.0.0.0",     "10.255.255.255", "100.64.0.0",      "100.127.255.255", "127.9.9.9",
		"169.254.0.1", "172.31.0.1",     "192.168.0.1",     "255.255.255.255", "::",
		"::1",         "fdff::1",        "::ffff:10.0.0.1", "64:ff9b::a00:1",  "fe80::1",
	};
	static const char *const outside[] = { "11.0.0.0",    "100.128.0.0",    "172.32.0.0",
					       "203.0.113.9", "64:ff9b::b00:1", "2001:db8:7::9" };

	for (size_t i = 0; i < COUNT_OF(inside); i++)
		assert_true(is_private(inside[i]));
	for (size_t i = 0; i < COUNT_OF(outside); i++)
		assert_false(is_private(outside[i]));
}

TEST(the_hosts_file_is_read_again_when_it_changes)
{
	AUTO(hosts_file_done) struct hosts_file file = { 0 };

	scene_file("hosts", "# a\n192.0.2.4\tA.example b # c\r\n0.0.0.0 ad.example\nx y\n::1 six");
	assert_true(hosts_file_refresh(&file, scene_path("hosts")));
	assert_false(hosts_file_refresh(&file, scene_path("hosts")));
	assert_int_equal(file.entries.count, 3);
	assert_string_equal(file.entries.items[0].name, "a.example");
	scene_shell("rm hosts");
	assert_true(hosts_file_refresh(&file, scene_path("hosts")));
	assert_int_equal(file.entries.count, 0);
}

static char *explained(const char *op, const char *target, const char *url)
{
	AUTO_DECISION struct decision decision = { 0 };

	assert_true(is_about_a_name(op, target));
	if (judge_by_name(&scene.policy, op, target, url, &decision, &scene.error) < 0)
		return xstrdup("error");
	return xasprintf("%s, %s", decision.allowed ? "yes" : (decision.answer ?: "EACCES"),
			 decision.rule ?: "no rule");
}

TEST(explain_knows_names)
{
	scene_load("network:\n"
		   "  allow: ['*.a.example', {host: b.example, methods: GET, paths: '/acme/**'}]\n"
		   "  deny: no.a.example\n");
	assert_text(explained("resolve", "X.a.example.", NULL), "yes, allow *.a.example");
	assert_text(explained("resolve", "no.a.example", NULL), "NXDOMAIN, deny no.a.example");
	assert_text(explained("connect", "x.a.example:443", NULL), "yes, allow *.a.example");
	assert_text(explained("connect", "x.a.example:22", NULL), "EACCES, no rule");
	assert_text(explained("send", "x.a.example:443", NULL), "EACCES, allow *.a.example");
	assert_text(explained("http", "https://b.example/acme/x?y", NULL), "yes, allow b.example");
	assert_text(explained("http", "post", "https://b.example/acme/x"), "403, allow b.example");
	assert_text(explained("http", "GET", "http://c.example/"), "NXDOMAIN, no rule");
	assert_text(explained("resolve", "*.a.example", NULL), "error");
	assert_false(is_about_a_name("connect", "192.0.2.4:22"));
	assert_false(is_about_a_name("connect", "/run/a.sock"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(web_ports_go_through_the_gateway),
		SCENE_TEST(every_layer_has_to_agree_and_the_first_deadline_holds),
		SCENE_TEST(audit_mode_opens_only_what_the_ceiling_allows),
		SCENE_TEST(a_trial_opens_and_closes_nothing),
		SCENE_TEST(the_limit_on_runs_is_exact),
		SCENE_TEST(private_ranges_have_exact_edges),
		SCENE_TEST(the_hosts_file_is_read_again_when_it_changes),
		SCENE_TEST(explain_knows_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
