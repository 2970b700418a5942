/* Imports another sandbox's settings, and loads the result as the scene's policy. */
#pragma once

#include <stdbool.h>

/* The texts last until the test ends. */
extern struct imported {
	const char *report, *summary; /* a line for each note */
	bool lost_a_restriction;
} imported;

/* A NULL text leaves the file as it is. */
int import_try(const char *format, const char *path, const char *text);
void import_text(const char *format, const char *path, const char *text);
/* The same for JSON in which ' stands for ". */
void import_json(const char *format, const char *text);
bool import_reaches(const char *host);
/* Whether a note of this kind names the rule. */
bool import_noted(const char *kind, const char *rule);

#define assert_noted(kind, rule)                                                                   \
	do {                                                                                       \
		if (!import_noted(kind, rule))                                                     \
			fail_msg("no `%s` names %s in:\n%s", kind, rule, imported.report);         \
	} while (0)
