#include "actions/messages/turn.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/selector.h"
#include "actions/common/transport.h"
#include "actions/messages/forward.h"
#include "actions/messages/resend.h"
#include "probes/base/json.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

enum {
    SEAM_VERSION = 1,
    SEAM_LIMIT = 64 * 1024,
    FULL_STORE_PERCENT = 95,
    TAIL_PAGES = 4, /* more than the broker pages in during one commit */
    TICK = 2,       /* milliseconds, for the broker's clock to move on */
};

/* Kept in a file for as long as a turn is under way. */
typedef struct {
    WallTime horizon;  /* what the broker took in up to then has yet to be turned */
    bool flow_control; /* it was on, and has to be put back */
} Seam;

typedef struct {
    QueueGrip *grip;
    TurnTally *tally;
    Sweep keepers;
    bool renames; /* this batch */
} Turn;

const char *turn_obstacle(const QueueGauge *gauge)
{
    if (gauge->cursor_denied)
        return "the site's Jolokia policy denies cursorSize() (403); its owner can allow it";
    if (!known(gauge->unpaged) || !known(gauge->enqueued))
        return "the broker keeps no count of it; turn its statistics on";
    if (gauge->flow_control == UNSEEN)
        return "its ProducerFlowControl cannot be read; allow that in jolokia-access.xml";
    if (gauge->paused == YES)
        return "it is paused; resume it";
    if (gauge->consumers > 0)
        return "its consumers would get messages out of order; stop them";
    if (gauge->broker_store_percent >= FULL_STORE_PERCENT)
        return "the store is full, and takes no message back; make room first";
    return NULL;
}

/* A queue's name may be too long for a file's. */
static char *seam_path(Task *task, const char *queue, Error *error)
{
    uLong sum = crc32_z(0, (const Bytef *)queue, strlen(queue));
    return state_path(task->arena, task->pair->name,
                      arena_printf(task->arena, "turn-%08lx.json", sum), error);
}

static bool read_seam(Task *task, const char *queue, Seam *seam)
{
    const char *path = seam_path(task, queue, &(Error){0});
    const char *text = path ? state_read(task->arena, path, SEAM_LIMIT) : NULL;
    cJSON *tree = text ? json_parse(json_span(text)) : NULL;
    *seam = (Seam){json_get_number(tree, "horizon"), json_get_flag(tree, "flow_control") == YES};
    bool found = json_get_number(tree, "version") == SEAM_VERSION && known(seam->horizon) &&
                 str_equal(json_get_text(tree, "queue"), queue);
    cJSON_Delete(tree);
    return found;
}

static bool write_seam(Task *task, const char *queue, Seam seam)
{
    JsonOut out = {0};
    json_begin_object(&out, NULL);
    json_put_number(&out, "version", SEAM_VERSION);
    json_put_text(&out, "queue", queue);
    json_put_number(&out, "horizon", seam.horizon);
    json_put_flag(&out, "flow_control", seen(seam.flow_control));
    json_end_object(&out);
    const char *text = buf_finish(&out.text, task->arena);
    const char *path = seam_path(task, queue, &task->error);
    return path && state_write(path, text, &task->error);
}

static void remove_seam(Task *task, const char *queue)
{
    const char *path = seam_path(task, queue, &(Error){0});
    if (path)
        unlink(path);
}

bool turn_is_unfinished(Task *task, const char *queue)
{
    return read_seam(task, queue, &(Seam){0});
}

/* A producer's thread can hand a committed copy to the cursor before the broker has let go of the
 * original. If paging reaches it just then, it is dead-lettered as a duplicate; under a new id it
 * is none. */
static bool choose_ids(void *context)
{
    Turn *turn = context;
    QueueGrip *grip = turn->grip;
    if (!grip_measure(grip))
        return false;
    const QueueGauge *gauge = &grip->gauge;
    bool traffic =
        grip_arrivals(grip, grip->queue.row->enqueued) > turn->tally->turned + turn->keepers.taken;
    turn->renames = traffic && (gauge->prioritized == YES ||
                                gauge->unpaged < number_multiply(TAIL_PAGES, gauge->page_size));
    return true;
}

static bool put_back(void *context, Arena *scratch, JmsMessage *message)
{
    Turn *turn = context;
    Task *task = turn->grip->task;
    Deadline deadline = task_deadline(task, TRANSPORT_LIMIT);
    message->first_of_group = false;
    if (!turn->renames)
        return openwire_put_back(turn->grip->client, message, deadline, &task->error);
    turn->tally->renamed++;
    message->properties = properties_with_text(scratch, message->properties, ORIGINAL_ID_PROPERTY,
                                               jms_id_text(scratch, &message->id));
    return openwire_send(turn->grip->client, message, deadline, &task->error);
}

/* Once no more matches can be taken, as on a full disk, they are put back with the rest: only a
 * whole turn leaves the order as it was. `setback` is why they could not. */
static bool go_round(Turn *turn, Sweep *matches, WallTime horizon, Error *setback)
{
    Task *task = turn->grip->task;
    const char *all = selector_taken_in_by(task->arena, horizon);
    const char *rest =
        selector_and(task->arena, all, selector_rest(task->arena, matches->selector));
    for (bool moved = true; moved;) {
        Number before = turn->keepers.taken + matches->taken;
        bool taking = !setback->kind && !sweep_is_full(matches);
        turn->keepers.selector = taking ? rest : all;
        if (!sweep_run(turn->grip, &turn->keepers))
            return false;
        if (taking && !sweep_run(turn->grip, matches)) {
            if (task->error.kind == ERROR_CANCELLED || task->error.kind == ERROR_UNCERTAIN)
                return false;
            *setback = task->error;
        }
        moved = turn->keepers.taken + matches->taken > before || (taking && setback->kind);
    }
    return true;
}

static bool set_flow_control(QueueGrip *grip, const char *value, JmxResult *result)
{
    JmxChange change = {grip->queue.row->mbean, .attribute = "ProducerFlowControl",
                        .arguments = {&value, 1}};
    return mbeans_change(grip->task, grip->queue.broker, &change, false, MBEAN_LIMIT, result);
}

/* The seam stays until both the order and the setting are as they were. Gives false for `failure`
 * too, if that is one. */
static bool close_seam(QueueGrip *grip, Seam seam, bool in_order, Error failure)
{
    bool restored = !seam.flow_control || set_flow_control(grip, "true", NULL);
    if (in_order && restored)
        remove_seam(grip->task, grip->queue.name);
    if (failure.kind)
        grip->task->error = failure;
    return restored && !failure.kind;
}

/* A page can take a queue past its memory limit, and only a commit frees any. With flow control on,
 * the messages that are put back would wait for that commit for ever. The limit on their number
 * holds even if the broker's clock is set back. */
static bool turn_to(QueueGrip *grip, Sweep *matches, Seam seam, bool in_order, TurnTally *tally)
{
    Turn turn = {grip, tally, .keepers = {.most = grip->gauge.depth, .total = grip->gauge.depth}};
    Taker *taker = forward_taker(grip->task, (Forwarding){&turn, choose_ids, put_back});
    taker->puts_back = true;
    turn.keepers.taker = taker;

    JmxResult result = {0};
    Error setback = {0};
    bool whole = (grip->gauge.flow_control != YES || set_flow_control(grip, "false", &result)) &&
                 go_round(&turn, matches, seam.horizon, &setback);
    tally->began |= !result.untouched;
    tally->turned += turn.keepers.taken;
    seam.flow_control &= !result.untouched;
    in_order = whole || (in_order && !turn.keepers.taken && !turn.keepers.in_doubt);
    return close_seam(grip, seam, in_order, whole ? setback : grip->task->error);
}

bool turn_queue(QueueGrip *grip, Sweep *matches, TurnTally *tally)
{
    Seam seam = {.flow_control = grip->gauge.flow_control == YES};
    Number early_mark = grip->gauge.enqueued;
    if (!grip_read_clock(grip, clock_wall(), &seam.horizon))
        return false;
    if (!known(seam.horizon))
        return true;
    wait_for(-1, 0, deadline_in(TICK, NULL));
    if (!grip_measure(grip) || !write_seam(grip->task, grip->queue.name, seam))
        return false;
    grip->early_mark = early_mark;
    grip->mark = grip->gauge.enqueued;
    return turn_to(grip, matches, seam, true, tally);
}

bool turn_finish(QueueGrip *grip, Sweep *matches, TurnTally *tally)
{
    Seam seam;
    if (!read_seam(grip->task, grip->queue.name, &seam))
        return true;
    tally->began = true;
    const char *obstacle = turn_obstacle(&grip->gauge);
    if (!obstacle)
        return turn_to(grip, matches, seam, false, tally);
    step_say(grip->task, TONE_WARNING,
             "An earlier turn is given up, so the order stays as it is: %s", obstacle);
    return close_seam(grip, seam, true, (Error){0});
}
