/* A scene whose workspace has a copy named "box", and the commands that deal with it. */
#pragma once

#include <sys/types.h>

#include "cgfence/copy/store.h"
#include "support/scene.h"

#define COPY_TEST(name) cmocka_unit_test_setup_teardown(name, copying_set_up, copying_tear_down)

extern struct copying {
	char *tree;      /* the latest copy's workspace */
	char *out, *err; /* of the latest command */
	size_t left_out;
	off_t file_size_limit; /* for commands, or 0 */
} copying;

int copying_set_up(void **state);
int copying_tear_down(void **state);

/* Turns the workspace into a repository with README and src/main.c committed. */
void make_repository(void);
void make_named_copy(const char *name);
/* Shell scripts, which must succeed. `commit TEXT` commits everything. */
void in_real(const char *script);
void in_copy(const char *script);
/* Runs a command line in the workspace, with no more than an owner's rights. Returns its status. */
int cgfence(const char *line);
/* Kills it on entering its Nth system call that can change a file. False if it ends before. */
bool cgfence_killed_at(const char *line, int step);
/* A list of every name, type, mode, link and content beneath a folder, but for .git. */
char *describe_tree(const char *path);

/* Lines for those scripts. */
#define CLEAN "same \"$(git status --porcelain)\" ''; git fsck --no-dangling\n"
#define TIP_IS(ref, subject) "same \"$(git log -1 --format=%s " ref ")\" '" subject "'\n"
#define ON_BRANCH(name) "same $(git branch --show-current) " name "\n"

#define make_copy() make_named_copy("box")
#define expect(line, status)                                                                       \
	do {                                                                                       \
		const int status_ = cgfence(line);                                                 \
		if (status_ != (status))                                                           \
			fail_msg("`%s` exited %d: %s%s", line, status_, copying.out, copying.err); \
	} while (0)
#define assert_lacks(text, part)                                                                   \
	do {                                                                                       \
		if (strstr(text, part))                                                            \
			fail_msg("\"%s\" is in \"%s\"", part, text);                               \
	} while (0)
