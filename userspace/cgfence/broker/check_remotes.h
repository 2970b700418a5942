/*
 * A sandbox may add remotes, but the user's later pushes must go where they went before. So a
 * remote of the user's keeps its URL, even if it is removed and added again by later sandboxes.
 */
#pragma once

#include "cgfence/broker/check_config.h"

/* Comes before the checks. */
void remotes_remember_users(const struct config_change *change);
/* Each is for one new setting. */
bool remote_url_is_safe(const struct config_change *change, const struct setting *setting);
bool submodule_url_is_safe(const struct config_change *change, const struct setting *setting);
bool refspec_is_safe(const struct config_change *change, const struct setting *setting);
bool tracking_is_safe(const struct config_change *change, const struct setting *setting);
/* A sandbox's remote that would be left as git's default, or NULL. */
const struct setting *remotes_find_usurper(const struct config_change *change);
/* For a change that has passed. */
void remotes_remember_added(const struct config_change *change);
