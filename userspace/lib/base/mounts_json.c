#include "base/mounts_json.h"

json_t *mounts_to_json(const struct mounts *mounts)
{
	json_t *list = json_array();

	FOR_EACH(mount, mounts)
		json_array_append_new(list, json_pack("[I,I,o,o,o]", (json_int_t)mount->device,
						      (json_int_t)mount->serial,
						      json_from_bytes(mount->root),
						      json_from_bytes(mount->point),
						      json_from_bytes(mount->type)));
	return list;
}

void mounts_from_json(const json_t *list, struct mounts *ret)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *fields = json_array_get(list, i);
		AUTO_FREE char *root = json_to_bytes(json_array_get(fields, 2));
		AUTO_FREE char *point = json_to_bytes(json_array_get(fields, 3));
		AUTO_FREE char *type = json_to_bytes(json_array_get(fields, 4));

		if (root && point && type)
			mounts_add(ret,
				   &(struct mount){
					   (uint32_t)json_integer_value(json_array_get(fields, 0)),
					   (uint64_t)json_integer_value(json_array_get(fields, 1)),
					   root, point, type });
	}
}
