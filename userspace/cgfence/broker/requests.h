/* Answers what comes from inside the sandbox. Any program there can send it, so none is trusted. */
#pragma once

#include "cgfence/broker/changes.h"
#include "process/message.h"

/* Whether the answer depends on the sandbox's rules. */
bool request_needs_rules(const struct message *request);
/* `changes` are those of the same connection. */
json_t *request_answer(struct session *session, struct changes *changes,
		       const struct message *request);
/* Frees the verdict's texts. */
json_t *verdict_to_reply(struct verdict verdict, const char *held);
