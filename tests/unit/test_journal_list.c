/* Runs the listing's script on directories of this machine, and parses what it prints. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "probes/base/str.h"
#include "probes/host/journal_list.h"
#include "probes/host/remote.h"

static char scratch[] = "/tmp/amqtop-list-XXXXXX";

/* What `script` prints when it runs in the scratch directory. */
static char *run(const char *script, Strings arguments)
{
    Buf command = {0}, output = {0};
    buf_printf(&command, "cd %s && LC_ALL=C exec 2>/dev/null sh -c ", scratch);
    buf_add_shell_word(&command, script);
    buf_add_text(&command, " sh");
    FOR_EACH (const char *, argument, arguments) {
        buf_add_text(&command, " ");
        buf_add_shell_word(&command, *argument);
    }
    /* NOLINTNEXTLINE(cert-env33-c): the script is what is tested */
    FILE *pipe = popen(buf_finish(&command, test_arena()), "re");
    assert_non_null(pipe);
    char chunk[4096];
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, pipe));)
        buf_add(&output, chunk, length);
    assert_int_equal(pclose(pipe), 0);
    return buf_finish(&output, test_arena());
}

static const char *path_of(const char *name)
{
    return arena_printf(test_arena(), "%s/%s", scratch, name);
}

static ListedDirectories list(ListingMode mode, Strings paths)
{
    Strings arguments = journal_list_arguments(test_arena(), "", mode, paths);
    return journal_list_parse(test_arena(), paths, run(JOURNAL_LIST_SCRIPT.text, arguments));
}

static const char *names_in(const ListedDirectory *directory)
{
    Strings names = {0};
    FOR_EACH (const ListedFile, file, directory->files)
        *ARRAY_PUSH(test_arena(), names) = file->name;
    return str_join(test_arena(), names, "|");
}

#define ODD "it's $(x) *\nstatus missing"

static int make_stores(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(scratch));
    run("set -e; mkdir -p empty broken \"$1/child\" \"$1/db-7.log\"; ln -s \"$1\" link\n"
        "printf 12345 >elsewhere; ln -s nowhere broken/db-2.log; : >broken/db-1.log; cd \"$1\"\n"
        "printf 123 >db-1.log; ln -s ../elsewhere db-2.log; touch -d @1767225600.25 db-1.log\n"
        "printf 1234 >db.data; : >db.redo; : >lock; : >'-a\ndirectory\n.tmp'\n"
        "printf 12 >child/db-9.log",
        ARGUMENTS(ODD));
    return 0;
}

static int remove_stores(void **state)
{
    (void)state;
    run("rm -r \"$1\"", ARGUMENTS(scratch));
    return 0;
}

static void an_exact_listing_survives_odd_names_and_follows_links(void **state)
{
    (void)state;
    ListedDirectories listed = list(LISTING_EXACT, ARGUMENTS(path_of(ODD), path_of("link")));
    assert_int_equal(listed.count, 2);
    FOR_EACH (const ListedDirectory, store, listed) {
        assert_int_equal(store->status, LISTING_OK);
        assert_string_equal(names_in(store), "db-1.log|db-2.log|db.data|db.redo|-a?directory?.tmp");
        assert_string_equal(str_join(test_arena(), store->subdirectories, "|"), "child|db-7.log");
        assert_int_equal(store->files.items[0].written.tv_sec, 1767225600);
        assert_int_equal(store->files.items[0].written.tv_nsec, 250000000);
        assert_int_equal(store->files.items[1].length, 5);
        assert_true(store->now > 0);
    }
}

static void a_failed_listing_is_not_an_empty_one(void **state)
{
    (void)state;
    Strings paths =
        ARGUMENTS(path_of("empty"), path_of("no/such"), path_of("elsewhere"), path_of("broken"));
    const ListedDirectory *listed = list(LISTING_EXACT, paths).items;
    assert_int_equal(listed[0].status, LISTING_OK);
    assert_int_equal(listed[0].files.count, 0);
    assert_int_equal(listed[1].status, LISTING_MISSING);
    assert_int_equal(listed[2].status, LISTING_INACCESSIBLE);
    assert_int_equal(listed[3].status, LISTING_FAILED);
    assert_string_equal(listed[3].unexamined, "db-2.log");

    listed = journal_list_parse(test_arena(), paths, (char[]){"directory\n"}).items;
    assert_int_equal(listed[0].status, LISTING_FAILED);
    assert_int_equal(listed[1].status, LISTING_FAILED);
}

static void a_summary_has_one_line_for_each_store(void **state)
{
    (void)state;
    const ListedDirectory *listed =
        list(LISTING_SUMMARY, ARGUMENTS(path_of("link"), path_of("broken"))).items;
    assert_string_equal(names_in(listed), "-a?directory?.tmp");
    assert_int_equal(listed->totals.count, 2);
    FOR_EACH (const StoreDirectory, total, listed->totals) {
        bool is_child = str_equal(total->path, path_of("link/child"));
        assert_true(is_child || str_equal(total->path, path_of("link")));
        assert_int_equal(total->journal_files, is_child ? 1 : 2);
        assert_int_equal(total->apparent_bytes, is_child ? 2 : 8);
        assert_int_equal(total->index_bytes, is_child ? UNKNOWN : 4);
    }
    assert_int_equal(listed[1].status, LISTING_OK);
    assert_int_equal(listed[1].totals.items[0].journal_files, 1);

    assert_string_equal(names_in(list(LISTING_FILES, ARGUMENTS(path_of("link"))).items),
                        "db-1.log|db-2.log|db.data|-a?directory?.tmp|child/db-9.log");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exact_listing_survives_odd_names_and_follows_links),
        cmocka_unit_test(a_failed_listing_is_not_an_empty_one),
        cmocka_unit_test(a_summary_has_one_line_for_each_store),
    };
    return cmocka_run_group_tests(tests, make_stores, remove_stores);
}
