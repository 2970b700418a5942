#include "policy/parse/parse.h"

#include "cgfence/limits.h"

#include "support/testing.h"

static struct error error;

/* The path rules as "KEY TEXT;...", or NULL. */
static char *outline_of(const void *text, size_t length)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct buffer outline = { 0 };

	buffer_add(&bytes, text, length);
	if (policy_file_parse("p.yaml", &bytes, &file, &error) < 0)
		return NULL;
	FOR_EACH(entry, &file.lists[LIST_PATHS])
		buffer_printf(&outline, "%s %s;", entry->key, entry->source.text);
	return buffer_take(&outline);
}

static char *outline(const char *text)
{
	return outline_of(text, strlen(text));
}

static void check_error(const char *text, const char *place, const char *fix)
{
	AUTO_FREE char *parsed = outline(text);
	AUTO_FREE char *start = xasprintf("p.yaml:%s", place);

	if (parsed)
		fail_msg("accepted: %.200s", text);
	assert_contains(error.text, start);
	assert_contains(error.text, fix);
}

TEST(files_load_the_same_however_they_are_saved)
{
	static const char *const forms[] = {
		"version: 1\nfiles:\n  read:\n    - a\n",
		"\xef\xbb\xbfversion: 1\r\nfiles:\r\n  read:\r\n  - a\r\n",
		"---\nversion: '1'\nfiles:\n  read: a # one\n  write:\n  hide: []\nenv:\n...\n",
		"{\"files\": {\"read\": [{\"path\": \"a\"}], \"deny\": null}, \"network\": []}",
		"without: &mine [a]\nmode: Audit\nfiles: {read: *mine}",
		("files:\n  read:\n    path: a\n    type: file\n    except: b\n"
		 "    reason: |\n      Why.\n"),
	};

	for (size_t i = 0; i < COUNT_OF(forms); i++)
		assert_text(outline(forms[i]), "read a;");
}

static char *outline_of_utf16(const char *latin1, bool big_endian, bool marked)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (marked)
		buffer_add_text(&bytes, big_endian ? "\xfe\xff" : "\xff\xfe");
	for (; *latin1; latin1++)
		buffer_add(&bytes, (char[]){ 0, *latin1, 0 } + !big_endian, 2);
	return outline_of(bytes.data, bytes.length);
}

TEST(utf16_loads_and_gets_the_same_hints)
{
	for (int form = 0; form < 4; form++) {
		assert_text(outline_of_utf16("files:\r\n  read: \xe9\r\n", form & 1, form & 2),
			    "read \xc3\xa9;");
		assert_null(
			outline_of_utf16("files:\r\n  deny: [\xe9, **/.env]", form & 1, form & 2));
		assert_contains(error.text, "p.yaml:2:13: ");
		assert_contains(error.text, "\"**/.env\"");
	}
}

TEST(yaml_traps_get_a_place_and_a_fix)
{
	static const char *const cases[][3] = {
		{ "files:\n  deny:\n    - **/.env\n", "3:7: ", "in quotes: \"**/.env\"" },
		{ "network:\n  allow: [*.example.org]\n",
		  "2:11: ", "in quotes: \"*.example.org\"" },
		{ "env: {drop: [*_TOKEN]}", "1:14: ", "in quotes: \"*_TOKEN\"" },
		{ "files:\n  read: [${tmp}/x]\n", "2:10: ", "in quotes: \"${tmp}/x\"" },
		{ "network:\n  sockets:\n    - @bus\n", "3:7: ", "in quotes: \"@bus\"" },
		{ "network:\n  allow:\n    - [2001:db8::1]:443\n",
		  "3:7: ", "\"[2001:db8::1]:443\"" },
		{ "network:\n  allow:\n    - [2001:db8::1]\n", "3:7: ", "IPv6 in quotes" },
		{ "network:\n  allow:\n    - localhost: 80\n", "3:7: ", "without spaces" },
		{ "files:\n  read: [~]\n", "2:10: ", "\"~\"" },
		{ "files:\n  read: ~\n", "2:9: ", "\"~\"" },
		{ "files:\n\tread: a\n", "2:1: ", "use spaces" },
		{ "files:\n  read:\n    - a\n  \t- b\n", "4:3: ", "use spaces" },
		{ "files:\n  deny:\n    a\n    b\n", "3:5: ", "start each item" },
		{ "files:\n  deny: a, b\n", "2:9: ", "[a, b]" },
		{ "files:\n  deny:\n    - #x\n", "3:", "empty value" },
		{ "files:\n  deny:\n    - !keep\n", "3:7: ", "`except`" },
		{ "files:\n  deny: \xe2\x80\x9c"
		  "a\xe2\x80\x9d\n",
		  "2:9: ", "curly" },
		{ "files:\n  deny: \"a\\qb\"\n", "2:", "single quotes" },
		{ "files:\n  deny: \"a\\0b\"\n", "2:9: ", "NUL" },
		{ "files:\n  deny: caf\xe9 x\n", "2:", "UTF-8" },
		{ "files:\n  deny: [a\nmode: audit\n", "3:", "starts on line 2" },
		{ "files: a: b\n", "1:9: ", "check the indentation" },
		{ "files: {deny: [[a]]}", "1:16: ", "in quotes" },
		{ "version:\xc2\xa0"
		  "1\nmode: audit\n",
		  "1:9: ", "no-break space" },
		{ "files:\n  deny: .env\xc2\xa0\n", "2:9: ", "no-break space" },
		{ "files:\n\xc2\xa0 deny: a\n", "2:1: ", "no-break space" },
		{ "```yaml\nversion: 1\n```\n", "1:1: ", "Markdown" },
		{ "[a]: b", "1:1: ", "as a key" },
		{ "mode: audit\n---\nmode: enforce\n", "2:1: ", "second document" },
		{ "mode: audit\nenv:\nmode: audit\n", "3:1: ", "one on line 1" },
		{ "files: &a {read: *a}", "1:18: ", "alias" },
		{ "# nothing\n", "1:1: ", "version: 1" },
		{ "- a\n", "1:1: ", "KEY: VALUE" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		check_error(cases[i][0], cases[i][1], cases[i][2]);
}

TEST(wrong_keys_and_values_get_a_place_and_a_fix)
{
	static const char *const cases[][3] = {
		{ "flies: {}", "1:1: ", "did you mean `files`?" },
		{ "files:\n  Read: a", "2:3: ", "did you mean `read`?" },
		{ "files:\nread: a", "2:1: ", "under `files:`" },
		{ "files:\n  network: a", "2:3: ", "top level" },
		{ "files:\n  banana: a", "2:3: ", "read, list, write, protect, deny, hide" },
		{ "files: [a]", "1:8: ", "KEY: VALUE" },
		{ "files: {deny: {paht: a}}", "1:16: ", "did you mean `path`?" },
		{ "files: {deny: {type: file}}", "1:15: ", "add `path" },
		{ "files: {deny: {path: a, type: dir}}", "1:31: ", "`file`" },
		{ "files: {deny: {path: a, reason: [x]}}", "1:33: ", "one text" },
		{ "files: {deny: {path: a, except: 'b**'}}", "1:33: ", "whole name" },
		{ "files: {deny: a**b}", "1:15: ", "whole name" },
		{ "files: {deny: a/*/../b}", "1:15: ", "follows a wildcard" },
		{ "files: {deny: a/**/..}", "1:15: ", "follows a wildcard" },
		{ "files: {deny: ''}", "1:15: ", "empty value" },
		{ "files: {deny: ~bob/x}", "1:15: ", "only ~/" },
		{ "files: {deny: $HOME/x}", "1:15: ", "${env:HOME}" },
		{ "files: {deny: '${HOME}/x'}", "1:15: ", "${env:HOME}" },
		{ "files: {deny: '${tmp/x'}", "1:15: ", "not closed" },
		{ "files: {deny: '${env:}'}", "1:15: ", "${env:NAME}" },
		{ "files: {deny: 'a/${git_dirs}'}", "1:15: ", "only at the start" },
		{ "network: {sockets: '@a*'}", "1:20: ", "without wildcards" },
		{ "network: {listen: [http]}", "1:20: ", "not a port" },
		{ "env: {keep: A=1}", "1:13: ", "name alone" },
		{ "env: {set: [A=1]}", "1:12: ", "{NAME: " },
		{ "env: {set: {A: }}", "1:", "write \"\"" },
		{ "env: {set: {A: '${x}'}}", "1:16: ", "unknown variable" },
		{ "mode: on", "1:7: ", "enforce or audit" },
		{ "novelty: 1\nversion: 2", "2:10: ", "upgrade" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		check_error(cases[i][0], cases[i][1], cases[i][2]);
}

static char *repeated(const char *start, const char *item, int count)
{
	struct buffer text = { 0 };

	buffer_add_text(&text, start);
	while (count--)
		buffer_add_text(&text, item);
	return buffer_take(&text);
}

static void check_limit(const char *start, const char *item, int most, const char *complaint)
{
	AUTO_FREE char *full = repeated(start, item, most);
	AUTO_FREE char *past = repeated(start, item, most + 1);
	AUTO_FREE char *parsed = outline(full);

	assert_non_null(parsed);
	check_error(past, "", complaint);
}

TEST(each_limit_can_be_used_in_full_and_no_further)
{
	check_limit("files:\n read:\n", " - a\n", LIMIT_PATH_RULES, "10003:4: more than 10000");
	check_limit("files:\n read:\n", " - a*\n", LIMIT_PATTERN_RULES, "more than 200");
	check_limit("files:\n read:\n", " - {path: a, except: b}\n", LIMIT_PATTERN_RULES,
		    "more than 200");
	check_limit("network:\n deny: localhost\n allow:\n", " - localhost\n",
		    LIMIT_DESTINATIONS - 1, "destinations");
	check_limit("files:\n read: /", "a", 255, "255 bytes");
	check_limit("files:\n read: ", "/a", LIMIT_PATH_DEPTH, "512 names");
	check_limit("files:\n read: ", "/aaaaaaaaaaaa", 315, "4095 bytes");
	check_limit("files:\n read:\n  path: a\n  reason: ", "a", LIMIT_REASON_BYTES, "1024 bytes");
}

TEST(deep_nesting_and_alias_bombs_are_refused)
{
	AUTO_FREE char *deep = repeated("a: ", "[", LIMIT_POLICY_BYTES - 3);
	AUTO_BUFFER struct buffer bomb = { 0 };
	AUTO_BUFFER struct buffer tower = { 0 };

	check_error(deep, "1:19: ", "nested more than 16 deep");
	buffer_add_text(&bomb, "- &a0 text\n");
	buffer_add_text(&tower, "- &a0 text\n");
	for (int level = 0; level < 20; level++) {
		buffer_printf(&bomb, "- &a%d [", level + 1);
		for (int i = 0; i < 10; i++)
			buffer_printf(&bomb, "*a%d,", level);
		buffer_add_text(&bomb, "]\n");
		buffer_printf(&tower, "- &a%d [*a%d]\n", level + 1, level);
	}
	check_error(bomb.data, "7:", "aliases expand");
	check_error(tower.data, "17:", "nested more than 16 deep");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_load_the_same_however_they_are_saved),
		cmocka_unit_test(utf16_loads_and_gets_the_same_hints),
		cmocka_unit_test(yaml_traps_get_a_place_and_a_fix),
		cmocka_unit_test(wrong_keys_and_values_get_a_place_and_a_fix),
		cmocka_unit_test(each_limit_can_be_used_in_full_and_no_further),
		cmocka_unit_test(deep_nesting_and_alias_bombs_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
