"""Descriptions of sandboxes, as userspace/gateway/protocol.h has them, from a shorter form."""

import time

OWN, PARENT, CEILING, TRIAL = range(4)
UNLISTED_HOSTS = 8
EVERY_PORT = {"ports": [1, 65535], "origin": "policy.yaml:1:1"}


def host_rule(short):
    rule = {**EVERY_PORT, **short}
    rule["name"] = rule["text"] = rule.pop("host")
    if "lifetime_ms" in rule:
        now = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        rule["expires"] = now + rule.pop("lifetime_ms") * 1000000
    return rule


def part(layer):
    """A rule without a host allows 127.0.0.1."""
    rules = layer.get("rules", [])
    loopback = {**EVERY_PORT, "address": "::ffff:127.0.0.1", "prefix": 128, "text": "127.0.0.1"}
    return {"hosts": [host_rule(rule) for rule in rules if "host" in rule],
            "addresses": [loopback for rule in rules if "host" not in rule],
            "signing": [{**EVERY_PORT, "use": "ssh.login", "name": name, "text": name}
                        for name in layer.get("logins", [])]}


def description(layer, secrets=(), ceilings=()):
    named = {f"TOKEN{i}": secret for i, secret in enumerate(secrets)}
    rules = [{**EVERY_PORT, "env": env, "name": secret["host"], "text": env}
             for env, secret in named.items()]
    return {"audit": layer.get("audit", False), "rules": [part(layer), {"secrets": rules}],
            "secrets": named,
            "ceilings": [{"audit": each.get("audit", False), "unlisted": UNLISTED_HOSTS,
                          "rules": part(each)} for each in ceilings]}
