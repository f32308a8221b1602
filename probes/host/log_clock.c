#include "probes/host/log_clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probes/base/str.h"

enum {
    ZONE_STEP = 15 * MINUTE,
    WIDEST_ZONE = 14 * HOUR,
    EXACT = 3 * SECOND,
    NEAR = 2 * MINUTE, /* a file server's clock sets the mtime */
    MOST_DAYS = 100000,
};

static Millis fraction(const char *rest)
{
    if ((*rest != ',' && *rest != '.') || strspn(rest + 1, "0123456789") < 3)
        return 0;
    return (rest[1] - '0') * 100 + (rest[2] - '0') * 10 + (rest[3] - '0');
}

/* The stamp read as if it were UTC, with "day 0" in 1970; or UNKNOWN. */
static WallTime written(const char *stamp)
{
    static const char *const FORMATS[] = {"%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y/%m/%d %T", " %T"};
    char *time = NULL;
    long day = str_starts(stamp, "day ") ? strtol(stamp + 4, &time, 10) : 0;
    for (size_t i = 0; i < COUNT_OF(FORMATS) && day >= 0 && day < MOST_DAYS; i++) {
        struct tm date = {.tm_year = 70, .tm_mday = 1};
        const char *rest = strptime(time ? time : stamp, FORMATS[i], &date);
        if (rest)
            return (WallTime)timegm(&date) * SECOND + day * DAY + fraction(rest);
    }
    return UNKNOWN;
}

static Millis zone_at(ZoneChanges changes, WallTime at, bool local)
{
    Millis zone = changes.count ? changes.items[0].zone : UNKNOWN;
    FOR_EACH (const ZoneChange, change, changes)
        if (at - (local ? change->zone : 0) >= change->from)
            zone = change->zone;
    return zone;
}

/* A file's last line was written at its mtime, which gives the zone; unless the file is a copy. */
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

LogClock log_clock(WallTime modified, const char *last_stamp, Millis usual, ZoneChanges declared)
{
    LogClock clock = {modified, usual, .dateless = !*last_stamp || str_starts(last_stamp, "day ")};
    WallTime last = written(last_stamp);
    if (!known(last) || !known(modified))
        return clock;
    Millis ahead = last - modified, set = zone_at(declared, modified, false);
    if (clock.dateless)
        ahead = (ahead % DAY + DAY + DAY / 2) % DAY - DAY / 2;
    clock.zone = choose_zone(ahead, usual, set);
    if (clock.dateless)
        clock.first_day = (modified + clock.zone + NEAR - last) / DAY * DAY;
    if (clock.zone == set)
        clock.changes = declared;
    return clock;
}

WallTime log_clock_time(const LogClock *clock, const char *stamp)
{
    WallTime local = written(stamp);
    if (known(local) && known(clock->zone)) {
        local += clock->first_day;
        return local - (clock->changes.count ? zone_at(clock->changes, local, true) : clock->zone);
    }
    /* journald's are seconds since 1970. */
    size_t digits = strspn(stamp, "0123456789");
    if (digits && digits < 12 && stamp[digits] == '.')
        return strtoll(stamp, NULL, 10) * SECOND + fraction(stamp + digits);
    /* The mtime is in whole seconds, cut down. */
    return number_add(clock->modified, SECOND - 1);
}
