#include "rules/ports.h"

#include "base/text.h"

enum port_use port_use_of(struct port_range range)
{
	switch (range.first == range.last ? range.first : 0) {
	case 1080:
	case 3128:
	case 8118:
	case 9050:
		return PORT_FOR_PROXY;
	case 2375:
	case 2376:
		return PORT_FOR_CONTAINERS;
	default:
		return PORT_FOR_OTHER;
	}
}

uint16_t port_of_client(const char *program)
{
	/* Git looks up only git:// itself: the web is left to git-remote-http, and SSH to ssh. */
	static const struct {
		const char *program;
		uint16_t port;
	} clients[] = {
		{ "ssh", 22 },    { "ssh-keyscan", 22 }, { "git", 9418 },     { "rsync", 873 },
		{ "psql", 5432 }, { "mysql", 3306 },     { "mariadb", 3306 }, { "redis-cli", 6379 },
	};

	for (size_t i = 0; i < COUNT_OF(clients); i++)
		if (text_equal(program, clients[i].program))
			return clients[i].port;
	return 0;
}
