/*
 * The job of cgfence-compile, which can open no file and no socket.
 *
 * Input   layers    each a `policy` and its `grants`: the sandbox's own, then those above it
 *         ceilings  as in rules/ceiling.h
 *         nested    whether the ceilings are those of another sandbox
 *         container whether the layers above also get what its own marks as CONTAINER_ORIGIN
 *         mounts    as in base/mounts_json.h
 *         expires   of the sandbox, by CLOCK_BOOTTIME
 *         format    of the pins; 1 if it is missing
 *         widens    refuse a table that cannot be used on these mounts
 *         granting  refuse the last grant if the ceilings leave nothing of it
 *         spec      to be checked, if there is one
 *
 * Answer  rules      as `start` events show them
 *         effective  the policy with its grants, if it has any
 *         ceilings   with their relative rules in more folders, if there are more
 *         and then the table's bytes
 */
#pragma once
