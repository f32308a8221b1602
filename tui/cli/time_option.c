#include "tui/cli/time_option.h"

#include <string.h>
#include <time.h>

#include "probes/base/str.h"
#include "probes/config/values.h"

#define DIGITS "0123456789"

/* In these, a space also stands for ISO 8601's T. */
static const struct {
    const char *format;
    int seconds; /* that it names; 0 for a day */
    bool zoned, dateless;
} FORMS[] = {
    {"%Y-%m-%d %H:%M:%S", .seconds = 1}, {"%Y-%m-%d %H:%M:%S%z", 1, .zoned = true},
    {"%Y-%m-%d %H:%M", .seconds = 60},   {"%Y-%m-%d %H:%M%z", 60, .zoned = true},
    {"%H:%M:%S", 1, .dateless = true},   {"%H:%M", 60, .dateless = true},
    {"%Y-%m-%d", .seconds = 0},
};

/* Drops what a time has if it is pasted from a log: a fraction of a second, and spaces. */
static char *simplified(Arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text + strspn(text, " ")), *colon = strchr(copy, ':');
    for (size_t end = strlen(copy); end && copy[end - 1] == ' ';)
        copy[--end] = '\0';
    char *letter = strchr(copy, 'T'), *fraction = colon ? strpbrk(colon, ".,") : NULL;
    if (letter)
        *letter = ' ';
    if (fraction && fraction - colon == strlen(":00:00")) {
        const char *rest = fraction + 1 + strspn(fraction + 1, DIGITS);
        memmove(fraction, rest, strlen(rest) + 1);
    }
    return copy;
}

static WallTime local_instant(struct tm date, int days_later)
{
    date.tm_mday += days_later;
    date.tm_isdst = -1;
    return (WallTime)mktime(&date) * SECOND;
}

/* strptime() accepts 30 February, and a year of two digits. */
static bool is_real_date(struct tm date)
{
    struct tm normal = {.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday};
    return timegm(&normal) >= 0 && normal.tm_mday == date.tm_mday;
}

static bool parse_form(size_t form, const char *text, TimeReference reference, NamedTime *time)
{
    struct tm date;
    localtime_r(&(time_t){reference.near / SECOND}, &date);
    date.tm_hour = date.tm_min = date.tm_sec = 0;
    if (!str_equal(strptime(text, FORMS[form].format, &date), "") || !is_real_date(date))
        return false;
    Millis span = (Millis)FORMS[form].seconds * SECOND;
    WallTime first = local_instant(date, 0);
    if (FORMS[form].zoned) {
        long offset = date.tm_gmtoff;
        first = (WallTime)(timegm(&date) - offset) * SECOND;
    } else if (FORMS[form].dateless && reference.forwards && first + span <= reference.near) {
        first = local_instant(date, 1);
    } else if (FORMS[form].dateless && !reference.forwards && first > reference.near) {
        first = local_instant(date, -1);
    }
    *time = (NamedTime){first, (span ? first + span : local_instant(date, 1)) - 1,
                        FORMS[form].dateless};
    return true;
}

bool time_option_parse(Arena *arena, const char *option, const char *text, TimeReference reference,
                       NamedTime *time, Error *error)
{
    const char *simple = simplified(arena, text);
    for (size_t form = 0; form < COUNT_OF(FORMS); form++)
        if (parse_form(form, simple, reference, time))
            return true;
    const char *duration = VALUE_DURATION.check(&(RawValue){arena, .text = text}, &(Error){0});
    Millis ago = 0;
    if (duration)
        VALUE_DURATION.store(arena, duration, &ago);
    *time = (NamedTime){reference.now - ago, reference.now - ago, false};
    return duration ||
           FAIL(error, ERROR_MALFORMED,
                "%s: \"%.80s\" is not a time; write 03:15, \"2026-03-02 03:15\", or 2h for two "
                "hours ago",
                option, text);
}
