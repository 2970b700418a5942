#include "table/nfa.h"

#include "rules/pattern.h"

#define NODE(number) (nfa->nodes.items[number])

enum seen {
	SEEN_MATCHED = 1 << 0,
	SEEN_EXCEPTED = 1 << 1,
	SEEN_CERTAIN = 1 << 2,
	SEEN_RULE = 1 << 3,
	SEEN_EXCEPTION = 1 << 4,
};

static uint32_t add_node(struct nfa *nfa, uint32_t group, enum nfa_role role, enum nfa_loop loop)
{
	if (!nfa->nodes.count)
		ARRAY_ADD(&nfa->nodes);
	ARRAY_PUSH(&nfa->nodes, (struct nfa_node){ .group = group, .role = role, .loop = loop });
	return (uint32_t)nfa->nodes.count - 1;
}

uint32_t nfa_add_group(struct nfa *nfa, uint16_t right, bool files_only, bool has_exceptions)
{
	const uint32_t number = (uint32_t)nfa->groups.count;
	struct nfa_group group = { .right = right,
				   .files_only = files_only,
				   .has_exceptions = has_exceptions };

	group.matched = add_node(nfa, number, NFA_RULE, LOOP_EVERYTHING);
	group.excepted = add_node(nfa, number, NFA_EXCEPTION, LOOP_EVERYTHING);
	group.on_the_way = add_node(nfa, number, NFA_RULE, LOOP_NONE);
	group.certain = add_node(nfa, number, NFA_RULE, LOOP_NAME);
	NODE(group.certain).accepts = true;
	ARRAY_PUSH(&nfa->groups, group);
	return number;
}

uint32_t nfa_add_start(struct nfa *nfa, uint32_t group, enum nfa_role role)
{
	return add_node(nfa, group, role, LOOP_NONE);
}

/* The node behind one of `from`'s links, made if it is not there yet. */
#define FOLLOW(from, link, loop)                                                                   \
	({                                                                                         \
		const uint32_t to_ =                                                               \
			NODE(from).link ?: add_node(nfa, NODE(from).group, NODE(from).role, loop); \
		NODE(from).link = to_;                                                             \
	})

static uint32_t find_child(const struct nfa *nfa, const struct nfa_node *node, uint8_t byte)
{
	uint32_t child = node->first_child;

	while (child && NODE(child).byte != byte)
		child = NODE(child).next_sibling;
	return child;
}

static uint32_t follow_byte(struct nfa *nfa, uint32_t from, uint8_t byte)
{
	uint32_t child = find_child(nfa, &NODE(from), byte);

	if (child)
		return child;
	child = add_node(nfa, NODE(from).group, NODE(from).role, LOOP_NONE);
	NODE(child).byte = byte;
	NODE(child).next_sibling = NODE(from).first_child;
	NODE(from).first_child = child;
	nfa->is_literal[byte] = true;
	return child;
}

static uint32_t add_name(struct nfa *nfa, uint32_t at, const char *name, const char *end,
			 bool continues)
{
	for (const char *next = name; next < end; next++) {
		NODE(at).continues |= continues;
		if (*next == '*')
			at = FOLLOW(at, star, LOOP_NAME);
		else if (*next == '?')
			at = FOLLOW(at, after_any, LOOP_CHARACTER);
		else
			at = follow_byte(nfa, at, (uint8_t)(*next == '\\' ? *++next : *next));
	}
	NODE(at).continues |= continues;
	return at;
}

static void add_overruled(struct nfa *nfa, uint32_t at, const char *name, enum nfa_veto veto)
{
	while ((name = pattern_left_out(name))) {
		const uint32_t last = add_name(nfa, at, name, pattern_name_end(name), false);

		NODE(last).overruled |= veto;
		nfa->groups.items[NODE(last).group].leaves_out = true;
	}
}

void nfa_add_pattern(struct nfa *nfa, uint32_t start, const char *pattern)
{
	uint32_t at = start;

	for (const char *end; *pattern; pattern = end) {
		const char *name = pattern + 1;

		end = strchrnul(name, '/');
		if (pattern_is_span(pattern)) {
			const uint32_t stars = FOLLOW(at, stars, LOOP_EVERYTHING);

			NODE(stars).continues = true;
			NODE(stars).may_stop = pattern_left_out(name);
			at = FOLLOW(stars, each_name, LOOP_NONE);
			add_overruled(nfa, at, name, VETO_SPAN);
			continue;
		}
		add_overruled(nfa, at, name, VETO_MATCH);
		at = add_name(nfa, at, name, pattern_name_end(name), *end != '\0');
		if (*end)
			at = FOLLOW(at, after_end, LOOP_NONE);
		else
			NODE(at).accepts = true;
	}
}

void nfa_enter(const struct nfa *nfa, struct u32_array *set, uint32_t node)
{
	while (node) {
		const struct nfa_node *entered = &NODE(node);

		words_push(set, node);
		if (entered->star)
			words_push(set, entered->star);
		node = entered->stars ?: entered->each_name;
	}
}

static int compare_words(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Sets are mostly a handful of nodes, nearly in order. */
void nfa_sort(struct u32_array *set)
{
	size_t kept = 0;

	if (set->count > 32)
		qsort(set->items, set->count, sizeof(uint32_t), compare_words);
	for (size_t i = 1; i < set->count; i++) {
		const uint32_t item = set->items[i];
		size_t at = i;

		for (; at && set->items[at - 1] > item; at--)
			set->items[at] = set->items[at - 1];
		set->items[at] = item;
	}
	for (size_t i = 0; i < set->count; i++)
		if (!kept || set->items[kept - 1] != set->items[i])
			set->items[kept++] = set->items[i];
	set->count = kept;
}

static struct nfa_group *group_of(const struct nfa *nfa, uint32_t node)
{
	return &nfa->groups.items[NODE(node).group];
}

/* Notes in each group what the set holds of it. Returns the rights that nothing can undo. */
static unsigned int survey(struct nfa *nfa, const struct u32_array *set)
{
	unsigned int final = 0;

	nfa->work += set->count;
	FOR_EACH(node, set)
		group_of(nfa, *node)->seen = 0;
	FOR_EACH(node, set) {
		struct nfa_group *group = group_of(nfa, *node);

		group->seen |= (*node == group->matched ? SEEN_MATCHED : 0) |
			       (*node == group->excepted ? SEEN_EXCEPTED : 0) |
			       (*node == group->certain ? SEEN_CERTAIN : 0) |
			       (NODE(*node).role == NFA_RULE ? SEEN_RULE : SEEN_EXCEPTION);
		if (*node == group->matched && !group->has_exceptions && !group->files_only)
			final |= group->right;
	}
	return final;
}

static bool still_matters(const struct nfa *nfa, uint32_t node, unsigned int final)
{
	const struct nfa_group *group = group_of(nfa, node);

	if (node == group->on_the_way)
		return false;
	if (node == group->matched && !group->has_exceptions)
		return !group->files_only && (group->right == RIGHT_HIDE || !(final & RIGHT_HIDE));
	if ((final & RIGHT_PROTECT) && (group->right & MOOT_IF_PROTECTED))
		return false;
	if ((final & (RIGHT_HIDE | group->right)) ||
	    ((final & RIGHT_DENY) && group->right != RIGHT_HIDE))
		return false;
	if (group->seen & SEEN_EXCEPTED)
		return node == group->excepted;
	if (NODE(node).role == NFA_EXCEPTION)
		return true;
	if (node == group->matched)
		return !group->files_only;
	if ((group->seen & SEEN_MATCHED) && !group->files_only)
		return false;
	return !(group->seen & SEEN_CERTAIN) || node == group->certain || NODE(node).continues;
}

static void keep_what_matters(const struct nfa *nfa, struct u32_array *set, unsigned int final)
{
	size_t kept = 0;

	FOR_EACH(node, set)
		if (still_matters(nfa, *node, final))
			set->items[kept++] = *node;
	set->count = kept;
	nfa_sort(set);
}

/* Past the last star of a pattern such as *secret*, the group's other names are moot. */
bool nfa_makes_certain(const struct nfa *nfa, uint32_t number)
{
	const struct nfa_node *node = &NODE(number);

	return node->loop == LOOP_NAME && node->accepts && node->role == NFA_RULE &&
	       !group_of(nfa, number)->leaves_out;
}

void nfa_step(struct nfa *nfa, const struct u32_array *from, uint8_t byte, struct u32_array *ret)
{
	bool certain = false;

	ret->count = 0;
	nfa->work += from->count;
	FOR_EACH(number, from) {
		const struct nfa_node *node = &NODE(*number);

		if (node->loop >= LOOP_NAME)
			words_push(ret, *number);
		else if (node->loop == LOOP_CHARACTER && is_continuation_byte(byte))
			nfa_enter(nfa, ret, *number);
		nfa_enter(nfa, ret, node->after_any);
		nfa_enter(nfa, ret, find_child(nfa, node, byte));
	}
	for (size_t i = 0, count = ret->count; i < count; i++) {
		if (nfa_makes_certain(nfa, ret->items[i])) {
			words_push(ret, group_of(nfa, ret->items[i])->certain);
			certain = true;
		}
	}
	if (certain)
		keep_what_matters(nfa, ret, survey(nfa, ret));
	else
		nfa_sort(ret);
}

void nfa_end_name(struct nfa *nfa, const struct u32_array *from, struct u32_array *ret)
{
	ret->count = 0;
	FOR_EACH(number, from)
		group_of(nfa, *number)->overruled = 0;
	FOR_EACH(number, from)
		group_of(nfa, *number)->overruled |= NODE(*number).overruled;
	FOR_EACH(number, from) {
		const struct nfa_node *node = &NODE(*number);
		const struct nfa_group *group = group_of(nfa, *number);

		if (node->loop == LOOP_EVERYTHING &&
		    !(node->may_stop && (group->overruled & VETO_SPAN)))
			nfa_enter(nfa, ret, *number);
		nfa_enter(nfa, ret, node->after_end);
		if (node->after_end && node->role == NFA_RULE && (group->right & ALL_RESTRICTIONS))
			words_push(ret, group->on_the_way);
		if (node->accepts && node->role == NFA_EXCEPTION)
			words_push(ret, group->excepted);
		else if (node->accepts && !(group->overruled & VETO_MATCH))
			words_push(ret, group->matched);
	}
}

struct rights nfa_settle(struct nfa *nfa, struct u32_array *set)
{
	const unsigned int final = survey(nfa, set);
	unsigned int as_folder = 0, as_file = 0;

	FOR_EACH(node, set) {
		const struct nfa_group *group = group_of(nfa, *node);

		if (group->seen & SEEN_EXCEPTED)
			continue;
		if (*node == group->on_the_way)
			as_file |= RIGHT_WAYPOINT;
		if (*node == group->matched) {
			as_file |= group->right;
			/* A report is for one name, be it a folder's. */
			as_folder |= group->files_only ? group->right & REPORTS : group->right;
		}
	}
	keep_what_matters(nfa, set, final);
	return rights_add((struct rights){ 0 }, as_folder, as_file);
}

static uint32_t plain_match(struct nfa *nfa, uint16_t right)
{
	FOR_EACH(group, &nfa->groups)
		if (group->right == right && !group->files_only && !group->has_exceptions)
			return group->matched;
	const uint32_t added = nfa_add_group(nfa, right, false, false);
	return nfa->groups.items[added].matched;
}

/* A match that no exception can undo any more is like any other, whichever group made it. */
static void merge_final_matches(struct nfa *nfa, struct u32_array *set)
{
	bool merged = false;

	survey(nfa, set);
	FOR_EACH(node, set) {
		const struct nfa_group *group = group_of(nfa, *node);

		if (*node != group->matched || !group->has_exceptions || group->files_only ||
		    (group->seen & SEEN_EXCEPTION))
			continue;
		nfa->work += nfa->groups.count;
		*node = plain_match(nfa, group->right);
		merged = true;
	}
	if (merged)
		keep_what_matters(nfa, set, survey(nfa, set));
}

void nfa_forget_idle(struct nfa *nfa, struct u32_array *set)
{
	size_t kept = 0;

	merge_final_matches(nfa, set);
	survey(nfa, set);
	FOR_EACH(node, set)
		if (group_of(nfa, *node)->seen & SEEN_RULE)
			set->items[kept++] = *node;
	set->count = kept;
}

bool nfa_is_literal(const struct nfa *nfa, uint32_t number)
{
	const struct nfa_node *node = &NODE(number);

	return !(node->loop || node->after_any || node->after_end || node->accepts ||
		 node->overruled);
}

void nfa_default_part(const struct nfa *nfa, const struct u32_array *set, struct u32_array *ret)
{
	ret->count = 0;
	FOR_EACH(node, set)
		if (!nfa_is_literal(nfa, *node))
			words_push(ret, *node);
}

void nfa_literal_moves(const struct nfa *nfa, const struct u32_array *set, struct u32_array *ret)
{
	ret->count = 0;
	FOR_EACH(node, set)
		for (uint32_t child = NODE(*node).first_child; child;
		     child = NODE(child).next_sibling)
			words_push(ret, (uint32_t)NODE(child).byte << NFA_MOVE_NODE_BITS | child);
	nfa_sort(ret);
}

bool nfa_reads_characters(const struct nfa *nfa, const struct u32_array *set)
{
	FOR_EACH(node, set)
		if (NODE(*node).loop == LOOP_CHARACTER)
			return true;
	return false;
}

void nfa_done(struct nfa *nfa)
{
	free(nfa->nodes.items);
	free(nfa->groups.items);
}
