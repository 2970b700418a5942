/*
 * A pattern is split at its first wildcard. The literal names before it lead to an anchor, and the
 * rest enters the automaton only there, so the automaton does not grow with the literal rules.
 */
#include "table/rules.h"

#include "rules/pattern.h"

#define ANCHOR(number) (builder->anchors.items[number])

/* Each sandbox may use the entries of these that it made itself. */
static const char *const shared_folders[] = { "/tmp", "/dev/shm", "/dev/mqueue" };

static const uint16_t right_of_kind[RULE_KIND_COUNT] = {
	[RULE_READ] = RIGHT_READ,
	[RULE_WRITE] = RIGHT_WRITE,
	[RULE_SOCKET] = RIGHT_SOCKET,
	[RULE_PROTECT] = RIGHT_PROTECT,
	[RULE_DENY] = RIGHT_DENY,
	[RULE_HIDE] = RIGHT_HIDE,
	[RULE_EXEC_ALLOW] = RIGHT_EXEC,
	[RULE_EXEC_DENY] = RIGHT_NO_EXEC,
	[RULE_PROTECT_SPECIAL] = RIGHT_NO_SPECIAL,
	[RULE_PROTECT_UNLESS_MADE] = RIGHT_UNLESS_MADE,
	[RULE_PROTECT_LINKED] = RIGHT_LINKED,
	[RULE_REPORT] = RIGHT_REPORT,
	[RULE_REPORT_LINKS] = RIGHT_REPORT_LINKS,
	[RULE_REPORT_GIT] = RIGHT_REPORT,
};

struct anchor {
	struct u32_array entered; /* NFA nodes */
	struct u32_array children;
	bool shared;
};

/* The patterns of one group that start at one anchor. */
struct start {
	uint32_t anchor;
	struct buffer key; /* the group, the role, then each pattern with its NUL */
};

struct builder {
	struct rule_tree *tree;
	ARRAY(struct anchor) anchors;
	struct interner anchor_keys; /* the parent's number, then the name */
	struct interner group_keys;
	struct u32_array last_roots; /* for each group, the layer that last used it */
	struct interner start_keys;
	ARRAY(struct start) starts;
	uint32_t root;       /* the anchor of the layer being added */
	uint32_t any_socket; /* the node that allows every socket */
	struct buffer key;
};

static uint32_t child_anchor(struct builder *builder, uint32_t parent, const char *name,
			     const char *end)
{
	builder->key.length = 0;
	buffer_add(&builder->key, &parent, sizeof(parent));
	while (name < end) {
		const char *escape = memchr(name, '\\', (size_t)(end - name)) ?: end;

		buffer_add(&builder->key, name, (size_t)(escape - name));
		if (escape < end)
			buffer_add_byte(&builder->key, escape[1]);
		name = escape + 2;
	}
	const uint32_t child =
		intern(&builder->anchor_keys, builder->key.data, builder->key.length);
	if (child == builder->anchors.count) {
		ARRAY_ADD(&builder->anchors);
		words_push(&ANCHOR(parent).children, child);
	}
	return child;
}

static bool has_wildcard(const char *name, const char *end)
{
	for (; name < end; name += *name == '\\' ? 2 : 1)
		if (*name == '*' || *name == '?')
			return true;
	return false;
}

static void enter_at(struct builder *builder, uint32_t anchor, uint32_t node)
{
	struct u32_array *entered = &ANCHOR(anchor).entered;

	if (!entered->count || entered->items[entered->count - 1] != node)
		words_push(entered, node);
}

/* Leaves *pattern at its first name with a wildcard. `passing` is entered at each name but the
 * last. */
static uint32_t find_anchor(struct builder *builder, const char **pattern, uint32_t passing)
{
	uint32_t anchor = builder->root;

	if (strcmp(*pattern, "/") == 0)
		*pattern = "";
	while (**pattern && dfa_spend(&builder->tree->dfa, 100)) {
		const char *name = *pattern + 1;
		const char *end = strchrnul(name, '/');

		if (has_wildcard(name, end))
			break;
		anchor = child_anchor(builder, anchor, name, end);
		if (*end && passing)
			enter_at(builder, anchor, passing);
		*pattern = end;
	}
	return anchor;
}

static void add_pattern(struct builder *builder, const char *pattern, uint32_t number,
			enum nfa_role role)
{
	struct nfa *nfa = &builder->tree->nfa;
	const struct nfa_group group = nfa->groups.items[number];
	const bool restricts = role == NFA_RULE && (group.right & ALL_RESTRICTIONS);
	const uint32_t anchor = find_anchor(builder, &pattern, restricts ? group.on_the_way : 0);

	if (!*pattern) {
		enter_at(builder, anchor, role == NFA_RULE ? group.matched : group.excepted);
		return;
	}
	const uint32_t key[] = { number, role, anchor };
	const uint32_t start = intern(&builder->start_keys, key, sizeof(key));
	if (start == builder->starts.count) {
		ARRAY_ADD(&builder->starts)->anchor = anchor;
		buffer_add(&builder->starts.items[start].key, key, 2 * sizeof(*key));
	}
	buffer_add(&builder->starts.items[start].key, pattern, strlen(pattern) + 1);
}

/* Anchors with the same patterns share their nodes, as each folder granted by --write does. */
static void add_starts(struct builder *builder)
{
	struct nfa *nfa = &builder->tree->nfa;
	AUTO_INTERNER struct interner known = { 0 };
	AUTO_U32_ARRAY struct u32_array nodes = { 0 };

	FOR_EACH(start, &builder->starts) {
		const struct buffer *key = &start->key;
		const uint32_t number = intern(&known, key->data, key->length);
		uint32_t head[2];

		if (number >= nodes.count) {
			memcpy(head, key->data, sizeof(head));
			words_push(&nodes, nfa_add_start(nfa, head[0], head[1]));
			if (!dfa_spend(&builder->tree->dfa, 100 * key->length))
				return;
			for (size_t at = sizeof(head); at < key->length;
			     at += strlen(key->data + at) + 1)
				nfa_add_pattern(nfa, nodes.items[number], key->data + at);
		}
		enter_at(builder, start->anchor, nodes.items[number]);
	}
}

static void add_left_out(struct buffer *key, const char *slash)
{
	const char *names = slash ? pattern_left_out(slash + 1) : NULL;

	if (names)
		buffer_add(key, names, strcspn(names, "/"));
	buffer_add_byte(key, '/');
}

/*
 * Exceptions are entered once for each layer, whose anchors are its own. A set never holds nodes
 * from two layers, so layers can share groups, and the states that come of them. Returns the group.
 */
static uint32_t add_rule(struct builder *builder, const struct path_rule *rule)
{
	struct nfa *nfa = &builder->tree->nfa;

	builder->key.length = 0;
	buffer_add(&builder->key, (uint8_t[]){ rule->kind, rule->files_only }, 2);
	add_left_out(&builder->key, pattern_first_span(rule->pattern));
	add_left_out(&builder->key, strrchr(rule->pattern, '/'));
	FOR_EACH(exception, &rule->except)
		buffer_add(&builder->key, *exception, strlen(*exception) + 1);
	const uint32_t group = intern(&builder->group_keys, builder->key.data, builder->key.length);
	if (group == nfa->groups.count) {
		nfa_add_group(nfa, right_of_kind[rule->kind],
			      rule->files_only || rule_reports(rule->kind), rule->except.count > 0);
		words_push(&builder->last_roots, UINT32_MAX);
	}
	if (builder->last_roots.items[group] != builder->root)
		FOR_EACH(exception, &rule->except)
			add_pattern(builder, *exception, group, NFA_EXCEPTION);
	builder->last_roots.items[group] = builder->root;
	add_pattern(builder, rule->pattern, group, NFA_RULE);
	return group;
}

static uint32_t allow_everywhere(struct builder *builder, enum rule_kind kind)
{
	return add_rule(builder, &(struct path_rule){ .kind = kind, .pattern = (char[]){ "/" } });
}

static uint32_t add_layer(struct builder *builder, const struct policy *policy)
{
	const uint32_t key[] = { UINT32_MAX, (uint32_t)builder->anchors.count };

	builder->root = intern(&builder->anchor_keys, key, sizeof(key));
	ARRAY_ADD(&builder->anchors);
	for (size_t i = 0; i < COUNT_OF(shared_folders); i++) {
		const char *path = shared_folders[i];
		const uint32_t anchor = find_anchor(builder, &path, 0);

		ANCHOR(anchor).shared = true;
	}
	FOR_EACH(rule, &policy->paths)
		if (rule->pattern[0] != '@')
			add_rule(builder, rule);
	/* Another layer's allow-list must not count against this one, which has none. */
	if ((builder->tree->exec_need & RIGHT_EXEC) && !policy->exec_listed)
		allow_everywhere(builder, RULE_EXEC_ALLOW);
	if (policy->unlisted & UNLISTED_READ)
		allow_everywhere(builder, RULE_READ);
	if (policy->unlisted & UNLISTED_WRITE)
		allow_everywhere(builder, RULE_WRITE);
	if (policy->unlisted & UNLISTED_SOCKETS) {
		const uint32_t group = allow_everywhere(builder, RULE_SOCKET);

		builder->any_socket = builder->tree->nfa.groups.items[group].matched;
	}
	return builder->root;
}

/* `set` has read the anchor's name, and is used up. */
static struct place *build_place(struct builder *builder, uint32_t number, struct u32_array *set)
{
	struct rule_tree *tree = builder->tree;
	const struct anchor *anchor = &ANCHOR(number);
	AUTO_U32_ARRAY struct u32_array beneath = { 0 };
	AUTO_U32_ARRAY struct u32_array spare = { 0 };

	nfa_end_name(&tree->nfa, set, &beneath);
	FOR_EACH(node, &anchor->entered)
		nfa_enter(&tree->nfa, &beneath, *node);
	const struct rights rights =
		rights_add(nfa_settle(&tree->nfa, &beneath), anchor->shared ? RIGHT_SHARED : 0, 0);
	struct place *place = place_new(
		&tree->forest, (struct dfa_state){ dfa_state_of(&tree->dfa, &beneath), rights });

	FOR_EACH(child, &anchor->children) {
		size_t length;
		const char *name =
			(const char *)interned_key(&builder->anchor_keys, *child, &length) +
			sizeof(uint32_t);
		const struct u32_array *from = &beneath;

		length -= sizeof(uint32_t);
		if (!dfa_spend(&tree->dfa, length))
			break;
		for (size_t i = 0; i < length; i++) {
			struct u32_array *to = (length - i) % 2 ? set : &spare;

			nfa_step(&tree->nfa, from, (uint8_t)name[i], to);
			from = to;
		}
		place_add_child(&tree->forest, place, name, length,
				build_place(builder, *child, set));
	}
	place_sort(place);
	return place;
}

static struct place *build_abstract(struct builder *builder, const struct policy *policy)
{
	struct forest *forest = &builder->tree->forest;
	const uint32_t others =
		policy->unlisted & UNLISTED_SOCKETS
			? dfa_state_of(forest->dfa,
				       &(struct u32_array){ &builder->any_socket, 1, 1 })
			: DFA_NOTHING;
	struct place *root = place_new(forest, (struct dfa_state){ others, { 0, 0 } });
	struct place *listed =
		place_new(forest, (struct dfa_state){ DFA_NOTHING, { 0, RIGHT_SOCKET } });
	AUTO_INTERNER struct interner names = { 0 };

	FOR_EACH(rule, &policy->paths) {
		const char *name = rule->pattern + 1;

		if (rule->pattern[0] == '@' &&
		    intern(&names, name, strlen(name)) == root->children.count)
			place_add_child(forest, root, name, strlen(name), listed);
	}
	place_sort(root);
	return root;
}

static void builder_done(struct builder *builder)
{
	FOR_EACH(anchor, &builder->anchors) {
		u32_array_done(&anchor->entered);
		u32_array_done(&anchor->children);
	}
	free(builder->anchors.items);
	interner_done(&builder->anchor_keys);
	interner_done(&builder->group_keys);
	interner_done(&builder->start_keys);
	FOR_EACH(start, &builder->starts)
		buffer_done(&start->key);
	free(builder->starts.items);
	u32_array_done(&builder->last_roots);
	buffer_done(&builder->key);
}

static uint16_t exec_need_of(const struct policy *policy)
{
	uint16_t need = policy->exec_listed ? RIGHT_EXEC : 0;

	FOR_EACH(rule, &policy->paths)
		need |= rule->kind == RULE_EXEC_DENY ? RIGHT_NO_EXEC : 0;
	return need;
}

void rule_tree_build(struct rule_tree *tree, const struct layers *layers, size_t state_limit,
		     uint64_t work_so_far)
{
	AUTO(builder_done) struct builder builder = { .tree = tree };
	uint32_t roots[LAYERS_MAX];

	*tree = (struct rule_tree){ .nfa.work = work_so_far,
				    .dfa.nfa = &tree->nfa,
				    .forest.dfa = &tree->dfa };
	for (size_t i = 0; i < layers->count; i++)
		tree->exec_need |= exec_need_of(layers->items[i]);
	for (size_t i = 0; i < layers->count; i++)
		roots[i] = add_layer(&builder, layers->items[i]);
	add_starts(&builder);

	dfa_init(&tree->dfa, &tree->nfa, state_limit);
	for (size_t i = 0; i < layers->count; i++) {
		AUTO_U32_ARRAY struct u32_array set = { 0 };
		struct place *root = build_place(&builder, roots[i], &set);
		struct place *abstract = build_abstract(&builder, layers->items[i]);

		tree->root = place_blend(&tree->forest, BLEND_LAYERS, tree->root ?: root, root);
		tree->abstract = place_blend(&tree->forest, BLEND_LAYERS,
					     tree->abstract ?: abstract, abstract);
	}
}

void rule_tree_done(struct rule_tree *tree)
{
	forest_done(&tree->forest);
	dfa_done(&tree->dfa);
	nfa_done(&tree->nfa);
}
