/* What answers each kind of request. They return 0 once they have, or an enum status. */
#pragma once

#include "engine/session.h"

typedef int handler(struct session *session);

/* routes.c: serves the session's request, whatever it is. */
void session_serve(struct session *session);

/* system.c */
handler handle_ping, handle_plainly, handle_engine_events;
/* create.c */
handler handle_create;
/* containers.c */
handler handle_own_list, handle_container, handle_container_attach, handle_new_exec, handle_exec,
	handle_exec_start;
/* start.c */
handler handle_container_start;
/* archive.c */
handler handle_archive;
/* networks.c */
handler handle_network, handle_new_network, handle_connect;
/* volumes.c */
handler handle_volume_list, handle_volume, handle_new_volume;
/* images.c */
handler handle_image_list, handle_image, handle_image_removal, handle_tag;
/* registry.c */
handler handle_pull, handle_push;
/* build.c */
handler handle_build;
