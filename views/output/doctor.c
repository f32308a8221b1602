#include "views/output/doctor.h"

#include "probes/base/str.h"
#include "views/output/print.h"

static void add_detail(Panel *panel, const char *label, const char *text)
{
    if (!text)
        return;
    Line line = line_of(panel->arena, STYLE_LABEL, label);
    line_add(panel->arena, &line, STYLE_TEXT, text);
    panel_add(panel, "", line);
}

/* One fix often solves several items. It is printed in full only for the first of them. */
static const DoctorItem *first_with_same_fix(const DoctorReport *report, const DoctorItem *item)
{
    const DoctorItem *first = report->items.items;
    while (!str_equal(first->broker, item->broker) || !str_equal(first->fix, item->fix))
        first++;
    return first;
}

static void add_item(Panel *panel, const DoctorReport *report, const DoctorItem *item)
{
    Arena *arena = panel->arena;
    Line line = line_format(arena, style_of_tone(condition_tone(item->condition)),
                            "%s: ", condition_name(item->condition));
    line_add(arena, &line, item->condition == CONDITION_UNTRIED ? STYLE_FAINT : STYLE_TEXT,
             item->detail);
    panel_add(panel, item->id, line);
    add_detail(panel, "you lack: ", item->impact);
    const DoctorItem *first = first_with_same_fix(report, item);
    if (item->fix && first != item) {
        add_detail(panel, "fix: the same as for ", first->id);
        return;
    }
    add_detail(panel, "fix: ", item->fix);
    add_detail(panel, "sudoers: ", item->sudoers);
}

static Panel summary(Arena *arena, const DoctorReport *report)
{
    size_t counts[YES + 1] = {0};
    FOR_EACH (const DoctorItem, item, report->items)
        counts[condition_works(item->condition)]++;
    return panel_new(arena,
                     arena_printf(arena, "%s: %zu working, %zu not working, %zu not checked",
                                  report->pair, counts[YES], counts[NO], counts[TRI_UNKNOWN]));
}

static bool same_readiness(const ActionReadiness *a, const ActionReadiness *b)
{
    return !a->forbidden == !b->forbidden && str_equal(a->unable, b->unable);
}

/* Adds one field for all the actions with the same readiness as `first`, unless an earlier action
 * has already added that field. */
static void add_actions(Panel *panel, ActionReadinessList actions, const ActionReadiness *first)
{
    Strings names = {0};
    FOR_EACH (const ActionReadiness, other, actions) {
        if (!same_readiness(other, first))
            continue;
        if (other < first)
            return;
        *ARRAY_PUSH(panel->arena, names) = other->action->name;
    }
    const char *label = first->unable ? "cannot run" : first->forbidden ? "not allowed" : "can run";
    Style style = first->unable ? STYLE_WARNING : first->forbidden ? STYLE_TEXT : STYLE_GOOD;
    panel_text(panel, label, style, str_join(panel->arena, names, ", "));
    add_detail(panel, "because: ", first->unable);
    add_detail(panel, first->unable ? "and: " : "for example: ", first->forbidden);
}

void doctor_print_text(FILE *out, const DoctorReport *report, ActionReadinessList actions)
{
    Arena *arena = arena_new();
    Printer printer = printer_for(out);
    const DoctorItem *item = report->items.items, *end = item + report->items.count;
    while (item < end) {
        const char *broker = item->broker;
        Panel panel = panel_new(arena, broker ? broker : "This machine");
        for (; item < end && str_equal(item->broker, broker); item++)
            add_item(&panel, report, item);
        print_panel(&printer, &panel);
    }
    Panel readiness_panel = panel_new(arena, "Actions");
    FOR_EACH (const ActionReadiness, readiness, actions)
        add_actions(&readiness_panel, actions, readiness);
    print_panel(&printer, &readiness_panel);
    Panel totals = summary(arena, report);
    print_panel(&printer, &totals);
    arena_free(arena);
}

void doctor_print_json(FILE *out, const DoctorReport *report, ActionReadinessList actions)
{
    JsonOut json = json_document_begin(2);
    json_put_text(&json, "pair", report->pair);
    json_begin_array(&json, "checks");
    FOR_EACH (const DoctorItem, item, report->items) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "broker", item->broker);
        json_put_text(&json, "id", item->id);
        json_put_text(&json, "state", condition_name(item->condition));
        json_put_flag(&json, "works", condition_works(item->condition));
        json_put_text(&json, "detail", item->detail);
        json_put_text(&json, "lost", item->impact);
        json_put_text(&json, "mend", item->fix);
        json_put_text(&json, "sudoers", item->sudoers);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "actions");
    FOR_EACH (const ActionReadiness, ready, actions) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", ready->action->name);
        json_put_flag(&json, "allowed", tristate(!ready->forbidden));
        json_put_flag(&json, "can_run", tristate(!ready->forbidden && !ready->unable));
        json_put_text(&json, "why_not", ready->unable ? ready->unable : ready->forbidden);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_document_print(out, &json);
}
