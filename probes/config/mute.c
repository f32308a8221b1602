#include "probes/config/mute.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "probes/config/thresholds.h"

static const char FORM[] = "write mute = FINDING [SUBJECT] until YYYY-MM-DD: REASON";
static const char UNTIL[] = " until ";

/* Without the blanks and the quotes round it; NULL if nothing is left. */
static char *bare(Arena *arena, const char *start, const char *end)
{
    start += strspn(start, " \t");
    while (end > start && isblank((unsigned char)end[-1]))
        end--;
    if (end - start >= 2 && strchr("\"'", *start) && end[-1] == *start)
        return arena_strndup(arena, start + 1, (size_t)(end - start - 2));
    return end > start ? arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

/* The day named is the last that is muted, in this machine's zone. Gives what follows, or NULL. */
static const char *take_end_date(const char *text, WallTime *until)
{
    struct tm day = {.tm_hour = 12, .tm_isdst = -1};
    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &day) : NULL;
    int typed_day = day.tm_mday;
    if (!rest || isdigit((unsigned char)*rest) || mktime(&day) < 0 || day.tm_mday != typed_day)
        return NULL;
    day = (struct tm){
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = typed_day + 1, .tm_isdst = -1};
    *until = (WallTime)mktime(&day) * SECOND;
    return rest;
}

static bool parse(Arena *arena, const char *text, Mute *mute, Error *error)
{
    const char *until = strcasestr(text, UNTIL), *id_end = text + strcspn(text, " \t");
    if (!until)
        return FAIL(error, ERROR_MALFORMED, "has no end date; %s", FORM);
    const char *date = until + strlen(UNTIL);
    const char *reason = take_end_date(date + strspn(date, " \t"), &mute->until);
    if (!reason)
        return FAIL(error, ERROR_MALFORMED, "has no real date after \"until\"; %s", FORM);
    reason += strspn(reason, " \t:,;-");
    mute->reason = bare(arena, reason, reason + strlen(reason));
    mute->subject = id_end < until ? bare(arena, id_end, until) : NULL;
    char *id = arena_strndup(arena, text, (size_t)(id_end - text));
    for (char *letter = id; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    mute->id = id;
    return mute->reason || FAIL(error, ERROR_MALFORMED, "has no reason; %s", FORM);
}

/* A `#` is no comment here: stores are called #210, and reasons cite tickets. */
static const char *check(const RawValue *typed, Error *error)
{
    const char *text = typed->uncut ? typed->uncut : typed->text;
    return parse(typed->arena, text, &(Mute){0}, error) ? text : NULL;
}

static void store(Arena *arena, const char *value, void *field)
{
    Mutes *mutes = field;
    Error checked_already;
    parse(arena, value, ARRAY_PUSH(arena, *mutes), &checked_already);
}

const ValueKind VALUE_MUTE = {check, store};
