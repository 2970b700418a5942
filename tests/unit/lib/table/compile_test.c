

#include "base/buffer.h"
#include "rules/destination.h"
#include "table/compile.h"
#include "table/lookup.h"

#include "support/testing.h"

#define ROOT "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
#define WRITABLE (RIGHT_READ | RIGHT_WRITE)

static struct policy policies[2];
static struct mounts mounts;
static struct u32_array table;
static struct error error;

static int clear(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(policies); i++)
		policy_done(&policies[i]);
	mounts_done(&mounts);
	u32_array_done(&table);
	return 0;
}

static struct path_rule *add_to(int layer, enum rule_kind kind, const char *pattern)
{
	ARRAY_PUSH(&policies[layer].paths,
		   (struct path_rule){ .kind = kind, .pattern = xstrdup(pattern) });
	return &policies[layer].paths.items[policies[layer].paths.count - 1];
}

static struct path_rule *add(enum rule_kind kind, const char *pattern)
{
	return add_to(0, kind, pattern);
}

static void add_address(int layer, bool deny, const char *text)
{
	struct destination parsed;

	assert_int_equal(destination_parse(text, &parsed, &error), 0);
	struct address_rule rule = { .deny = deny,
				     .prefix = parsed.ranges[0].prefix,
				     .ports = parsed.ports[0] };
	memcpy(rule.address, parsed.ranges[0].address, sizeof(rule.address));
	ARRAY_PUSH(&policies[layer].addresses, rule);
}

static int try_compile(const char *mountinfo, size_t layers)
{
	assert_int_equal(mounts_parse(&mounts, mountinfo, ""), 0);
	return table_add_stage(&table, &(struct layers){ { &policies[0], &policies[1] }, layers },
			       &mounts, (struct stage_options){ 0 }, &error);
}

static void compile(const char *mountinfo, size_t layers)
{
	assert_int_equal(try_compile(mountinfo, layers), 0);
}

static struct lookup look_up(const char *path)
{
	return table_lookup_path(&table, &mounts, path);
}

static unsigned int rights(const char *path)
{
	return look_up(path).cursor.as_file & ~RIGHT_WAYPOINT;
}

static bool may_move_folder(const char *from, const char *to)
{
	const struct lookup source = look_up(from), destination = look_up(to);

	return keeps_rights(&source.cursor, &destination.cursor, S_IFDIR, false);
}

static uint32_t verdict(const char *text)
{
	const struct table opened = table_open(&table);
	struct endpoint to;
	uint16_t port;

	assert_int_equal(endpoint_parse(text, (uint8_t *)to.address, &port, &error), 0);
	to.port = port;
	return match_endpoint(&opened, &to);
}

TEST(restrictions_beat_grants_and_exceptions_narrow_only_their_own_rule)
{
	add(RULE_WRITE, "/w");
	strlist_add(&add(RULE_DENY, "/w/**/*.pem")->except, "/w/tests");
	add(RULE_PROTECT, "/w/tests/fixed.pem");
	add(RULE_DENY, "/w/**/.env")->files_only = true;
	add(RULE_HIDE, "/**/s?cret");
	compile(ROOT, 1);
	assert_int_equal(rights("/w/a/b.pem.txt"), WRITABLE);
	assert_int_equal(rights("/w/a/.pem/x"), RIGHT_DENY);
	assert_int_equal(rights("/w/tests/a.pem"), WRITABLE);
	assert_int_equal(rights("/w/tests/fixed.pem"), RIGHT_READ | RIGHT_PROTECT);
	assert_int_equal(rights("/w/a/.env"), RIGHT_DENY);
	assert_int_equal(rights("/w/a/.env/bin/python"), WRITABLE);
	assert_int_equal(rights("/w/s\xc3\xa9"
				"cret/x"),
			 RIGHT_HIDE);
	assert_int_equal(rights("/wx"), 0);
}

TEST(a_file_with_two_names_has_the_restrictions_of_both)
{
	add(RULE_WRITE, "/home/dev/w");
	add(RULE_DENY, "/home/dev/w/**/.env");
	add(RULE_READ, "/mnt/disk");
	add(RULE_HIDE, "/mnt/disk/@home/dev/w/notes");
	compile(ROOT "2 1 0:42 /@home /home rw - btrfs /dev/b rw\n"
		     "3 1 0:42 / /mnt/disk rw - btrfs /dev/b rw\n"
		     "4 2 0:43 / /home/dev/w/a\\040b rw shared:1 - tmpfs tmpfs rw\n",
		1);
	assert_int_equal(rights("/mnt/disk/@home/dev/w/x/.env"), RIGHT_DENY);
	assert_int_equal(rights("/home/dev/w/notes"), RIGHT_HIDE);
	assert_int_equal(rights("/home/dev/w/other"), WRITABLE);
	assert_int_equal(rights("/home/dev/w/a b/.env"), RIGHT_DENY);
	assert_int_equal(rights("/home/dev/w/a b/file"), WRITABLE);
	assert_int_equal(rights("/home/other"), RIGHT_READ);
}

TEST(folders_move_freely_unless_rights_beneath_would_change)
{
	add(RULE_WRITE, "/w");
	add(RULE_WRITE, "/w/redundant/rule");
	add(RULE_WRITE, "/cache");
	add(RULE_PROTECT, "/w/.git/config");
	add(RULE_DENY, "/w/**/.env")->files_only = true;
	add(RULE_DENY, "/cache/**/.env")->files_only = true;
	compile(ROOT, 1);
	assert_true(may_move_folder("/w/a", "/w/b/c"));
	assert_true(may_move_folder("/w/redundant", "/w/b"));
	assert_true(may_move_folder("/w/venv", "/w/.env"));
	assert_true(may_move_folder("/w/a", "/cache/a"));
	assert_false(may_move_folder("/w/.git", "/w/git"));
	assert_true(look_up("/w/.git").cursor.as_file & RIGHT_WAYPOINT);
	assert_false(look_up("/w/redundant").cursor.as_file & RIGHT_WAYPOINT);
}

TEST(a_filesystem_that_folds_case_is_judged_only_where_names_do_not_matter)
{
	policies[0].workspace = xstrdup("/usb/w");
	add(RULE_READ, "/photos");
	add(RULE_WRITE, "/usb/w");
	compile(ROOT
		"2 1 8:17 / /photos rw - vfat /dev/b rw\n3 1 8:33 / /usb rw - vfat /dev/c rw\n",
		1);
	assert_int_equal(look_up("/photos/a/b").unknown, 0);
	assert_int_equal(rights("/photos/a/b"), RIGHT_READ);
	assert_int_equal(look_up("/usb/w/a").cause, CAUSE_OPAQUE_NAMES);
	assert_int_equal(table_check_usable(&table, &policies[0], &mounts, &error), -EOPNOTSUPP);
	assert_contains(error.text, "is on vfat");
}

TEST(layers_allow_only_what_all_of_them_do)
{
	add_to(0, RULE_WRITE, "/w");
	add_to(0, RULE_READ, "/mine");
	add_to(0, RULE_EXEC_ALLOW, "/w/bin");
	policies[0].exec_listed = true;
	add_to(1, RULE_READ, "/w");
	add_to(1, RULE_WRITE, "/w/*/out");
	add_to(1, RULE_DENY, "/w/**/*.key");
	add_address(0, false, "192.0.2.0/24:22");
	add_address(1, false, "192.0.2.4:20-30");
	compile(ROOT, 2);
	assert_int_equal(rights("/w/a"), RIGHT_READ);
	assert_int_equal(rights("/w/a/out/b"), WRITABLE);
	assert_int_equal(rights("/w/a/out/b.key"), RIGHT_DENY);
	assert_int_equal(rights("/w/bin/tool"), RIGHT_READ | RIGHT_EXEC);
	assert_int_equal(rights("/mine"), 0);
	assert_true(look_up("/tmp").cursor.as_folder & RIGHT_SHARED);
	assert_int_equal(verdict("192.0.2.4:22"), PORT_ALLOW);
	assert_int_equal(verdict("192.0.2.4:23"), 0);
	assert_int_equal(verdict("192.0.2.5:22"), 0);
}

TEST(addresses_nest_and_ipv6_ranges_leave_ipv4_out)
{
	add_address(0, false, "192.0.2.0/24:100-200");
	add_address(0, true, "192.0.2.128/25:150");
	add_address(0, false, "192.0.2.255:65535");
	add_address(0, false, "[::/0]:443");
	compile(ROOT, 1);
	assert_int_equal(verdict("192.0.2.127:150"), PORT_ALLOW);
	assert_int_equal(verdict("192.0.2.128:150"), PORT_DENY);
	assert_int_equal(verdict("192.0.2.255:151"), PORT_ALLOW);
	assert_int_equal(verdict("192.0.2.255:65535"), PORT_ALLOW);
	assert_int_equal(verdict("192.0.3.0:150"), 0);
	assert_int_equal(verdict("192.0.2.1:201"), 0);
	assert_int_equal(verdict("[2001:db8::1]:443"), PORT_ALLOW);
	assert_int_equal(verdict("192.0.2.1:443"), 0);
}

TEST(the_stated_numbers_of_rules_and_patterns_fit)
{
	add(RULE_READ, "/w");
	for (int i = 0; i < LIMIT_PATH_RULES - LIMIT_PATTERN_RULES; i++) {
		AUTO_FREE char *path =
			xasprintf("/w/package-%d/file-%x.txt", i / 7, i * 2654435761U);

		add(RULE_WRITE, path);
	}
	for (int i = 0; i < LIMIT_PATTERN_RULES; i++) {
		static const char *const starts[] = { "**/*.kind", "**/*word", "**/name",
						      "dir/**/*.x" };
		AUTO_FREE char *pattern =
			xasprintf("/w/%s%d%s", starts[i % 4], i, i % 4 == 1 ? "-*" : "");

		add(RULE_DENY, pattern);
	}
	compile(ROOT, 1);
	assert_int_equal(rights("/w/package-0/file-9e3779b1.txt"), WRITABLE);
	assert_int_equal(rights("/w/package-1/file-9e3779b1.txt"), RIGHT_READ);
	assert_int_equal(rights("/w/package-5/my-word197-list"), RIGHT_DENY);
	assert_int_equal(rights("/w/package-5/my-word198-list"), RIGHT_READ);
}

TEST(restrictions_that_multiply_each_other_are_split_into_overflows)
{
	add(RULE_WRITE, "/w");
	for (int i = 0; i < 60; i++) {
		AUTO_FREE char *pattern = xasprintf("/w/**/*.e%dx", i);

		strlist_adopt(&add(i % 2 ? RULE_HIDE : RULE_DENY, pattern)->except,
			      xasprintf("/w/**/t%d", i));
	}
	add(RULE_PROTECT, "/w/**/.tool/settings");
	compile(ROOT, 1);
	assert_in_range(table_header(&table)->overflow_count, 2, TABLE_OVERFLOWS);
	assert_int_equal(rights_verdict(rights("/w/a/b.e0x"), RIGHT_READ), -EACCES);
	assert_int_equal(rights_verdict(rights("/w/t0/b.e59x/c"), RIGHT_READ), -ENOENT);
	assert_int_equal(rights("/w/a/t59/b.e59x"), WRITABLE);
	assert_int_equal(rights("/w/a/b.e60x"), WRITABLE);
	assert_true(look_up("/w/a/.tool").cursor.as_file & RIGHT_WAYPOINT);
	assert_true(may_move_folder("/w/a", "/w/b/c"));
	assert_true(may_move_folder("/w/t30/a", "/w/b/t30"));
	assert_false(may_move_folder("/w/a", "/w/t30"));
	assert_false(may_move_folder("/w/t0", "/w/t59"));
}

TEST(patterns_that_reach_the_whole_workspace_are_the_last_to_be_split_off)
{
	policies[0].workspace = xstrdup("/w");
	add(RULE_WRITE, "/w");
	for (int i = 0; i < 200; i++) {
		AUTO_FREE char *local = xasprintf("/w/part%d/*.key%d", i, i);
		AUTO_FREE char *broad = xasprintf("/w/**/.%x", i % 20 * 2654435761U);

		add(RULE_DENY, local);
		add(RULE_DENY, broad);
	}
	compile(ROOT, 1);
	assert_int_equal(rights("/w/part7/a.key7"), WRITABLE | RIGHT_DENY);
	assert_int_equal(rights("/w/part8/a.key7"), WRITABLE);
	assert_int_equal(table_header(&table)->overflow_count, 1);
	table_header(&table)->overflow_count = 0;
	assert_int_equal(rights("/w/part7/a.key7"), WRITABLE);
	assert_int_equal(rights("/w/part7/.9e3779b1"), RIGHT_DENY);
}

TEST(patterns_that_blow_up_are_refused)
{
	add(RULE_DENY, "/w/*a????????????????????????");
	assert_int_equal(try_compile(ROOT, 1), -E2BIG);
	assert_contains(error.text, "too complex");
}

TEST(a_path_past_the_depth_limit_is_in_doubt)
{
	AUTO_BUFFER struct buffer path = { 0 };

	add(RULE_READ, "/");
	add(RULE_DENY, "/**/.env");
	compile(ROOT, 1);
	for (int depth = 0; depth < LIMIT_PATH_DEPTH; depth++)
		buffer_add_text(&path, "/d");
	assert_int_equal(look_up(path.data).unknown, 0);
	buffer_add_text(&path, "/d");
	assert_int_equal(look_up(path.data).cause, CAUSE_TOO_DEEP);
}

TEST(a_damaged_mountinfo_is_refused)
{
	assert_int_equal(mounts_parse(&mounts, "1 0 8:1 / /\n", ""), -EINVAL);
	assert_int_equal(mounts_parse(&mounts,
				      "1 0 0:4 net:[4026531840] /run/netns/a rw - nsfs nsfs rw\n",
				      ""),
			 0);
	assert_int_equal(mounts.count, 0);
}

#define CASE(name) cmocka_unit_test_teardown(name, clear)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(restrictions_beat_grants_and_exceptions_narrow_only_their_own_rule),
		CASE(a_file_with_two_names_has_the_restrictions_of_both),
		CASE(folders_move_freely_unless_rights_beneath_would_change),
		CASE(a_filesystem_that_folds_case_is_judged_only_where_names_do_not_matter),
		CASE(layers_allow_only_what_all_of_them_do),
		CASE(addresses_nest_and_ipv6_ranges_leave_ipv4_out),
		CASE(the_stated_numbers_of_rules_and_patterns_fit),
		CASE(restrictions_that_multiply_each_other_are_split_into_overflows),
		CASE(patterns_that_reach_the_whole_workspace_are_the_last_to_be_split_off),
		CASE(patterns_that_blow_up_are_refused),
		CASE(a_path_past_the_depth_limit_is_in_doubt),
		CASE(a_damaged_mountinfo_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
