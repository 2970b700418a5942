/*
 * What cgfenced and one user's cgfence-explain say to each other, as messages of process/message.h.
 * Messages are handled in order, and the helper exits at the socket's end. BYTES is text under the
 * escape of base/text.h.
 *
 * These get no reply:
 *   {"op":"mounts"}, with a memfd that holds {"mounts":mounts_to_json()} for the host
 *   {"op":"sandbox","handle":H}, with a memfd that holds
 *       {"name":BYTES,"parent":HANDLE or 0,"policy":policy_to_json() with its grants,
 *        "ceilings":ceilings_to_json() or null,"view":mounts_to_json(),"require":BOOL}
 *       It replaces an earlier one. The ceilings and the view that count are the outermost's. With
 *       `require`, the policy holds the rules for unconfined_describe().
 *   {"op":"end","handle":H}
 *
 * {"op":"ping"} gets {"op":"pong"}.
 *
 * These get one {"op":"explained","members":{...}} each:
 *   {"op":"kernel","handle":H,"host_name":BYTES or null}, with a struct denial as its bytes
 *   {"op":"network","handle":H,"audited":BOOL,"facts":FACTS}, with FACTS as in gateway/protocol.h
 * The members are those of a `denial` event that apply among op, target, from, to, address,
 * started_as, terminal, rule, exe (for `kernel` only), message, hint, access and quiet. `members`
 * is absent if the denial is malformed, the sandbox or an ancestor is unknown, or the reply would
 * be too long.
 */
#pragma once
