/* Runs a command with the trust that `cgfence run` would give it: FOLDER AUTHORITY COMMAND... */
#include <stdio.h>
#include <unistd.h>

#include "cgfence/run/ca_bundle.h"

int main(int argc, char **argv)
{
	struct strlist environment = { 0 }, notes = { 0 };
	struct error error;

	if (argc < 4)
		return 2;
	for (char **entry = environ; *entry; entry++)
		strlist_add(&environment, *entry);
	trust_point(argv[1], &environment, &notes);
	ARRAY_PUSH(&environment, NULL);
	FOR_EACH(note, &notes)
		fprintf(stderr, "note: %s\n", *note);
	if (trust_write(argv[1], argv[2], &environment, &error) < 0)
		fprintf(stderr, "%s\n", error.text);
	else
		execvpe(argv[3], argv + 3, environment.items);
	return 2;
}
