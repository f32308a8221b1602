#include "tests/unit/random_message.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/openwire/message_file.h"

enum { SEED = 5 };

static char directory[] = "/tmp/amqtop-test-XXXXXX";
static const char *path;

static const MessageOrigin BACKUP = {
    "purge", "prod", "mq-a", "queue://a", true, {"billing", "prices \"é\"", "t.>", "n = 1", true}};

typedef struct {
    Random random;
    MessageFile file;
    Number visited;
    Error error;
} Readback;

static MessageWriter *begin(void)
{
    unlink(path);
    MessageWriter *writer = message_writer_open(path, &BACKUP, &(Error){0});
    assert_non_null(writer);
    return writer;
}

static bool add(MessageWriter *writer, Random *random, int count, Error *error)
{
    bool added = true;
    for (; added && count; count--) {
        JmsMessage message = random_message(random, test_arena());
        added = message_writer_add(writer, &message, error);
    }
    return added;
}

static char *write_finished(int count)
{
    Error error;
    MessageWriter *writer = begin();
    assert_true(add(writer, &(Random){SEED}, count, &error));
    assert_true(message_writer_finish(writer, NULL, &error));
    message_writer_free(writer);
    return state_read(test_arena(), path, SIZE_MAX);
}

static bool compare(void *context, const JmsMessage *message, Number number, Error *error)
{
    (void)error;
    Readback *back = context;
    Arena *arena = arena_new();
    JmsMessage expected = random_message(&back->random, arena);
    assert_int_equal(number, ++back->visited);
    assert_true(bytes_equal(frame_of(arena, message), frame_of(arena, &expected)));
    arena_free(arena);
    return true;
}

static Readback read_back(void)
{
    Readback back = {.random = {SEED}};
    bool whole = message_file_read(test_arena(), path, &back.file, compare, &back, &back.error);
    assert_int_equal(whole, !back.error.kind);
    return back;
}

static Readback read_text(const char *text)
{
    FILE *file = fopen(path, "we");
    fputs(text, file);
    fclose(file);
    return read_back();
}

static void assert_refused_at(const char *text, size_t line)
{
    Readback back = read_text(text);
    assert_int_equal(back.error.kind, ERROR_MALFORMED);
    assert_contains(back.error.text, arena_printf(test_arena(), "line %zu of", line));
}

static size_t line_at(const char *text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static void messages_come_back_byte_for_byte(void **state)
{
    (void)state;
    const char *text = write_finished(1500);
    Readback back = read_back();
    struct stat status;
    assert_true(!back.error.kind && back.visited == 1500 && back.file.finished);
    assert_string_equal(back.file.origin.subscription.name, BACKUP.subscription.name);
    assert_true(back.file.origin.subscription.no_local && known(back.file.made_at));
    assert_true(strstr(text, "\"text\": ") && strstr(text, "\"body\": "));
    assert_true(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
    assert_null(message_writer_open(path, &BACKUP, &back.error));
    assert_string_equal(state_read(test_arena(), path, SIZE_MAX), text);
}

static void every_cut_names_its_line(void **state)
{
    (void)state;
    const char *text = write_finished(3);
    for (size_t length = 0; length < strlen(text) - 1; length++)
        assert_refused_at(arena_strndup(test_arena(), text, length), line_at(text, length + 1));
}

static void every_changed_byte_names_its_line(void **state)
{
    (void)state;
    char *text = write_finished(3);
    for (size_t at = 0; text[at]; at++) {
        text[at] ^= 1;
        assert_refused_at(text, line_at(text, at));
        text[at] ^= 1;
    }
}

static const char *rearranged(Strings lines, const char *order)
{
    Buf text = {0};
    for (; *order; order++)
        buf_printf(&text, "%s\n", lines.items[*order - '1']);
    return buf_finish(&text, test_arena());
}

static void lines_out_of_place_are_named(void **state)
{
    (void)state;
    Strings twin = str_split(test_arena(), write_finished(3), "\n");
    Strings lines = str_split(test_arena(), write_finished(3), "\n");
    assert_refused_at(rearranged(lines, "124"), 3);
    assert_refused_at(rearranged(lines, "12234"), 3);
    assert_refused_at(rearranged(lines, "1324"), 2);
    assert_refused_at(rearranged(lines, "12344"), 5);
    assert_refused_at(rearranged(lines, "234"), 1);
    lines.items[2] = twin.items[2];
    assert_refused_at(rearranged(lines, "1234"), 3);
}

static void a_copy_from_windows_is_the_same(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    const char *crlf = str_join(arena, str_split(arena, write_finished(3), "\n"), "\r\n");
    const char *copies[] = {crlf, arena_printf(arena, "\xef\xbb\xbf%s\r\n\r\n", crlf)};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        Readback back = read_text(copies[i]);
        assert_true(!back.error.kind && back.visited == 3);
    }
}

static void a_killed_writer_leaves_what_it_synced(void **state)
{
    (void)state;
    Error error;
    Random random = {SEED};
    MessageWriter *writer = begin();
    assert_true(add(writer, &random, 10, &error));
    message_writer_stayed(writer, 7, 2);
    message_writer_stayed(writer, 2, 1);
    message_writer_settle(writer, 9);
    assert_true(message_writer_sync(writer, &error));
    const char *synced = state_read(test_arena(), path, SIZE_MAX);
    assert_true(add(writer, &random, 1000, &error) && read_back().file.busy);
    message_writer_free(writer);
    assert_int_equal(truncate(path, (off_t)strlen(synced) + 5000), 0);

    Readback back = read_back();
    assert_true(!back.error.kind && back.visited == 10 && !back.file.finished && !back.file.busy);
    for (Number number = 1; number <= 10; number++)
        assert_int_equal(".s....ss.?"[number - 1], ".s?"[message_file_status(&back.file, number)]);
    assert_refused_at(arena_strndup(test_arena(), synced, strlen(synced) - 9), 13);
}

static void a_full_disk_leaves_a_valid_file(void **state)
{
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 1000; room < 1000000; room *= 3) {
        Error error;
        Random random = {SEED};
        MessageWriter *writer = begin();
        Number safe = 0;
        int batch = room < 100000 ? 3 : 600;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        while (add(writer, &random, batch, &error) && message_writer_sync(writer, &error))
            message_writer_settle(writer, safe += batch);
        Number counted = message_writer_count(writer);
        bool finished = message_writer_finish(writer, NULL, &error);
        setrlimit(RLIMIT_FSIZE, &usual);
        message_writer_free(writer);
        Readback back = read_back();
        assert_true(finished && !back.error.kind && counted == safe);
        assert_true(back.visited == safe && back.file.settled == safe);
    }
}

static void other_files_get_a_cause(void **state)
{
    (void)state;
    assert_contains(read_text("").error.text, "empty");
    assert_contains(read_text("{\"a\": 1}\n").error.text, "not the header");
    assert_contains(read_text("\xff\xfe{").error.text, "UTF-16");
    assert_contains(read_text("{\"format\": \"amqtop-messages\", \"version\": 2}").error.text,
                    "newer");
    assert_contains(read_text(arena_printf(test_arena(), "%3000000d", 1)).error.text, "too long");
}

static int make_directory(void **state)
{
    (void)state;
    path = arena_printf(test_arena(), "%s/messages.jsonl", mkdtemp(directory));
    return 0;
}

static int remove_directory(void **state)
{
    (void)state;
    return unlink(path) | rmdir(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_come_back_byte_for_byte),
        cmocka_unit_test(every_cut_names_its_line),
        cmocka_unit_test(every_changed_byte_names_its_line),
        cmocka_unit_test(lines_out_of_place_are_named),
        cmocka_unit_test(a_copy_from_windows_is_the_same),
        cmocka_unit_test(a_killed_writer_leaves_what_it_synced),
        cmocka_unit_test(a_full_disk_leaves_a_valid_file),
        cmocka_unit_test(other_files_get_a_cause),
    };
    return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
