/* The engine as a whole, and what all kinds of its objects share. */
#pragma once

#include "engine/session.h"

#define BUILDKIT_REFUSAL                                                                           \
	"a build with BuildKit, whose steps cgfence cannot hold. Set DOCKER_BUILDKIT=0, and use "  \
	"no buildx"

/* Learns what kind it is, and refuses one whose containers cannot be held. */
int engine_learn(struct session *session);
/* Once is enough. Every client asks, and Podman runs the package manager to answer. */
int engine_learn_version(struct session *session);
/* Removes the containers and networks of this project's sandboxes that have ended. */
void engine_sweep(struct session *session);

/* Names that are safe in a path. */
bool name_is_plain(const char *name);
bool name_is_for_image(const char *name);
/* Empty if it holds a NUL. */
NEVER_NULL char *url_decode(const char *text);
/* Relays the request, with `name` in the place of its subject. */
int relay_about(struct session *session, const char *name);
/* Sets those of the filter among an object's `Labels`. */
void labels_add(const struct filter *filter, json_t *object, bool lasts);
bool has_label(const json_t *object, const char *label, const char *value);
/* What is not the sandbox's looks missing to the client, and is an event. */
int not_its_own(struct session *session, const char *kind, const char *name);
