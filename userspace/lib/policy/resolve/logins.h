/*
 * A login in `secrets` comes to no rule until `run` has found what the user has. It says so in the
 * spec's `logins`, whose entries are "LOGIN SECRET HOST" or "LOGIN deny PATTERN".
 */
#pragma once

#define LOGIN_DENY "deny"
