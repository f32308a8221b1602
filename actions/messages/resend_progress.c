#include "actions/messages/resend_progress.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/selector.h"
#include "probes/base/state.h"
#include "probes/base/versioned.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

enum { PROGRESS_VERSION = 1, PROGRESS_LIMIT = 4096 };

static const char *key_of(Task *task, const ResendOptions *resending)
{
    uLong sum = crc32_z(0, (const Bytef *)resending->name, strlen(resending->name));
    return arena_printf(task->arena, "%.12s-%08lx", resending->file->id, sum);
}

const char *resend_progress_path(Task *task, const ResendOptions *resending)
{
    const char *name = arena_printf(task->arena, "restore-%s.json", key_of(task, resending));
    return state_path(task->arena, task->pair->name, name, &task->error);
}

bool resend_progress_save(const char *path, ResendProgress *progress, Error *error)
{
    progress->at = clock_wall();
    JsonOut out = {0};
    versioned_begin(&out, PROGRESS_VERSION);
    json_put_number(&out, "round", progress->round);
    json_put_number(&out, "through", progress->through);
    json_put_number(&out, "sent", progress->sent);
    json_put_number(&out, "held", progress->held);
    json_put_flag(&out, "finished", tristate(progress->finished));
    json_put_flag(&out, "in_doubt", tristate(progress->in_doubt));
    json_put_number(&out, "at", progress->at);
    return versioned_save(&out, path, error);
}

static bool load_progress(Arena *arena, const char *path, ResendProgress *progress)
{
    const cJSON *saved = versioned_load(arena, path, PROGRESS_LIMIT, PROGRESS_VERSION).root;
    *progress = (ResendProgress){
        .round = json_get_number(saved, "round"),
        .through = json_get_number(saved, "through"),
        .sent = json_get_number(saved, "sent"),
        .held = json_get_number(saved, "held"),
        .finished = json_get_flag(saved, "finished") == YES,
        .in_doubt = json_get_flag(saved, "in_doubt") != NO,
        .at = json_get_number(saved, "at"),
    };
    return progress->round >= 0 && progress->through >= 0 && progress->sent >= 0 &&
           progress->held >= 0;
}

bool resend_recall(Task *task, const ResendOptions *resending, ResendProgress *progress)
{
    *progress = (ResendProgress){0};
    const char *path = resend_progress_path(task, resending);
    return path && (access(path, F_OK) != 0 || load_progress(task->arena, path, progress) ||
                    TASK_FAIL(task,
                              "cannot tell how much was restored before: %s is damaged or of a "
                              "newer amqtop. Remove it to go on, at the risk of duplicates",
                              path));
}

const char *resend_receipt_queue(Task *task, const ResendOptions *resending)
{
    return arena_printf(task->arena, RECEIPT_QUEUE_PREFIX "%s-%" PRId64, key_of(task, resending),
                        resending->round);
}

bool resend_receipt_send(OpenWire *client, const char *queue, const ResendProgress *progress,
                         Deadline deadline, Error *error)
{
    Arena *arena = arena_new();
    ByteSpan map = properties_with_text(arena, (ByteSpan){0}, "amqtopReceipt", queue);
    map = properties_with_long(arena, map, "version", PROGRESS_VERSION);
    map = properties_with_long(arena, map, "through", progress->through);
    map = properties_with_long(arena, map, "sent", progress->sent);
    map = properties_with_long(arena, map, "held", progress->held);
    JmsMessage receipt = {JMS_PLAIN, .destination = jms_queue(queue), .persistent = true,
                          .timestamp = clock_wall(), .properties = map};
    bool sent = openwire_send(client, &receipt, deadline, error);
    arena_free(arena);
    return sent;
}

static void heed_receipt(ByteSpan map, ResendProgress *progress)
{
    Number through = properties_number(map, "through");
    if (properties_number(map, "version") != PROGRESS_VERSION || through < progress->through)
        return;
    progress->through = through;
    progress->sent = properties_number(map, "sent");
    progress->held = properties_number(map, "held");
    progress->in_doubt = false;
}

bool resend_receipts_read(OpenWire *client, const char *queue, ResendProgress *progress,
                          Deadline deadline, Error *error)
{
    Arena *arena = arena_new();
    const char *own = arena_printf(arena, "amqtopReceipt = %s", selector_literal(arena, queue));
    ReceiveResult result =
        openwire_browse(client, queue, own, deadline, error) ? RECEIVE_MESSAGE : RECEIVE_FAILED;
    arena_free(arena);
    JmsMessage receipt;
    while (result == RECEIVE_MESSAGE &&
           (result = openwire_receive(client, &receipt, deadline, error)) == RECEIVE_MESSAGE)
        heed_receipt(receipt.properties, progress);
    if (result == RECEIVE_TIMEOUT)
        return FAIL(error, ERROR_TIMEOUT, "the broker did not show the receipts in %s", queue);
    return result == RECEIVE_END && openwire_stop_consumer(client, deadline, error);
}
