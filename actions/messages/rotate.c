#include "actions/messages/rotate.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/client_names.h"
#include "actions/common/connector.h"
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
#include "probes/messages/selector.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

enum {
    LOCAL_MARKER_LIMIT = 64 * 1024,
    FULL_STORE_PERCENT = 95,
    TAIL_PAGES = 4, /* more pages than the broker pages in during one commit */
    TICK = 2,       /* ms for the broker's clock to pass the cutoff */
};

/* The marker file */

/* File names use a checksum, because a queue's name may be too long for a file name. */
static const char *checksum_of(Task *task, const char *queue)
{
    return arena_printf(task->arena, "%08lx", crc32_z(0, (const Bytef *)queue, strlen(queue)));
}

static const char *marker_file(Task *task, const char *queue)
{
    return arena_printf(task->arena, "rotation.%s", checksum_of(task, queue));
}

/* Returns where amqtop 0.2.0 stored the same keys, in the user's state directory; or NULL. */
static const char *local_marker_path(Task *task, const char *queue)
{
    const char *name = arena_printf(task->arena, "turn-%s.json", checksum_of(task, queue));
    return state_path(task->arena, task->pair->name, name, &(Error){0});
}

static const RotationMarker *local_marker(Task *task, const char *queue)
{
    const char *path = local_marker_path(task, queue);
    const char *text = path ? state_read(task->arena, path, LOCAL_MARKER_LIMIT) : NULL;
    Markers markers = {0};
    if (text)
        markers_read_file(task->arena, &markers, marker_file(task, queue), text, UNKNOWN);
    return text && str_equal(markers.rotations.items->queue, queue) ? markers.rotations.items
                                                                    : NULL;
}

const RotationMarker *rotation_unfinished(Task *task, const char *queue)
{
    const RotationMarker *marker =
        markers_find_rotation(&task->now.snapshot->markers, marker_file(task, queue));
    return marker ? marker : local_marker(task, queue);
}

/* The running action is known to be allowed, so it is preferred to `purge`. */
Request rotation_finish_request(Task *task, const char *queue)
{
    const Action *action = task->request->action;
    Request request = {.action =
                           action_option(action, FINISH_ROTATION) ? action : action_find("purge")};
    request_add_operand(task->arena, &request, (Operand){.name = queue});
    FOR_EACH (const OptionValue, option, task->request->options)
        if (request.action == action && action_option(action, option->name)->required)
            request_add_option(task->arena, &request, option->name, option->value);
    request_add_option(task->arena, &request, FINISH_ROTATION, "");
    return request;
}

const char *rotation_finish_command(Task *task, const char *queue)
{
    Request request = rotation_finish_request(task, queue);
    return request_command(task->arena, &request);
}

/* Locks the queue against other rotations, and then reads its marker again. A broker allows only
 * one connection with a given client id, and frees the id when that connection ends. So the id is a
 * lock that a crash cannot leave behind. */
static bool lock_and_load(QueueSession *session, Rotation *rotation, const RotationMarker **marker)
{
    Task *task = session->task;
    const char *queue = session->queue.name;
    const char *id = arena_printf(task->arena, "amqtop-rotation-%s", checksum_of(task, queue));
    if (!rotation->lock &&
        !(rotation->lock = connector_open_as(task, session->queue.broker->index, id)))
        return error_wrap(&task->error,
                          "another amqtop may be rotating %.200s now; wait until it has finished, "
                          "and run this again: %s",
                          queue, task->error.text);
    *marker = NULL;
    if (task->now.snapshot->markers.known &&
        !shared_state_load_rotation(task, marker_file(task, queue), marker))
        return false;
    *marker = *marker ? *marker : local_marker(task, queue);
    return true;
}

static bool remove_marker(QueueSession *session, const RotationMarker *marker)
{
    Task *task = session->task;
    const char *path = local_marker_path(task, session->queue.name);
    if (path)
        unlink(path);
    const Wakeup *cancel = task->cancel; /* a leftover marker would raise a false finding */
    task->cancel = NULL;
    bool removed = !task->now.snapshot->markers.known || shared_state_clear_rotation(task, marker);
    task->cancel = cancel;
    return removed;
}

/* The settings */

static bool set_attribute(QueueSession *session, const char *name, const char *value,
                          JmxResult *result)
{
    JmxChange change = {destination_mbean(session->task->arena, session->queue.row),
                        .attribute = name, .arguments = {&value, .count = 1}};
    return mbeans_change(session->task, session->queue.broker, &change, false, MBEAN_LIMIT, result);
}

static bool set_page_size(QueueSession *session, Number size, JmxResult *result)
{
    return set_attribute(session, "MaxPageSize",
                         arena_printf(session->task->arena, "%" PRId64, size), result);
}

/* Turns flow control off. Only a commit frees memory, so with flow control on, a message that is
 * re-enqueued into a full queue would wait for its own commit for ever. Small pages keep the queue
 * under its limit, so that its producers are not blocked once flow control is on again. A setting
 * that could not be changed is taken out of `marker`. */
static bool change_settings(QueueSession *session, RotationMarker *marker,
                            const RotationMarker *earlier, Rotation *rotation)
{
    JmxResult flow = {.untouched = true}, page = {.untouched = true};
    bool changed =
        (!marker->flow_control || set_attribute(session, "ProducerFlowControl", "false", &flow)) &&
        (!known(marker->page_size) ||
         set_page_size(session, paging_small_page(&session->stats), &page));
    rotation->began |= !flow.untouched || !page.untouched;
    if (flow.untouched)
        marker->flow_control = earlier && earlier->flow_control;
    if (page.untouched)
        marker->page_size = earlier ? earlier->page_size : UNKNOWN;
    return changed;
}

static bool restore_settings(QueueSession *session, const RotationMarker *marker)
{
    bool page = !known(marker->page_size) || set_page_size(session, marker->page_size, NULL);
    return (!marker->flow_control || set_attribute(session, "ProducerFlowControl", "true", NULL)) &&
           page;
}

/* The copy of the re-enqueued messages */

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
    message_writer_finish(writer, NULL, &(Error){0}); /* each batch is synced already */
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

/* Re-enqueueing */

typedef struct {
    QueueSession *session;
    Rotation *rotation;
    const BatchSink *sender;
    MatchConsumer others; /* the messages that stay */
    Number page_size;     /* the queue's own MaxPageSize */
    bool renames;         /* the open batch gets new ids */
} Rotator;

/* Decides whether the next batch keeps its ids. A producer's thread can hand a committed copy to
 * the cursor before the broker has dropped the original. If paging reaches the copy just then, the
 * broker dead-letters it as a duplicate. So under traffic, a batch that may be paged in soon gets
 * new ids. */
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

static bool requeue(void *context, Arena *scratch, JmsMessage *message)
{
    Rotator *rotator = context;
    Task *task = rotator->session->task;
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    message->first_of_group = false;
    resend_bypass_scheduler(task, rotator->session->queue.broker->index, scratch, message);
    if (!rotator->renames)
        return openwire_requeue(rotator->session->client, message, deadline, &task->error);
    rotator->rotation->renamed++;
    message->properties = properties_with_text(scratch, message->properties, ORIGINAL_ID_PROPERTY,
                                               jms_id_text(scratch, &message->id));
    return openwire_send(rotator->session->client, message, deadline, &task->error);
}

static bool save_and_buffer(void *context, JmsMessage *message)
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
           rotator->sender->before_commit(rotator->sender->context);
}

static void end_batch(void *context, BatchOutcome outcome)
{
    Rotator *rotator = context;
    rotator->sender->end(rotator->sender->context, outcome);
}

/* Re-enqueues the other messages and takes the matches by turns, until neither makes progress. If
 * taking the matches fails, `match_error` says why, and the remaining matches are re-enqueued too:
 * only a complete rotation leaves the order as it was. */
static bool move_all(Rotator *rotator, MatchConsumer *matches, WallTime cutoff, Error *match_error)
{
    Task *task = rotator->session->task;
    const char *all = selector_arrived_by(task->arena, cutoff);
    const char *rest = matches ? selector_and(task->arena, all,
                                              selector_complement(task->arena, matches->selector))
                               : NULL;
    for (bool moved = true; moved;) {
        bool taking = matches && !match_error->kind && !match_consumer_is_done(matches);
        Number others = rotator->others.taken, taken = taking ? matches->taken : 0;
        rotator->others.selector = taking ? rest : all;
        if (!consume_matches(rotator->session, &rotator->others))
            return false;
        if (taking && !consume_matches(rotator->session, matches)) {
            if (task->error.kind == ERROR_CANCELLED || task->error.kind == ERROR_UNCERTAIN)
                return false;
            *match_error = task->error;
        }
        moved = rotator->others.taken > others ||
                (taking && (matches->taken > taken || match_error->kind));
    }
    return true;
}

/* Checks that every old message has passed, since move_all() also stops when the queue's memory is
 * full of newer messages. A resumed rotation has no counts to go by. There, a re-enqueued message
 * at the head proves that the rest has passed. */
static bool check_complete(QueueSession *session, WallTime cutoff, bool resumed)
{
    Task *task = session->task;
    Number newer = 0;
    const char *later = selector_complement(task->arena, selector_arrived_by(task->arena, cutoff));
    if (!queue_session_refresh(session) ||
        (resumed && !queue_session_count(session, later, 1, &newer)))
        return false;
    return !queue_session_max_unpaged_old(session) || newer ||
           TASK_FAIL(task,
                     "the rotation of %.200s stopped, because other messages fill the queue's "
                     "memory; stop %s, or raise its memoryLimit",
                     session->queue.name, name_consumers(task, &session->queue, true));
}

/* `earlier` is the marker of the interrupted rotation that this one resumes, or NULL. No more
 * messages are moved than the queue's depth, so the rotation ends even if the broker's clock is set
 * back. The marker stays until both the order and the settings are as they were. */
static bool rotate(QueueSession *session, MatchConsumer *matches, WallTime cutoff,
                   const RotationMarker *earlier, Rotation *rotation)
{
    Task *task = session->task;
    const QueueStats *stats = &session->stats;
    QueueStats original = *stats;
    if (earlier) {
        original.flow_control = earlier->flow_control ? YES : stats->flow_control;
        original.page_size = known(earlier->page_size) ? earlier->page_size : stats->page_size;
    }
    bool small_pages = paging_can_block(&original) || original.page_size != stats->page_size;
    RotationMarker marker = {marker_file(task, session->queue.name),
                             session->queue.name,
                             rotation_finish_command(task, session->queue.name),
                             task_operator(task),
                             cutoff,
                             original.flow_control == YES,
                             small_pages ? original.page_size : UNKNOWN};
    if (!shared_state_set_rotation(task, &marker))
        return false;

    Rotator rotator = {session, rotation,
                       .others = {.max_count = stats->depth, .total = stats->depth},
                       .page_size = original.page_size};
    rotator.sender = forward_sink(task, (ForwardOps){&rotator, choose_ids, requeue});
    BatchSink sink = {&rotator,        TRANSACTION_MESSAGES, TRANSACTION_BYTES,
                      save_and_buffer, sync_and_send,        end_batch,
                      .sends = true,   .requeues = true};
    rotator.others.sink = &sink;

    Error match_error = {0};
    bool complete = change_settings(session, &marker, earlier, rotation) &&
                    move_all(&rotator, matches, cutoff, &match_error) &&
                    check_complete(session, cutoff, earlier);
    Error failure = complete ? match_error : task->error;
    Number moved = rotator.others.taken;
    rotation->began |= moved || rotator.others.in_doubt;
    rotation->moved += moved;
    Number arrived =
        moved ? MAX(queue_session_arrivals(session, session->enqueued_before) - moved, 0) : 0;
    rotation->overtook = earlier || !complete ? UNKNOWN : number_add(rotation->overtook, arrived);

    bool in_order = complete || (!earlier && !moved && !rotator.others.in_doubt);
    bool restored = restore_settings(session, &marker);
    rotation->unfinished = !restored || !in_order || !remove_marker(session, &marker);
    if (failure.kind && (restored || task->error.kind != ERROR_UNCERTAIN))
        task->error = failure;
    return !rotation->unfinished && !failure.kind;
}

static const char *why_no_space(const QueueSession *session)
{
    Arena *arena = session->task->arena;
    const char *path = copy_path(session, &(Error){0});
    const char *directory = path ? path_parent(arena, path) : NULL;
    double free_bytes = directory ? figure_of(output_free_bytes(directory)) : 0;
    double needed =
        figure_of(session->stats.depth) * (double)paging_bytes_each(&session->stats) * 4 / 3;
    return free_bytes < needed
               ? arena_printf(arena,
                              "the copy of the queue's messages needs about %s of free space in %s",
                              format_bytes(arena, needed), directory ? directory : "$HOME")
               : NULL;
}

const char *rotation_why_not(const QueueSession *session)
{
    const QueueStats *stats = &session->stats;
    if (stats->cursor_denied)
        return "the broker's Jolokia policy denies cursorSize() (403); allow it in "
               "jolokia-access.xml";
    if (!known(stats->unpaged) || !known(stats->enqueued))
        return "the broker keeps no counts for the queue; set enableStatistics=\"true\" on "
               "<broker>";
    if (stats->flow_control == TRI_UNKNOWN)
        return "the queue's ProducerFlowControl cannot be read; allow that in jolokia-access.xml";
    if (stats->paused == YES)
        return "the queue is paused; run amqtop resume";
    if (stats->consumers > 0)
        return arena_printf(session->task->arena,
                            "the queue's consumers would get messages out of order; stop %s",
                            name_consumers(session->task, &session->queue, false));
    if (stats->broker_store_percent >= FULL_STORE_PERCENT)
        return "the store is too full to accept the re-enqueued messages; free some space first";
    return why_no_space(session);
}

bool rotation_run(QueueSession *session, MatchConsumer *matches, Rotation *rotation)
{
    const RotationMarker *other;
    if (!lock_and_load(session, rotation, &other) || !queue_session_refresh(session))
        return false;
    if (other)
        return TASK_FAIL(session->task, "another amqtop has begun to rotate %.200s; run this again",
                         session->queue.name);
    WallTime cutoff;
    Number enqueued_before = session->stats.enqueued;
    if (!queue_session_read_clock(session, clock_wall(), &cutoff))
        return false;
    if (!known(cutoff))
        return true;
    wait_for(-1, 0, deadline_in(TICK, NULL));
    if (!queue_session_refresh(session))
        return false;
    session->enqueued_before = enqueued_before;
    session->enqueued_after = session->stats.enqueued;
    return rotate(session, matches, cutoff, NULL, rotation);
}

bool rotation_finish(QueueSession *session, MatchConsumer *matches, Rotation *rotation)
{
    const RotationMarker *marker;
    rotation->unfinished = true;
    if (!lock_and_load(session, rotation, &marker) || !queue_session_refresh(session))
        return false;
    rotation->unfinished = marker != NULL;
    if (!marker)
        return true;
    const char *why_not =
        marker->queue ? rotation_why_not(session) : "its marker file cannot be read";
    return why_not ? TASK_FAIL(session->task, "the rotation of %.200s cannot be finished: %s",
                               session->queue.name, why_not)
                   : rotate(session, matches, marker->cutoff, marker, rotation);
}

bool rotation_abandon(QueueSession *session, Rotation *rotation)
{
    const RotationMarker *marker;
    if (!lock_and_load(session, rotation, &marker))
        return false;
    if (!marker)
        return true;
    rotation->began = true;
    if (!restore_settings(session, marker) || !remove_marker(session, marker))
        return false;
    step_note(session->task, TONE_WARNING,
              "The unfinished rotation is abandoned. The settings of %s are restored, and its "
              "order stays as it is",
              session->queue.name);
    return queue_session_refresh(session);
}
