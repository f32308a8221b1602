/* notices.json. Whatever parses can be written again, and then parses to the same value. */
#include "probes/notify/notify_state.h"
#include "tests/fuzz/fuzz.h"

static const char *rewrite(Arena *arena, const char *text)
{
    NotifyState state = notify_state_new();
    Error error = {0};
    bool parsed = fuzz_explained(notify_state_parse(&state, &FUZZ_PAIR, text, &error), &error);
    for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
        for (NoticeEvent event = 0; event < NOTICE_EVENTS; event++)
            FOR_EACH (Outgoing *, notice, state.outboxes[receiver][event].waiting)
                CHECK(str_ends(outgoing_line(arena, *notice, 0), "}\n"));
    const char *again = parsed ? notify_state_text(arena, &state, &FUZZ_PAIR) : NULL;
    notify_state_free(&state);
    return again;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    const char *once = rewrite(arena, fuzz_text(arena, input));
    CHECK(!once || str_equal(rewrite(arena, once), once));
    return once;
}
