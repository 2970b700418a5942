#include "table/places.h"

/* What a place costs, in the automaton's units of work, so that the same cap bounds their memory.
 */
#define PLACE_WORK 200
#define CHILD_WORK 40

struct place *place_new(struct forest *forest, struct dfa_state at)
{
	struct place *place = xcalloc(1, sizeof(*place));

	place->at = at;
	ARRAY_PUSH(&forest->places, place);
	dfa_spend(forest->dfa, PLACE_WORK);
	return place;
}

void place_add_child(struct forest *forest, struct place *parent, const char *name, size_t length,
		     struct place *child)
{
	char *copy = xstrndup(name, length);

	ARRAY_PUSH(&forest->names, copy);
	ARRAY_PUSH(&parent->children, (struct child){ copy, length, child });
}

static int compare_children(const void *first, const void *second)
{
	const struct child *a = first, *b = second;

	return memcmp(a->name, b->name, a->length < b->length ? a->length : b->length)
		       ?: (a->length > b->length) - (a->length < b->length);
}

void place_sort(struct place *place)
{
	if (place->children.count > 1)
		qsort(place->children.items, place->children.count, sizeof(struct child),
		      compare_children);
}

static struct child *find_child(const struct place *parent, const struct child *named)
{
	if (!parent->children.count)
		return NULL;
	return bsearch(named, parent->children.items, parent->children.count, sizeof(*named),
		       compare_children);
}

static struct place *descend(struct forest *forest, const struct place *parent,
			     const struct child *named)
{
	const struct child *child = find_child(parent, named);

	if (child)
		return child->place;
	return place_new(forest, dfa_read_name(forest->dfa, parent->at.after_end, named->name,
					       named->length));
}

/* Takes the first name off an absolute path. */
static bool next_name(const char **path, struct child *ret)
{
	ret->name = *path + strspn(*path, "/");
	ret->length = strcspn(ret->name, "/");
	*path = ret->name + ret->length;
	return ret->length > 0;
}

struct place *place_at(struct forest *forest, struct place *root, const char *path)
{
	for (struct child named; next_name(&path, &named);)
		root = descend(forest, root, &named);
	return root;
}

static bool is_blank(const struct place *place)
{
	return !place->children.count && place->at.after_end == DFA_NOTHING &&
	       !place->at.rights.as_folder && !place->at.rights.as_file;
}

struct place *place_blend(struct forest *forest, enum blend blend, struct place *a, struct place *b)
{
	if (blend == BLEND_NAMES && (is_blank(a) || is_blank(b)))
		return is_blank(a) ? b : a;
	if (a == b || !dfa_spend(forest->dfa, CHILD_WORK * (a->children.count + b->children.count)))
		return a;
	struct place *both = place_new(
		forest,
		(struct dfa_state){ dfa_blend(forest->dfa, blend, a->at.after_end, b->at.after_end),
				    rights_blend(blend, a->at.rights, b->at.rights) });

	FOR_EACH(child, &a->children)
		ARRAY_PUSH(&both->children, *child);
	FOR_EACH(child, &b->children)
		if (!find_child(a, child))
			ARRAY_PUSH(&both->children, *child);
	FOR_EACH(child, &both->children)
		child->place = place_blend(forest, blend, descend(forest, a, child),
					   descend(forest, b, child));
	place_sort(both);
	return both;
}

struct place *place_graft(struct forest *forest, struct place *root, const char *path,
			  struct place *added)
{
	struct child named;

	if (!next_name(&path, &named))
		return place_blend(forest, BLEND_NAMES, root, added);
	if (is_blank(added) || !dfa_spend(forest->dfa, CHILD_WORK * root->children.count))
		return root;
	struct place *grafted = place_graft(forest, descend(forest, root, &named), path, added);
	struct place *copy = place_new(forest, root->at);

	FOR_EACH(child, &root->children)
		if (compare_children(child, &named) != 0)
			ARRAY_PUSH(&copy->children, *child);
	place_add_child(forest, copy, named.name, named.length, grafted);
	place_sort(copy);
	/* A folder above a restriction is on the way to it under this name as well. */
	if (grafted->at.rights.as_file & (ALL_RESTRICTIONS | RIGHT_WAYPOINT))
		copy->at.rights = rights_add(copy->at.rights, 0, RIGHT_WAYPOINT);
	return copy;
}

void forest_done(struct forest *forest)
{
	FOR_EACH(place, &forest->places) {
		free((*place)->children.items);
		free(*place);
	}
	FOR_EACH(name, &forest->names)
		free(*name);
	free(forest->places.items);
	free(forest->names.items);
}
