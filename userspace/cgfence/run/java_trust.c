#include "cgfence/run/java_trust.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/run/java_store.h"

#define STORE "/cgfence-java.jks"
#define OPTION "-Djavax.net.ssl.trustStore"
#define STORE_BYTES (16 << 20)

/* In the order in which Java reads them. Of two options the later wins. */
static const char *const variables[] = { "JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=",
					 "_JAVA_OPTIONS=" };

static const char *const system_stores[] = { "/etc/ssl/certs/java/cacerts",
					     "/etc/pki/java/cacerts" };

/* The environment may end in NULL. */
static char **find_entry(const struct strlist *environment, const char *prefix)
{
	FOR_EACH(entry, environment)
		if (*entry && text_after(*entry, prefix))
			return entry;
	return NULL;
}

/* As the JVM does it: either kind of quote, anywhere in a word, and no escapes. */
static void split_options(const char *text, struct strlist *words)
{
	while (*text) {
		struct buffer word = { 0 };

		for (char quote = 0; *text && (quote || !isspace((unsigned char)*text)); text++)
			if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote = quote ? 0 : *text;
			else
				buffer_add_byte(&word, *text);
		strlist_adopt(words, buffer_take(&word));
		text += *text != '\0';
	}
}

/* The store that the user's options name, for the caller to free, or NULL. */
static char *users_store(const struct strlist *environment, const char *ours)
{
	AUTO_STRLIST struct strlist words = { 0 };
	const char *path = NULL;

	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		char **entry = find_entry(environment, variables[i]);

		if (entry)
			split_options(*entry + strlen(variables[i]), &words);
	}
	FOR_EACH(word, &words) {
		const char *named = text_after(*word, OPTION "=");

		if (named && !text_equal(named, ours))
			path = named;
	}
	return path ? xstrdup(path) : NULL;
}

/* False if there is such a store but it gave nothing. Java itself passes over a missing one. */
static bool add_store(struct java_store *store, const char *path)
{
	AUTO_BUFFER struct buffer file = { 0 };

	if (text_equal(path, "NONE"))
		return false;
	return !path || file_read(AT_FDCWD, path, STORE_BYTES, &file) < 0 ||
	       java_store_add_found(store, &file) > 0;
}

/* A type and a password would also apply to a store that a command line names, so only if needed.
 */
static void add_options(char **entry, const char *path)
{
	const char *quote = !strpbrk(path, " \t\n\"'") ? "" : strchr(path, '"') ? "'" : "\"";
	AUTO_FREE char *before = *entry;

	*entry = xasprintf(
		"%s%s" OPTION "=%s%s%s%s%s", before, strchr(before, '=')[1] ? " " : "", quote, path,
		quote, strstr(before, OPTION "Type=") ? " " OPTION "Type=JKS" : "",
		strstr(before, OPTION "Password=") ? " " OPTION "Password=" JAVA_STORE_PASSWORD
						   : "");
}

void java_trust_point(const char *tmp, struct strlist *environment, struct strlist *notes)
{
	AUTO_FREE char *ours = xasprintf("%s" STORE, tmp);
	AUTO_FREE char *theirs = users_store(environment, ours);
	AUTO(java_store_done) struct java_store store = { 0 };

	if (!add_store(&store, theirs)) {
		strlist_adopt(
			notes,
			xasprintf("Java keeps your trust store %s, which is encrypted or empty, "
				  "and so will not trust inspected hosts. Convert it: keytool "
				  "-importkeystore -deststoretype JKS",
				  theirs));
		return;
	}
	if (!find_entry(environment, variables[0]))
		strlist_add(environment, variables[0]);
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		char **entry = find_entry(environment, variables[i]);

		if (entry && (i == 0 || strstr(*entry, OPTION)))
			add_options(entry, ours);
	}
}

int java_trust_write(const char *tmp, const char *pem, const struct strlist *environment,
		     struct error *error)
{
	AUTO_FREE char *ours = xasprintf("%s" STORE, tmp);
	AUTO_FREE char *theirs = users_store(environment, ours);
	char **home = find_entry(environment, "JAVA_HOME=");
	AUTO_FREE char *bundled =
		home ? xasprintf("%s/lib/security/cacerts", strchr(*home, '=') + 1) : NULL;
	AUTO(java_store_done) struct java_store store = { 0 };
	AUTO_BUFFER struct buffer file = { 0 };

	java_store_add_pem(&store, pem);
	for (size_t i = 0; i < COUNT_OF(system_stores); i++)
		add_store(&store, system_stores[i]);
	add_store(&store, bundled);
	add_store(&store, theirs);
	java_store_write(&store, &file);

	AUTO_CLOSE int fd = open(ours, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(error, "cannot write %s", ours);
	const int result = fd_write_all(fd, file.data, file.length);
	return result < 0 ? fail(error, result, "cannot write %s: %s", ours, strerror(-result)) : 0;
}
