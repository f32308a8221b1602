#include "probes/link/url.h"

#include <curl/curl.h>
#include <string.h>

#include "probes/base/number.h"
#include "probes/base/str.h"

static const char *part_of(Arena *arena, CURLU *parsed, CURLUPart which, unsigned flags)
{
    char *part = NULL;
    curl_url_get(parsed, which, &part, flags);
    const char *copy = arena_strdup(arena, part ? part : "");
    curl_free(part);
    return copy;
}

bool url_parse(Arena *arena, const char *text, Url *url)
{
    CURLU *parsed = curl_url();
    bool valid = curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK;
    const char *scheme = part_of(arena, parsed, CURLUPART_SCHEME, 0);
    const char *host = part_of(arena, parsed, CURLUPART_HOST, 0);
    const char *port = part_of(arena, parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    const char *path = part_of(arena, parsed, CURLUPART_PATH, 0);
    curl_url_cleanup(parsed);
    if (!valid || !(str_equal(scheme, "http") || str_equal(scheme, "https")))
        return false;
    url->origin = arena_printf(arena, "http://%s", host);
    url->shown = arena_printf(arena, "%s://%s:%s%s", scheme, host, port, path);
    url->host = *host == '[' ? arena_strndup(arena, host + 1, strlen(host) - 2) : host;
    url->port = (int)number_parse(port, 10);
    return true;
}
