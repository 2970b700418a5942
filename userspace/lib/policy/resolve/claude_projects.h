/* The folders in which Claude Code keeps a project's transcripts and memory. */
#pragma once

struct policy_resolver;

/* Such as "-home-dev-app". The caller frees it. */
char *claude_project_name(const char *path);
/* Fills ${claude_projects}. The survey of git comes first. */
void claude_projects_find(struct policy_resolver *resolver);
