#include "kernel/pinned_text.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

int pinned_text_put(const char *folder, const char *id, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, id);
	AUTO_FREE char *draft = xasprintf("%s/draft", folder);
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "cgf_text", sizeof(uint32_t),
					    (uint32_t)strlen(text) + 1, 1, NULL);

	unlink(draft);
	if (map < 0 || bpf_map_update_elem(map, &(uint32_t){ 0 }, text, BPF_ANY) < 0 ||
	    folder_make(folder, 0700) < 0 || bpf_obj_pin(map, draft) < 0 || rename(draft, path) < 0)
		return -errno;
	return 0;
}

char *pinned_text_get(const char *folder, const char *id)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, id);
	AUTO_CLOSE int map = bpf_obj_get(path);
	struct bpf_map_info info = { 0 };

	if (map < 0 || bpf_obj_get_info_by_fd(map, &info, &(uint32_t){ sizeof(info) }) < 0)
		return NULL;
	AUTO_FREE char *text = xcalloc(info.value_size + 1, 1);
	return bpf_map_lookup_elem(map, &(uint32_t){ 0 }, text) < 0 ? NULL : TAKE(text);
}

void pinned_text_remove(const char *folder, const char *id)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, id);

	unlink(path);
}
