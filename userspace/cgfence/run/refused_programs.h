/*
 * A search of PATH goes on past a program that it may not run, and starts the next of that name.
 * So each such name gets a script, first on PATH, that asks for the very program and fails with it.
 */
#pragma once

#include "rules/verdicts.h"

void refused_programs_pin(struct rule_stack rules, struct strlist *environment,
			  struct strlist *notes);
