#include "cgfence/view/policy_summary.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "cgfence/view/output.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"
#include "rules/signing.h"

#define LABEL_COLUMNS 14
#define WIDEST_LINE 100
#define MOST_GRANTS 100
#define MOST_RESTRICTIONS 14
/* Of the restrictions that every sandbox has, about a line of each kind fits on a screen. */
#define COMMON_RESTRICTION_COLUMNS 70

enum rank {
	RANK_OWN,
	RANK_BASE,
	RANK_BUILT_IN
};

/* One rule of any sort. */
struct entry {
	const char *kind;
	char *target;
	const struct path_rule *path;     /* or NULL */
	const struct rule_source *source; /* or NULL */
};

struct entries {
	struct entry *items;
	size_t count, capacity;
};

static const struct section {
	const char *kind, *label;
	const char *if_empty; /* NULL leaves the section out */
	const char *meaning;  /* restrictions have one */
} sections[] = {
	{ "write", "Can edit", "nothing", NULL },
	{ "read", "Can read", "only what it can edit", NULL },
	{ "connect", "Can reach", "no network, only its own servers on this machine", NULL },
	{ "secret", "Secrets", NULL, NULL },
	{ "ssh.login", "SSH logins", NULL, NULL },
	{ "ssh.sign", "SSH signs", NULL, NULL },
	{ "gpg.sign", "GPG signs", NULL, NULL },
	{ "socket", "Sockets", NULL, NULL },
	{ "listen", "Serves ports", NULL, NULL },
	{ "protect", "Protected", NULL, "never changed" },
	{ "deny", "Denied", NULL, "neither read nor changed" },
	{ "hide", "Hidden", NULL, "seem not to exist" },
	{ "report", "Reported", NULL, "listed at the end, if made or changed" },
	{ "exec.allow", "Starts only", NULL, NULL },
	{ "exec.deny", "Cannot start", NULL,
	  "a guard rail: an interpreter or a copy gets round it" },
	{ "deny-connect", "Cannot reach", NULL, "even where allowed above" },
};

static char *ports_text(struct port_range ports)
{
	if (ports.first <= 1 && ports.last == UINT16_MAX)
		return xstrdup("*");
	return ports.first == ports.last ? xasprintf("%u", ports.first)
					 : xasprintf("%u-%u", ports.first, ports.last);
}

char *boundary_destination(const struct address_rule *rule)
{
	static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
	const bool is_v4 = rule->prefix >= 96 && memcmp(rule->address, mapped, sizeof(mapped)) == 0;
	AUTO_FREE char *ports = ports_text(rule->ports);
	char address[INET6_ADDRSTRLEN];
	char prefix[16] = "";

	inet_ntop(is_v4 ? AF_INET : AF_INET6, rule->address + (is_v4 ? sizeof(mapped) : 0), address,
		  sizeof(address));
	if (rule->prefix < 128)
		snprintf(prefix, sizeof(prefix), "/%d", rule->prefix - (is_v4 ? 96 : 0));
	return xasprintf(is_v4 ? "%s%s:%s" : "[%s%s]:%s", address, prefix, ports);
}

static void add_detail(struct buffer *text, const char *label, const struct strlist *list)
{
	AUTO_FREE char *items = strlist_join(list, " ");

	if (list->count)
		buffer_printf(text, " (%s %s)", label, items);
}

static char *host_text(const struct host_rule *rule)
{
	AUTO_FREE char *ports = ports_text(rule->ports);
	struct buffer text = { 0 };

	buffer_printf(&text, "%s:%s%s", rule->name, ports,
		      rule->may_be_private ? " (private)" : "");
	add_detail(&text, "only", &rule->methods);
	add_detail(&text, "under", &rule->paths);
	add_detail(&text, "pushes to", &rule->push);
	if (rule->limits_push && !rule->push.count)
		buffer_add_text(&text, " (no push)");
	add_detail(&text, "mutations", &rule->mutations);
	if (rule->limits_mutations && !rule->mutations.count)
		buffer_add_text(&text, " (no mutation)");
	return buffer_take(&text);
}

static void collect(const struct policy *policy, struct entries *entries)
{
	FOR_EACH(rule, &policy->paths)
		ARRAY_PUSH(entries, (struct entry){ rule_kind_name(rule->kind),
						    xstrdup(rule->pattern), rule, &rule->source });
	FOR_EACH(rule, &policy->addresses)
		ARRAY_PUSH(entries,
			   (struct entry){ rule->deny ? "deny-connect" : "connect",
					   boundary_destination(rule), NULL, &rule->source });
	FOR_EACH(rule, &policy->hosts)
		ARRAY_PUSH(entries, (struct entry){ rule->deny ? "deny-connect" : "connect",
						    host_text(rule), NULL, &rule->source });
	FOR_EACH(rule, &policy->secrets)
		ARRAY_PUSH(entries,
			   (struct entry){ "secret", xasprintf("%s for %s", rule->env, rule->name),
					   NULL, &rule->source });
	FOR_EACH(rule, &policy->signing)
		ARRAY_PUSH(entries,
			   (struct entry){ key_use_name(rule->use), xstrdup(rule->source.text),
					   NULL, &rule->source });
	FOR_EACH(ports, &policy->listen)
		ARRAY_PUSH(entries, (struct entry){ "listen", ports_text(*ports), NULL, NULL });
}

static void entries_done(struct entries *entries)
{
	FOR_EACH(entry, entries)
		free(entry->target);
	free(entries->items);
}

/* Restrictions inside the workspace read best relative to it. */
static char *short_pattern(const struct policy *policy, const char *pattern, bool relative)
{
	AUTO_FREE char *workspace = pattern_from_literal(policy->workspace);
	AUTO_FREE char *home = pattern_from_literal(policy->home);
	const char *rest = relative ? path_beneath(pattern, workspace) : NULL;

	return rest && *rest ? xasprintf(".%s", rest) : path_abbreviate(pattern, home);
}

/* In short, the names that it leaves out are not shown. */
static void add_pattern(struct buffer *text, const char *pattern, bool in_full)
{
	AUTO_BUFFER struct buffer notes = { 0 };

	for (const char *name = pattern, *end; *name; name = end) {
		const char *label = text_after(name, "**") ? ", not in" : ", but not";

		end = strchrnul(name, '/');
		buffer_add(text, name, (size_t)(pattern_name_end(name) - name));
		for (const char *out = name; in_full && (out = pattern_left_out(out)); label = "")
			buffer_printf(&notes, "%s %.*s", label, (int)(pattern_name_end(out) - out),
				      out);
		if (*end)
			buffer_add_byte(text, *end++);
	}
	buffer_add_text(text, buffer_text(&notes));
}

static char *entry_text(const struct policy *policy, const struct entry *entry, bool in_full)
{
	const struct path_rule *rule = entry->path;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!rule)
		return text_for_terminal(entry->target);
	AUTO_FREE char *pattern = short_pattern(policy, rule->pattern, rule_restricts(rule->kind));
	const bool names_only =
		!in_full && rule->kind == RULE_READ && path_rule_is_folder_only(rule);
	buffer_add_text(&text, names_only ? "the names in " : "");
	add_pattern(&text, pattern, in_full);
	if (rule->kind == RULE_PROTECT_SPECIAL)
		buffer_add_text(&text, " against links and special files");
	if (rule->kind == RULE_PROTECT_LINKED)
		buffer_add_text(&text, " where a file has other names");
	if (rule->kind == RULE_PROTECT_UNLESS_MADE)
		buffer_add_text(&text, " unless made inside");
	if (rule->kind == RULE_REPORT_LINKS)
		buffer_add_text(&text, " for links that lead out");
	if (rule->kind == RULE_REPORT_GIT)
		buffer_add_text(&text, " if it could mislead git");
	if (in_full && rule->files_only)
		buffer_add_text(&text, ", if not a folder");
	if (!in_full && !names_only && (rule->except.count || pattern_leaves_out(rule->pattern)))
		buffer_add_text(&text, " (with exceptions)");
	for (size_t i = 0; in_full && i < rule->except.count; i++) {
		AUTO_FREE char *exception = short_pattern(policy, rule->except.items[i], true);

		buffer_printf(&text, "%s %s", i ? "," : ", except", exception);
	}
	return text_for_terminal(buffer_text(&text));
}

static void print_wrapped(const struct strlist *items)
{
	const size_t width = MIN(output_columns() ?: WIDEST_LINE, WIDEST_LINE);
	size_t column = LABEL_COLUMNS;

	for (size_t i = 0; i < items->count; i++) {
		const size_t needed = columns_of(items->items[i]) + 2;

		if (i && column + needed > width) {
			printf(",\n%*s", LABEL_COLUMNS, "");
			column = LABEL_COLUMNS;
		} else if (i) {
			fputs(", ", stdout);
		}
		print_escaped(STYLE_PLAIN, items->items[i]);
		column += needed;
	}
	putchar('\n');
}

/* What was asked for this time comes before what every sandbox has. */
static enum rank rank_of(const struct entry *entry)
{
	const char *origin = entry->source ? entry->source->origin : "";

	if (entry->source && entry->source->kind == SOURCE_BUILT_IN)
		return RANK_BUILT_IN;
	return strstr(origin, "/base.yaml:") ? RANK_BASE : RANK_OWN;
}

/* Such as /usr/bin beside /usr. What the user wrote is always shown. */
static bool goes_without_saying(const struct policy *policy, const struct entry *entry)
{
	if (!entry->path || rank_of(entry) == RANK_OWN)
		return false;
	FOR_EACH(wider, &policy->paths) {
		const bool implies = wider->kind == entry->path->kind ||
				     (wider->kind == RULE_WRITE && entry->path->kind == RULE_READ);
		const char *rest = path_beneath(entry->path->pattern, wider->pattern);

		if (implies && rest && *rest && !wider->except.count && !wider->files_only &&
		    !rule_reports(wider->kind))
			return true;
	}
	return false;
}

/* Returns whether it left rules out. */
static bool print_in_short(const struct policy *policy, const struct entries *entries,
			   const struct section *section)
{
	const size_t most = section->meaning ? MOST_RESTRICTIONS : MOST_GRANTS;
	AUTO_STRLIST struct strlist items = { 0 };
	size_t more = 0, common_columns = 0;

	for (enum rank rank = RANK_OWN; rank <= RANK_BUILT_IN; rank++)
		FOR_EACH(entry, entries) {
			if (!text_equal(entry->kind, section->kind) || rank_of(entry) != rank ||
			    goes_without_saying(policy, entry))
				continue;
			AUTO_FREE char *text = entry_text(policy, entry, false);
			if (strlist_has(&items, text))
				continue;
			if (section->meaning && rank != RANK_OWN)
				common_columns += columns_of(text) + 2;
			if (items.count < most && common_columns <= COMMON_RESTRICTION_COLUMNS)
				strlist_add(&items, text);
			else
				more++;
		}
	if (more)
		strlist_adopt(&items, xasprintf("and %zu more", more));
	if (items.count == 0 && section->if_empty)
		strlist_add(&items, section->if_empty);
	print_wrapped(&items);
	return more > 0;
}

static void print_in_full(const struct policy *policy, const struct entries *entries,
			  const struct section *section)
{
	int indent = 0;

	FOR_EACH(entry, entries) {
		if (!text_equal(entry->kind, section->kind))
			continue;
		AUTO_FREE char *text = entry_text(policy, entry, true);
		printf("%*s%s", indent, "", text);
		if (entry->source)
			print_styled(STYLE_PLAIN, "  [%s, %s]", entry->source->text,
				     entry->source->origin);
		putchar('\n');
		indent = LABEL_COLUMNS;
	}
}

static bool has_kind(const struct entries *entries, const char *kind)
{
	FOR_EACH(entry, entries)
		if (text_equal(entry->kind, kind))
			return true;
	return false;
}

void boundary_print(const struct policy *policy, bool every_rule)
{
	AUTO(entries_done) struct entries entries = { 0 };
	bool left_out = false;

	collect(policy, &entries);
	for (const struct section *section = sections; section < sections + COUNT_OF(sections);
	     section++) {
		const bool has_rules = has_kind(&entries, section->kind);

		if (!has_rules && !section->if_empty)
			continue;
		print_styled(STYLE_BOLD, "%-*s", LABEL_COLUMNS, section->label);
		if (section->meaning)
			printf("(%s)\n%*s", section->meaning, LABEL_COLUMNS, "");
		if (!has_rules)
			puts(section->if_empty);
		else if (every_rule)
			print_in_full(policy, &entries, section);
		else
			left_out |= print_in_short(policy, &entries, section);
	}
	printf("\nAll else is refused, except the sockets, terminals and temporary files that it\n"
	       "made itself. ./ is the workspace.%s\n",
	       left_out ? " --all lists every rule." : "");
}

json_t *boundary_to_json(const struct policy *policy)
{
	static const struct rule_source no_source;
	AUTO(entries_done) struct entries entries = { 0 };
	json_t *list = json_array();

	collect(policy, &entries);
	FOR_EACH(entry, &entries) {
		const struct rule_source *source = entry->source ?: &no_source;

		json_array_append_new(
			list, json_pack("{s:s,s:s*,s:o,s:o,s:b,s:o,s:o,s:o}", "kind", entry->kind,
					"variant",
					entry->path ? rule_kind_variant(entry->path->kind) : NULL,
					"target", json_from_bytes(entry->target), "except",
					entry->path ? json_from_strlist(&entry->path->except)
						    : json_array(),
					"files_only", entry->path && entry->path->files_only,
					"text", json_from_bytes(source->text), "origin",
					json_from_bytes(source->origin), "reason",
					json_from_bytes(source->reason)));
	}
	return list;
}
