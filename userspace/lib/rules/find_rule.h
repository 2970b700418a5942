/* Finds the rule to name for a verdict. The verdict itself comes from the compiled table. */
#pragma once

#include "rules/policy.h"

/* Whether the rule holds for `path`, an absolute literal path or "@name". */
bool path_rule_covers(const struct path_rule *rule, const char *path, bool is_folder);
/* Whether it leaves out all that is in its folder, which can then only be listed or made. */
bool path_rule_is_folder_only(const struct path_rule *rule);
/* The first rule of this kind that holds for `path`, or NULL. */
const struct path_rule *find_path_rule(const struct policy *policy, enum rule_kind kind,
				       const char *path, bool is_folder);
/* What one policy's rules come to for a file, whatever its mode. */
bool policy_lets_read(const struct policy *policy, const char *path);
bool policy_lets_write(const struct policy *policy, const char *path);
/*
 * A file restriction that `path` is on the way to, or NULL: the last name of `path` is matched by
 * one of the rule's own names (not by two stars), more of the rule follows, and no `except` covers
 * it.
 */
const struct path_rule *find_waypoint_rule(const struct policy *policy, const char *path);
/* A matching `network.deny` rule, else a matching `network.allow` rule, else NULL. */
const struct address_rule *find_address_rule(const struct policy *policy, const uint8_t address[16],
					     uint16_t port);
