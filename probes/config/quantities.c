#include "probes/config/quantities.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/clock.h"
#include "probes/base/number.h"

typedef struct {
    const char *spellings; /* each between spaces, in lower case */
    double factor;
} Unit;

typedef struct {
    const Unit *units; /* ends with a zeroed one */
    double largest;
    const char *wanted;
} Quantity;

static const Unit TIME_UNITS[] = {
    {" ms ", 1},
    {" s sec secs second seconds ", SECOND},
    {" m min mins minute minutes ", MINUTE},
    {" h hr hrs hour hours ", HOUR},
    {" d day days ", DAY},
    {" w week weeks ", 7.0 * DAY},
    {0},
};

/* As in activemq.xml, a kilobyte has 1,024 bytes. */
static const Unit SIZE_UNITS[] = {
    {" b bytes ", 1},       {" k kb kib ", 0x1p10}, {" m mb mib ", 0x1p20},
    {" g gb gib ", 0x1p30}, {" t tb tib ", 0x1p40}, {0},
};
static const Unit PERCENT_UNITS[] = {{"  % percent ", 1}, {0}};
static const Unit NO_UNITS[] = {{"  ", 1}, {0}};

/* Takes a number and its unit off `*text`; below 0 if there is none. A comma is refused, since
 * 1,500 reads two ways. */
static double take_term(Arena *arena, const char **text, const Unit *units)
{
    size_t digits = strspn(*text, "0123456789.");
    char *end = NULL;
    double number = strtod(arena_strndup(arena, *text, digits), &end);
    if (!digits || *end)
        return -1;
    const char *name = *text + digits + strspn(*text + digits, " ");
    size_t length = strcspn(name, " 0123456789");
    *text = name + length + strspn(name + length, " ");
    const char *spelling = arena_printf(arena, " %.*s ", (int)length, name);
    for (; units->spellings; units++)
        if (strcasestr(units->spellings, spelling))
            return number * units->factor;
    return -1;
}

static const char *check(const Quantity *quantity, const RawValue *typed, Error *error)
{
    const char *rest = typed->text;
    double total = take_term(typed->arena, &rest, quantity->units);
    while (total >= 0 && *rest && quantity->units == TIME_UNITS) {
        double term = take_term(typed->arena, &rest, quantity->units);
        total = term < 0 ? term : total + term;
    }
    bool unitless = quantity->units == NO_UNITS || quantity->units == PERCENT_UNITS;
    bool fits = total >= 0 && total <= quantity->largest && !(unitless && strchr(typed->text, '.'));
    if (fits && !*rest)
        return arena_printf(typed->arena, "%.0f", total);
    error_set(error, ERROR_MALFORMED, "must be %s, not \"%.40s\"", quantity->wanted, typed->text);
    return NULL;
}

static const char *check_duration(const RawValue *typed, Error *error)
{
    return check(
        &(Quantity){TIME_UNITS, 3650.0 * DAY, "a time with its unit, such as 30s, 24h or 7d"},
        typed, error);
}

static const char *check_size(const RawValue *typed, Error *error)
{
    return check(&(Quantity){SIZE_UNITS, 0x1p50, "a size with its unit, such as 100MB or 1.5GB"},
                 typed, error);
}

static const char *check_percent(const RawValue *typed, Error *error)
{
    return check(&(Quantity){PERCENT_UNITS, 100, "a whole percentage from 0 to 100"}, typed, error);
}

static const char *check_count(const RawValue *typed, Error *error)
{
    return check(&(Quantity){NO_UNITS, 1e15, "a whole number in plain digits"}, typed, error);
}

static void store(Arena *arena, const char *value, void *field)
{
    (void)arena;
    *(Number *)field = number_parse(value, 10);
}

const ValueKind VALUE_DURATION = {check_duration, store};
const ValueKind VALUE_SIZE = {check_size, store};
const ValueKind VALUE_PERCENT = {check_percent, store};
const ValueKind VALUE_COUNT = {check_count, store};
