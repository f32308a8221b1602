#include "tests/unit/journal_fixture.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <zlib.h>

#include "tests/unit/unit.h"

static char top[] = "/tmp/amqtop-journal-XXXXXX";

static void add_varint(Buf *out, size_t number)
{
    for (; number > 0x7f; number >>= 7)
        buf_add(out, &(uint8_t){(uint8_t)(number | 0x80)}, 1);
    buf_add(out, &(uint8_t){(uint8_t)number}, 1);
}

static void add_number(Buf *out, size_t field, size_t number)
{
    add_varint(out, field << 3);
    add_varint(out, number);
}

static void add_bytes(Buf *out, size_t field, const char *bytes, size_t length)
{
    add_varint(out, field << 3 | 2);
    add_varint(out, length);
    buf_add(out, bytes, length);
}

static void add_text(Buf *out, size_t field, const char *text)
{
    if (text)
        add_bytes(out, field, text, strlen(text));
}

static void add_nested(Buf *out, size_t field, Buf *inner)
{
    add_bytes(out, field, inner->data, inner->length);
    buf_free(inner);
}

static void add_transaction(Buf *out, const RecordSpec *spec)
{
    Buf id = {0}, info = {0};
    if (spec->spans_stores) {
        add_number(&id, 1, KAHA_LOCAL_XA_FORMAT);
        add_text(&id, 2, arena_printf(test_arena(), "%d", spec->transaction));
        add_text(&id, 3, "link");
    } else {
        add_text(&id, 1, "link");
        add_number(&id, 1, (size_t)spec->transaction);
    }
    add_nested(&info, spec->spans_stores ? 2 : 1, &id);
    add_nested(out, 1, &info);
}

static Buf body_of(const RecordSpec *spec)
{
    bool of_message = spec->id != NULL;
    Buf body = {0}, destination = {0}, wrapper = {0};
    if (spec->transaction)
        add_transaction(&body, spec);
    if (spec->queue || spec->topic) {
        add_number(&destination, 1, spec->topic ? 1 : 0);
        add_text(&destination, 2, spec->topic ? spec->topic : spec->queue);
        add_nested(&body, of_message ? 2 : 1, &destination);
    }
    if (spec->rewritten_from)
        add_number(&body, 1, (size_t)spec->rewritten_from);
    add_text(&body, 2, spec->job);
    for (size_t field = 1; field < COUNT_OF(spec->numbers); field++)
        if (spec->numbers[field])
            add_number(&body, field, (size_t)spec->numbers[field]);
    add_text(&body, 3, spec->id);
    add_text(&body, spec->command == KAHA_TRACE ? 1 : 4, spec->payload);
    add_text(&body, of_message ? 5 : 2, spec->subscription);
    if (spec->command != KAHA_UPDATE)
        return body;
    add_nested(&wrapper, 1, &body);
    return wrapper;
}

void fixture_batch(Buf *file, RecordSpec spec)
{
    Buf body = body_of(&spec), framed = {0}, record = {0};
    buf_add(&framed, (uint8_t[]){1, (uint8_t)spec.command}, 2);
    add_varint(&framed, body.length);
    buf_add(&framed, body.data, body.length);
    bytes_add_u32(&record, (uint32_t)framed.length + 4);
    buf_add(&record, framed.data, framed.length);

    bytes_add_u32(file, 28);
    buf_add_text(file, "\002WRITE BATCH");
    bytes_add_u32(file, (uint32_t)record.length);
    bytes_add_u32(file, 0);
    bytes_add_u32(file, (uint32_t)adler32_z(1, bytes_of(&record).data, record.length));
    buf_add(file, record.data, record.length);
    buf_free(&body);
    buf_free(&framed);
    buf_free(&record);
}

int fixture_begin(void **state)
{
    (void)state;
    return mkdtemp(top) ? setenv("XDG_STATE_HOME", fixture_directory("state"), 1) : -1;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int fixture_end(void **state)
{
    (void)state;
    return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fixture_directory(const char *name)
{
    const char *path = arena_printf(test_arena(), "%s/%s", top, name);
    mkdir(path, S_IRWXU);
    return path;
}

const char *fixture_path(const char *directory, int id)
{
    return arena_printf(test_arena(), "%s/db-%d.log", directory, id);
}

void fixture_write(const char *directory, int id, const void *bytes, size_t length)
{
    FILE *file = fopen(fixture_path(directory, id), "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

void fixture_finish(const char *directory, int id, Buf *file)
{
    buf_add_text(file, "-qMa4");
    fixture_write(directory, id, file->data, file->length);
    buf_free(file);
}
