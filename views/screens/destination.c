#include "views/screens/destination.h"

#include "views/widgets/figures.h"

static const Destination *destination_of(const void *row)
{
    return ((const DestinationRow *)row)->destination;
}

static bool is_topic(const void *row)
{
    return destination_of(row)->kind == DESTINATION_TOPIC;
}

RowId destination_row_id(const void *row)
{
    const DestinationRow *self = row;
    return (RowId){self->destination->name, NULL, (int)self->destination->kind, self->broker};
}

Cell destination_name(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_text(destination_of(row)->name,
                     destination_of(row)->advisory ? STYLE_FAINT : STYLE_TEXT);
}

Cell destination_kind(const ViewContext *context, const void *row)
{
    (void)context;
    const DestinationRow *self = row;
    if (self->destination->paused == YES)
        return cell_text("paused", STYLE_CRITICAL);
    if (self->dlq)
        return cell_text("DLQ", self->destination->depth > 0 ? STYLE_WARNING : STYLE_LABEL);
    return cell_text(is_topic(row) ? "topic" : "queue", STYLE_LABEL);
}

Cell destination_depth(const ViewContext *context, const void *row)
{
    (void)context;
    return is_topic(row) ? cell_none() : cell_count(destination_of(row)->depth);
}

Cell destination_growth(const ViewContext *context, const void *row)
{
    (void)context;
    return is_topic(row) ? cell_none() : cell_growth(destination_of(row)->growth);
}

Cell destination_consumers(const ViewContext *context, const void *row)
{
    (void)context;
    const DestinationRow *self = row;
    Cell cell = cell_count(self->destination->consumers);
    if (self->destination->consumers == 0 && self->destination->depth > 0 && !self->dlq)
        cell.style = STYLE_WARNING;
    return cell;
}

Cell destination_store(const ViewContext *context, const void *row)
{
    const DestinationRow *self = row;
    if (self->destination->advisory)
        return cell_none();
    if (self->store && self->store_ambiguous)
        return cell_text(arena_printf(context->arena, "%s?", self->store->label), STYLE_WARNING);
    return cell_text(self->store ? self->store->label : NULL, STYLE_LABEL);
}

static const char *describe_kind(const DestinationRow *row)
{
    if (row->dlq)
        return row->destination->dlq_flag ? "dead letter queue, by the broker's flag"
                                          : "dead letter queue, by its name";
    if (row->destination->advisory)
        return "advisory topic";
    return is_topic(row) ? "topic; its backlog is in its subscriptions" : "queue";
}

static void add_store(const DestinationRow *row, Panel *panel)
{
    if (row->destination->advisory)
        return;
    Field *field = panel_text(panel, "store", STYLE_TEXT, row->store ? row->store->label : NULL);
    if (row->store_ambiguous)
        line_add(panel->arena, &field->value, STYLE_WARNING,
                 ", or another: two filters match it equally well");
}

void destination_detail(const ViewContext *context, const void *row, Panel *panel)
{
    (void)context;
    const Destination *destination = destination_of(row);
    panel_text(panel, "name", STYLE_TEXT, destination->name);
    panel_text(panel, "kind", STYLE_TEXT, describe_kind(row));
    if (!is_topic(row)) {
        panel_count(panel, "depth", destination->depth);
        figures_add_growth(panel, destination->growth, format_growth);
        figures_add_tristate(panel, "paused", destination->paused,
                             cell_text("yes: consumers get nothing", STYLE_CRITICAL),
                             cell_text("no", STYLE_TEXT));
    }
    figures_add_rate(panel, "in", (Chart){.trend = destination->in, .style = STYLE_INFLOW});
    figures_add_rate(panel, "out", (Chart){.trend = destination->out, .style = STYLE_OUTFLOW});
    panel_count(panel, "consumers", destination->consumers);
    panel_count(panel, "producers", destination->producers);
    panel_count(panel, "in flight", destination->in_flight);
    panel_count(panel, "enqueued", destination->enqueued);
    panel_count(panel, "dequeued", destination->dequeued);
    panel_count(panel, "expired", destination->expired);
    panel_add(panel, "memory",
              figures_usage(panel->arena, figure_of(destination->memory_percent), TREND_SAMPLES));
    add_store(row, panel);
    panel_text(panel, "MBean", STYLE_FAINT, destination->mbean);
}
