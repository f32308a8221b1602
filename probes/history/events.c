#include "probes/history/events.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/history/schema_tables.h"

enum { MAX_TEXT_BYTES = 800 };

/* Returns the names of the enum that this kind of event has in `count`, or NULL. */
static const EnumNames *states_of(EventKind kind)
{
    return kind == EVENT_ROLE ? &ROLES : kind == EVENT_VERDICT ? &VERDICTS : NULL;
}

BrokerNames broker_names_of(const PairConfig *pair)
{
    return (BrokerNames){{pair->brokers[0].name, pair->brokers[1].name}};
}

static const char *broker_name(BrokerNames names, const Event *event)
{
    return event->broker != WHOLE_PAIR ? names.of[event->broker] : NULL;
}

static bool find_broker(BrokerNames names, const char *name, size_t *broker)
{
    for (*broker = 0; *broker < PAIR_SIZE; ++*broker)
        if (name && str_equal(names.of[*broker], name))
            return true;
    return !name;
}

static bool read_event(const Query *row, Arena *arena, BrokerNames names, Event *event)
{
    *event = (Event){
        .at = query_number(row, 0),
        .kind = enum_from_name(&EVENT_KIND_NAMES, query_text(row, 1)),
        .source = enum_from_name(&EVENT_SOURCES, query_text(row, 2)),
        .text = arena_strdup(arena, query_text(row, 4)),
        .cause = arena_strdup(arena, query_text(row, 5)),
        .file = query_number(row, 7),
        .offset = query_number(row, 8),
        .count = query_number(row, 9),
        .took = query_number(row, 10),
    };
    if (states_of(event->kind))
        event->count = enum_from_name(states_of(event->kind), query_text(row, 6));
    return known(event->at) && event->kind != EVENT_KINDS && event->text &&
           find_broker(names, query_text(row, 3), &event->broker) &&
           (event->kind != EVENT_ROLE || event->broker != WHOLE_PAIR);
}

Events events_read(Database *db, Arena *arena, BrokerNames names, WallTime until)
{
    Events events = {0};
    for (Query row = QUERY(db,
                           "SELECT at, kind, source, broker, text, cause, state, file, position,"
                           " count, took FROM events WHERE at <= ? ORDER BY at, id LIMIT ?",
                           db_number(until), db_number(MAX_EVENTS));
         query_next(&row);) {
        Event event;
        if (read_event(&row, arena, names, &event))
            *HEAP_PUSH(events) = event;
    }
    arena_on_free(arena, free, events.items);
    events.capacity = 0;
    return events;
}

Number events_revision(Database *db)
{
    return db_run(db, "SELECT coalesce(max(id), 0) FROM events");
}

static const char *truncated(Arena *scratch, const char *text)
{
    return text && strlen(text) > MAX_TEXT_BYTES ? arena_strndup(scratch, text, MAX_TEXT_BYTES)
                                                 : text;
}

static void insert(Database *db, Arena *scratch, BrokerNames names, const Event *event)
{
    const EnumNames *states = states_of(event->kind);
    RUN(db,
        "INSERT INTO events (at, kind, source, broker, text, cause, state, file, position, count,"
        " took) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        db_number(event->at), db_text(event_kind_name(event->kind)),
        db_text(EVENT_SOURCES.name(event->source)), db_text(broker_name(names, event)),
        db_text(truncated(scratch, event->text)), db_text(truncated(scratch, event->cause)),
        db_text(states ? states->name((unsigned)event->count) : NULL), db_number(event->file),
        db_number(event->offset), db_number(states ? UNKNOWN : event->count),
        db_number(event->took));
}

/* Deletes the oldest events of the commonest kind, until that kind is about as common as the next.
 * So a flood of one kind does not push out rare events. */
static void prune(Database *db)
{
    for (Number count; (count = db_run(db, "SELECT count(*) FROM events")) > MAX_EVENTS;)
        RUN(db,
            "WITH top AS (SELECT kind, count(*) AS n FROM events GROUP BY kind ORDER BY n DESC"
            " LIMIT 2) DELETE FROM events WHERE id IN (SELECT id FROM events"
            " WHERE kind = (SELECT kind FROM top ORDER BY n DESC LIMIT 1)"
            " ORDER BY at LIMIT min(?, 100 + (SELECT 2 * max(n) - sum(n) FROM top)))",
            db_number(count - MAX_EVENTS));
}

void events_add(Database *db, BrokerNames names, Events events)
{
    Arena *scratch = arena_new();
    FOR_EACH (const Event, event, events)
        insert(db, scratch, names, event);
    if (events.count)
        prune(db);
    arena_free(scratch);
}

/* The position in the stored events, during a series of searches in the order of time. */
typedef struct {
    Events stored;
    size_t from; /* all earlier events are too old to match */
    size_t next; /* the event after the last match */
} Search;

/* Returns the stored copy of `event` that is nearest in time, or NULL. Thousands of events may
 * share an instant. They usually come in the order in which they were stored, so `next` is tried
 * first. */
static const Event *find_same(Search *search, const Event *event)
{
    Events stored = search->stored;
    if (search->next < stored.count && stored.items[search->next].at == event->at &&
        event_same(&stored.items[search->next], event))
        return &stored.items[search->next++];
    while (search->from < stored.count &&
           stored.items[search->from].at < event->at - EVENT_TIME_TOLERANCE)
        search->from++;
    const Event *best = NULL;
    for (size_t i = search->from;
         i < stored.count && stored.items[i].at <= event->at + EVENT_TIME_TOLERANCE; i++) {
        const Event *other = &stored.items[i];
        if (event_same(other, event) &&
            (!best || llabs(other->at - event->at) < llabs(best->at - event->at))) {
            best = other;
            search->next = i + 1;
        }
    }
    return best;
}

static void erase(Database *db, BrokerNames names, const Event *event)
{
    RUN(db, "DELETE FROM events WHERE kind = ? AND at = ? AND broker IS ? AND text = ?",
        db_text(event_kind_name(event->kind)), db_number(event->at),
        db_text(broker_name(names, event)), db_text(event->text));
}

void events_merge(Database *db, BrokerNames names, Events events, Events stored)
{
    Arena *scratch = arena_new();
    Events to_add = {0};
    Search search = {.stored = stored};
    FOR_EACH (const Event, event, events) {
        const Event *old = find_same(&search, event);
        if (old && event->took <= old->took && (old->cause || !event->cause))
            continue;
        if (old)
            erase(db, names, old);
        *ARRAY_PUSH(scratch, to_add) = *event;
    }
    events_add(db, names, to_add);
    arena_free(scratch);
}
