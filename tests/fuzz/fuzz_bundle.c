/* A bundle, which comes from somebody else's machine. */
#include <sqlite3.h>

#include "probes/history/replay_cursor.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)arena;
    /* SQLite allocates what a damaged schema claims to need before it finds the damage. It never
     * touches that memory, and no setting of a connection limits it. */
    sqlite3_hard_heap_limit64(16 << 20);
    Error error = {0};
    ReplayCursor *cursor = replay_cursor_open(fuzz_file("incident.amqtop", input), &error);
    if (!fuzz_explained(cursor, &error))
        return false;
    ReplayFrames frames = replay_cursor_frames(cursor);
    FOR_EACH (const ReplayFrame, frame, frames) {
        const Snapshot *snapshot = replay_cursor_snapshot(cursor, *frame);
        CHECK(snapshot->wall_at >= 0);
        shared_release(snapshot);
    }
    Strings names = replay_cursor_text_names(cursor);
    FOR_EACH (const char *, name, names)
        replay_cursor_text(cursor, *name);
    replay_cursor_close(cursor);
    return true;
}
