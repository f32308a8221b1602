/* The config file. */
#include "actions/engine/action.h"
#include "probes/config/config.h"
#include "probes/history/config_dump.h"
#include "tests/fuzz/fuzz.h"

/* NULL if it is refused. */
static const char *settings_in(Arena *arena, ByteSpan bytes)
{
    ConfigRequest request = {.file = fuzz_file("config.ini", bytes),
                             .allow_words = action_allow_words(arena)};
    PairConfigs pairs;
    Error error = {0};
    if (!fuzz_explained(config_load_all(arena, &request, &pairs, &error), &error)) {
        CHECK(str_starts(error.text, request.file));
        return NULL;
    }
    Buf all = {0};
    FOR_EACH (const PairConfig, pair, pairs) {
        for (size_t i = 0; i < BROKER_COUNT(pair); i++) {
            const BrokerConfig *broker = &pair->brokers[i];
            CHECK(broker->ssh ? *broker->ssh != '-' : broker->jolokia != NULL);
        }
        buf_add_text(&all, config_dump(arena, pair));
    }
    return buf_finish(&all, arena);
}

static ByteSpan as_windows_saves_it(Arena *arena, ByteSpan bytes)
{
    Buf text = {0};
    for (const unsigned char *at = bytes.data; at < bytes.data + bytes.length; at++) {
        if (*at == '\n' && (at == bytes.data || at[-1] != '\r'))
            buf_add_text(&text, "\r");
        buf_add(&text, at, 1);
    }
    ByteSpan copy = bytes_copy(arena, bytes_of(&text));
    buf_free(&text);
    return copy;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    const char *settings = settings_in(arena, input);
    CHECK(!settings || str_equal(settings, settings_in(arena, as_windows_saves_it(arena, input))));
    return settings;
}
