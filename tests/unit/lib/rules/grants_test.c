#include "rules/grants.h"
#include "rules/pattern.h"
#include "support/scene.h"

#include "support/testing.h"

static struct grant_list grants;

static void grant(enum rule_kind kind, const char *path, uint64_t expires)
{
	struct granted_rules *added = ARRAY_ADD(&grants);

	added->expires = expires;
	ARRAY_PUSH(&added->rules.paths,
		   (struct path_rule){
			   .kind = kind,
			   .pattern = pattern_from_literal(scene_path(path)),
			   .source = { .text = xstrdup(path), .origin = xstrdup("allow") } });
}

/* Leaves the scene with the policy as it is at that moment. */
static void apply_at(uint64_t moment)
{
	AUTO_POLICY struct policy effective = { 0 };

	policy_with_grants(&scene.policy, &grants, moment, &effective);
	SWAP(scene.policy, effective);
	grant_list_done(&grants);
	grants = (struct grant_list){ 0 };
}

TEST(a_restriction_gives_way_for_the_named_path_alone)
{
	scene_load("version: 1\n");
	grant(RULE_READ, ".ssh/known_hosts", NEVER);
	grant(RULE_READ, "work/.env", NEVER);
	grant(RULE_READ, ".config", NEVER);
	grant(RULE_WRITE, "work/.claude", NEVER);
	apply_at(0);
	assert_right(".ssh/known_hosts", "read");
	assert_right(".ssh/id_ed25519", "hide");
	assert_right(".config/notes", "read");
	assert_right(".config/sops/keys", "hide");
	assert_right("work/.env", "read");
	assert_right("work/sub/.env", "deny");
	assert_right("work/.claude/settings.json", "read");
}

TEST(writing_lifts_what_reading_left_protected)
{
	scene_load("version: 1\n");
	grant(RULE_WRITE, "work/.env", NEVER);
	grant(RULE_READ, "work/.env", NEVER);
	apply_at(0);
	assert_right("work/.env", "write");
}

TEST(what_is_built_in_never_gives_way)
{
	scene_load("version: 1\n");
	grant(RULE_WRITE, "policy.yaml", NEVER);
	apply_at(0);
	assert_right("policy.yaml", "read");
}

TEST(an_expired_grant_counts_for_nothing)
{
	scene_load("version: 1\n");
	grant(RULE_READ, ".ssh/a", 100);
	grant(RULE_READ, ".ssh/b", 101);
	apply_at(100);
	assert_right(".ssh/a", "hide");
	assert_right(".ssh/b", "read");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_restriction_gives_way_for_the_named_path_alone),
		SCENE_TEST(writing_lifts_what_reading_left_protected),
		SCENE_TEST(what_is_built_in_never_gives_way),
		SCENE_TEST(an_expired_grant_counts_for_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
