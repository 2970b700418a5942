/* What shell.c, which follows a shell's state, and programs.c, which knows programs, share. */
#pragma once

#include "policy/survey/command.h"
#include "policy/survey/shell_syntax.h"

/* A part of a command's words. */
struct u32_array {
	char *const *items;
	size_t count;
};

struct shell {
	const struct command_setting *setting;
	enum certainty certainty;
	int depth;
	char *folder;
	struct strlist outer_folders;
	struct strlist variables; /* NAME=VALUE */
	char *shown;              /* the file that the last command, a `cat`, printed */
};

static inline struct u32_array words_after(struct u32_array words, size_t count)
{
	count = count < words.count ? count : words.count;
	return (struct u32_array){ words.items + count, words.count - count };
}

/* shell.c */
void shell_report(struct shell *shell, const char *path, enum use use, enum certainty certainty);
/* `arguments` become $0, $1 and so on. */
void shell_run(struct shell *shell, const char *text, enum certainty certainty,
	       struct u32_array arguments);
void shell_change_folder(struct shell *shell, const char *path);

/* programs.c */
void programs_judge(struct shell *shell, struct u32_array words, const char *input);
