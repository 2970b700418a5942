/* Reading refs without git. tables/make-tables has the commands that wrote the fixtures. */
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/reftable.h"
#include "cgfence/copy/tree.h"
#include "support/copying.h"

#include "support/testing.h"

#define FIXTURES "tests/unit/cgfence/copy/tables"
#define FOOTER_BYTES 68

static int read_into(const char *git_dir, json_t *refs)
{
	AUTO_CLOSE int common = tree_open_root(scene_path("work/.git"));
	AUTO_CLOSE int own = tree_open(common, git_dir, O_PATH | O_DIRECTORY);

	return refs_read(own, common, refs);
}

static int try_reading(void)
{
	json_auto_t *refs = json_object();

	return read_into("", refs);
}

static void assert_refs(const char *git_dir, const char *expected_file)
{
	json_auto_t *refs = json_object(), *expected = json_object();

	assert_int_equal(read_into(git_dir, refs), 0);
	assert_int_equal(refs_load(scene_path(expected_file), expected), 0);
	AUTO_FREE char *wanted = json_dumps(expected, JSON_SORT_KEYS);
	assert_text(json_dumps(refs, JSON_SORT_KEYS), wanted);
}

static void assert_as_git_sees(const char *checkout, const char *git_dir)
{
	AUTO_FREE char *script = xasprintf(
		"cd %s; { echo '# cgfence refs 1'; echo $(git symbolic-ref HEAD) HEAD\n"
		"git for-each-ref --format='%%(objectname) %%(refname)' 2>/dev/null; } >~/expected",
		checkout);

	in_real(script);
	assert_refs(git_dir, "expected");
}

static void use_fixture(const char *name)
{
	AUTO_FREE char *folder = realpath(FIXTURES, NULL);
	AUTO_FREE char *quoted = text_for_shell(folder);
	AUTO_FREE char *script = xasprintf("rm -rf .git; cp -R %s/%s .git", quoted, name);

	in_real(script);
	scene_file("work/.git/config", "[extensions]\n\trefStorage = reftable\n");
}

TEST(test_loose_refs_are_read_as_git_reads_them)
{
	json_auto_t *refs = json_object();

	make_repository();
	in_real("git branch hidden; git tag -am note v1; git pack-refs --all\n"
		"id=$(git rev-parse HEAD); cd .git/refs/heads\n"
		"echo $id | tr a-f A-F >upper; printf '%s \\t\\n\\n' $id >blanks\n"
		"printf '%s\\r\\n' $id >crlf; printf %s $id >bare; echo \"$id and more\" >words\n"
		"printf '%s%9000s' $id '' >long; printf 'ref:\\trefs/heads/upper \\r\\n' >alias\n"
		"ln -s refs/heads/alias link; echo 'ref: refs/heads/loop' >loop\n"
		"echo ${id}x >glued; echo \" $id\" >indented; echo broken >hidden\n"
		"printf 'ref:refs/heads/main\\r\\n' >../../HEAD");
	assert_int_equal(read_into("", refs), 0);
	assert_string_equal(refs_get(refs, "refs/heads/upper"), refs_head(refs));
	assert_string_equal(refs_get(refs, "refs/heads/link"), refs_head(refs));
	assert_null(refs_get(refs, "refs/heads/hidden"));
	/* Git resolves such a link when it is named, but does not list it. */
	in_real("git rev-parse -q --verify link >/dev/null; rm .git/refs/heads/link");
	assert_as_git_sees(".", "");
}

TEST(test_each_worktree_has_some_refs_of_its_own)
{
	make_repository();
	in_real("git worktree add -q ../linked; git update-ref refs/bisect/bad HEAD\n"
		"git -C ../linked update-ref refs/worktree/own HEAD");
	assert_as_git_sees(".", "");
	assert_as_git_sees("../linked", "worktrees/linked");
}

TEST(test_tables_that_git_wrote)
{
	static const char *const names[] = { "sha256", "blocks", "stack" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		use_fixture(names[i]);
		assert_refs("", "work/.git/expected");
	}
	assert_refs("worktrees/linked", "work/.git/worktrees/linked/expected");
	scene_file("work/.git/worktrees/linked/commondir", "../..\n");
	AUTO_CLOSE int common = tree_open_root(scene_path("work/.git"));
	assert_text(refs_branch_of(common, ""), "refs/heads/main");
	assert_text(refs_branch_of(common, "worktrees/linked"), "refs/heads/topic");
}

TEST(test_only_the_configuration_chooses_the_format)
{
	use_fixture("stack");
	scene_file("work/.git/HEAD", "ref: refs/heads/planted\n");
	scene_file("work/.git/refs/tags/planted", "1111111111111111111111111111111111111111\n");
	assert_refs("", "work/.git/expected");
	scene_file("work/.git/config", "[extensions]\nrefstorage = other\n");
	assert_int_equal(try_reading(), -EOPNOTSUPP);
	in_real("mv .git/reftable ~; rm -r .git");
	make_repository();
	in_real("mv ~/reftable .git; git config extensions.x.refstorage reftable");
	assert_as_git_sees(".", "");
}

TEST(test_a_damaged_stack_is_refused)
{
	static const char *const damages[] = {
		"rm $last",
		"rm tables.list",
		": >tables.list",
		"truncate -s -1 $last",
		"rm $last; mkfifo $last",
		"mv $last ~/table; ln -s ~/table $last",
		"cp $last ..; echo ../$last >>tables.list",
		"echo $PWD/$last >>tables.list",
		"yes $last | head -n 100000 >>tables.list",
	};

	for (size_t i = 0; i < COUNT_OF(damages); i++) {
		AUTO_FREE char *script = xasprintf(
			"cd .git/reftable; last=$(tail -n 1 tables.list); %s", damages[i]);

		use_fixture("stack");
		assert_int_equal(try_reading(), 0);
		in_real(script);
		if (try_reading() == 0)
			fail_msg("read after `%s`", damages[i]);
	}
}

static void load_table(struct buffer *into)
{
	use_fixture("blocks");
	in_real("cp .git/reftable/*.ref ~/table");
	assert_int_equal(file_read(AT_FDCWD, scene_path("table"), SIZE_MAX, into), 0);
}

static int try_table(const char *bytes, size_t length, size_t budget)
{
	AUTO_CLOSE int fd = memory_file("");
	json_auto_t *refs = json_object();

	assert_int_equal(fd_write_all(fd, bytes, length), 0);
	return reftable_read_table(fd, &budget, refs);
}

TEST(test_a_damaged_table_is_refused)
{
	/* The first record is HEAD: its two lengths at 28, its name, 1 byte, and its target. */
	static const struct {
		const char *what;
		size_t at;
		const char *bytes;
	} damages[] = {
		{ "magic", 0, "X" },
		{ "version", 4, "\3" },
		{ "a header unlike the footer", 15, "\177" },
		{ "type of block", 24, "x" },
		{ "a block longer than the file", 25, "\177" },
		{ "a block shorter than its header", 27, "\1" },
		{ "a prefix of nothing", 28, "\1" },
		{ "a number without end", 28, "\377\377\377\377\377\377\377\377\377\377\377" },
		{ "a name longer than the block", 29, "\377\173" },
		{ "type of value", 29, "\44" },
		{ "names out of order", 30, "z" },
		{ "a target longer than the block", 35, "\377\177" },
		{ "type of the second block", 256, "x" },
	};
	AUTO_BUFFER struct buffer table = { 0 };

	load_table(&table);
	assert_int_equal(try_table(table.data, table.length, SIZE_MAX), 0);
	assert_int_equal(try_table(table.data, table.length, table.length / 2), -EFBIG);
	for (size_t i = 0; i < COUNT_OF(damages); i++) {
		AUTO_BUFFER struct buffer damaged = { 0 };

		buffer_add(&damaged, table.data, table.length);
		memcpy(damaged.data + damages[i].at, damages[i].bytes, strlen(damages[i].bytes));
		if (try_table(damaged.data, damaged.length, SIZE_MAX) != -EBADMSG)
			fail_msg("not refused: %s", damages[i].what);
	}
	for (size_t length = 0; length < table.length; length++)
		assert_int_equal(try_table(table.data, length, SIZE_MAX), -EBADMSG);
}

/* An id has no checksum, so not every change can be noticed. */
TEST(test_any_changed_byte_is_refused_or_read)
{
	AUTO_BUFFER struct buffer table = { 0 };

	load_table(&table);
	const size_t first_end = (uint8_t)table.data[27];
	for (size_t at = 0; at < table.length; at++) {
		const bool must_show = at < 28 || (at >= first_end - 5 && at < first_end) ||
				       at >= table.length - FOOTER_BYTES;

		table.data[at] ^= (char)0x81;
		const int result = try_table(table.data, table.length, SIZE_MAX);
		table.data[at] ^= (char)0x81;
		if (result != -EBADMSG && (must_show || result != 0))
			fail_msg("byte %zu gave %d", at, result);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_loose_refs_are_read_as_git_reads_them),
		COPY_TEST(test_each_worktree_has_some_refs_of_its_own),
		COPY_TEST(test_tables_that_git_wrote),
		COPY_TEST(test_only_the_configuration_chooses_the_format),
		COPY_TEST(test_a_damaged_stack_is_refused),
		COPY_TEST(test_a_damaged_table_is_refused),
		COPY_TEST(test_any_changed_byte_is_refused_or_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
