#include "probes/host/unit.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char UNIT_TEXT[] = {
#include "probes/host/scripts/unit.sh.inc"
};
static const Script UNIT = {"unit", UNIT_TEXT, 64 << 10};

static Millis unit_length(const char *unit)
{
    if (str_starts(unit, "ms"))
        return 1;
    return *unit == 'm'             ? MINUTE
           : *unit == 'h'           ? HOUR
           : *unit == 'd'           ? DAY
           : *unit == 's' || !*unit ? SECOND
                                    : 0;
}

Millis unit_parse_span(const char *text)
{
    if (str_equal(text, "infinity"))
        return INT64_MAX;
    double span = 0;
    do {
        char *unit = NULL;
        double count = strtod(text, &unit);
        if (unit == text || !unit_length(unit))
            return UNKNOWN;
        span += count * (double)unit_length(unit);
        text = unit + strcspn(unit, "0123456789");
    } while (*text);
    return span >= 0 && span < 1e15 ? (Millis)span : UNKNOWN;
}

static void set_property(SystemdUnit *unit, const char *name, char *value)
{
    const struct {
        const char *name, **text;
    } texts[] = {
        {"LoadState", &unit->load_state},     {"ActiveState", &unit->state},
        {"SubState", &unit->sub_state},       {"Result", &unit->result},
        {"UnitFileState", &unit->file_state}, {"SourcePath", &unit->source},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (str_equal(name, texts[i].name))
            *texts[i].text = arena_strdup(shared_arena(unit), value);
    if (str_equal(name, "NRestarts"))
        unit->restarts = take_number(&value);
    else if (str_equal(name, "TimeoutStopUSec"))
        unit->stop_timeout = unit_parse_span(value);
    else if (str_equal(name, "InactiveExitTimestamp"))
        unit->started_at = take_time(&value);
    else if (str_equal(name, "held"))
        unit->held = true;
}

const SystemdUnit *unit_read(Remote *remote, const char *name, Deadline deadline)
{
    Reading reading;
    Buf *output = remote_run(remote, &UNIT, ARGUMENTS(name), deadline, &reading);
    if (!output)
        return NULL;
    SystemdUnit *unit = SHARED_NEW(SystemdUnit);
    *unit = (SystemdUnit){arena_strdup(shared_arena(unit), name), .restarts = UNKNOWN,
                          .read_at = reading.asked, .stop_timeout = UNKNOWN};
    for (OutputWalk walk = output_walk(shared_arena(unit), output->data); output_next(&walk);)
        set_property(unit, walk.keyword, walk.rest);
    unit->held = unit->held || str_equal(unit->load_state, "masked");
    if (!known(unit->started_at))
        unit->started_at = 0;
    if (unit->state)
        return unit;
    shared_release(unit);
    return NULL;
}
