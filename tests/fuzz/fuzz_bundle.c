/* A bundle, which comes from somebody else's machine. */
#include "probes/history/replay_cursor.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)arena;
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
