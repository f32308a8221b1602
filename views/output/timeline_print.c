#include "views/output/timeline_print.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "probes/base/shared.h"
#include "probes/history/schema_tables.h"
#include "views/output/print.h"
#include "views/screens/tabs.h"

bool period_overlaps(Period period, WallTime from, WallTime until)
{
    return from <= period.until && until >= period.since;
}

bool period_has_event(Period period, const Event *event)
{
    WallTime end =
        event->kind == EVENT_BOTH_ACTIVE ? number_add(event->at, event->took) : event->at;
    return period_overlaps(period, event->at, known(end) ? end : INT64_MAX);
}

const char *period_title(Arena *arena, Period period, const Snapshot *snapshot)
{
    WallTime until = MAX(MIN(period.until, snapshot->wall_at), period.since);
    struct tm date = {0};
    localtime_r(&(time_t){until / SECOND}, &date);
    long minutes = labs(date.tm_gmtoff) / 60;
    const char *zone = minutes
                           ? arena_printf(arena, "%c%02ld:%02ld", date.tm_gmtoff < 0 ? '-' : '+',
                                          minutes / 60, minutes % 60)
                           : "";
    const char *start = known(period.since)
                            ? arena_printf(arena, "from %s", format_date(arena, period.since))
                            : "up";
    return arena_printf(arena, "%s to %s (UTC%s)", start, format_date(arena, until), zone);
}

void timeline_print_text(FILE *out, const Snapshot *snapshot, Period period)
{
    Timeline *timeline = SHARED_NEW(Timeline);
    Arena *arena = shared_arena(timeline);
    *timeline = *snapshot->timeline;
    timeline->events = (Events){0};
    FOR_EACH (const Event, event, snapshot->timeline->events)
        if (period_has_event(period, event))
            *ARRAY_PUSH(arena, timeline->events) = *event;
    Snapshot within = *snapshot;
    within.timeline = timeline;

    View view = VIEW_TIMELINE;
    view.ascending = true;
    view.title = arena_printf(arena, "Timeline of %s, %s", snapshot->pair,
                              period_title(arena, period, snapshot));
    Printer printer = printer_for(out);
    print_table(&printer,
                &(ViewContext){arena, &view, .snapshot = &within, .live = &within, .toggled = true},
                SIZE_MAX);
    if (snapshot->history_problem)
        print_sentence(&printer,
                       line_format(arena, STYLE_WARNING, "Earlier events may be missing: %s",
                                   snapshot->history_problem));
    shared_release(timeline);
}

void timeline_print_json(FILE *out, const Snapshot *snapshot, Period period)
{
    JsonOut json = json_document_begin(2);
    json_put_text(&json, "pair", snapshot->pair);
    json_put_time(&json, "since", period.since);
    json_put_time(&json, "until", MIN(period.until, snapshot->wall_at));
    json_put_text(&json, "history_note", snapshot->history_problem);
    json_begin_array(&json, "logs");
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "broker", snapshot->brokers[i].name);
        json_put_time(&json, "reaches_back", snapshot->timeline->hosts[i].covered_since);
        json_put_text(&json, "note", snapshot->timeline->hosts[i].note);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "events");
    FOR_EACH (const Event, event, snapshot->timeline->events) {
        if (!period_has_event(period, event))
            continue;
        json_begin_object(&json, NULL);
        json_put_time(&json, "at", event->at);
        json_put_text(&json, "broker",
                      event->broker < PAIR_SIZE ? snapshot->brokers[event->broker].name : NULL);
        json_put_text(&json, "kind", event_name(event));
        json_put_text(&json, "text", event->text);
        json_put_text(&json, "source", EVENT_SOURCES.name(event->source));
        json_put_text(&json, "cause", event->cause);
        json_put_number(&json, "duration_ms", event->took);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_document_print(out, &json);
}
