/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * socket(AF_UNIX, SOCK_STREAM, CANARY_PROTOCOL) fails everywhere, but with CANARY_ERRNO only
 * where the hooks fire and take the caller for confined. It is not reported as a denial.
 */
#pragma once

#define CANARY_PROTOCOL 0x63676665
#define CANARY_ERRNO 114 /* EALREADY */
