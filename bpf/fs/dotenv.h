/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "fs/names.h"

/* Whether the task asks if a `.env` or `.env.*` file is there to be read. */
int probes_dotenv(address_t dentry);

/* Spares most names the call. */
static __always_inline bool may_be_dotenv(const struct dentry *dentry)
{
	const unsigned char *name = short_name_of(dentry);

	return !name || (name[0] == '.' && name[1] == 'e');
}
