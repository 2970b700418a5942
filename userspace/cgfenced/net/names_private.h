/* What names*.c share. */
#pragma once

#include "cgfenced/net/names.h"
#include "decide/leases.h"
#include "decide/verdict.h"
#include "ip/hosts_file.h"
#include "kernel/listeners.h"
#include "process/message.h"

struct letter {
	STAILQ_ENTRY(letter) link;
	struct message message;
};

struct names {
	struct name_maps maps;
	struct hosts_file hosts;

	int program; /* kept open, so that a restart after an upgrade still gets this build's */
	pid_t pid;
	sd_event_source *line, *restart;
	STAILQ_HEAD(, letter) outbox;
	size_t letters;
	unsigned int failures; /* in quick succession */
	uint64_t started;
};

struct repeat {
	json_t *facts; /* an event's members, all but `count` */
	json_int_t pid;
	uint64_t count;
};

struct sandbox_names {
	bool is_open;
	int listeners[LISTENER_COUNT];
	int lease_file;
	struct leases *leases; /* NULL while no rule can give it an address */
	json_t *safe;          /* `seed` and `secrets`, or NULL */
	char *described;       /* as cgfence-gateway last heard it */
	ARRAY(struct repeat) repeats;
};

/* names.c */
#define AUTO_NAME_LAYERS AUTO(name_layers_done)
struct name_layers names_layers_of(const struct sandbox *sandbox);
void name_layers_done(struct name_layers *layers);
/* Tells cgfence-gateway of the sandbox. */
void names_announce(struct sandbox *sandbox);
void names_follow_hosts_file(struct daemon *daemon);

/* names_gateway.c */
int gateway_process_start(struct daemon *daemon, struct error *error);
void gateway_process_stop(struct daemon *daemon);
/* Takes `json` over and copies the descriptors. It is dropped while the process is down. */
void gateway_post(struct daemon *daemon, json_t *json, const int *fds, size_t fd_count);

/* names_leases.c */
int leases_open(struct sandbox *sandbox, bool create);
void leases_close(struct sandbox *sandbox);
/* Works out every address's ports again, with those of /etc/hosts. */
void leases_renew(struct sandbox *sandbox);
void leases_answer(struct sandbox *sandbox, const json_t *request);

/* names_denials.c. `report` is from cgfence-gateway, and says which process it was. */
void names_refuse_name(struct sandbox *sandbox, const json_t *report, const char *name,
		       struct name_verdict verdict);
void names_refuse_web(struct sandbox *sandbox, const json_t *report);
