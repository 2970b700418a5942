/*
 * Other programs' settings as a JSON tree. Their own readers differ in what they forgive, and a
 * strict one here would overlook the commands in a file that they accept; so nothing is refused.
 */
#pragma once

#include <jansson.h>

/*
 * JSON, with comments or without, TOML, and the object literals of JavaScript. The result is an
 * array of objects; each table of TOML is one. All scalars are strings.
 */
json_t *settings_from_braces(const char *text);
/* An array of the documents, as far as they can be read. An alias is left out. */
json_t *settings_from_yaml(const char *text);
