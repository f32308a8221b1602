#include "probes/base/format.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const char NOT_KNOWN[] = "?";

double figure_of(Number number)
{
    return known(number) ? (double)number : NAN;
}

const char *format_count(Arena *arena, double figure)
{
    if (!isfinite(figure))
        return NOT_KNOWN;
    /* printf is several times slower for a double than for an integer. */
    char plain[DBL_MAX_10_EXP + 2], grouped[2 * sizeof plain], *end = grouped;
    if (fabs(figure) < 0x1p62)
        snprintf(plain, sizeof plain, "%lld", llrint(fabs(figure)));
    else
        snprintf(plain, sizeof plain, "%.0f", fabs(figure));
    const char *digits = plain;
    if (figure < 0)
        *end++ = '-';
    for (size_t left = strlen(digits); left > 0; left--) {
        *end++ = *digits++;
        if (left > 1 && left % 3 == 1)
            *end++ = ',';
    }
    return arena_strndup(arena, grouped, (size_t)(end - grouped));
}

enum { UNIT_COUNT = 7 };

/* Shows at most three digits, in the smallest unit that allows this. */
static const char *scaled(Arena *arena, double figure, double step,
                          const char *const units[UNIT_COUNT])
{
    if (!isfinite(figure))
        return NOT_KNOWN;
    size_t unit = 0;
    for (; fabs(figure) >= 999.5 && unit < UNIT_COUNT - 1; unit++)
        figure /= step;
    return arena_printf(arena, "%.*f%s", unit > 0 && fabs(figure) < 9.95, figure, units[unit]);
}

const char *format_short(Arena *arena, double figure)
{
    static const char *const UNITS[UNIT_COUNT] = {"", "k", "M", "G", "T", "P", "E"};
    return scaled(arena, figure, 1000, UNITS);
}

const char *format_bytes(Arena *arena, double figure)
{
    static const char *const UNITS[UNIT_COUNT] = {" B",   " KiB", " MiB", " GiB",
                                                  " TiB", " PiB", " EiB"};
    return scaled(arena, figure, 1024, UNITS);
}

const char *format_percent(Arena *arena, double figure)
{
    return isfinite(figure) ? arena_printf(arena, "%.0f%%", figure) : NOT_KNOWN;
}

const char *format_rate(Arena *arena, double figure)
{
    if (!isfinite(figure))
        return NOT_KNOWN;
    if (figure > 0 && figure < 0.05)
        return "<0.1/s";
    if (figure > 0 && figure < 9.95)
        return arena_printf(arena, "%.1f/s", figure);
    return arena_printf(arena, "%s/s", format_short(arena, figure));
}

/* Growth is always shown per minute, so that the rows of a table compare at a glance. */
static const char *growth(Arena *arena, double per_second, Formatter *amount)
{
    if (!isfinite(per_second))
        return NOT_KNOWN;
    double per_minute = fabs(per_second) * 60;
    if (fabs(per_second) < FORMAT_FLAT)
        return "flat";
    return arena_printf(arena, "%c%s/min", per_second < 0 ? '-' : '+',
                        per_minute < 1 ? "<1" : amount(arena, per_minute));
}

const char *format_growth(Arena *arena, double figure)
{
    return growth(arena, figure, format_short);
}

const char *format_byte_growth(Arena *arena, double figure)
{
    return growth(arena, figure, format_bytes);
}

const char *format_duration(Arena *arena, double figure)
{
    static const struct {
        double length;
        char letter;
    } UNITS[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {SECOND, 's'}};
    if (!isfinite(figure))
        return NOT_KNOWN;
    figure = fmax(figure, 0); /* a broker's clock may run ahead of ours */
    for (size_t i = 0; i + 1 < COUNT_OF(UNITS); i++)
        if (figure >= UNITS[i].length)
            return arena_printf(
                arena, "%.0f%c %02.0f%c", floor(figure / UNITS[i].length), UNITS[i].letter,
                floor(fmod(figure, UNITS[i].length) / UNITS[i + 1].length), UNITS[i + 1].letter);
    return arena_printf(arena, "%.0fs", floor(figure / SECOND));
}

static const char *local_time(Arena *arena, WallTime time, bool with_date)
{
    struct tm local;
    char text[64];
    if (!known(time) || !localtime_r(&(time_t){time / SECOND}, &local))
        return NOT_KNOWN;
    strftime(text, sizeof text, with_date ? "%F %T" : "%T", &local);
    return arena_strdup(arena, text);
}

const char *format_clock(Arena *arena, WallTime time)
{
    return local_time(arena, time, false);
}

const char *format_date(Arena *arena, WallTime time)
{
    return local_time(arena, time, true);
}

const char *format_plural(Arena *arena, Number count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", format_count(arena, figure_of(count)), noun,
                        count == 1 ? "" : "s");
}

const char *format_upper(Arena *arena, const char *word)
{
    char *upper = arena_strdup(arena, word);
    for (char *letter = upper; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return upper;
}
