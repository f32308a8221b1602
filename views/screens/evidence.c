/* The Evidence view: the verdict and everything that it is based on, with nothing clipped. */
#include <limits.h>

#include "views/screens/banner.h"
#include "views/screens/broker.h"
#include "views/screens/tabs.h"

static Line lock_owners(Arena *arena, const Snapshot *snapshot)
{
    if (!snapshot->lock.known)
        return line_of(arena, STYLE_UNKNOWN, "not known");
    Line line = {0};
    bool roles_known = true;
    for (const Broker *broker = snapshot->brokers;
         broker < snapshot->brokers + BROKER_COUNT(snapshot); broker++) {
        roles_known = roles_known && broker->role != ROLE_UNKNOWN;
        if (broker->owns_lock)
            line_printf(arena, &line, STYLE_TEXT, "%s %s", line.count ? " and" : "held by",
                        broker->name);
    }
    if (!line.count)
        return line_of(arena, STYLE_WARNING,
                       !roles_known       ? "no owner found"
                       : snapshot->single ? "not held by this broker"
                                          : "held by neither broker");
    if (known(snapshot->lock.acquired_at))
        line_printf(arena, &line, STYLE_TEXT, ", taken %s",
                    format_date(arena, snapshot->lock.acquired_at));
    if (snapshot->lock.inferred)
        line_add(arena, &line, STYLE_LABEL, " (inferred from which broker is active)");
    return line;
}

static void add_procedure(Panel *panel, const ProcedureMarker *marker)
{
    panel_text(panel, "procedure", STYLE_WARNING, procedure_marker_describe(panel->arena, marker));
    panel_optional(panel, "", STYLE_TEXT, marker->problem);
    if (!marker->running)
        panel_text(panel, "", STYLE_TEXT, procedure_marker_advice(panel->arena, marker));
}

static Panel verdict_panel(const ViewContext *context)
{
    Arena *arena = context->arena;
    const Snapshot *snapshot = context->live;
    Panel panel = panel_new(arena, snapshot->pair);
    line_add(arena, &panel.title, STYLE_TEXT, " ");
    line_append(arena, &panel.title, banner_verdict(arena, snapshot, INT_MAX));
    panel_text(&panel, "reason", STYLE_TEXT, snapshot->reason);
    if (snapshot->contested == YES)
        panel_text(&panel, "store", STYLE_CRITICAL,
                   "contested: two brokers write, or wrote, to it, so it may be damaged");
    if (snapshot->contested == YES && snapshot_needs_containment(snapshot) && !snapshot->single)
        panel_text(&panel, "next", STYLE_CRITICAL,
                   "run `amqtop contain`; do not start or stop a broker by hand");
    panel_add(&panel, "lock", lock_owners(arena, snapshot));
    FOR_EACH (const ProcedureMarker, marker, snapshot->markers.procedures)
        add_procedure(&panel, marker);
    return panel;
}

static void page(const ViewContext *context, Page *page)
{
    *ARRAY_PUSH(context->arena, page->panels) = verdict_panel(context);
    for (size_t i = 0; i < BROKER_COUNT(context->live); i++)
        *ARRAY_PUSH(context->arena, page->panels) = broker_in_full(context, i);
}

const View VIEW_EVIDENCE = {
    .name = "Evidence",
    .help = "The verdict, the evidence for each broker's role, and the broker's paths on its host.",
    .page = page,
};
