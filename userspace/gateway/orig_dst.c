#include "gateway/orig_dst.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool orig_dst_find(const struct gateway *gateway, const struct orig_dst_key *key,
		   struct orig_dst *ret)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.map_fd = (uint32_t)gateway->orig_dsts;
	request.key = (uintptr_t)key;
	request.value = (uintptr_t)ret;
	*ret = (struct orig_dst){ 0 };
	return syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &request, sizeof(request)) == 0;
}
