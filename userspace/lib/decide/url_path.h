/* A request's path, in each way that a server might read it. */
#pragma once

#include <stdbool.h>

struct url_path {
	char *normal;   /* no ".", ".." or empty segment, and still encoded */
	char *whole;    /* decoded, but for an encoded slash */
	char *split;    /* decoded, with that and a backslash as slashes, and no ";parameters" */
	char *bare;     /* decoded until nothing is left to decode */
	bool ambiguous; /* some server could still climb out of it */
};

void url_path_read(struct url_path *path, const char *raw);
void url_path_done(struct url_path *path);
/* Whether one entry of `paths` matches, whichever way the path is read. */
bool url_path_matches(const struct url_path *path, const char *pattern);
