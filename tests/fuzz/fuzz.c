#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PART_MARK "\n--8<-- "

static char scratch[] = "/tmp/amqtop-fuzz-XXXXXX";
static Parts parts;

bool fuzz_explained(bool done, const Error *error)
{
    CHECK(done || (error->kind && *error->text));
    return done;
}

char *fuzz_text(Arena *arena, ByteSpan bytes)
{
    return arena_strndup(arena, (const char *)bytes.data, bytes.length);
}

bool fuzz_same(ByteSpan a, ByteSpan b)
{
    return (!a.length && !b.length) || bytes_equal(a, b);
}

const char *fuzz_file(const char *path, ByteSpan bytes)
{
    FILE *file = fopen(path, "we");
    CHECK(file && (!bytes.length || fwrite(bytes.data, bytes.length, 1, file) == 1));
    CHECK(fclose(file) == 0);
    return path;
}

/* Takes the mark too; all that is left if there is none. */
static ByteSpan take_until(ByteSpan *rest, const char *mark)
{
    const unsigned char *found = memmem(rest->data, rest->length, mark, strlen(mark));
    ByteSpan before = bytes_take(rest, found ? (size_t)(found - rest->data) : rest->length);
    bytes_take(rest, found ? strlen(mark) : 0);
    return before;
}

static Parts split(Arena *arena, ByteSpan rest)
{
    Parts all = {0};
    for (take_until(&rest, PART_MARK); rest.length;) {
        const char *name = fuzz_text(arena, take_until(&rest, "\n"));
        /* A copy, so that ASan sees a read past its end. */
        *ARRAY_PUSH(arena, all) =
            (Part){name, .bytes = bytes_copy(arena, take_until(&rest, PART_MARK))};
    }
    return all;
}

Parts fuzz_parts(void)
{
    return parts;
}

ByteSpan fuzz_part(const char *name)
{
    Part none = {0}, *found = &none;
    FOR_EACH (Part, part, parts)
        if ((found == &none || found->taken) && str_equal(part->name, name))
            found = part;
    found->taken = true;
    return found->bytes;
}

static int remove_below(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

static void remove_scratch(void)
{
    rmdir(scratch);
}

static void prepare(void)
{
    CHECK(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    CHECK(setenv("HOME", scratch, true) == 0 && unsetenv("XDG_STATE_HOME") == 0);
    CHECK(setenv("TZ", "UTC", true) == 0 && setlocale(LC_CTYPE, "C.UTF-8"));
}

bool fuzz_run(ByteSpan input)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    char *directory = getcwd(NULL, 0);
    CHECK(directory && chdir(scratch) == 0);

    Arena *arena = arena_new();
    parts = split(arena, input);
    bool sound = fuzz_one(arena, input);
    arena_free(arena);

    CHECK(chdir(directory) == 0 && nftw(scratch, remove_below, 8, FTW_DEPTH | FTW_PHYS) == 0);
    free(directory);
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run((ByteSpan){data, size});
    return 0;
}
