#include "probes/config/address.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

#include "probes/base/number.h"
#include "probes/base/str.h"

/* Only plain characters are safe: ssh may put the user and the host into a ProxyCommand, which a
 * shell reads. */
static bool is_plain(const char *text, const char *punctuation)
{
    if (!*text || *text == '-')
        return false;
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && (unsigned char)*text < 0x80 &&
            !strchr(punctuation, *text))
            return false;
    return true;
}

static bool is_port(const char *text)
{
    Number port = isdigit((unsigned char)*text) ? number_parse(text, 10) : UNKNOWN;
    return port >= 1 && port <= 65535;
}

static bool is_host_and_port(Arena *arena, const char *text)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed, *end = strchrnul(host, bracketed ? ']' : ':');
    if (bracketed && !*end)
        return false;
    const char *rest = end + bracketed;
    return is_plain(arena_strndup(arena, host, (size_t)(end - host)),
                    bracketed ? ".:%-_" : ".-_+") &&
           (!*rest || (*rest == ':' && is_port(rest + 1)));
}

bool address_has_password(const char *text)
{
    const char *at = strrchr(text, '@');
    return at && memchr(text, ':', (size_t)(at - text));
}

const char *address_without_user(const char *destination)
{
    const char *at = strrchr(destination, '@');
    return at ? at + 1 : destination;
}

const char *address_check_ssh(Arena *arena, const char *text, Error *error)
{
    text += strncasecmp(text, "ssh://", 6) == 0 ? 6 : 0;
    if (address_has_password(text))
        return REFUSE(error, "must not contain a password; write USER@HOST, and use a key");
    const char *host = address_without_user(text);
    const char *user = arena_strndup(arena, text, (size_t)(host - text));
    if (*host != '[' && strchr(host, ':') != strrchr(host, ':'))
        host = arena_printf(arena, "[%s]", host);
    if ((!*user || (*user != '@' && is_plain(user, ".-_@+\\"))) && is_host_and_port(arena, host))
        return arena_printf(arena, "%s%s", user, host);
    return REFUSE(error, "must be [USER@]HOST[:PORT], not \"%.80s\"", text);
}

/* Returns "" for a part that the URL lacks. */
static char *url_part(Arena *arena, CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = arena_strdup(arena, text ? text : "");
    curl_free(text);
    return copy;
}

const char *address_check_url(Arena *arena, const char *text, Error *error)
{
    if (strchr(text, '@'))
        return REFUSE(
            error,
            "must not contain a login; take it out of the URL, and set user and password_env");
    CURLU *url = curl_url();
    bool parsed = url && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    const char *whole = parsed ? url_part(arena, url, CURLUPART_URL, 0) : NULL;
    curl_url_cleanup(url);
    if (whole && (str_starts(whole, "http://") || str_starts(whole, "https://")))
        return whole;
    return REFUSE(error,
                  "must be a URL such as http://127.0.0.1:8161/api/jolokia, or none; not \"%.80s\"",
                  text);
}

static const char *without_brackets(Arena *arena, const char *host)
{
    return *host == '[' ? arena_strndup(arena, host + 1, strlen(host) - 2) : host;
}

bool url_parse(Arena *arena, const char *text, Url *url)
{
    CURLU *parsed = curl_url();
    bool valid = curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK;
    const char *scheme = url_part(arena, parsed, CURLUPART_SCHEME, 0);
    const char *host = url_part(arena, parsed, CURLUPART_HOST, 0);
    const char *port = url_part(arena, parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    const char *path = url_part(arena, parsed, CURLUPART_PATH, 0);
    curl_url_cleanup(parsed);
    if (!valid || !(str_equal(scheme, "http") || str_equal(scheme, "https")))
        return false;
    url->origin = arena_printf(arena, "http://%s", host);
    url->shown = arena_printf(arena, "%s://%s:%s%s", scheme, host, port, path);
    url->host = without_brackets(arena, host);
    url->port = (int)number_parse(port, 10);
    return true;
}

static bool speaks_openwire(const char *scheme)
{
    const char *schemes[] = {"tcp", "nio",     "auto",     "auto+nio",
                             "ssl", "nio+ssl", "auto+ssl", "auto+nio+ssl"};
    return strings_contain((Strings){schemes, .count = COUNT_OF(schemes)}, scheme);
}

bool address_parse_transport(Arena *arena, const char *uri, TransportAddress *address)
{
    CURLU *url = curl_url();
    curl_url_set(url, CURLUPART_URL, arena_strndup(arena, uri, strcspn(uri, "?")),
                 CURLU_NON_SUPPORT_SCHEME);
    const char *scheme = url_part(arena, url, CURLUPART_SCHEME, 0);
    const char *host = url_part(arena, url, CURLUPART_HOST, 0);
    const char *port = url_part(arena, url, CURLUPART_PORT, 0);
    curl_url_cleanup(url);
    if (!*host || !speaks_openwire(scheme) || !is_port(port))
        return false;
    *address = (TransportAddress){without_brackets(arena, host), (int)number_parse(port, 10),
                                  str_ends(scheme, "ssl")};
    return true;
}
