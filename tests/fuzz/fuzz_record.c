/* The text of a history's record, and the screen that a replay shows after some "keys". */
#include <zlib.h>

#include "probes/history/schema_tables.h"
#include "probes/history/snapshot_codec.h"
#include "tests/fuzz/fuzz.h"
#include "tui/console/keys.h"
#include "tui/console/screen.h"

enum { MAX_KEYS = 4 };

static ByteSpan packed(Arena *arena, ByteSpan text)
{
    uLongf length = compressBound(text.length);
    Bytef *bytes = arena_alloc(arena, length, 1);
    CHECK(compress2(bytes, &length, text.data, text.length, Z_NO_COMPRESSION) == Z_OK);
    return (ByteSpan){bytes, length};
}

/* It takes over the reference. */
static void show(Arena *arena, const Snapshot *snapshot, ByteSpan keys)
{
    Session session;
    session_init(&session);
    session.width = 100;
    session.height = 30;
    session_set_snapshot(&session, snapshot);
    for (size_t i = 0; i < keys.length && i < MAX_KEYS; i++)
        keys_press(&session, (Key)(keys.data[i] & 0x7f));
    CHECK(screen_lines(&session, arena).count <= (size_t)session.height);
    session_free(&session);
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    ByteSpan bytes = packed(arena, fuzz_part("record"));
    const Snapshot *snapshot = snapshot_decode(bytes, DECODE_ALL);
    if (!snapshot)
        return false;
    const Snapshot *again = snapshot_decode(snapshot_encode(arena, snapshot, NULL), DECODE_FIGURES);
    CHECK(again && again->verdict == snapshot->verdict && again->wall_at == snapshot->wall_at);
    shared_release(again);
    shared_release(record_decode(bytes, &REVIEW_SCHEMA));
    shared_release(record_decode(bytes, &OPEN_FINDINGS_SCHEMA));
    shared_release(snapshot_decode(bytes, DECODE_PAIR));
    show(arena, snapshot, fuzz_part("keys"));
    return true;
}
