#include <time.h>

#include "base/buffer.h"
#include "policy/credentials.h"
#include "policy/environment.h"
#include "support/scene.h"

#include "support/testing.h"

/* In parts, so that no scanner takes this file for a leak. */
#define RANDOM "Zx81kQ0pLm42Vb7NcR5tYw93HsD6fGj0aEu1"
#define TOKEN "ghp_" RANDOM

static void assert_found(const char *const *texts, size_t count, unsigned int kind)
{
	for (size_t i = 0; i < count; i++) {
		const unsigned int found = credentials_in(texts[i]);

		if (kind ? !(found & kind) : found)
			fail_msg("%s: %u", texts[i], found);
	}
}

TEST(logins_are_found_wherever_they_stand)
{
	static const char *const texts[] = {
		"postgres://app:hunter2@db/app",
		"redis://:pw@cache:6379",
		"amqp://app:1234@mq",
		"mysql://app:p/w#d@db",
		"smtp://me@example.org:pw@mail.example.org:587",
		"https://a.example:8443/simple https://u:pw@b.example/simple",
		"https://a.example:8443,https://u:p%40w@[2001:db8::1],direct",
		"--index-url=https://u:$ecret@example.org",
		"https://" RANDOM "@example.org/repo.git",
		"user:pw@proxy.example:3128",
		"app:pw@tcp(db:3306)/app",
		"https://example.org/feed?a=1&access_token=abcdef12",
		"https://example.org/blob?sv=1&sig=abcdefgh%2Bijkl",
		"jdbc:postgresql://db/app?user=a&password=b",
		"host=db user=app password='two words'",
		"Server=db;Uid=app;Pwd=x;",
		"AccountName=a;AccountKey=abcdefgh==",
		"-Xmx1g -Dhttp.proxyPassword=pw",
		"--user app --password hunter2",
		"{\"auths\":{\"example.org\":{\"auth\": \"dXNlcjpwYXNz\"}}}",
		"{\"http-basic\":{\"example.org\":{\"username\":\"a\",\"password\":\"b\"}}}",
		("Authorization: Bearer " RANDOM),
		"Authorization=Basic dXNlcjpwYXNz,tenant=a",
		"eyJ1c2VyIjoiYSIsInBhc3N3b3JkIjoiYiJ9",
	};

	assert_found(texts, COUNT_OF(texts), CREDENTIAL_PASSWORD);
}

TEST(keys_and_tokens_are_found_also_in_base64)
{
	static const char *const keys[] = {
		"-----BEGIN OPENSSH PRIVATE"
		" KEY-----\nAAAA",
		"{\"k\": \"-----BEGIN PGP PRIVATE"
		" KEY BLOCK-----\\n\"}",
		"base64:LS0tLS1CRUdJTiBSU0EgUFJJ\nVkFURSBLRVktLS0tLQo=",
		"MC4CAQAwBQYDK2VwBCIEI"
		"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
		"b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAAB",
	};
	static const char *const tokens[] = {
		TOKEN,
		"a,b=" TOKEN ",c",
		"sk-ant-api03-" RANDOM,
		"AKIA"
		"0123456789ABCDEF",
		"eyJhbGciOiJIUzI1NiJ9"
		".eyJzdWIiOiIxIn0.c2ln",
		"https://hooks.slack.com/services/"
		"T000/B000/" RANDOM,
	};

	assert_found(keys, COUNT_OF(keys), CREDENTIAL_KEY);
	assert_found(tokens, COUNT_OF(tokens), CREDENTIAL_TOKEN);
}

TEST(ordinary_values_raise_no_alarm)
{
	static const char *const texts[] = {
		"",
		"/usr/local/bin:/home/a/sk-learn-experiments-of-the-year-2024/bin:/opt/node@20/bin",
		"/home/a/secret:/srv/token:/nix/store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-hello/bin",
		"rs=0:di=01;34:*.secret=01;31:*passwd=38;5;1:*.token=00;90:",
		"git@example.org:team/app.git",
		"ssh://git@example.org:2222/team/app.git",
		"https://user@example.org/app.git",
		"https://example.org:8443/@scope/name",
		"http://a:3128,me@example.org",
		"mongodb://a:27017,b:27017/app?authSource=admin",
		"https://ci:${JOB_TOKEN}@example.org https://ci:$JOB_TOKEN@example.org",
		"https://ci:cgfence_" RANDOM "@example.org",
		"docker://alpine:latest@sha256:0123456789abcdef",
		"alpine:3@sha256:0123456789abcdef",
		"unix:path=/run/user/1000/bus,guid=0123456789abcdef0123456789abcdef",
		"local/host:@/tmp/.ICE-unix/1,unix/host:/tmp/.ICE-unix/1",
		"9fceb02d0ae598e95dc970b74767f19372d61af8",
		"123e4567-e89b-12d3-a456-426614174000",
		"--password-store=basic --token-file /run/token --no-password --secret=/run/a",
		"-Djavax.net.ssl.trustStorePassword=changeit",
		"Fix the password: reset mails came twice",
		"{\"auths\":{},\"password\":\"\",\"token\":null,\"auth\":{\"kind\":\"none\"}}",
		"() { local password=$1; }",
		"-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUAAAAAAAAAAAAAAAAAAAAAAAAAAAw",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA me@host",
		"\\u@\\h:\\w\\$ ",
	};

	assert_found(texts, COUNT_OF(texts), 0);
}

static clock_t time_for(const char *piece, size_t bytes)
{
	AUTO_BUFFER struct buffer text = { 0 };

	while (text.length < bytes)
		buffer_add_text(&text, piece);
	const clock_t start = clock();
	credentials_in(text.data);
	return clock() - start;
}

TEST(the_time_grows_in_step_with_the_length)
{
	static const char *const pieces[] = { "://", "a://b:", "eyJ-", "a:b", "A", "sk-" };

	for (size_t i = 0; i < COUNT_OF(pieces); i++)
		assert_true(time_for(pieces[i], 128 << 10) <
			    64 * time_for(pieces[i], 8 << 10) + CLOCKS_PER_SEC / 10);
}

static char *const inherited[] = {
	"GH_TOKEN=" TOKEN,
	"SSHPASS=x",
	"DATABASE_URL=postgres://a:b@c",
	"REMOTE=https://x:" TOKEN "@example.org",
	"INDEX=https://a:b@example.org",
	"EDITOR=vi",
	NULL,
};

static char *names_under(const char *policy)
{
	AUTO_STRLIST struct strlist passed = { 0 };

	free(TAKE(scene.request.tmp));
	scene_load(policy);
	strlist_done(&scene.policy.env_set);
	policy_environment(&scene.policy, inherited, &passed);
	FOR_EACH(entry, &passed)
		*strchr(*entry, '=') = '\0';
	return strlist_join(&passed, " ");
}

TEST(a_policy_can_let_each_one_in)
{
	assert_text(names_under("version: 1"), "EDITOR");
	assert_text(names_under("env: {keep: INDEX}"), "INDEX EDITOR");
	assert_text(names_under("without: [DATABASE_URL, '*TOKEN']"),
		    "GH_TOKEN DATABASE_URL EDITOR");
	assert_text(names_under("without: [value:password]"), "INDEX EDITOR");
	assert_text(names_under("without: [value:password, value:key, value:token]"),
		    "REMOTE INDEX EDITOR");
	assert_text(names_under("secrets: [{env: GH_TOKEN, hosts: example.org}]"), "REMOTE EDITOR");
	assert_text(names_under("extends: []"),
		    "GH_TOKEN SSHPASS DATABASE_URL REMOTE INDEX EDITOR");
	assert_refused("env: {drop: [value:tokens]}", "is no kind of value");
}

TEST(the_note_names_variables_and_no_value)
{
	scene_load("version: 1");
	policy_note_environment(&scene.policy, inherited, &scene.notes);
	assert_contains(scene_notes(), ": REMOTE, INDEX.");
	assert_null(strstr(scene_notes(), "example.org"));
}

TEST(gits_numbered_settings_stay_whole)
{
	char *const settings[] = { "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
				   "GIT_CONFIG_VALUE_0=Authorization: token " TOKEN, NULL };
	AUTO_STRLIST struct strlist passed = { 0 };

	free(TAKE(scene.request.tmp));
	scene_load("version: 1");
	strlist_done(&scene.policy.env_set);
	policy_environment(&scene.policy, settings, &passed);
	assert_text(strlist_join(&passed, " "),
		    "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=cgfence.dropped GIT_CONFIG_VALUE_0=");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(logins_are_found_wherever_they_stand),
		SCENE_TEST(keys_and_tokens_are_found_also_in_base64),
		SCENE_TEST(ordinary_values_raise_no_alarm),
		SCENE_TEST(the_time_grows_in_step_with_the_length),
		SCENE_TEST(a_policy_can_let_each_one_in),
		SCENE_TEST(the_note_names_variables_and_no_value),
		SCENE_TEST(gits_numbered_settings_stay_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
