/* Which words of a command line name code. This only reads text; the caller looks at the files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum certainty {
	MENTIONED, /* counts if it is an executable or starts with #! */
	LIKELY,    /* also if it is named as a script is */
	CERTAIN,   /* whatever it is, and before it exists */
};

enum use {
	USE_PROGRAM, /* started, so a bare name is looked up in PATH */
	USE_SHELL,   /* read by a shell */
	USE_CODE,    /* read by another interpreter */
	USE_FOLDER,  /* all that is in it runs */
	USE_INPUT,   /* a project file that a build tool takes its commands from */
};

struct named_file {
	const char *path;
	const char *folder;      /* where the command runs */
	const char *search_path; /* or NULL */
	enum use use;
	enum certainty certainty;
};

struct command_setting {
	void *context;
	void (*found)(void *context, const struct named_file *file);
	/* The home that "~" or "~user" stands for. The caller frees it. */
	char *(*home)(void *context, const char *name);
	/* The path with its symlinks followed. The caller frees it. */
	char *(*follow)(void *context, const char *path);
	/* Asked before work is done; false ends it. */
	bool (*may_spend)(void *context, size_t bytes);
	const char *folder, *top;
	const char *script; /* $0, or NULL */
	const char *search_path;
};

/* No file is reported with more certainty than `certainty`. */
void command_find_files(const char *text, enum certainty certainty,
			const struct command_setting *setting);
bool name_is_script(const char *path);
bool name_is_shell(const char *program);
