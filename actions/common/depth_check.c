#include "actions/common/depth_check.h"

#include <string.h>
#include <sys/param.h>

#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum {
    INVENTORY_TIMEOUT = 30 * SECOND, /* By default, Jolokia starts after the broker does. */
    ATTEMPTS = 3,                    /* A depth and its counters are not read at one instant. */
    PAUSE = SECOND / 2,
    DIFFERENCES_SHOWN = 20,
};

static const struct {
    const char *name; /* as in the JSON */
    Tone tone;
    const char *text;
} VERDICTS[DEPTH_VERDICTS] = {
    [DEPTH_DIFFERS] = {"differs", TONE_PLAIN, "differs"},
    [DEPTH_REAPPEARED] = {"back", TONE_WARNING, "had been deleted, and is back"},
    [DEPTH_FORGOTTEN] = {"forgotten", TONE_WARNING,
                         "was empty, and is gone until a client uses it"},
    [DEPTH_UNKNOWN] = {"unseen", TONE_WARNING, "cannot be counted over JMX"},
    [DEPTH_SURPLUS] = {"surplus", TONE_CRITICAL, "has messages that had already been removed"},
    [DEPTH_SHORT] = {"short", TONE_CRITICAL, "has lost messages"},
    [DEPTH_MISSING] = {"missing", TONE_CRITICAL, "is missing"},
};

/* The rules */

typedef struct {
    bool present;
    Number count, in, out;
    Number gone; /* the most messages that can have left legitimately */
} Counters;

typedef struct {
    const DepthRecord *record;
    Counters *counters; /* one for each of the record's entries */
} EntryCounters;

static void set_counters(EntryCounters all, ScannedKind kind, const char *name, Counters counters)
{
    const DepthEntry *entry = depth_record_find(all.record, kind, name);
    if (entry)
        all.counters[entry - all.record->entries.items] = counters;
}

static Counters queue_counters(const Destination *queue)
{
    /* A message that expires in a queue counts as dequeued. */
    return (Counters){true, queue->depth, queue->enqueued, queue->dequeued, queue->dequeued};
}

static void read_counters(Arena *arena, EntryCounters all, const Inventory *inventory)
{
    FOR_EACH (const NameCollision, collision, inventory->collisions)
        set_counters(all, SCANNED_QUEUE, queue_address(arena, collision->hidden),
                     (Counters){true, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN});
    FOR_EACH (const Destination, queue, inventory->destinations)
        if (queue->kind == DESTINATION_QUEUE)
            set_counters(all, SCANNED_QUEUE, queue_address(arena, queue->name),
                         queue_counters(queue));
    Number expired = expired_in_topics(inventory);
    FOR_EACH (const Subscription, durable, inventory->subscriptions)
        set_counters(all, SCANNED_SUBSCRIPTION,
                     subscription_key(arena, durable->client_id, durable->name),
                     (Counters){true, subscription_depth(durable), durable->enqueued,
                                durable->dequeued, number_add(durable->dequeued, expired)});
}

static DepthVerdict verdict_if_absent(const DepthEntry *entry, const Inventory *inventory)
{
    bool queue = entry->kind == SCANNED_QUEUE;
    if (queue && inventory->hidden_queues > 0)
        return DEPTH_UNKNOWN;
    bool in_journal = entry->exact && known(entry->expected);
    return queue && !entry->before && !in_journal ? DEPTH_FORGOTTEN : DEPTH_MISSING;
}

/* Both bounds are inclusive. Either both are UNKNOWN, or neither is. */
typedef struct {
    Number least, most;
} DepthRange;

static DepthRange opening_depth(Counters first, Counters second)
{
    Number least =
        number_subtract(number_add(MIN(first.count, second.count), first.gone), second.in);
    Number most =
        number_subtract(number_add(MAX(first.count, second.count), second.gone), first.in);
    return first.present && known(least) && known(most) ? (DepthRange){least, most}
                                                        : (DepthRange){UNKNOWN, UNKNOWN};
}

static DepthVerdict compare_opening_depth(DepthRange opened, ExpectedDepth expected)
{
    if (!known(opened.most))
        return DEPTH_UNKNOWN;
    if (opened.most < expected.messages - expected.prepared_acks)
        return DEPTH_SHORT;
    return opened.least > expected.messages + expected.prepared_adds ? DEPTH_SURPLUS : DEPTH_SAME;
}

/* `stopped` means that exact depths come from a stopped store, so they are an upper bound too.
 * Depths from a running broker are not, because producers went on sending until the stop. */
static DepthVerdict verdict_if_present(const DepthEntry *entry, Counters now, DepthRange opened,
                                       bool stopped)
{
    /* A client may have created the deleted queue again, in which case it began empty. */
    if (!known(entry->before))
        return known(opened.least) && opened.least <= 0 ? DEPTH_DIFFERS : DEPTH_REAPPEARED;
    /* A predicted loss stands, even if clients have since sent as many new messages. */
    if (entry->before > 0 && entry->expected < entry->before)
        return DEPTH_SHORT;
    if (!known(now.count))
        return entry->before ? DEPTH_UNKNOWN : DEPTH_SAME;
    DepthVerdict at_start =
        compare_opening_depth(opened, (ExpectedDepth){.messages = entry->before});
    if (entry->exact && (at_start == DEPTH_SHORT || (at_start == DEPTH_SURPLUS && stopped)))
        return at_start;
    if (now.count == entry->before)
        return DEPTH_SAME;
    if (!entry->exact || now.count > entry->before || known(opened.most))
        return DEPTH_DIFFERS;
    if (!known(now.gone))
        return DEPTH_UNKNOWN;
    return number_add(now.count, now.gone) < entry->before ? DEPTH_SHORT : DEPTH_DIFFERS;
}

static int worst_first(const void *a, const void *b)
{
    const DepthResult *first = a, *second = b;
    int order = (int)second->verdict - (int)first->verdict;
    return order ? order : ORDER(first->entry, second->entry); /* The entries are sorted by name. */
}

DepthComparison depth_compare(Arena *arena, const DepthRecord *record, const Inventory *earlier,
                              const Inventory *inventory)
{
    EntryCounters first = {record, arena_alloc(arena, record->entries.count, sizeof(Counters))};
    if (earlier)
        read_counters(arena, first, earlier);
    EntryCounters all = {record, arena_alloc(arena, record->entries.count, sizeof(Counters))};
    read_counters(arena, all, inventory);
    DepthComparison result = {0};
    for (size_t i = 0; i < record->entries.count; i++) {
        const DepthEntry *entry = &record->entries.items[i];
        Counters now = all.counters[i];
        if (!now.present && !known(entry->before))
            continue;
        DepthRange opened = entry->kind == SCANNED_QUEUE ? opening_depth(first.counters[i], now)
                                                         : (DepthRange){UNKNOWN, UNKNOWN};
        DepthResult found =
            now.present
                ? (DepthResult){entry, verdict_if_present(entry, now, opened, record->stores.count),
                                now.count, now.in, now.out}
                : (DepthResult){entry, verdict_if_absent(entry, inventory), UNKNOWN, UNKNOWN,
                                UNKNOWN};
        *ARRAY_PUSH(arena, result.results) = found;
        result.counts[found.verdict]++;
    }
    SORT(result.results, worst_first);
    return result;
}

static OpeningDepth mismatch(Number found, ExpectedDepth expected)
{
    return (OpeningDepth){found < expected.messages ? DEPTH_SHORT : DEPTH_SURPLUS, found};
}

OpeningDepth depth_check_queue(const Destination *queue, ExpectedDepth expected)
{
    if (!queue)
        return (OpeningDepth){DEPTH_MISSING, UNKNOWN};
    DepthRange opened = opening_depth(queue_counters(queue), queue_counters(queue));
    return (OpeningDepth){compare_opening_depth(opened, expected), opened.least};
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

/* Running the check */

const Inventory *depth_check_inventory(const Task *task)
{
    size_t active = broker_with_clients(&task->now);
    if (active == NO_BROKER || task->now.observed[active].inventory_attempt.error.kind)
        return NULL;
    const Inventory *inventory = task->now.snapshot->catalog->inventories[active];
    return inventory && inventory->has_destinations && inventory->has_subscriptions ? inventory
                                                                                    : NULL;
}

static bool pause_and_refresh(Task *task)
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
    Deadline deadline = task_timeout(task, INVENTORY_TIMEOUT);
    step_status(task, "Reading the queues and subscriptions");
    bool refreshed = task_refresh(task, REFRESH_LISTS);
    while (refreshed && !depth_check_inventory(task) && has_jolokia(task) &&
           deadline_left(deadline))
        refreshed = pause_and_refresh(task);
    return refreshed;
}

static size_t mismatches(const DepthComparison *comparison)
{
    return comparison->counts[DEPTH_MISSING] + comparison->counts[DEPTH_SHORT] +
           comparison->counts[DEPTH_SURPLUS];
}

static bool compare(Task *task, const DepthRecord *record, DepthComparison *comparison)
{
    for (int attempt = 1; depth_check_inventory(task); attempt++) {
        const Inventory *earlier = shared_retain(depth_check_inventory(task));
        bool refreshed = pause_and_refresh(task) &&
                         (depth_check_inventory(task) || depth_check_await_inventory(task));
        const Inventory *now = refreshed ? depth_check_inventory(task) : NULL;
        if (now)
            *comparison =
                depth_compare(task->arena, record,
                              str_equal(earlier->broker_id, now->broker_id) ? earlier : NULL, now);
        shared_release(earlier);
        if (!now || !mismatches(comparison) || attempt == ATTEMPTS)
            return refreshed;
    }
    return true;
}

static const char *describe(Arena *arena, const DepthResult *found)
{
    const DepthEntry *entry = found->entry;
    Buf text = {0};
    buf_printf(&text, "%s %s", entry->name, VERDICTS[found->verdict].text);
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

static const char *describe_worst(Arena *arena, const DepthComparison *comparison, size_t count)
{
    const char *first = describe(arena, comparison->results.items);
    return count == 1 ? first : arena_printf(arena, "%s (and %zu more)", first, count - 1);
}

static const char *describe_totals(Arena *arena, const DepthComparison *comparison)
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

static void summarize(Arena *arena, DepthCheck *check, bool complete, bool restarted)
{
    const DepthComparison *comparison = &check->comparison;
    size_t lost = mismatches(comparison);
    size_t unknown = comparison->counts[DEPTH_UNKNOWN] + comparison->counts[DEPTH_REAPPEARED];
    if (lost && restarted && !comparison->counts[DEPTH_MISSING]) {
        check->why = arena_printf(arena, "%s, unless clients did that during the interruption",
                                  describe_worst(arena, comparison, lost));
    } else if (lost) {
        check->verified = NO;
        check->why = describe_worst(arena, comparison, lost);
    } else if (!complete) {
        check->why = "there is no record of the queues and subscriptions to compare with";
    } else if (unknown) {
        check->why = describe_worst(arena, comparison, unknown);
    } else {
        check->verified = YES;
        check->why = describe_totals(arena, comparison);
    }
}

static const char *why_no_inventory(Task *task)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    const char *note = catalog->destinations_state.note ? catalog->destinations_state.note
                                                        : catalog->subscriptions_state.note;
    return arena_printf(task->arena, "the broker's queues and subscriptions cannot be read (%s)",
                        note ? note : "Jolokia does not answer");
}

/* Every message that is pending in the journal files must be on the broker, or have been dequeued
 * since the broker started. */
static DepthRecord record_of_journals(Task *task, const ReadBack *read_back)
{
    Arena *arena = task->arena;
    DepthRecord all = {0}, record = {0};
    FOR_EACH (const StoreReadBack, store, read_back->stores)
        /* Without the index, a scan also shows deleted messages as pending. */
        if (store->scan && !store->scan->index_problem) {
            StoreScan without_changes = *store->scan;
            without_changes.rebuild_changes.count = 0;
            depth_record_add_scan(arena, &all, &without_changes, true);
        }
    FOR_EACH (const DepthEntry, entry, all.entries)
        if (entry->before > 0)
            *ARRAY_PUSH(arena, record.entries) = *entry;
    depth_record_sort(&record);
    return record;
}

/* A broker stores a topic message for every subscription, and only then acknowledges it for those
 * whose selector does not match. A scan may fall between the two. */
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

/* Describes a destination with fewer messages on the broker than in the journal, or is NULL. */
static const char *find_shortfall(Task *task, const DepthRecord *journals)
{
    const Inventory *inventory = depth_check_inventory(task);
    if (!inventory)
        return NULL;
    DepthComparison found = depth_compare(task->arena, journals, NULL, inventory);
    FOR_EACH (const DepthResult, each, found.results)
        if (each->verdict >= DEPTH_SHORT && !may_be_unmatched(inventory, each->entry))
            return arena_printf(
                task->arena, "the journal files hold %s for %s, but the broker shows %s",
                task_messages(task, each->entry->before), each->entry->name,
                format_count(task->arena, known(each->now) ? (double)each->now : 0));
    return NULL;
}

/* Lowers the result, in the order YES, TRI_UNKNOWN, NO. The first reason at each level is kept. */
static void downgrade(DepthCheck *check, Tristate verified, const char *why)
{
    if (verified == YES || check->verified == NO || check->verified == verified)
        return;
    check->verified = verified;
    check->why = why;
}

static bool check_against_journals(Task *task, const DepthRecord *record, DepthCheck *check)
{
    Strings directories = {0};
    FOR_EACH (const StorePosition, store, record->stores)
        *ARRAY_PUSH(task->arena, directories) = store->directory;
    if (!read_back_run(task, directories, &check->read_back))
        return false;
    downgrade(check, check->read_back.agrees, check->read_back.why);
    DepthRecord journals = record_of_journals(task, &check->read_back);
    const char *shortfall = NULL;
    for (int attempt = 0; attempt < ATTEMPTS && (!attempt || shortfall); attempt++) {
        if (!(attempt ? pause_and_refresh(task) : task_refresh(task, REFRESH_LISTS)))
            return false;
        shortfall = find_shortfall(task, &journals);
    }
    check->journals_have_more = shortfall != NULL;
    if (shortfall)
        downgrade(check, NO, shortfall);
    else if (!depth_check_inventory(task))
        downgrade(check, TRI_UNKNOWN, why_no_inventory(task));
    return true;
}

static const Tone TONES[] = {[YES] = TONE_GOOD, [NO] = TONE_CRITICAL, [TRI_UNKNOWN] = TONE_WARNING};
static const char *const RESULTS[] = {
    [YES] = "verified", [NO] = "failed", [TRI_UNKNOWN] = "not verified"};

bool depth_check_run(Task *task, const DepthRecord *record, bool restarted, DepthCheck *check)
{
    *check = (DepthCheck){.verified = TRI_UNKNOWN};
    if (!depth_check_await_inventory(task) || !compare(task, record, &check->comparison))
        return false;
    if (depth_check_inventory(task))
        summarize(task->arena, check, record->complete, restarted);
    else
        check->why = why_no_inventory(task);
    if (!check_against_journals(task, record, check))
        return false;
    step_note(task, TONES[check->verified], "%s: %s", RESULTS[check->verified], check->why);
    if (check->verified != YES)
        step_fell_short(task);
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
    json_put_text(json, "fate", VERDICTS[found->verdict].name);
    json_put_number(json, "before", found->entry->before);
    json_put_number(json, "now", found->now);
    json_put_number(json, "in", found->in);
    json_put_number(json, "out", found->out);
    json_end_object(json);
}

void depth_check_report(Task *task, const DepthCheck *check)
{
    report_note(task, TONES[check->verified], "check", "%s: %s", RESULTS[check->verified],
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
            report_note(task, VERDICTS[found->verdict].tone, "", "%s",
                        describe(task->arena, found));
    }
    json_end_array(&task->json);
    note_left_out(task, report_note, TONE_PLAIN, count, DIFFERENCES_SHOWN);
    if (inexact)
        report_note(task, TONE_PLAIN, "",
                    "\"before\" was counted while clients were still sending and consuming, so a "
                    "difference neither proves a loss nor rules one out");
}
