#include "cgfence/view/machine.h"

#include "cgfence/view/output.h"

static void print_list(const json_t *reply, const char *key, const char *label)
{
	AUTO_STRLIST struct strlist items = { 0 };

	json_to_strlist(json_object_get(reply, key), &items);
	AUTO_FREE char *text = strlist_join(&items, ", ");
	if (items.count)
		print_line("%s: %s", label, text);
}

void machine_print(const json_t *reply)
{
	const json_int_t serial = json_get_integer(reply, "policy_serial");

	if (serial)
		print_line("Policy bundle: serial %lld%s", serial,
			   json_is_true(json_object_get(reply, "trial")) ? ", with its trial" : "");
	if (json_get_text(reply, "policy_expires"))
		print_line("It expires: %.19s UTC", json_get_text(reply, "policy_expires"));
	print_list(reply, "ceilings", "Ceiling");
	print_list(reply, "require", "Only in a sandbox");
}

void machine_problems(const json_t *reply, struct strlist *ret)
{
	static const struct {
		const char *key, *lead;
	} kinds[] = {
		{ "settings_problem", "the settings stay as they were" },
		{ "ceiling_problem", "the ceiling is refused" },
		{ "bundle_problem", "the policy bundle is not up to date" },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		AUTO_FREE char *problem = member_bytes(reply, kinds[i].key);

		if (*problem)
			strlist_adopt(ret, xasprintf("%s: %s", kinds[i].lead, problem));
	}
	if (json_is_true(json_object_get(reply, "policy_expired")))
		strlist_add(ret, "the policy bundle has expired, and stays in force until a newer "
				 "one is published");
}
