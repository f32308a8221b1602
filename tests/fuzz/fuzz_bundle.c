/* A bundle, which comes from somebody else's machine. */
#include "probes/history/reel.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)arena;
    Error error = {0};
    Reel *reel = reel_open(fuzz_file("incident.amqtop", input), &error);
    if (!fuzz_explained(reel, &error))
        return false;
    Frames frames = reel_frames(reel);
    FOR_EACH (const Frame, frame, frames) {
        const Snapshot *snapshot = reel_snapshot(reel, *frame);
        CHECK(snapshot->wall_at >= 0);
        shared_release(snapshot);
    }
    Strings names = reel_text_names(reel);
    FOR_EACH (const char *, name, names)
        reel_text(reel, *name);
    reel_close(reel);
    return true;
}
