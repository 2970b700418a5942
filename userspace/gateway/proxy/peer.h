/* Tells a client that has gone from one that has only finished sending. Both send a FIN. */
#pragma once

enum peer_state {
	PEER_PRESENT,
	PEER_GONE,
	PEER_UNKNOWN, /* it has finished sending, and the kernel does not say more */
};

/* `fd` is a TCP socket whose other end is on this machine. */
enum peer_state peer_state_of(int fd);
