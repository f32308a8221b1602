#include "probes/host/log/log_clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probes/base/str.h"

#define DIGITS "0123456789"

enum {
    ZONE_STEP = 15 * MINUTE,
    WIDEST_ZONE = 14 * HOUR,
    EXACT = 3 * SECOND,
    NEAR = 2 * MINUTE, /* a file server's clock sets the mtime */
};

/* Each of the letters YMDhms stands for a digit, b for a month's name, d for a day of one or two
 * digits, and ? for one of the SEPARATORS. */
static const struct {
    const char *form;
    TimestampKind kind;
} FORMS[] = {
    {"YYYY?MM?DD?hh:mm:ss", STAMP_LOCAL}, {"YYYYMMDD?hh:mm:ss", STAMP_LOCAL},
    {"YYYYMMDD?hhmmss", STAMP_LOCAL},     {"YYYYMMDDhhmmss", STAMP_LOCAL},
    {"DD?b?YYYY?hh:mm:ss", STAMP_LOCAL},  {"DD.MM.YYYY?hh:mm:ss", STAMP_LOCAL},
    {"b d hh:mm:ss", STAMP_NO_YEAR},      {"hh:mm:ss", STAMP_TIME_OF_DAY},
};
static const char SEPARATORS[] = " -/.:,_|T";

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* From 1 to 12, or 0. */
static int month_named(const char *text)
{
    static const char NAMES[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    for (size_t i = 0; i < 12; i++)
        if (strncmp(text, NAMES + 3 * i, 3) == 0)
            return (int)i + 1;
    return 0;
}

/* What follows the time, or NULL if `text` does not have that form. */
static const char *read_form(const char *text, const char *form, WallTime *written)
{
    static const char LETTERS[] = "YMDhms";
    enum { YEAR, MONTH, DAY_OF_MONTH, HOURS, MINUTES, SECONDS };
    int part[] = {0, 0, 0, 0, 0, 0};
    for (; *form; form++, text++) {
        const char *letter = strchr(LETTERS, *form == 'd' ? 'D' : *form);
        if (*form == 'd' && is_one_of(*text, " 0123") && is_one_of(text[1], DIGITS))
            part[DAY_OF_MONTH] = *text == ' ' ? 0 : *text - '0', text++;
        if (letter && is_one_of(*text, DIGITS))
            part[letter - LETTERS] = part[letter - LETTERS] * 10 + (*text - '0');
        else if (*form == 'b' && (part[MONTH] = month_named(text)))
            text += 2;
        else if (letter || *form == 'b' ||
                 !(*form == '?' ? is_one_of(*text, SEPARATORS) : *text == *form))
            return NULL;
    }
    if ((part[YEAR] && part[YEAR] / 100 != 20) || part[MONTH] > 12 || part[DAY_OF_MONTH] > 31 ||
        part[HOURS] > 23 || part[MINUTES] > 59 || part[SECONDS] > 60)
        return NULL;
    struct tm date = {.tm_year = (part[YEAR] ? part[YEAR] : 1972) - 1900,
                      .tm_mon = part[MONTH] ? part[MONTH] - 1 : 0,
                      .tm_mday = part[MONTH] ? part[DAY_OF_MONTH] : 1,
                      .tm_hour = part[HOURS],
                      .tm_min = part[MINUTES],
                      .tm_sec = part[SECONDS]};
    *written = (WallTime)timegm(&date) * SECOND;
    return text;
}

/* Seconds or milliseconds since 1970, up to the year 2033. */
static const char *read_epoch(const char *text, WallTime *written)
{
    size_t digits = strspn(text, DIGITS);
    if (*text != '1' || text[1] < '4' || (digits != 10 && digits != 13))
        return NULL;
    *written = strtoll(text, NULL, 10) / (digits == 13 ? SECOND : 1) * SECOND;
    return text + 10;
}

static const char *read_fraction(const char *text, WallTime *written)
{
    const char *digit = text + is_one_of(*text, ".,:");
    if (strspn(digit, DIGITS) < 3)
        return text;
    for (Millis unit = 100; is_one_of(*digit, DIGITS); unit /= 10)
        *written += (*digit++ - '0') * unit;
    return digit;
}

/* "Z", "+05:30", " -0800" or "+01" */
static const char *read_zone(const char *text, Timestamp *stamp)
{
    const char *sign = text + (*text == ' ');
    if (*text == 'Z' || str_starts(text, " UTC")) {
        stamp->kind = STAMP_UTC;
        return text + (*text == 'Z' ? 1 : strlen(" UTC"));
    }
    size_t digits = is_one_of(*sign, "+-") ? strspn(sign + 1, DIGITS) : 0;
    if (digits != 4 && (digits != 2 || (sign != text && sign[3] != ':')))
        return text;
    const char *end = sign + 3, *minutes = end + (*end == ':');
    Millis zone = (Millis)((sign[1] - '0') * 10 + sign[2] - '0') * HOUR;
    if (strspn(minutes, DIGITS) == 2) {
        zone += (Millis)((minutes[0] - '0') * 10 + minutes[1] - '0') * MINUTE;
        end = minutes + 2;
    }
    if (zone > WIDEST_ZONE || zone % ZONE_STEP)
        return text;
    *stamp = (Timestamp){STAMP_UTC, stamp->written - (*sign == '-' ? -zone : zone)};
    return end;
}

size_t timestamp_read(const char *text, Timestamp *stamp)
{
    Timestamp found = {STAMP_UTC, 0};
    const char *end = read_epoch(text, &found.written);
    for (size_t i = 0; !end && i < COUNT_OF(FORMS); i++) {
        found.kind = FORMS[i].kind;
        end = read_form(text, FORMS[i].form, &found.written);
    }
    if (!end)
        return 0;
    end = read_fraction(end, &found.written);
    if (str_starts(end, " AM") || str_starts(end, " PM")) {
        Millis time = found.written % DAY;
        found.written += time % (DAY / 2) + (end[1] == 'P' ? DAY / 2 : 0) - time;
        end += strlen(" AM");
    }
    if (found.kind == STAMP_LOCAL)
        end = read_zone(end, &found);
    *stamp = found;
    return (size_t)(end - text);
}

/* A stamp with no year is of the twelve months up to the file's mtime. */
static WallTime with_year(Timestamp stamp, WallTime modified)
{
    struct tm date, now;
    if (stamp.kind != STAMP_NO_YEAR || !known(modified))
        return stamp.written;
    gmtime_r(&(time_t){stamp.written / SECOND}, &date);
    gmtime_r(&(time_t){(modified + DAY) / SECOND}, &now);
    bool later = date.tm_mon * 32 + date.tm_mday > now.tm_mon * 32 + now.tm_mday;
    date.tm_year = now.tm_year - later;
    return (WallTime)timegm(&date) * SECOND + stamp.written % SECOND;
}

static Millis zone_at(ZoneChanges changes, WallTime at, bool local)
{
    Millis zone = changes.count ? changes.items[0].zone : UNKNOWN;
    FOR_EACH (const ZoneChange, change, changes)
        if (at - (local ? change->zone : 0) >= change->from)
            zone = change->zone;
    return zone;
}

/* Unless a file is a copy, its last line was written at its mtime, so the difference `ahead` is the
 * zone. For example, a last line of 17:45:00 with an mtime of 12:00:01 UTC gives +05:45. If the
 * difference is near no possible zone, the neighbouring file's or the declared zone is used. */
static Millis choose_zone(Millis ahead, Millis usual, Millis declared)
{
    Millis zone = (ahead + (ahead < 0 ? -ZONE_STEP : ZONE_STEP) / 2) / ZONE_STEP * ZONE_STEP;
    Millis misfit = llabs(zone) <= WIDEST_ZONE ? llabs(ahead - zone) : DAY;
    if (misfit <= EXACT)
        return zone;
    if (known(usual))
        return usual;
    return misfit <= NEAR || !known(declared) ? zone : declared;
}

LogClock log_clock(WallTime modified, Timestamp last, Millis usual, ZoneChanges declared)
{
    LogClock clock = {modified, usual, .dateless = last.kind <= STAMP_TIME_OF_DAY};
    if (!known(modified))
        return clock;
    Millis set = zone_at(declared, modified, false);
    if (last.kind == STAMP_NONE || last.kind == STAMP_UTC) {
        clock.zone = known(usual) ? usual : set;
        return clock;
    }
    WallTime written = with_year(last, modified);
    Millis ahead = written - modified;
    if (clock.dateless)
        ahead = (ahead % DAY + DAY + DAY / 2) % DAY - DAY / 2;
    clock.zone = choose_zone(ahead, usual, set);
    if (clock.dateless)
        clock.first_day = (modified + clock.zone + NEAR - written) / DAY * DAY;
    if (clock.zone == set)
        clock.changes = declared;
    return clock;
}

WallTime log_clock_time(const LogClock *clock, Timestamp stamp)
{
    if (stamp.kind == STAMP_UTC)
        return stamp.written;
    bool has_day = stamp.kind > STAMP_TIME_OF_DAY || (stamp.kind && clock->first_day);
    /* The mtime is rounded down to whole seconds. */
    if (!has_day || !known(clock->zone))
        return number_add(clock->modified, SECOND - 1);
    WallTime local = with_year(stamp, clock->modified) +
                     (stamp.kind == STAMP_TIME_OF_DAY ? clock->first_day : 0);
    return local - (clock->changes.count ? zone_at(clock->changes, local, true) : clock->zone);
}
