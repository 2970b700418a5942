/*
 * A pattern is split at its first wildcard. The literal names before it lead to an anchor, and the
 * rest enters the automaton only there, so the automaton does not grow with the literal rules.
 */
#include "table/rules.h"

#define ROOT_ANCHOR 0
#define ANCHOR(number) (builder->anchors.items[number])

/* Each sandbox may use the entries of these that it made itself. */
static const char *const shared_folders[] = { "/tmp", "/dev/shm", "/dev/mqueue" };

static const uint16_t right_of_kind[RULE_KIND_COUNT] = {
	[RULE_READ] = RIGHT_READ,       [RULE_WRITE] = RIGHT_WRITE, [RULE_SOCKET] = RIGHT_SOCKET,
	[RULE_PROTECT] = RIGHT_PROTECT, [RULE_DENY] = RIGHT_DENY,   [RULE_HIDE] = RIGHT_HIDE,
};

struct anchor {
	struct words entered; /* NFA nodes */
	struct words children;
	bool shared;
};

struct builder {
	struct rule_tree *tree;
	ARRAY(struct anchor) anchors;
	struct interner anchor_keys; /* the parent's number, then the name */
	struct interner group_keys;
	struct interner start_keys;
	struct words starts;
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
	struct words *entered = &ANCHOR(anchor).entered;

	if (!entered->count || entered->items[entered->count - 1] != node)
		words_push(entered, node);
}

/* Leaves *pattern at its first name with a wildcard. `passing` is entered at each name but the
 * last. */
static uint32_t find_anchor(struct builder *builder, const char **pattern, uint32_t passing)
{
	uint32_t anchor = ROOT_ANCHOR;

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
	const bool restricts = role == NFA_RULE && (group.right & RESTRICTIONS);
	const uint32_t anchor = find_anchor(builder, &pattern, restricts ? group.on_the_way : 0);

	if (!*pattern) {
		enter_at(builder, anchor, role == NFA_RULE ? group.matched : group.excepted);
		return;
	}
	if (!dfa_spend(&builder->tree->dfa, 100 * strlen(pattern)))
		return;
	const uint32_t key[] = { anchor, number, role };
	const uint32_t start = intern(&builder->start_keys, key, sizeof(key));
	if (start == builder->starts.count) {
		words_push(&builder->starts, nfa_add_start(nfa, number, role));
		enter_at(builder, anchor, builder->starts.items[start]);
	}
	nfa_add_pattern(nfa, builder->starts.items[start], pattern);
}

static void add_rule(struct builder *builder, const struct path_rule *rule)
{
	struct nfa *nfa = &builder->tree->nfa;

	builder->key.length = 0;
	buffer_add(&builder->key, (uint8_t[]){ rule->kind, rule->files_only }, 2);
	FOR_EACH(exception, &rule->except)
		buffer_add(&builder->key, *exception, strlen(*exception) + 1);
	const uint32_t group = intern(&builder->group_keys, builder->key.data, builder->key.length);
	if (group == nfa->groups.count) {
		nfa_add_group(nfa, right_of_kind[rule->kind], rule->files_only,
			      rule->except.count > 0);
		FOR_EACH(exception, &rule->except)
			add_pattern(builder, *exception, group, NFA_EXCEPTION);
	}
	add_pattern(builder, rule->pattern, group, NFA_RULE);
}

/* `set` has read the anchor's name, and is used up. */
static struct place *build_place(struct builder *builder, uint32_t number, struct words *set)
{
	struct rule_tree *tree = builder->tree;
	const struct anchor *anchor = &ANCHOR(number);
	AUTO_WORDS struct words beneath = { 0 };
	AUTO_WORDS struct words spare = { 0 };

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
		const struct words *from = &beneath;

		length -= sizeof(uint32_t);
		if (!dfa_spend(&tree->dfa, length))
			break;
		for (size_t i = 0; i < length; i++) {
			struct words *to = (length - i) % 2 ? set : &spare;

			nfa_step(&tree->nfa, from, (uint8_t)name[i], to);
			from = to;
		}
		place_add_child(&tree->forest, place, name, length,
				build_place(builder, *child, set));
	}
	place_sort(place);
	return place;
}

static struct place *build_abstract(struct forest *forest, const struct policy *policy)
{
	struct place *root = place_new(forest, (struct dfa_state){ DFA_NOTHING, { 0, 0 } });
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
		words_done(&anchor->entered);
		words_done(&anchor->children);
	}
	free(builder->anchors.items);
	interner_done(&builder->anchor_keys);
	interner_done(&builder->group_keys);
	interner_done(&builder->start_keys);
	words_done(&builder->starts);
	buffer_done(&builder->key);
}

void rule_tree_build(struct rule_tree *tree, const struct policy *policy)
{
	AUTO(builder_done) struct builder storage = { .tree = tree };
	struct builder *builder = &storage;
	AUTO_WORDS struct words set = { 0 };

	*tree = (struct rule_tree){ .dfa.nfa = &tree->nfa, .forest.dfa = &tree->dfa };
	intern(&builder->anchor_keys, NULL, 0);
	ARRAY_ADD(&builder->anchors);
	for (size_t i = 0; i < COUNT_OF(shared_folders); i++) {
		const char *path = shared_folders[i];
		const uint32_t anchor = find_anchor(builder, &path, 0);

		ANCHOR(anchor).shared = true;
	}
	FOR_EACH(rule, &policy->paths)
		if (rule->pattern[0] != '@')
			add_rule(builder, rule);

	dfa_init(&tree->dfa, &tree->nfa);
	tree->root = build_place(builder, ROOT_ANCHOR, &set);
	tree->abstract = build_abstract(&tree->forest, policy);
}

void rule_tree_done(struct rule_tree *tree)
{
	forest_done(&tree->forest);
	dfa_done(&tree->dfa);
	nfa_done(&tree->nfa);
}
