/* A sandbox's listeners and policies. */
#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "gateway/service.h"
#include "rules/json.h"

/* Then the other sandboxes have their turn. */
#define CALLS_PER_TURN 8

bool orig_dst_find(const struct service *service, const struct orig_dst_key *key,
		   struct orig_dst *ret)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.map_fd = (uint32_t)service->orig_dsts;
	request.key = (uintptr_t)key;
	request.value = (uintptr_t)ret;
	*ret = (struct orig_dst){ 0 };
	return syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &request, sizeof(request)) == 0;
}

static struct orig_dst_key key_of(const struct customer *customer, enum listener listener,
				  const struct sockaddr_storage *from)
{
	return (struct orig_dst_key){ customer->handle, listener,
				      orig_dst_port(listener, socket_address_port(from)) };
}

static bool take_datagram(struct customer *customer, enum listener listener, int fd)
{
	struct caller caller = { .listener = listener, .address_length = sizeof(caller.address) };
	uint8_t bytes[DNS_QUERY_BYTES + 1];
	const ssize_t length = recvfrom(fd, bytes, sizeof(bytes), MSG_DONTWAIT,
					(struct sockaddr *)&caller.address, &caller.address_length);

	if (length < 0)
		return false;
	const struct orig_dst_key key = key_of(customer, listener, &caller.address);
	orig_dst_find(customer->service, &key, &caller.orig_dst);
	lookup_start(customer, &caller, bytes, (size_t)length);
	return customer->lookup_count < LIMIT_LOOKUPS;
}

static bool take_connection(struct customer *customer, enum listener listener, int listening)
{
	struct sockaddr_storage from = { 0 };
	struct orig_dst orig_dst;
	AUTO_CLOSE int fd = accept4(listening, (struct sockaddr *)&from,
				    &(socklen_t){ sizeof(from) }, SOCK_NONBLOCK | SOCK_CLOEXEC);
	const struct orig_dst_key key = key_of(customer, listener, &from);

	if (fd < 0 || !orig_dst_find(customer->service, &key, &orig_dst))
		return false;
	if (orig_dst.destination.port == PORT_DNS)
		stream_open(customer, TAKE_FD(fd), &orig_dst);
	else
		web_serve(customer, TAKE_FD(fd), &orig_dst, &key);
	return true;
}

static void on_listener(evutil_socket_t fd, short what, void *context)
{
	struct customer *customer = context;
	enum listener listener = 0;

	(void)what;
	while (!customer->listeners[listener] || event_get_fd(customer->listeners[listener]) != fd)
		listener++;
	for (int i = 0; i < CALLS_PER_TURN; i++)
		if (!(listener >= LISTENER_TCP4 ? take_connection : take_datagram)(customer,
										   listener, fd))
			break;
}

void customer_pace(struct customer *customer)
{
	for (enum listener listener = LISTENER_UDP4; listener <= LISTENER_UDP6; listener++) {
		if (customer->listeners[listener] && customer->lookup_count < LIMIT_LOOKUPS)
			event_add(customer->listeners[listener], NULL);
		else if (customer->listeners[listener])
			event_del(customer->listeners[listener]);
	}
}

void customer_report(const struct customer *customer, const struct orig_dst *orig_dst,
		     json_t *report)
{
	AUTO_MESSAGE struct message message = { .json = report };
	AUTO_FREE char *comm = xstrndup(orig_dst->comm, sizeof(orig_dst->comm));

	json_object_set_new(report, "handle", json_integer(customer->handle));
	json_object_set_new(report, "pid", json_integer(orig_dst->pid));
	json_object_set_new(report, "comm", json_from_bytes(comm));
	while (message_send(GATEWAY_LINE_FD, &message, 0) == -EINTR)
		continue;
}

static void drop_layers(struct customer *customer)
{
	FOR_EACH(policy, &customer->policies)
		policy_done(policy);
	customer->policies.count = customer->layers.count = 0;
	json_decref(TAKE(customer->description));
}

static int read_layers(struct customer *customer)
{
	const json_t *list = json_object_get(customer->description, "layers");
	struct error error;

	for (size_t i = 0; i < json_array_size(list); i++)
		if (policy_from_json(json_object_get(json_array_get(list, i), "policy"),
				     ARRAY_ADD(&customer->policies), &error) < 0)
			return -EINVAL;
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *layer = json_array_get(list, i);

		ARRAY_PUSH(&customer->layers,
			   (struct gateway_layer){
				   &customer->policies.items[i], json_get_text(layer, "title"),
				   json_is_true(json_object_get(layer, "unlisted_allowed")) });
	}
	return 0;
}

/* They come with every update, and are kept from the first. */
static void take_descriptors(struct customer *customer, struct message *message)
{
	const json_int_t present = json_get_integer(customer->description, "doors");
	size_t next = 1;

	for (enum listener listener = 0; listener < LISTENER_COUNT && next < message->fd_count;
	     listener++) {
		if (!(present >> listener & 1))
			continue;
		int *fd = &message->fds[next++];
		if (customer->listeners[listener])
			continue;
		customer->listeners[listener] =
			event_new(customer->service->base, TAKE_FD(*fd), EV_READ | EV_PERSIST,
				  on_listener, customer);
		event_add(customer->listeners[listener], NULL);
	}
	if (customer->leases || next >= message->fd_count)
		return;
	void *memory =
		mmap(NULL, sizeof(struct leases), PROT_READ, MAP_SHARED, message->fds[next], 0);
	customer->leases = memory == MAP_FAILED ? NULL : memory;
}

static json_t *read_description(int fd)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return lseek(fd, 0, SEEK_SET) < 0 || fd_read_all(fd, SIZE_MAX / 2, &text) < 0
		       ? NULL
		       : json_loadb(text.data, text.length, 0, NULL);
}

int customer_update(struct service *service, uint32_t handle, struct message *message)
{
	struct customer **slot = &service->customers[SLOT_OF(handle)];

	if (*slot && (*slot)->handle != handle)
		customer_free(slot);
	struct customer *customer = *slot = *slot ?: xcalloc(1, sizeof(**slot));
	customer->service = service;
	customer->handle = handle;
	drop_layers(customer);
	customer->description = message->fd_count ? read_description(message->fds[0]) : NULL;
	const int result = customer->description ? read_layers(customer) : -EINVAL;
	take_descriptors(customer, message);
	web_update(customer);
	return result;
}

void customer_free(struct customer **pointer)
{
	struct customer *customer = TAKE(*pointer);

	if (!customer)
		return;
	streams_close(customer);
	lookups_abandon(customer, NULL);
	if (customer->tenant)
		tenant_free(customer->tenant);
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++) {
		if (!customer->listeners[listener])
			continue;
		AUTO_CLOSE int fd = event_get_fd(customer->listeners[listener]);
		event_free(customer->listeners[listener]);
	}
	if (customer->leases)
		munmap((void *)customer->leases, sizeof(struct leases));
	for (size_t i = 0; i < RECENT_REFUSALS; i++)
		free(customer->refused[i]);
	drop_layers(customer);
	free(customer->policies.items);
	free(customer->layers.items);
	free(customer);
}
