#include <sys/stat.h>

#include "base/variables.h"
#include "cgfence/limits.h"
#include "policy/dotenv.h"
#include "policy/env_files.h"
#include "policy/environment.h"
#include "support/scene.h"

#include "support/testing.h"

#define FROM "env: {from: .env}\n"
#define BYTES(text) (&(struct buffer){ (char[]){ text }, sizeof(text) - 1, 0 })

static const char *look_up(void *context, const char *name)
{
	return variables_get(context, name);
}

static void assign(void *context, const char *name, const char *value)
{
	variables_set(context, name, value);
}

/* "A=1|B=2", or the error. */
static char *parsed(const struct buffer *bytes)
{
	AUTO_STRLIST struct strlist variables = { 0 };
	struct error error;

	if (dotenv_parse("f", bytes, &(struct dotenv_reader){ look_up, assign, &variables },
			 &error) < 0)
		return xstrdup(error.text);
	return strlist_join(&variables, "|");
}

static char *parsed_text(const char *text)
{
	return parsed(&(struct buffer){ (char *)text, strlen(text), 0 });
}

TEST(dialects)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "A=1\n\n# B=2\n  C = two words \t\nD=\nE\nexport F", "A=1|C=two words|D=" },
		{ "export A=1\nexport\tB='2'\nexport=3\nexported=4",
		  "A=1|B=2|export=3|exported=4" },
		{ "A: 1\na.b-c=2\nA=3", "a.b-c=2|A=3" },
		{ "A=1 # no\nB=a#b\nC= # no\nD=#fff\nE=\"1 # 2\" # no\nF='1'#no",
		  "A=1|B=a#b|C=|D=#fff|E=1 # 2|F=1" },
		{ "A=\"a\\nb\\t\\\"\\\\\\d\"\nB='a\\nb'\nC=a\\nb\nD=`a'\"`",
		  "A=a\nb\t\"\\\\d|B=a\\nb|C=a\\nb|D=a'\"" },
		{ "A='C:\\temp\\'\nB='it\\'s'\nC=it's\nD={\"a\": 1}\nE=a=b==",
		  "A=C:\\temp\\|B=it's|C=it's|D={\"a\": 1}|E=a=b==" },
		{ "A=\"1\n# 2\nB=3\"\nC='4\n\n5'", "A=1\n# 2\nB=3|C=4\n\n5" },
		{ "\xef\xbb\xbf"
		  "A=1\r\nB=\"2\r\n3\"\r\n\xef\xbb\xbf"
		  "C=\xc3\xa9\rD=5",
		  "A=1|B=2\n3|C=\xc3\xa9|D=5" },
		{ "A=1\nB=${A}2$A\nC=\"${A}\\${A}\"\nD='${A}'\nE=${NO}\nF=pa$NO$$(id)`id`$",
		  "A=1|B=121|C=1${A}|D=${A}|E=|F=pa$NO$$(id)`id`$" },
		{ "A=1\nE=\nB=${E:-x}${E-y}${NO-z}${A:-w}\nC=${NO:-${A}/a}", "A=1|E=|B=xz1|C=1/a" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_text(parsed_text(cases[i][0]), cases[i][1]);
	assert_text(parsed(BYTES("\xff\xfe"
				 "A\0=\0\xe9\0\r\0\n\0")),
		    "A=\xc3\xa9");
}

TEST(a_mistake_is_placed_and_not_repeated)
{
	static const char *const cases[][2] = {
		{ "A=1\nB=\"hunter2\n", "f:2: this value's quote is never closed" },
		{ "A='1\n2'\nB=\"a\"hunter2", "f:3: text follows" },
		{ "K=-----BEGIN KEY-----\nhunter2=\n-----END KEY-----",
		  "f:3: this is not NAME=VALUE" },
		{ "source hunter2", "f:1: this is not NAME=VALUE" },
		{ "1A=hunter2", "f:1: this is not NAME=VALUE" },
		{ "A=\xe2\x80\x9chunter2\xe2\x80\x9d", "f:1: these are curly quotes" },
		{ "A=${hunter2", "f:1: only ${NAME}" },
		{ "A=${B:?hunter2}", "f:1: only ${NAME}" },
	};
	AUTO_BUFFER struct buffer doubling = { 0 };
	AUTO_BUFFER struct buffer many = { 0 };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *error = parsed_text(cases[i][0]);

		assert_contains(error, cases[i][1]);
		assert_null(strstr(error, "hunter2"));
	}
	assert_text(parsed(BYTES("A=1\nB=\0")), "f:2: it holds a NUL byte; save it as UTF-8");
	for (int i = 0; i < 64; i++)
		buffer_add_text(&doubling, "A=x${A}${A}\n");
	AUTO_FREE char *too_long = parsed(&doubling);
	assert_contains(too_long, "f:17: this value");
	for (int i = 0; i < LIMIT_ENV_RULES; i++)
		buffer_add_text(&many, "A=1\n");
	assert_text(parsed(&many), "A=1");
	buffer_add_text(&many, "A=1\n");
	assert_text(parsed(&many), "f:1001: there are too many variables; remove some");
}

/* What the command gets under names of one letter. */
static char *given(const char *policy, char *const *own)
{
	AUTO_STRLIST struct strlist inherited = { 0 };
	AUTO_STRLIST struct strlist all = { 0 };
	AUTO_STRLIST struct strlist shown = { 0 };

	scene_load(policy);
	if (env_files_read(&scene.policy, own, &inherited, &scene.notes, &scene.error) < 0)
		return xstrdup(scene.error.text);
	policy_environment(&scene.policy, inherited.items, &all);
	FOR_EACH(entry, &all)
		if ((*entry)[1] == '=' || strstr(*entry, "hunter2"))
			strlist_add(&shown, *entry);
	return strlist_join(&shown, "|");
}

#define GIVEN(policy, ...) given(policy, (char *[]){ __VA_ARGS__ })

TEST(settings_get_in_and_secrets_do_not)
{
	scene_file("work/.env",
		   "A=1\nAPI_TOKEN=hunter2\nU=postgres://me:hunter2@db/x\nB=file\nC=file");
	scene_file("work/.env.local", "A=2");
	assert_text(
		GIVEN("env: {from: [.env, .env.local, .env.none], set: {C: set}}", "B=own", NULL),
		"B=own|A=2|C=set");
	assert_contains(scene_notes(), "~/work/.env.none: No such file");
	assert_text(GIVEN("env: {from: .env, keep: API_TOKEN, drop: [B, C]}", NULL),
		    "A=1|API_TOKEN=hunter2");
	assert_text(GIVEN(FROM, "A=https://me:word@own/", NULL), "A=1|B=file|C=file");
	assert_null(getenv("API_TOKEN"));
}

TEST(a_reference_brings_in_no_secret)
{
	scene_file("work/.env",
		   "DB_PASS=hunter2\nA=${DB_PASS}\nB=x$A\nC=${OWN_TOKEN}\nD=${NO:-$C}\n"
		   "E=${S}\nF=${SET_TOKEN}\nG=${EDITOR}");
	const char *policy = "env: {from: .env, keep: [C, D], set: {SET_TOKEN: fake}}\n"
			     "secrets: {env: S, hosts: a.example}";
	assert_text(GIVEN(policy, "OWN_TOKEN=hunter2", "S=own-secret", "SET_TOKEN=hunter2",
			  "EDITOR=vi", NULL),
		    "S=own-secret|F=fake|G=vi");
	assert_contains(scene_notes(),
			"leaves out A, B: the value is made from a secret of the file");
	assert_contains(scene_notes(),
			"leaves out C, D, E: the value is made from a variable of yours");
	assert_text(GIVEN("env: {from: .env, keep: A, drop: [B, C, D, E, F, G]}", NULL),
		    "A=hunter2");
}

TEST(a_file_steers_neither_cgfence_nor_the_loader)
{
	scene_file("work/.env", "PATH=hunter2\nLD_PRELOAD=hunter2\nCGFENCE_SIGNER=hunter2\n"
				"GIT_CONFIG_COUNT=hunter2\nA=/srv");
	assert_text(GIVEN("env: {from: .env, keep: '*'}\nfiles: {read: '${env:A}'}", NULL),
		    "A=/srv");
	assert_contains(scene_notes(), "PATH, LD_PRELOAD, CGFENCE_SIGNER, GIT_CONFIG_COUNT: only");
	assert_right("/srv/a", "none");
}

TEST(only_a_plain_file_is_read)
{
	scene_file("other/.env", "A=1");
	scene_link("work/.env", "../other/.env");
	scene_link("work/sub", "../other");
	assert_text(GIVEN("env: {from: [.env, sub/.env]}", NULL), "");
	assert_contains(scene_notes(),
			"from .env is left out: a sandbox could have made the symlink");
	assert_text(GIVEN("env: {from: ~/other/.env}", NULL), "A=1");

	assert_int_equal(mkfifo(scene_path("work/fifo"), 0600), 0);
	assert_text(GIVEN("env: {from: fifo}", NULL), "");
	assert_contains(scene_notes(), "it is no regular file");
	scene_shell("truncate -s 1G work/large");
	AUTO_FREE char *error = GIVEN("env: {from: large}", NULL);
	assert_contains(error, "is larger than");
	assert_refused("env: {from: '.env*'}", "name each");
}

TEST(a_link_that_appears_after_resolving_is_not_followed)
{
	AUTO_STRLIST struct strlist inherited = { 0 };

	scene_file("other/settings", "A=1");
	scene_load("env: {from: sub/settings}");
	scene_link("work/sub", "../other");
	assert_int_equal(env_files_read(&scene.policy, (char *[]){ NULL }, &inherited, &scene.notes,
					&scene.error),
			 0);
	assert_null(variables_get(&inherited, "A"));
}

TEST(secrets_that_stay_readable_are_noted)
{
	scene_file("work/.env", "API_TOKEN=1");
	scene_file("work/settings", "API_TOKEN=1");
	assert_text(GIVEN(FROM, NULL), "");
	assert_right("work/.env", "deny");
	assert_string_equal(scene_notes(), "");
	assert_text(GIVEN("env: {from: settings}", NULL), "");
	assert_contains(scene_notes(), "can read the secrets in ~/work/settings");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dialects),
		cmocka_unit_test(a_mistake_is_placed_and_not_repeated),
		SCENE_TEST(settings_get_in_and_secrets_do_not),
		SCENE_TEST(a_reference_brings_in_no_secret),
		SCENE_TEST(a_file_steers_neither_cgfence_nor_the_loader),
		SCENE_TEST(only_a_plain_file_is_read),
		SCENE_TEST(a_link_that_appears_after_resolving_is_not_followed),
		SCENE_TEST(secrets_that_stay_readable_are_noted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
