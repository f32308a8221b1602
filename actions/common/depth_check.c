#include "actions/common/depth_check.h"

#include <string.h>

#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum {
    LISTS_LIMIT = 30 * SECOND, /* the stock Jolokia comes up after the broker does */
    LOOKS = 3,                 /* a depth and its counters are not read at one instant */
    PAUSE = SECOND / 2,
    DIFFERENCES_SHOWN = 20,
};

static const struct {
    const char *name;
    Tone tone;
    const char *words;
} FATE_TERMS[DEPTH_VERDICTS] = {
    [DEPTH_DIFFERS] = {"differs", TONE_PLAIN, "differs"},
    [DEPTH_REAPPEARED] = {"back", TONE_WARNING, "had been deleted, and is back"},
    [DEPTH_FORGOTTEN] = {"forgotten", TONE_WARNING,
                         "was empty, and is gone until a client uses it"},
    [DEPTH_UNKNOWN] = {"unseen", TONE_WARNING, "cannot be counted over JMX"},
    [DEPTH_SURPLUS] = {"surplus", TONE_CRITICAL, "has messages back that had gone"},
    [DEPTH_SHORT] = {"short", TONE_CRITICAL, "has lost messages"},
    [DEPTH_MISSING] = {"missing", TONE_CRITICAL, "is missing"},
};

const Inventory *depth_check_inventory(const Task *task)
{
    size_t active = broker_with_clients(&task->now);
    if (active == NO_BROKER || task->now.observed[active].inventory_attempt.error.kind)
        return NULL;
    const Inventory *inventory = task->now.snapshot->catalog->inventories[active];
    return inventory && inventory->has_destinations && inventory->has_subscriptions ? inventory
                                                                                    : NULL;
}

bool depth_record_save(Task *task, const char *name, const DepthRecord *record)
{
    return procedure_save_record(task, name, depth_record_text(task->arena, record));
}

bool depth_record_load(Task *task, const char *name, DepthRecord *record)
{
    char *text = NULL;
    if (!procedure_load_record(task, name, &text))
        return false;
    /* One that cannot be read verifies nothing, and must not keep the brokers down. */
    if (!text || !depth_record_parse(task->arena, text, record))
        *record = (DepthRecord){0};
    return true;
}

static bool pause_and_look(Task *task)
{
    wait_for(-1, 0, task_deadline(task, PAUSE));
    return task_refresh(task, REFRESH_LISTS);
}

static bool has_jolokia(const Task *task)
{
    size_t active = active_broker(&task->now);
    return active == NO_BROKER || task->pair->brokers[active].jolokia;
}

bool depth_check_await_inventory(Task *task)
{
    Deadline deadline = task_deadline(task, LISTS_LIMIT);
    step_status(task, "Reading the queues and subscriptions");
    bool looked = task_refresh(task, REFRESH_LISTS);
    while (looked && !depth_check_inventory(task) && has_jolokia(task) && deadline_left(deadline))
        looked = pause_and_look(task);
    return looked;
}

static size_t mismatches(const DepthComparison *comparison)
{
    return comparison->counts[DEPTH_MISSING] + comparison->counts[DEPTH_SHORT] +
           comparison->counts[DEPTH_SURPLUS];
}

static bool compare(Task *task, const DepthRecord *record, DepthComparison *comparison)
{
    for (int look = 1; depth_check_inventory(task); look++) {
        const Inventory *earlier = shared_retain(depth_check_inventory(task));
        bool looked = pause_and_look(task) &&
                      (depth_check_inventory(task) || depth_check_await_inventory(task));
        const Inventory *now = looked ? depth_check_inventory(task) : NULL;
        if (now)
            *comparison =
                depth_compare(task->arena, record,
                              str_equal(earlier->broker_id, now->broker_id) ? earlier : NULL, now);
        shared_release(earlier);
        if (!now || !mismatches(comparison) || look == LOOKS)
            return looked;
    }
    return true;
}

static const char *describe(Arena *arena, const DepthResult *found)
{
    const DepthEntry *entry = found->entry;
    Buf text = {0};
    buf_printf(&text, "%s %s", entry->name, FATE_TERMS[found->verdict].words);
    if (entry->before <= 0 && found->now <= 0)
        return buf_finish(&text, arena);
    buf_add_text(&text, ":");
    if (known(entry->before))
        buf_printf(&text, " %s before%s", format_count(arena, figure_of(entry->before)),
                   known(found->now) ? "," : "");
    if (known(found->now))
        buf_printf(&text, " %s now, with %s in and %s out since the start",
                   format_count(arena, figure_of(found->now)),
                   format_count(arena, figure_of(found->in)),
                   format_count(arena, figure_of(found->out)));
    return buf_finish(&text, arena);
}

static const char *worst_of(Arena *arena, const DepthComparison *comparison, size_t count)
{
    const char *first = describe(arena, comparison->results.items);
    return count == 1 ? first : arena_printf(arena, "%s (and %zu more)", first, count - 1);
}

static const char *tally(Arena *arena, const DepthComparison *comparison)
{
    Number counts[2] = {0}, messages = 0;
    FOR_EACH (const DepthResult, found, comparison->results) {
        if (!known(found->entry->before) || found->verdict == DEPTH_FORGOTTEN)
            continue;
        counts[found->entry->kind == SCANNED_SUBSCRIPTION]++;
        messages = number_add(messages, found->entry->before);
    }
    return arena_printf(arena, "%s and %s, which held %s, are there",
                        format_plural(arena, counts[0], "queue"),
                        format_plural(arena, counts[1], "durable subscription"),
                        format_plural(arena, messages, "message"));
}

static void judge(Arena *arena, DepthCheck *check, bool complete, bool restarted)
{
    const DepthComparison *comparison = &check->comparison;
    size_t lost = mismatches(comparison);
    size_t unseen = comparison->counts[DEPTH_UNKNOWN] + comparison->counts[DEPTH_REAPPEARED];
    if (lost && restarted && !comparison->counts[DEPTH_MISSING]) {
        check->why = arena_printf(arena, "%s, unless clients did that during the interruption",
                                  worst_of(arena, comparison, lost));
    } else if (lost) {
        check->verified = NO;
        check->why = worst_of(arena, comparison, lost);
    } else if (!complete) {
        check->why = "there is no record of the queues and subscriptions to compare with";
    } else if (unseen) {
        check->why = worst_of(arena, comparison, unseen);
    } else {
        check->verified = YES;
        check->why = tally(arena, comparison);
    }
}

static const char *why_no_lists(Task *task)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    const char *note = catalog->destinations_state.note ? catalog->destinations_state.note
                                                        : catalog->subscriptions_state.note;
    return arena_printf(task->arena, "the broker's queues and subscriptions cannot be read (%s)",
                        note ? note : "Jolokia does not answer");
}

/* What the journals have pending, the broker has, or has given out since it started. */
static DepthRecord record_of_journals(Task *task, const ReadBack *read_back)
{
    Arena *arena = task->arena;
    DepthRecord all = {0}, record = {0};
    FOR_EACH (const StoreReadBack, store, read_back->stores)
        /* Without the index, a scan also shows what was deleted. */
        if (store->scan && !store->scan->index_problem) {
            StoreScan destinations_only = *store->scan;
            destinations_only.rebuild_changes.count = 0;
            depth_record_add_scan(arena, &all, &destinations_only, true);
        }
    FOR_EACH (const DepthEntry, entry, all.entries)
        if (entry->before > 0)
            *ARRAY_PUSH(arena, record.entries) = *entry;
    depth_record_sort(&record);
    return record;
}

/* A broker stores a message for every subscription, and only then acknowledges it for those whose
 * selector does not match. */
static bool may_be_unmatched(const Inventory *inventory, const DepthEntry *entry)
{
    bool published = false;
    FOR_EACH (const Destination, topic, inventory->destinations)
        published |= topic->kind == DESTINATION_TOPIC && !topic->advisory && topic->enqueued > 0;
    FOR_EACH (const Subscription, durable, inventory->subscriptions)
        if (published && durable->selector && subscription_has_key(durable, entry->name))
            return true;
    return false;
}

/* Why the broker has less than its journals, or NULL. */
static const char *find_shortfall(Task *task, const DepthRecord *journals)
{
    const Inventory *inventory = depth_check_inventory(task);
    if (!inventory)
        return NULL;
    DepthComparison found = depth_compare(task->arena, journals, NULL, inventory);
    FOR_EACH (const DepthResult, each, found.results)
        if (each->verdict >= DEPTH_SHORT && !may_be_unmatched(inventory, each->entry))
            return arena_printf(
                task->arena, "the journals hold %s for %s, and the broker shows %s",
                format_plural(task->arena, each->entry->before, "message"), each->entry->name,
                format_count(task->arena, known(each->now) ? (double)each->now : 0));
    return NULL;
}

static void overrule(DepthCheck *check, Tristate verified, const char *why)
{
    if (verified == YES || check->verified == NO || check->verified == verified)
        return;
    check->verified = verified;
    check->why = why;
}

static bool ask_the_stores(Task *task, const DepthRecord *record, DepthCheck *check)
{
    Strings directories = {0};
    FOR_EACH (const StorePosition, store, record->stores)
        *ARRAY_PUSH(task->arena, directories) = store->directory;
    if (!read_back_run(task, directories, &check->read_back))
        return false;
    overrule(check, check->read_back.agrees, check->read_back.why);
    DepthRecord journals = record_of_journals(task, &check->read_back);
    const char *shortfall = NULL;
    for (int look = 0; look < LOOKS && (!look || shortfall); look++) {
        if (!(look ? pause_and_look(task) : task_refresh(task, REFRESH_LISTS)))
            return false;
        shortfall = find_shortfall(task, &journals);
    }
    check->journals_have_more = shortfall != NULL;
    if (shortfall)
        overrule(check, NO, shortfall);
    else if (!depth_check_inventory(task))
        overrule(check, TRI_UNKNOWN, why_no_lists(task));
    return true;
}

static Tone tone_of(const DepthCheck *check)
{
    return check->verified == YES  ? TONE_GOOD
           : check->verified == NO ? TONE_CRITICAL
                                   : TONE_WARNING;
}

static const char *verdict_of(const DepthCheck *check)
{
    return check->verified == YES ? "verified" : check->verified == NO ? "failed" : "not verified";
}

bool depth_check_run(Task *task, const DepthRecord *record, bool restarted, DepthCheck *check)
{
    *check = (DepthCheck){.verified = TRI_UNKNOWN};
    if (!depth_check_await_inventory(task) || !compare(task, record, &check->comparison))
        return false;
    if (depth_check_inventory(task))
        judge(task->arena, check, record->complete, restarted);
    else
        check->why = why_no_lists(task);
    if (!ask_the_stores(task, record, check))
        return false;
    step_note(task, tone_of(check), "%s: %s", verdict_of(check), check->why);
    return true;
}

bool depth_check_conclude(Task *task, const DepthCheck *check, const char *done)
{
    if (check->verified == YES)
        return true;
    procedure_end(task);
    if (check->verified == NO)
        return TASK_FAIL(task, "%s, but %s", done, check->why);
    return FAIL(&task->error, ERROR_UNCERTAIN, "not verified: %s, but %s", done, check->why);
}

static void put_difference(JsonOut *json, const DepthResult *found)
{
    json_begin_object(json, NULL);
    json_put_text(json, "name", found->entry->name);
    json_put_text(json, "fate", FATE_TERMS[found->verdict].name);
    json_put_number(json, "before", found->entry->before);
    json_put_number(json, "now", found->now);
    json_put_number(json, "in", found->in);
    json_put_number(json, "out", found->out);
    json_end_object(json);
}

void depth_check_report(Task *task, const DepthCheck *check)
{
    report_note(task, tone_of(check), "check", "%s: %s", verdict_of(check),
                check->why ? check->why : "the comparison was not reached");
    json_put_flag(&task->json, "verified", tristate(check->verified == YES));
    read_back_report(task, &check->read_back);
    json_begin_array(&task->json, "differences");
    size_t count = 0;
    bool inexact = false;
    FOR_EACH (const DepthResult, found, check->comparison.results) {
        if (found->verdict == DEPTH_SAME)
            break;
        inexact |= found->verdict == DEPTH_DIFFERS && !found->entry->exact;
        put_difference(&task->json, found);
        if (++count <= DIFFERENCES_SHOWN)
            report_note(task, FATE_TERMS[found->verdict].tone, "", "%s",
                        describe(task->arena, found));
    }
    json_end_array(&task->json);
    if (count > DIFFERENCES_SHOWN)
        report_note(task, TONE_PLAIN, "", "and %zu more, which --json lists",
                    count - DIFFERENCES_SHOWN);
    if (inexact)
        report_note(task, TONE_PLAIN, "",
                    "\"before\" was counted while clients still sent and took messages, so a "
                    "difference there neither shows a loss nor rules one out");
}

static OpeningDepth mismatch(Number found, ExpectedDepth expected)
{
    return (OpeningDepth){found < expected.messages ? DEPTH_SHORT : DEPTH_SURPLUS, found};
}

OpeningDepth depth_check_queue(const Destination *queue, ExpectedDepth expected)
{
    if (!queue)
        return (OpeningDepth){DEPTH_MISSING, UNKNOWN};
    Number opened_with =
        number_add(number_add(queue->depth, queue->dequeued), number_multiply(queue->enqueued, -1));
    if (!known(opened_with))
        return (OpeningDepth){DEPTH_UNKNOWN, UNKNOWN};
    bool agrees = opened_with >= expected.messages - expected.prepared_acks &&
                  opened_with <= expected.messages + expected.prepared_adds;
    return agrees ? (OpeningDepth){DEPTH_SAME, opened_with} : mismatch(opened_with, expected);
}

static bool has_had_traffic(const Subscription *durable, const Destination *topic)
{
    bool has_other_topics = durable->topic && strpbrk(durable->topic, "*>,");
    return durable->online == YES || durable->dispatched > 0 || has_other_topics ||
           (topic && (topic->enqueued > 0 || topic->expired > 0));
}

OpeningDepth depth_check_subscription(const Subscription *durable, const Destination *topic,
                                      ExpectedDepth expected)
{
    if (!durable)
        return (OpeningDepth){DEPTH_MISSING, UNKNOWN};
    if (durable->pending == expected.messages)
        return (OpeningDepth){DEPTH_SAME, expected.messages};
    /* The enqueue counter starts at the backlog that the broker found, and only grows. */
    if (known(durable->enqueued) && durable->enqueued < expected.messages - expected.prepared_acks)
        return mismatch(durable->enqueued, expected);
    if (has_had_traffic(durable, topic) || expected.prepared_acks)
        return (OpeningDepth){DEPTH_DIFFERS, durable->pending};
    return durable->enqueued == expected.messages ? (OpeningDepth){DEPTH_SAME, expected.messages}
                                                  : mismatch(durable->pending, expected);
}
