/* What a policy says of a host name. */
#pragma once

#include "base/boot_time.h"
#include "ip/hostname.h"
#include "rules/policy.h"

#define PORT_HTTP 80
#define PORT_HTTPS 443

/* A valid name, "*." and one, or "*" for every name. */
bool host_pattern_is_valid(const char *pattern);
bool host_pattern_matches(const char *pattern, const char *name);
bool http_method_is_valid(const char *method);
bool http_path_pattern_is_valid(const char *pattern);
bool ref_pattern_is_valid(const char *pattern);
bool mutation_name_is_valid(const char *name);

struct host_rule host_rule_copy(const struct host_rule *rule);
void host_rule_done(struct host_rule *rule);
struct secret_rule secret_rule_copy(const struct secret_rule *rule);
void secret_rule_done(struct secret_rule *rule);

/* Whether it has `methods`, `paths` or `push`. */
bool host_rule_limits_requests(const struct host_rule *rule);
/* Whether it is in force at `now` and matches. Port 0 matches any. */
bool host_rule_covers(const struct host_rule *rule, const char *name, uint16_t port, uint64_t now);
bool secret_covers(const struct secret_rule *secret, const char *name, uint16_t port);
/* Whether a rule needs to see requests, so that the sandbox needs a certificate authority. */
bool policy_inspects(const struct policy *policy);
