/* The draft says only what a source shows, and names what no source can show. So it never claims
 * that nothing was lost. */
#include "views/output/post_mortem.h"

#include "probes/base/str.h"
#include "probes/checks/timeline/active_spans.h"
#include "views/output/print.h"
#include "views/screens/timeline.h"

enum { NAMES_SHOWN = 10 };

typedef struct {
    FILE *out;
    Arena *arena;
    const Snapshot *snapshot;
    Period period;
    const ActionRecords *records;
    const char *table; /* the heading of the section's table, until its first row is printed */
    size_t entries;    /* of the section so far */
} Draft;

/* Markdown. Every text goes through print_markdown(). */

static void put_text(const Draft *draft, const char *text)
{
    print_markdown(draft->out, line_of(draft->arena, STYLE_TEXT, text));
}

static void begin_section(Draft *draft, const char *title, const char *table)
{
    fprintf(draft->out, "\n## %s\n\n", title);
    draft->table = table;
    draft->entries = 0;
}

static void end_section(const Draft *draft, const char *if_empty)
{
    if (!draft->entries)
        fprintf(draft->out, "%s\n", if_empty);
}

PRINTF_LIKE(2, 3) static void put_item(Draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("- ", draft->out);
    put_text(draft, arena_vprintf(draft->arena, format, arguments));
    fputc('\n', draft->out);
    va_end(arguments);
    draft->entries++;
}

/* `cells` ends with NULL. */
static void put_cells(Draft *draft, const char *const *cells)
{
    if (!draft->entries++) {
        fprintf(draft->out, "| %s |\n", draft->table);
        for (const char *const *cell = cells; *cell; cell++)
            fputs("|---", draft->out);
        fputs("|\n", draft->out);
    }
    for (; *cells; cells++) {
        fputs("| ", draft->out);
        put_text(draft, *cells);
        fputc(' ', draft->out);
    }
    fputs("|\n", draft->out);
}

#define PUT_ROW(draft, ...) put_cells((draft), (const char *const[]){__VA_ARGS__, NULL})

static const char *date(const Draft *draft, WallTime at)
{
    return format_date(draft->arena, at);
}

static const char *broker_name(const Draft *draft, size_t broker, const char *otherwise)
{
    return broker < PAIR_SIZE ? draft->snapshot->brokers[broker].name : otherwise;
}

static const char *messages(const Draft *draft, Number count)
{
    return known(count) ? format_plural(draft->arena, count, "message")
                        : "an unknown number of messages";
}

/* Who was active */

static void put_span(Draft *draft, const ActiveSpan *span)
{
    static const char *const ENDS[] = {
        [SPAN_END_UNKNOWN] = "not known",
        [SPAN_ONGOING] = "",
        [SPAN_STOPPED] = "stopped cleanly",
        [SPAN_LOCK_LOST] = "lost its lock",
        [SPAN_UNCLEAN_STOP] = "died, with no shutdown in its log",
        [SPAN_SEEN_INACTIVE] = "seen not to be active",
    };
    Arena *arena = draft->arena;
    bool ended_earlier = span->end >= SPAN_UNCLEAN_STOP;
    WallTime end = span->end == SPAN_ONGOING ? draft->snapshot->wall_at : span->until;
    const char *from = !known(span->from)    ? "before the log begins"
                       : span->began_earlier ? arena_printf(arena, "by %s", date(draft, span->from))
                                             : date(draft, span->from);
    const char *until = span->end == SPAN_ONGOING ? "still"
                        : !known(end)             ? "not known"
                        : ended_earlier           ? arena_printf(arena, "by %s", date(draft, end))
                                                  : date(draft, end);
    const char *length = "not known";
    if (known(span->from) && known(end) && !(span->began_earlier && ended_earlier))
        length = arena_printf(arena, "%s%s", format_duration(arena, (double)(end - span->from)),
                              span->began_earlier ? " or more"
                              : ended_earlier     ? " or less"
                                                  : "");
    PUT_ROW(draft, broker_name(draft, span->broker, "none"), from, until, length,
            span->broker == WHOLE_PAIR ? "" : ENDS[span->end]);
}

static void put_overlap(Draft *draft, const Event *overlap)
{
    WallTime end = number_add(overlap->at, overlap->took);
    bool is_timed = overlap->took >= SECOND && known(end);
    PUT_ROW(draft, "BOTH", date(draft, overlap->at),
            !known(overlap->took) ? "still"
            : is_timed            ? arena_printf(draft->arena, "%s or later", date(draft, end))
                                  : "not known",
            is_timed ? arena_printf(draft->arena, "%s or more",
                                    format_duration(draft->arena, (double)overlap->took))
                     : "not known",
            arena_printf(draft->arena, "split-brain: %s", overlap->text));
}

static void put_active(Draft *draft, Events events)
{
    begin_section(draft, "Which broker was active", "Active | From | Until | Length | End");
    ActiveSpans spans = active_spans(draft->arena, draft->snapshot);
    size_t next = 0;
    for (size_t i = 0; i <= spans.count; i++) {
        const ActiveSpan *span = i < spans.count ? &spans.items[i] : NULL;
        for (; next < events.count && (!span || events.items[next].at < span->from); next++)
            if (events.items[next].kind == EVENT_BOTH_ACTIVE)
                put_overlap(draft, &events.items[next]);
        if (span && period_overlaps(draft->period, span->from,
                                    known(span->until) ? span->until : INT64_MAX))
            put_span(draft, span);
    }
    end_section(draft, "No log and no poll shows an active broker in this period.");
}

/* What was done */

/* The audit log has whole seconds. */
static bool has_action(const Draft *draft, const AuditedAction *action)
{
    WallTime end = known(action->ended_at) ? action->ended_at : action->began_at;
    return period_overlaps(draft->period, action->began_at, end + SECOND - 1);
}

static const char *outcome_of(const Draft *draft, const AuditedAction *action)
{
    if (!action->outcome)
        return "no outcome: it was interrupted, or is still running";
    const char *detail = json_get_text(action->entry, "error");
    const cJSON *report = json_get(action->entry, "report"), *line = NULL;
    cJSON_ArrayForEach(line, report)
    {
        if (!detail && str_equal(json_get_text(line, "label"), "result"))
            detail = json_get_text(line, "text");
    }
    return detail ? arena_printf(draft->arena, "%s: %s", action->outcome, detail) : action->outcome;
}

static void put_actions(Draft *draft)
{
    begin_section(draft, "What was done", "Began | Took | By | Command | Outcome");
    FOR_EACH (const AuditedAction, action, draft->records->actions)
        if (has_action(draft, action))
            PUT_ROW(draft, date(draft, action->began_at),
                    action->outcome ? format_duration(draft->arena,
                                                      (double)(action->ended_at - action->began_at))
                                    : "",
                    action->by, action->command, outcome_of(draft, action));
    end_section(draft, draft->records->has_audit_log ? "The audit log has no action in this period."
                                                     : "There is no audit log.");
}

/* What was lost */

static const char *loss_bounds(const Draft *draft, const cJSON *figures)
{
    Number least = json_get_number(figures, "lost_at_least"),
           most = json_get_number(figures, "lost_at_most");
    if (!known(most))
        return least > 0 ? arena_printf(draft->arena, "%s or more", messages(draft, least))
                         : messages(draft, UNKNOWN);
    return least == most
               ? messages(draft, most)
               : arena_printf(draft->arena, "%s to %s",
                              format_count(draft->arena, figure_of(least)), messages(draft, most));
}

static void add_name(Arena *arena, Strings *names, const cJSON *destination, const char *figure)
{
    const char *name = json_get_text(destination, "name");
    if (names->count < NAMES_SHOWN)
        *ARRAY_PUSH(arena, *names) = arena_printf(arena, "%s: %s", name ? name : "?", figure);
    else if (names->count == NAMES_SHOWN)
        *ARRAY_PUSH(arena, *names) = "and more";
}

static const char *in_brackets(Arena *arena, Strings names)
{
    return names.count ? arena_printf(arena, " (%s)", str_join(arena, names, "; ")) : "";
}

static void put_repair(Draft *draft, const SavedRepair *repair)
{
    Arena *arena = draft->arena;
    const cJSON *destinations = json_get(repair->report, "destinations"), *each = NULL;
    Strings names = {0};
    Number twice = 0;
    cJSON_ArrayForEach(each, destinations)
    {
        twice = number_add(twice, json_get_number(each, "maybe_twice"));
        if (json_get_number(each, "lost_at_least") > 0 || json_get_number(each, "lost_at_most") > 0)
            add_name(arena, &names, each, loss_bounds(draft, each));
    }
    put_item(draft, "The repair of %s counts %s as lost%s, and %s may be delivered twice. %s %s.",
             date(draft, repair->at), loss_bounds(draft, repair->report), in_brackets(arena, names),
             messages(draft, twice),
             json_get_flag(repair->report, "verified") == YES
                 ? "It was verified. Its report is"
                 : "It was NOT verified, so these are the figures of its plan. Its report is",
             repair->name);
}

/* A repair counts what was lost since its split-brain began, which may be long before it ran. */
static bool repair_covers(const SavedRepair *repair, WallTime at)
{
    WallTime split_at = json_get_time(repair->report, "split_at");
    return at <= repair->at && (!known(split_at) || at >= split_at - MINUTE);
}

static bool is_damage(EventKind kind)
{
    return kind == EVENT_JOURNALS_OVERWRITTEN || kind == EVENT_JOURNAL_DAMAGED ||
           kind == EVENT_JOURNAL_MISSING || kind == EVENT_STORE_DAMAGED;
}

/* The first repair that covers the event, or NULL. */
static const SavedRepair *repair_after(const Draft *draft, const Event *event)
{
    FOR_EACH (const SavedRepair, repair, draft->records->repairs)
        if (repair_covers(repair, event->at) &&
            (event->kind != EVENT_BOTH_ACTIVE || known(json_get_time(repair->report, "split_at"))))
            return repair;
    return NULL;
}

static void put_store_losses(Draft *draft, Events events)
{
    FOR_EACH (const SavedRepair, repair, draft->records->repairs) {
        bool matters = period_overlaps(draft->period, repair->at, repair->at + SECOND - 1);
        FOR_EACH (const Event, event, events)
            matters |= (event->kind == EVENT_BOTH_ACTIVE || is_damage(event->kind)) &&
                       repair_after(draft, event) == repair;
        if (matters)
            put_repair(draft, repair);
    }
    bool told_of_damage = false;
    FOR_EACH (const Event, event, events) {
        if (event->kind == EVENT_BOTH_ACTIVE && !repair_after(draft, event))
            put_item(draft,
                     "Not counted: both brokers wrote to the store from %s, which overwrites "
                     "messages. No repair's report here covers that.",
                     date(draft, event->at));
        if (is_damage(event->kind) && !told_of_damage && !repair_after(draft, event)) {
            put_item(draft,
                     "Not counted: the store showed damage at %s. No repair's report here covers "
                     "that.",
                     date(draft, event->at));
            told_of_damage = true;
        }
    }
}

static void put_discard(Draft *draft, const AuditedAction *action, const char *when)
{
    const cJSON *at_stake = json_get(action->entry, "at_stake"), *each = NULL;
    Strings names = {0};
    Number total = at_stake ? 0 : UNKNOWN;
    cJSON_ArrayForEach(each, at_stake)
    {
        Number pending = json_get_number(each, "pending");
        total = number_add(total, pending);
        if (pending)
            add_name(draft->arena, &names, each, messages(draft, pending));
    }
    put_item(draft, "%s set a store aside, with %s that could be read%s. Its files went to %s.",
             when, messages(draft, total), in_brackets(draft->arena, names),
             json_get_text(action->entry, "backup"));
}

/* The actions that take messages away on purpose, and the key that counts them. */
static const struct {
    const char *action, *count;
} REMOVALS[] = {
    {"purge", "removed"}, {"delete", "removed"}, {"unsubscribe", "saved"}, {"resolve", "saved"}};

static void put_removal(Draft *draft, const AuditedAction *action, const char *when, Number count)
{
    bool waived = strstr(action->command, " --no-backup");
    const char *backup = json_get_text(action->entry, "backup");
    if (waived && str_equal(action->action, "purge"))
        put_item(draft, "%s removed %s, with no backup.", when, messages(draft, count));
    else if (waived)
        put_item(draft, "%s removed its messages with no backup.", when);
    else if (count)
        put_item(draft, "%s removed %s on purpose, with a backup%s%s.", when,
                 messages(draft, count), backup ? " in " : "", backup ? backup : "");
}

static void put_action_losses(Draft *draft, const AuditedAction *action)
{
    const char *when =
        arena_printf(draft->arena, "At %s, %s", date(draft, action->began_at), action->command);
    if (str_equal(action->outcome, "refused"))
        return;
    if (str_equal(action->action, "discard-store") && json_get_text(action->entry, "backup"))
        put_discard(draft, action, when);
    if (cJSON_GetArraySize(json_get(action->entry, "differences")) &&
        json_get_flag(action->entry, "verified") != YES)
        put_item(draft, "%s found depths that differ from those before it.", when);
    for (size_t i = 0; i < COUNT_OF(REMOVALS); i++)
        if (str_equal(action->action, REMOVALS[i].action))
            put_removal(draft, action, when, json_get_number(action->entry, REMOVALS[i].count));
}

static void put_losses(Draft *draft, Events events)
{
    begin_section(draft, "What was lost", NULL);
    put_store_losses(draft, events);
    if (draft->snapshot->contested == YES)
        put_item(draft, "Not counted yet: the store is contested, and only its repair can tell.");
    FOR_EACH (const AuditedAction, action, draft->records->actions)
        if (has_action(draft, action))
            put_action_losses(draft, action);
    Number stops = 0;
    ActiveSpans spans = active_spans(draft->arena, draft->snapshot);
    FOR_EACH (const ActiveSpan, span, spans)
        stops += span->broker != WHOLE_PAIR && known(span->until) &&
                 period_overlaps(draft->period, span->until, span->until);
    if (stops)
        put_item(draft,
                 "Not counted: an active broker ended %s, and with it any non-persistent messages "
                 "that it had.",
                 stops == 1   ? "once"
                 : stops == 2 ? "twice"
                              : format_plural(draft->arena, stops, "time"));
    for (size_t i = 0; i < BROKER_COUNT(draft->snapshot); i++)
        if (!known(draft->snapshot->timeline->hosts[i].covered_since))
            put_item(draft,
                     "Not counted: whatever only the log of %s shows, since it was not read.",
                     draft->snapshot->brokers[i].name);
    end_section(draft, "No source below shows a loss in this period.");
}

/* The rest */

static void put_events(Draft *draft, Events events)
{
    begin_section(draft, "Events", "Time | Broker | Event | What");
    FOR_EACH (const Event, event, events)
        if (!timeline_is_minor(event) || event->kind == EVENT_VERDICT)
            PUT_ROW(
                draft, date(draft, event->at),
                broker_name(draft, event->broker,
                            draft->snapshot->single ? draft->snapshot->brokers[0].name : "pair"),
                event_name(event),
                event->cause
                    ? arena_printf(draft->arena, "%s; caused by: %s", event->text, event->cause)
                    : event->text);
    end_section(draft, "There are none in this period.");
}

static void put_sources(Draft *draft)
{
    const Snapshot *snapshot = draft->snapshot;
    begin_section(draft, "Sources, and what they lack", NULL);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        WallTime since = snapshot->timeline->hosts[i].covered_since;
        const char *note = snapshot->timeline->hosts[i].note;
        put_item(draft, "The log of %s %s%s%s%s.", snapshot->brokers[i].name,
                 known(since) ? "reaches back to " : "was NOT read",
                 known(since) ? date(draft, since) : "", note ? "; " : "", note ? note : "");
    }
    if (snapshot->history_problem)
        put_item(draft, "Earlier events may be missing: %s.", snapshot->history_problem);
    put_item(draft,
             "The audit log and the repairs' reports are those of one user on one machine. "
             "They lack what colleagues did elsewhere, and all that was done without amqtop.");
    FOR_EACH (const char *const, missing, draft->records->missing)
        put_item(draft, "Left out: %s.", *missing);
}

void post_mortem_print(FILE *out, const Snapshot *snapshot, Period period,
                       const ActionRecords *records)
{
    Draft draft = {out, arena_new(), snapshot, period, .records = records};
    Events events = {0};
    FOR_EACH (const Event, event, snapshot->timeline->events)
        if (period_has_event(period, event))
            *ARRAY_PUSH(draft.arena, events) = *event;
    fputs("# Post-mortem of ", out);
    put_text(&draft, snapshot->pair);
    fputs(" (draft)\n\n", out);
    put_text(&draft,
             arena_printf(draft.arena, "This covers the time %s. At %s the verdict was %s: %s.",
                          period_title(draft.arena, period, snapshot),
                          date(&draft, snapshot->wall_at), verdict_name(snapshot->verdict),
                          snapshot->reason));
    fputc('\n', out);
    put_active(&draft, events);
    put_actions(&draft);
    put_losses(&draft, events);
    begin_section(&draft, "Cause, impact and follow-up", NULL);
    end_section(&draft, "*To be written.*");
    put_events(&draft, events);
    put_sources(&draft);
    arena_free(draft.arena);
}
