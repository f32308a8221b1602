/* The text of a history's record, and the screen that a replay shows after some "keys". */
#include <zlib.h>

#include "probes/history/record.h"
#include "tests/fuzz/fuzz.h"
#include "tui/console/keys.h"
#include "tui/console/screen.h"

enum { MOST_KEYS = 4 };

static Bytes packed(Arena *arena, ByteSpan text)
{
    uLongf length = compressBound(text.length);
    Bytef *bytes = arena_alloc(arena, length, 1);
    CHECK(compress2(bytes, &length, text.data, text.length, Z_NO_COMPRESSION) == Z_OK);
    return (Bytes){bytes, length};
}

/* It takes over the reference. */
static void show(Arena *arena, const Snapshot *snapshot, ByteSpan keys)
{
    Session session;
    session_init(&session);
    session.width = 100;
    session.height = 30;
    session_set_snapshot(&session, snapshot);
    for (size_t i = 0; i < keys.length && i < MOST_KEYS; i++)
        keys_press(&session, (Key)(keys.data[i] & 0x7f));
    CHECK(screen_lines(&session, arena).count <= (size_t)session.height);
    session_free(&session);
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Bytes bytes = packed(arena, fuzz_part("record"));
    const Snapshot *snapshot = record_to_snapshot(bytes, true);
    if (!snapshot)
        return false;
    const Snapshot *again = record_to_snapshot(record_of_snapshot(arena, snapshot, NULL), false);
    CHECK(again && again->verdict == snapshot->verdict && again->wall_at == snapshot->wall_at);
    shared_release(again);
    shared_release(record_to_review(bytes));
    show(arena, snapshot, fuzz_part("keys"));
    return true;
}
