/* An SSH destination, a Jolokia URL or a connector's URI on each line. */
#include "probes/config/address.h"
#include "tests/fuzz/fuzz.h"

static bool is_destination(Arena *arena, const char *text)
{
    Error error = {0};
    const char *checked = address_check_ssh(arena, text, &error);
    if (!fuzz_explained(checked, &error))
        return false;
    CHECK(*checked != '-' && !strpbrk(checked, " \t\r\n\"'`$;&|<>()"));
    CHECK(str_equal(address_check_ssh(arena, checked, &error), checked));
    return true;
}

/* The HTTP client must be able to use every URL that the config accepts. */
static bool is_url(Arena *arena, const char *text)
{
    Error error = {0};
    const char *checked = address_check_url(arena, text, &error);
    if (!fuzz_explained(checked, &error))
        return false;
    Url url;
    CHECK(url_parse(arena, checked, &url) && url.port >= 0 && url.port <= UINT16_MAX);
    return true;
}

static bool is_transport(Arena *arena, const char *text)
{
    TransportAddress address;
    if (!address_parse_transport(arena, text, &address))
        return false;
    CHECK(*address.host && address.port > 0 && address.port <= UINT16_MAX);
    return true;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    Strings lines = str_split(arena, fuzz_text(arena, input), "\n");
    bool ok = true;
    FOR_EACH (const char *, line, lines)
        ok &= is_destination(arena, *line) || is_url(arena, *line) || is_transport(arena, *line);
    return ok;
}
