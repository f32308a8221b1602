#include "probes/model/unit.h"

#include <inttypes.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

const char *unit_describe(Arena *arena, const SystemdUnit *unit)
{
    const char *detail = str_equal(unit->state, "failed") ? unit->result : unit->sub_state;
    Buf text = {0};
    buf_printf(&text, "%s is %s", unit->name, unit->state);
    if (detail)
        buf_printf(&text, " (%s)", detail);
    if (unit->restarts > 0)
        buf_printf(&text, ", restarted %" PRId64 " time%s", unit->restarts,
                   unit->restarts == 1 ? "" : "s");
    if (unit->held)
        buf_add_text(&text, str_equal(unit->load_state, "masked") ? ", masked" : ", held");
    else if (str_equal(unit->file_state, "disabled"))
        buf_add_text(&text, ", not started at boot");
    return buf_finish(&text, arena);
}
