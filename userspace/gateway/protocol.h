/*
 * What cgfenced and one user's cgfence-gateway say to each other, as messages of process/message.h.
 * BYTES is text under the escape of base/text.h.
 *
 * To the gateway:
 *   {"op":"settings","proxy","proxy_port","proxy_login","no_proxy","ca_file"}
 *       Comes first, with the map of original destinations as its descriptor.
 *   {"op":"sandbox","handle":H}
 *       Descriptors: a memfd with the description, the listeners in its mask, the lease file.
 *       It replaces an earlier description. Parents come before their children.
 *   {"op":"end","handle":H}
 *   {"op":"leased","handle":H,"ticket","usable":"0110","failed":BOOL}
 *   {"op":"ping"}, which is answered with {"op":"pong"}
 *
 * A description:
 *   {"parent":HANDLE or 0,"outermost":HANDLE,"audit":BOOL,"rules":[PART,...],
 *    "ceilings":[{"audit":BOOL,"unlisted":INT,"rules":PART},...],
 *    "secrets":{ENV:{"stand_in":BYTES,"value":BYTES}} or null,"seed":HEX or null,
 *    "listeners":MASK,"leases":BOOL}
 * A PART is {"hosts","addresses","signing","secrets"} as in a policy; any may be missing. `rules`
 * is the sandbox's policy and then its grants. Only the outermost sandbox has ceilings. A sandbox
 * is refused everything while its description, or an ancestor's, is missing or malformed.
 *
 * To the daemon:
 *   {"op":"lease","handle","pid","comm","ticket","name","ttl","addresses","placeholder":BOOL}
 *   {"op":"denial","handle","pid","comm","audited":BOOL,"facts":FACTS}
 *   {"op":"lost","handle","count"}, for denials that came while the daemon was not reading
 *   {"op":"unreachable","handle","pid","comm",
 *    "facts":{"op":"connect" or "resolve","target":BYTES,"message":BYTES}}
 *
 * The daemon only compares FACTS and passes them to cgfence-explain. For a name they are
 *   {"op":"resolve","name":BYTES}, with "private":true or "too_intricate":true where that is why
 * and for a connection, a request or a quota
 *   {"op":"connect", "http" or "resolve","target":BYTES,"host":BYTES or null,"port",
 *    "message":BYTES,"layer":{"index","kind"} or null,"rule":BYTES or null,"denies":BOOL,
 *    "grantable":BOOL}
 * where `kind` is an enum layer_kind, and a null layer means that the gateway itself refused.
 * For SSH to a host that is not listed for login they are those of decide/signing.h.
 *
 * When the socket closes, the gateway drains: see gateway_drain().
 */
#pragma once

/* Of FACTS as a line of JSON. */
#define GATEWAY_FACTS_BYTES (32 << 10)
/* With no sandbox for this long, the gateway exits with status 0. */
#define GATEWAY_IDLE_SECONDS 60
/* How long a draining gateway waits for a connection that is not authorised yet. */
#define GATEWAY_DRAIN_MS 2000
