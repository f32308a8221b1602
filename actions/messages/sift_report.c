/* What came of sifting. */
#include "actions/messages/sift.h"

#include "probes/base/format.h"

static const char *why_unseen(const QueueGauge *gauge)
{
    const char *obstacle = turn_obstacle(gauge);
    if (gauge->in_flight > 0 && !gauge->cursor_denied)
        return "consumers hold the broker's memory for it; stop them";
    if (obstacle)
        return obstacle;
    return gauge->prioritized == YES
               ? "messages of a higher priority fill its memory; raise its memoryLimit"
               : "the broker has no memory to page them in; drain other queues, or raise the limit";
}

/* A sentence, or NULL if nothing is. */
static const char *what_is_left(const Sift *sift)
{
    Arena *arena = sift->grip.task->arena;
    const QueueGauge *gauge = &sift->grip.gauge;
    const char *name = sift->grip.queue.name;
    if (sift->unseen)
        return arena_printf(arena, "%s of %.200s could not be looked at: %s",
                            known(sift->unseen) ? format_plural(arena, sift->unseen, "message")
                                                : "some messages",
                            name, why_unseen(gauge));
    if (!sift->left)
        return NULL;
    return arena_printf(
        arena, "%s had to be left in %.200s: %s", format_plural(arena, sift->left, "message"), name,
        gauge->consumers > 0
            ? "in flight to a consumer, or reserved for one; stop it, and run this again"
            : "the broker does not give them out, as with a prepared transaction, a time of "
              "arrival ahead of its clock, or a wrong count");
}

static bool check(Task *task, void *argument)
{
    const Sifts *sifts = argument;
    FOR_EACH (const Sift, sift, *sifts) {
        const char *left = what_is_left(sift);
        if (left)
            return TASK_FAIL(task, "%s", left);
    }
    return true;
}

void sifts_plan_check(Task *task, Sifts *sifts)
{
    plan_step(task, (Step){"check", "Check that no match is left", .run = check, .argument = sifts,
                           .check = "all has been paged in, and a browse shows no match"});
}

bool sifts_fail(Task *task, const Sifts *sifts)
{
    task->changed_nothing = task->error.kind == ERROR_FORBIDDEN;
    FOR_EACH (const Sift, sift, *sifts)
        if (sift->sweep.taken || sift->sweep.in_doubt || sift->turn.began)
            task->changed_nothing = false;
    return false;
}

static void report_turn(Task *task, const Sift *sift)
{
    if (sift->turn.turned)
        report_say(task, TONE_PLAIN, "turned", "%s went from head to tail, %s",
                   format_plural(task->arena, sift->turn.turned, "message"),
                   sift->turn.renamed
                       ? arena_printf(task->arena, "%s under a new id",
                                      format_count(task->arena, figure_of(sift->turn.renamed)))
                       : "with their ids");
    if (turn_is_unfinished(task, sift->grip.queue.name))
        report_say(task, TONE_CRITICAL, "order",
                   "the turn was cut short: the head of the queue is at its tail, and flow control "
                   "may be off. Run this again to finish it");
}

static Number left_of(const Sift *sift)
{
    return sift->finished ? sift->left : UNKNOWN;
}

static void report_queue(Task *task, const Sift *sift, const char *verb)
{
    const char *name = sift->grip.queue.name, *left = sift->finished ? what_is_left(sift) : NULL;
    json_begin_object(&task->json, NULL);
    mbeans_report_queue(task, name, sift->before, sift->sweep.taken, verb);
    if (left)
        report_say(task, TONE_WARNING, "left", "%s", left);
    if (sift->sweep.in_doubt)
        report_say(task, TONE_WARNING, "in doubt", "%s more may have been %s",
                   format_count(task->arena, figure_of(sift->sweep.in_doubt)), verb);
    report_turn(task, sift);
    if (sift->full)
        report_say(task, TONE_WARNING, "memory",
                   "%s is at its memory limit, so its producers are blocked; start a consumer, or "
                   "raise its memoryLimit",
                   name);
    json_put_number(&task->json, "left", left_of(sift));
    json_put_number(&task->json, "unseen", sift->finished ? sift->unseen : UNKNOWN);
    json_put_number(&task->json, "turned", sift->turn.turned);
    json_end_object(&task->json);
}

void sifts_report(Task *task, const Sifts *sifts, const char *verb)
{
    Number taken = 0, in_doubt = 0, left = 0;
    json_begin_array(&task->json, "queues");
    FOR_EACH (const Sift, sift, *sifts) {
        report_queue(task, sift, verb);
        taken += sift->sweep.taken;
        in_doubt += sift->sweep.in_doubt;
        left = number_add(left, left_of(sift));
    }
    json_end_array(&task->json);
    json_put_number(&task->json, verb, taken);
    json_put_number(&task->json, "in_doubt", in_doubt);
    json_put_number(&task->json, "left", left);
}
