/* Reading the sandbox's request, and answering it. A connection carries one. */
#pragma once

#include "engine/members.h"
#include "engine/session.h"

int client_read_head(struct session *session);
/* The whole body, through members_take(). */
int client_read_json(struct session *session, const struct members *members, json_t **ret);
/* The whole body, in a file without a name. Returns that, at its start. */
int client_read_file(struct session *session);
/* An empty such file. */
int scratch_file(struct error *error);

/* These return 0. `body` may be NULL. */
int client_answer(struct session *session, int status, const json_t *body);
/* `headers` are whole lines. `file` may be negative. */
int client_answer_with_file(struct session *session, const char *headers, int file);
void client_answer_error(struct session *session, int code);
/* Copies until `from` ends. */
int copy_all(int from, int to);
