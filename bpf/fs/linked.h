/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "core/common.h"

/*
 * RIGHT_LINKED if the dentry is a regular file that has, or may have, another name; otherwise 0.
 * `is_locked` if the hook runs with the file's or its folder's lock, which keeps the name in place.
 */
int need_if_linked(address_t dentry, __u32 is_locked);
