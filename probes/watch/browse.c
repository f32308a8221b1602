/* The jobs that look into dead letter queues. */
#include "probes/watch/job_kind.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/judge.h"

enum {
    BROWSE_LIMIT = 30 * SECOND,
    MOST_HEADS = 200, /* each costs the broker a page of messages in memory */
};

static Jolokia *connect_to(const JobContext *context, size_t broker)
{
    const BrokerLinks *links = &context->links[broker];
    return jolokia_new(links->config, links->login, links->ssh);
}

/* With two writers a read from the store can fail, and the broker stops itself when one does. */
static bool may_browse(const JobContext *context, Error *error)
{
    Observations observed[PAIR_SIZE];
    board_copy(context->board, observed);
    Snapshot *now = judge_pair(context->board->pair, observed, clock_now(), clock_wall());
    bool suspect = now->verdict == VERDICT_SPLIT_BRAIN ? now->contested != NO : now->wants_resample;
    bool safe = now->contested != YES && context->snapshot->contested != YES && !suspect;
    shared_release(now);
    observations_release(observed);
    if (safe)
        return true;
    return FAIL(error, ERROR_FORBIDDEN, "messages are not browsed while the store is contested: %s",
                "a failed read would stop the broker, and lose what only its memory holds");
}

static const Destination *find_queue(const JobContext *context, Error *error)
{
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations)
        if (row->broker == context->request.broker && row->destination->kind == DESTINATION_QUEUE &&
            str_equal(row->destination->name, context->request.subject))
            return row->destination;
    error_set(error, ERROR_FAILED, "%s no longer lists the queue %s; open it again from the list",
              context->links[context->request.broker].config->name, context->request.subject);
    return NULL;
}

static void browse(const JobContext *context)
{
    Reading refusal = {clock_now(), clock_now(), {0}};
    const Destination *queue = find_queue(context, &refusal.error);
    if (!queue || !may_browse(context, &refusal.error)) {
        Browse *nothing = SHARED_NEW(Browse);
        *nothing = (Browse){.reading = refusal, .depth = UNKNOWN};
        job_publish(context, nothing);
        return;
    }
    Jolokia *jolokia = connect_to(context, context->request.broker);
    job_publish(context,
                jolokia_browse(jolokia, queue, deadline_in(BROWSE_LIMIT, &context->cancel)));
    jolokia_free(jolokia);
}

const JobKind JOB_BROWSE = {browse};

static void publish_heads(const JobContext *context, const DlqHeads *so_far)
{
    DlqHeads *heads = SHARED_NEW(DlqHeads);
    shared_keep(heads, context->snapshot->catalog);
    heads->reading = so_far->reading;
    heads->reading.answered = clock_now();
    FOR_EACH (const DlqHead, head, so_far->heads)
        *ARRAY_PUSH(shared_arena(heads), heads->heads) = *head;
    job_publish(context, heads);
}

static void read_heads_of(const JobContext *context, size_t broker, DlqHeads *found)
{
    Error *error = &found->reading.error;
    Jolokia *jolokia = connect_to(context, broker);
    FOR_EACH (const DestinationRow, row, context->snapshot->catalog->destinations) {
        if (!row->dlq || row->broker != broker || row->destination->depth == 0 || error->kind)
            continue;
        DlqHead head = {broker, row->destination->name, UNKNOWN};
        if (found->heads.count == MOST_HEADS)
            error_set(error, ERROR_TOO_LARGE, "only %d DLQs are looked into at once; %s",
                      MOST_HEADS, "open another to see its oldest message");
        else if (may_browse(context, error) &&
                 jolokia_read_head_timestamp(jolokia, row->destination, &head.sent_at,
                                             deadline_in(BROWSE_LIMIT, &context->cancel), error))
            *ARRAY_PUSH(shared_arena(found), found->heads) = head;
        publish_heads(context, found);
    }
    jolokia_free(jolokia);
}

static void read_heads(const JobContext *context)
{
    DlqHeads *found = SHARED_NEW(DlqHeads);
    found->reading.asked = clock_now();
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (context->snapshot->catalog->inventories[i])
            read_heads_of(context, i, found);
    publish_heads(context, found);
    shared_release(found);
}

const JobKind JOB_DLQ_HEADS = {read_heads};
