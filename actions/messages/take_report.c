#include "actions/messages/take_report.h"

#include <ctype.h>

#include "actions/common/client_names.h"
#include "actions/messages/paging.h"
#include "probes/base/format.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/browse_limits.h"

static const char *how_many_left(const FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    const char *name = take->session.queue.name;
    if (take->left == take->left_max)
        return arena_printf(arena, "%s had to be left in %.200s",
                            format_plural(arena, take->left, "matching message"), name);
    if (!known(take->left_max))
        return arena_printf(arena, "matching messages may be left in %.200s (%s)", name,
                            take->why_inexact);
    return arena_printf(arena, "from %s to %s may be left in %.200s (%.300s)",
                        format_count(arena, figure_of(take->left)),
                        format_plural(arena, take->left_max, "matching message"), name,
                        take->why_inexact);
}

/* The broker pages in up to the high-water mark. The limit that is advised has 5% to spare. */
static const char *how_to_reach(const FilteredTake *take)
{
    Task *task = take->session.task;
    const QueueStats *stats = &take->session.stats;
    if (stats->in_flight > 0)
        return arena_printf(
            task->arena,
            "Messages in flight to consumers fill the queue's memory; stop %s, and run this again",
            name_consumers(task, &take->session.queue, true));
    double needed =
        figure_of(stats->depth) * (double)paging_bytes_each(stats) * 105 / browse_high_water(stats);
    const char *why_not = take_why_no_rotation(take);
    return arena_printf(
        task->arena,
        "The broker has too little memory to page in that far. Run this again once consumers have "
        "taken the messages ahead, or with %s raised to about %s. %s%s",
        needed < figure_of(stats->broker_memory_limit) &&
                stats->memory_limit < stats->broker_memory_limit
            ? "the queue's MemoryLimit"
            : "the broker's MemoryLimit, and any that the queue has,",
        format_bytes(task->arena, needed),
        why_not ? "The queue cannot be rotated: "
                : "Or add " ROTATE ", which re-enqueues the other messages",
        why_not ? why_not : "");
}

/* Returns sentences on the matches that are left and how to reach them, or NULL for none. */
static const char *describe_left(const FilteredTake *take)
{
    Arena *arena = take->session.task->arena;
    if (!take->left_max)
        return NULL;
    if (take->not_paged_in && take->left_max != take->withheld)
        return arena_printf(arena, "%s. %s", how_many_left(take), how_to_reach(take));
    if (take->session.stats.consumers > 0)
        return arena_printf(arena,
                            "%s: they are in flight to a consumer, or reserved for one; stop %s, "
                            "and run this again",
                            how_many_left(take),
                            name_consumers(take->session.task, &take->session.queue, true));
    return arena_printf(
        arena, "%s: %s", how_many_left(take),
        "the broker does not deliver them. Possible causes are a prepared transaction, a "
        "time of arrival ahead of the broker's clock, and a wrong queue size");
}

static const char *describe_blocked(const FilteredTake *take)
{
    return arena_printf(take->session.task->arena,
                        "%.200s is at its memory limit, so its producers are blocked; start a "
                        "consumer, or raise its memoryLimit",
                        take->session.queue.name);
}

static bool check_nothing_left(Task *task, void *argument)
{
    const FilteredTakes *takes = argument;
    FOR_EACH (const FilteredTake, take, *takes) {
        const char *left = describe_left(take);
        if (left)
            return TASK_FAIL(task, "%s", left);
        if (take->full && !take->was_full && take->session.stats.consumers == 0)
            return TASK_FAIL(task, "the matches are gone, but %s", describe_blocked(take));
    }
    return true;
}

static Strings taken_ids(Task *task, const FilteredTakes *takes)
{
    Strings ids = {0};
    FOR_EACH (const FilteredTake, take, *takes)
        FOR_EACH (const char *, id, take->matches.taken_ids)
            *ARRAY_PUSH(task->arena, ids) = *id;
    return ids;
}

typedef struct {
    const FilteredTakes *takes;
    const char *why_missing;
} IdCheck;

static bool check_ids(Task *task, void *argument)
{
    const IdCheck *check = argument;
    return selection_check_ids(task, &check->takes->items->filter.selection,
                               taken_ids(task, check->takes), check->why_missing);
}

void filtered_takes_plan_check(Task *task, FilteredTakes *takes, const char *why_missing)
{
    plan_step(
        task,
        (Step){"check", "Check that no match is left", .run = check_nothing_left, .argument = takes,
               .check = "neither a browse nor, deeper in the queue, the journals show a match"});
    if (!takes->items->filter.selection.ids.count)
        return;
    IdCheck *check = ARENA_NEW(task->arena, IdCheck);
    *check = (IdCheck){takes, why_missing ? why_missing : HAS_LEFT_THE_QUEUE};
    plan_step(task,
              (Step){"ids", "Check that every id was found", .run = check_ids, .argument = check});
}

static void report_order(Task *task, const FilteredTake *take)
{
    const Rotation *rotation = &take->rotation;
    if (rotation->unfinished) {
        Request finish = rotation_finish_request(task, take->session.queue.name);
        *report_next(task, finish.action, "Keep consumers stopped, and finish the rotation") =
            finish;
    }
    if (rotation->unfinished)
        report_note(task, TONE_CRITICAL, "order",
                    "the rotation is unfinished, so the oldest messages may be at the back of the "
                    "queue. Keep consumers stopped, and run: amqtop %s",
                    rotation_finish_command(task, take->session.queue.name));
    else if (rotation->moved && !known(rotation->overtook))
        report_note(task, TONE_WARNING, "order",
                    "any messages that arrived since the rotation first began overtook older ones");
    else if (rotation->overtook > 0)
        report_note(task, TONE_WARNING, "order",
                    "up to %s that arrived during the rotation overtook older ones",
                    task_messages(task, rotation->overtook));
    if (rotation->had_consumer)
        report_note(task, TONE_WARNING, "order",
                    "a consumer connected during the rotation, and may have got messages out of "
                    "order");
}

static void report_rotation(Task *task, const FilteredTake *take)
{
    const Rotation *rotation = &take->rotation;
    if (rotation->moved)
        report_note(task, TONE_PLAIN, "rotated", "%s re-enqueued, %s. A copy is in %s",
                    task_messages(task, rotation->moved),
                    rotation->renamed ? arena_printf(task->arena, "%s under a new id",
                                                     task_count(task, rotation->renamed))
                                      : "with their ids",
                    rotation->file);
    report_order(task, take);
    json_put_number(&task->json, "turned", rotation->moved);
    json_put_number(&task->json, "renamed", rotation->renamed);
    json_put_number(&task->json, "overtook", rotation->overtook);
    json_put_text(&task->json, "rotation_copy", rotation->file);
}

static Number if_finished(const FilteredTake *take, Number count)
{
    return take->finished ? count : UNKNOWN;
}

static void report_queue(Task *task, const FilteredTake *take, const char *verb)
{
    const char *name = take->session.queue.name,
               *left = take->finished ? describe_left(take) : NULL;
    json_begin_object(&task->json, NULL);
    mbeans_report_queue(task, name, take->before, take->matches.taken, verb);
    if (left)
        report_note(task, TONE_WARNING, "left", "%s", left);
    if (take->matches.in_doubt)
        report_note(task, TONE_WARNING, "in doubt", "%s more may have been %s",
                    task_count(task, take->matches.in_doubt), verb);
    if (take->matches.consumed)
        report_note(
            task, TONE_WARNING, "consumed",
            "%s in the backup went to a consumer meanwhile, and a restore would repeat them",
            task_messages(task, take->matches.consumed));
    if (take->in_flight > 0 && take->matches.taken)
        report_note(task, TONE_WARNING, "in flight",
                    "consumers had %s in flight, and may still process any of those that were %s",
                    task_messages(task, take->in_flight), verb);
    report_rotation(task, take);
    if (take->full)
        report_note(task, TONE_WARNING, "memory", "%s", describe_blocked(take));
    json_put_number(&task->json, "left", if_finished(take, take->left));
    json_put_number(&task->json, "left_at_most", if_finished(take, take->left_max));
    json_put_number(&task->json, "unseen", if_finished(take, take->not_paged_in));
    json_end_object(&task->json);
}

/* "; 1,197 remain", or "" unless the broker still lists every queue. */
static const char *how_many_remain(Task *task, const FilteredTakes *takes)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    Number remaining = 0;
    FOR_EACH (const FilteredTake, take, *takes) {
        const Destination *row =
            inventory ? inventory_find_queue(inventory, take->session.queue.name) : NULL;
        remaining = number_add(remaining, row ? row->depth : UNKNOWN);
    }
    return known(remaining) ? arena_printf(task->arena, "; %s %s", task_count(task, remaining),
                                           remaining == 1 ? "remains" : "remain")
                            : "";
}

void filtered_takes_report(Task *task, const FilteredTakes *takes, const char *verb,
                           const char *where)
{
    Number taken = 0, in_doubt = 0, left = 0, left_max = 0;
    json_begin_array(&task->json, "queues");
    FOR_EACH (const FilteredTake, take, *takes) {
        report_queue(task, take, verb);
        taken += take->matches.taken;
        in_doubt += take->matches.in_doubt;
        left = number_add(left, if_finished(take, take->left));
        left_max = number_add(left_max, if_finished(take, take->left_max));
    }
    json_end_array(&task->json);
    json_put_number(&task->json, verb, taken);
    json_put_number(&task->json, "in_doubt", in_doubt);
    json_put_number(&task->json, "left", left);
    json_put_number(&task->json, "left_at_most", left_max);

    const Selection *selection = &takes->items->filter.selection;
    selection_report_ids(task, selection, taken_ids(task, takes));
    bool good = task_succeeded(task);
    if (!request_has(task->request, FINISH_ROTATION))
        report_result(task, good ? TONE_GOOD : TONE_WARNING, "%c%s %s%s from %s%s%s",
                      toupper(*verb), verb + 1, in_doubt ? "at least " : "",
                      task_messages(task, taken), selection_queues(task), where,
                      how_many_remain(task, takes));
    else if (good)
        report_result(task, TONE_GOOD, "The rotation of %s has ended, and no message was %s",
                      selection_queues(task), verb);
}
