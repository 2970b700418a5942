/* A throw-away home with a workspace in it, and a policy resolved there. */
#pragma once

#include "policy/resolve/resolve.h"

/* Paths given to these functions start at the home; the workspace is "work". */
extern struct scene {
	char *home;
	struct policy_spec request;
	struct policy policy;
	struct strlist notes;
	struct strlist texts;
	struct error error;
} scene;

#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, scene_set_up, scene_tear_down)

int scene_set_up(void **state);
int scene_tear_down(void **state);

/* The results of these two last until the test ends. */
const char *scene_path(const char *path);
const char *scene_notes(void);

void scene_file(const char *path, const char *text);
void scene_link(const char *path, const char *content);
void scene_shell(const char *script);
void scene_workspace(const char *path);

/* Resolves the request as it stands. */
int scene_resolve(void);
/* Makes `text` the only policy, as "policy.yaml". */
int scene_try(const char *text);
void scene_load(const char *text);
/* "hide", "deny", "write", "read" or "none": what the rules leave of a file. */
const char *scene_right(const char *path);

#define assert_right(path, right) assert_string_equal(scene_right(path), right)
#define assert_refused(policy, part)                                                               \
	do {                                                                                       \
		assert_true(scene_try(policy) < 0);                                                \
		assert_contains(scene.error.text, part);                                           \
	} while (0)
