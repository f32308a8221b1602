#include "actions/messages/rotate.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/connector.h"
#include "actions/common/selector.h"
#include "actions/common/shared_state.h"
#include "actions/messages/forward.h"
#include "actions/messages/paging.h"
#include "actions/messages/resend.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/host/markers.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

enum {
    LOCAL_MARK_LIMIT = 64 * 1024,
    FULL_STORE_PERCENT = 95,
    TAIL_PAGES = 4, /* more than the broker pages in during one commit */
    TICK = 2,       /* milliseconds, for the broker's clock to move on */
};

/* The mark */

/* A queue's name may be too long for a file's. */
static const char *checksum_of(Task *task, const char *queue)
{
    return arena_printf(task->arena, "%08lx", crc32_z(0, (const Bytef *)queue, strlen(queue)));
}

static const char *mark_file(Task *task, const char *queue)
{
    return arena_printf(task->arena, "rotation.%s", checksum_of(task, queue));
}

/* Where amqtop 0.2.0 kept the same keys, for one user only; or NULL. */
static const char *local_mark_path(Task *task, const char *queue)
{
    const char *name = arena_printf(task->arena, "turn-%s.json", checksum_of(task, queue));
    return state_path(task->arena, task->pair->name, name, &(Error){0});
}

static const RotationMarker *local_mark(Task *task, const char *queue)
{
    const char *path = local_mark_path(task, queue);
    const char *text = path ? state_read(task->arena, path, LOCAL_MARK_LIMIT) : NULL;
    Markers markers = {0};
    if (text)
        markers_read_file(task->arena, &markers, mark_file(task, queue), text, UNKNOWN);
    return text && str_equal(markers.rotations.items->queue, queue) ? markers.rotations.items
                                                                    : NULL;
}

const RotationMarker *rotation_unfinished(Task *task, const char *queue)
{
    const RotationMarker *mark =
        markers_find_rotation(&task->now.snapshot->markers, mark_file(task, queue));
    return mark ? mark : local_mark(task, queue);
}

const char *rotation_finish_command(Task *task, const char *queue)
{
    Request request = {.action = task->request->action};
    request_add_operand(task->arena, &request, (Operand){.name = queue});
    request_add_option(task->arena, &request, FINISH_ROTATION, "");
    return request_command(task->arena, &request);
}

/* A broker lets only one connection have a client id, and frees it when that connection ends. So
 * the id is a lock that nobody can leave behind. With it held, the mark is read again. */
static bool lock_and_load(QueueSession *session, Rotation *rotation, const RotationMarker **mark)
{
    Task *task = session->task;
    const char *queue = session->queue.name;
    const char *id = arena_printf(task->arena, "amqtop-rotation-%s", checksum_of(task, queue));
    if (!rotation->lock &&
        !(rotation->lock = connector_open_as(task, session->queue.broker->index, id)))
        return error_wrap(&task->error,
                          "another amqtop may be rotating %.200s now; let it end, and run this "
                          "again: %s",
                          queue, task->error.text);
    *mark = NULL;
    if (task->now.snapshot->markers.known &&
        !shared_state_load_rotation(task, mark_file(task, queue), mark))
        return false;
    *mark = *mark ? *mark : local_mark(task, queue);
    return true;
}

static bool remove_mark(QueueSession *session, const RotationMarker *mark)
{
    Task *task = session->task;
    const char *path = local_mark_path(task, session->queue.name);
    if (path)
        unlink(path);
    const Wakeup *cancel = task->cancel; /* a mark that stays would raise a false finding */
    task->cancel = NULL;
    bool removed = !task->now.snapshot->markers.known || shared_state_clear_rotation(task, mark);
    task->cancel = cancel;
    return removed;
}

/* The settings */

static bool set_attribute(QueueSession *session, const char *name, const char *value,
                          JmxResult *result)
{
    JmxChange change = {session->queue.row->mbean, .attribute = name, .arguments = {&value, 1}};
    return mbeans_change(session->task, session->queue.broker, &change, false, MBEAN_LIMIT, result);
}

static bool set_page_size(QueueSession *session, Number size, JmxResult *result)
{
    return set_attribute(session, "MaxPageSize",
                         arena_printf(session->task->arena, "%" PRId64, size), result);
}

/* Only a commit frees memory, so with flow control on, a message that is put back into a full queue
 * would wait for its own commit for ever. Small pages keep the queue under its limit, so that its
 * producers are not blocked once flow control is back. What is refused is taken out of `mark`. */
static bool change_settings(QueueSession *session, RotationMarker *mark,
                            const RotationMarker *earlier, Rotation *rotation)
{
    JmxResult flow = {.untouched = true}, page = {.untouched = true};
    bool changed =
        (!mark->flow_control || set_attribute(session, "ProducerFlowControl", "false", &flow)) &&
        (!known(mark->page_size) ||
         set_page_size(session, paging_small_page(&session->stats), &page));
    rotation->began |= !flow.untouched || !page.untouched;
    if (flow.untouched)
        mark->flow_control = earlier && earlier->flow_control;
    if (page.untouched)
        mark->page_size = earlier ? earlier->page_size : UNKNOWN;
    return changed;
}

static bool restore_settings(QueueSession *session, const RotationMarker *mark)
{
    bool page = !known(mark->page_size) || set_page_size(session, mark->page_size, NULL);
    return (!mark->flow_control || set_attribute(session, "ProducerFlowControl", "true", NULL)) &&
           page;
}

/* The copy */

static const char *copy_path(const QueueSession *session, Error *error)
{
    Task *task = session->task;
    const char *name = arena_printf(task->arena, "rotate-%.40s-%s-%s-%d.jsonl", session->queue.name,
                                    checksum_of(task, session->queue.name),
                                    output_timestamp(task->arena, clock_wall()), getpid());
    return state_path(task->arena, task->pair->name, name, error);
}

static void close_copy(void *writer)
{
    message_writer_finish(writer, NULL, &(Error){0}); /* each batch has been synced */
    message_writer_free(writer);
}

static bool open_copy(QueueSession *session, Rotation *rotation)
{
    Task *task = session->task;
    if (rotation->writer)
        return true;
    MessageOrigin origin = {task->request->action->name, task->pair->name,
                            session->queue.broker->name,
                            .source = queue_address(task->arena, session->queue.name)};
    const char *path = copy_path(session, &task->error);
    rotation->writer = path ? message_writer_open(path, &origin, &task->error) : NULL;
    if (!rotation->writer)
        return false;
    task_defer(task, close_copy, rotation->writer);
    rotation->file = path;
    return true;
}

/* Moving */

typedef struct {
    QueueSession *session;
    Rotation *rotation;
    const BatchSink *sender;
    MatchConsumer others; /* the messages that stay */
    Number page_size;     /* the usual one */
    bool renames;         /* this batch */
} Rotator;

/* A producer's thread can hand a committed copy to the cursor before the broker has let go of the
 * original. If paging reaches it just then, it is dead-lettered as a duplicate; under a new id it
 * is none. */
static bool choose_ids(void *context)
{
    Rotator *rotator = context;
    QueueSession *session = rotator->session;
    if (!queue_session_refresh(session))
        return false;
    const QueueStats *stats = &session->stats;
    bool traffic = queue_session_arrivals(session, session->queue.row->enqueued) >
                   rotator->rotation->moved + rotator->others.taken;
    rotator->renames =
        traffic && (stats->prioritized == YES ||
                    stats->unpaged < number_multiply(TAIL_PAGES, rotator->page_size));
    rotator->rotation->had_consumer |= stats->consumers > 1;
    return true;
}

static bool put_back(void *context, Arena *scratch, JmsMessage *message)
{
    Rotator *rotator = context;
    Task *task = rotator->session->task;
    Deadline deadline = task_deadline(task, CONNECTOR_LIMIT);
    message->first_of_group = false;
    if (!rotator->renames)
        return openwire_requeue(rotator->session->client, message, deadline, &task->error);
    rotator->rotation->renamed++;
    message->properties = properties_with_text(scratch, message->properties, ORIGINAL_ID_PROPERTY,
                                               jms_id_text(scratch, &message->id));
    return openwire_send(rotator->session->client, message, deadline, &task->error);
}

static bool save_and_hold(void *context, JmsMessage *message)
{
    Rotator *rotator = context;
    return open_copy(rotator->session, rotator->rotation) &&
           message_writer_add(rotator->rotation->writer, message, &rotator->session->task->error) &&
           rotator->sender->add(rotator->sender->context, message);
}

static bool sync_and_send(void *context)
{
    Rotator *rotator = context;
    return message_writer_sync(rotator->rotation->writer, &rotator->session->task->error) &&
           rotator->sender->seal(rotator->sender->context);
}

static void end_batch(void *context, BatchFate fate)
{
    Rotator *rotator = context;
    rotator->sender->end(rotator->sender->context, fate);
}

/* Once no more matches can be taken, they are put back with the rest: only a whole rotation leaves
 * the order as it was. `setback` is why they could not. */
static bool move_all(Rotator *rotator, MatchConsumer *matches, WallTime cutoff, Error *setback)
{
    Task *task = rotator->session->task;
    const char *all = selector_arrived_by(task->arena, cutoff);
    const char *rest = matches ? selector_and(task->arena, all,
                                              selector_complement(task->arena, matches->selector))
                               : NULL;
    for (bool moved = true; moved;) {
        bool taking = matches && !setback->kind && !match_consumer_is_done(matches);
        Number others = rotator->others.taken, taken = taking ? matches->taken : 0;
        rotator->others.selector = taking ? rest : all;
        if (!consume_matches(rotator->session, &rotator->others))
            return false;
        if (taking && !consume_matches(rotator->session, matches)) {
            if (task->error.kind == ERROR_CANCELLED || task->error.kind == ERROR_UNCERTAIN)
                return false;
            *setback = task->error;
        }
        moved =
            rotator->others.taken > others || (taking && (matches->taken > taken || setback->kind));
    }
    return true;
}

/* Moving also ends when memory is full of messages that need no moving. A rotation that another run
 * began has no count to go by; there, a moved message at the head shows that the rest has passed.
 */
static bool check_whole(QueueSession *session, WallTime cutoff, bool resumed)
{
    Task *task = session->task;
    Number newer = 0;
    const char *later = selector_complement(task->arena, selector_arrived_by(task->arena, cutoff));
    if (!queue_session_refresh(session) ||
        (resumed && !queue_session_count(session, later, 1, &newer)))
        return false;
    return !queue_session_max_unpaged_old(session) || newer ||
           TASK_FAIL(task,
                     "the rotation of %.200s could not go on, since other messages fill its "
                     "memory; stop its consumers, or raise its memoryLimit",
                     session->queue.name);
}

/* The limit on the number moved holds even if the broker's clock is set back. The mark stays until
 * both the order and the settings are as they were. */
static bool rotate(QueueSession *session, MatchConsumer *matches, WallTime cutoff,
                   const RotationMarker *earlier, Rotation *rotation)
{
    Task *task = session->task;
    const QueueStats *stats = &session->stats;
    QueueStats usual = *stats;
    if (earlier) {
        usual.flow_control = earlier->flow_control ? YES : stats->flow_control;
        usual.page_size = known(earlier->page_size) ? earlier->page_size : stats->page_size;
    }
    bool small_pages = paging_can_block(&usual) || usual.page_size != stats->page_size;
    RotationMarker mark = {mark_file(task, session->queue.name),
                           session->queue.name,
                           rotation_finish_command(task, session->queue.name),
                           task_operator(task),
                           cutoff,
                           usual.flow_control == YES,
                           small_pages ? usual.page_size : UNKNOWN};
    if (!shared_state_set_rotation(task, &mark))
        return false;

    Rotator rotator = {session, rotation, .others = {.most = stats->depth, .total = stats->depth},
                       .page_size = usual.page_size};
    rotator.sender = forward_sink(task, (ForwardOps){&rotator, choose_ids, put_back});
    BatchSink sink = {&rotator,      TRANSACTION_MESSAGES, TRANSACTION_BYTES,
                      save_and_hold, sync_and_send,        end_batch,
                      .sends = true, .puts_back = true};
    rotator.others.sink = &sink;

    Error setback = {0};
    bool whole = change_settings(session, &mark, earlier, rotation) &&
                 move_all(&rotator, matches, cutoff, &setback) &&
                 check_whole(session, cutoff, earlier);
    Error failure = whole ? setback : task->error;
    Number moved = rotator.others.taken;
    rotation->began |= moved || rotator.others.in_doubt;
    rotation->moved += moved;
    Number arrived =
        moved ? MAX(queue_session_arrivals(session, session->early_mark) - moved, 0) : 0;
    rotation->overtook = earlier || !whole ? UNKNOWN : number_add(rotation->overtook, arrived);

    bool in_order = whole || (!earlier && !moved && !rotator.others.in_doubt);
    bool restored = restore_settings(session, &mark);
    rotation->unfinished = !restored || !in_order || !remove_mark(session, &mark);
    if (failure.kind && (restored || task->error.kind != ERROR_UNCERTAIN))
        task->error = failure;
    return !rotation->unfinished && !failure.kind;
}

static const char *lack_of_room(const QueueSession *session)
{
    Arena *arena = session->task->arena;
    const char *path = copy_path(session, &(Error){0});
    const char *directory = path ? path_parent(arena, path) : NULL;
    double room = directory ? figure_of(output_free_bytes(directory)) : 0;
    double needed =
        figure_of(session->stats.depth) * (double)paging_bytes_each(&session->stats) * 4 / 3;
    return room < needed
               ? arena_printf(arena, "the copy of its messages needs about %s in %s",
                              format_bytes(arena, needed), directory ? directory : "$HOME")
               : NULL;
}

const char *rotation_obstacle(const QueueSession *session)
{
    const QueueStats *stats = &session->stats;
    if (stats->cursor_denied)
        return "the site's Jolokia policy denies cursorSize() (403); its owner can allow it";
    if (!known(stats->unpaged) || !known(stats->enqueued))
        return "the broker keeps no count of it; turn its statistics on";
    if (stats->flow_control == TRI_UNKNOWN)
        return "its ProducerFlowControl cannot be read; allow that in jolokia-access.xml";
    if (stats->paused == YES)
        return "it is paused; resume it";
    if (stats->consumers > 0)
        return "its consumers would get messages out of order; stop them";
    if (stats->broker_store_percent >= FULL_STORE_PERCENT)
        return "the store is full, and takes no message back; make room first";
    return lack_of_room(session);
}

bool rotation_run(QueueSession *session, MatchConsumer *matches, Rotation *rotation)
{
    const RotationMarker *other;
    if (!lock_and_load(session, rotation, &other) || !queue_session_refresh(session))
        return false;
    if (other)
        return TASK_FAIL(session->task, "somebody has begun to rotate %.200s; run this again",
                         session->queue.name);
    WallTime cutoff;
    Number early_mark = session->stats.enqueued;
    if (!queue_session_read_clock(session, clock_wall(), &cutoff))
        return false;
    if (!known(cutoff))
        return true;
    wait_for(-1, 0, deadline_in(TICK, NULL));
    if (!queue_session_refresh(session))
        return false;
    session->early_mark = early_mark;
    session->mark = session->stats.enqueued;
    return rotate(session, matches, cutoff, NULL, rotation);
}

bool rotation_finish(QueueSession *session, MatchConsumer *matches, Rotation *rotation)
{
    const RotationMarker *mark;
    rotation->unfinished = true;
    if (!lock_and_load(session, rotation, &mark) || !queue_session_refresh(session))
        return false;
    rotation->unfinished = mark != NULL;
    if (!mark)
        return true;
    const char *obstacle = mark->queue ? rotation_obstacle(session) : "its mark cannot be read";
    return obstacle ? TASK_FAIL(session->task, "the rotation of %.200s cannot be finished: %s",
                                session->queue.name, obstacle)
                    : rotate(session, matches, mark->cutoff, mark, rotation);
}

bool rotation_abandon(QueueSession *session, Rotation *rotation)
{
    const RotationMarker *mark;
    if (!lock_and_load(session, rotation, &mark))
        return false;
    if (!mark)
        return true;
    rotation->began = true;
    if (!restore_settings(session, mark) || !remove_mark(session, mark))
        return false;
    step_note(session->task, TONE_WARNING,
              "The unfinished rotation is given up: its settings are back, and the order of %s "
              "stays as it is",
              session->queue.name);
    return queue_session_refresh(session);
}
