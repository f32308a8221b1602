/* What is kept of a durable subscription that is about to be removed. */
#include "actions/messages/unsubscribe.h"
#include "probes/openwire/codec.h"

JmsSubscription unsubscribe_definition(Arena *arena, const Subscription *row, Ledger *ledger,
                                       const char *tenant)
{
    Wire record = ledger ? ledger_subscription(ledger, tenant) : (Wire){0};
    JmsSubscription stored;
    if (record.data && codec_read_subscription(arena, record, &stored))
        return stored;
    return (JmsSubscription){row->client_id, row->name, row->topic, .selector = row->selector};
}

Number unsubscribe_count_stored(const Ledger *ledger, const char *tenant)
{
    const Tenant *found = scan_tenant(ledger_result(ledger), tenant);
    return found ? found->pending : 0;
}

typedef struct {
    Backup *backup;
    const char *tenant;
    Number total;
} Saving;

static bool save(void *context, const KahaRecord *record, Error *error)
{
    const Saving *saving = context;
    MessageWriter *writer = saving->backup->writer;
    Arena *scratch = arena_new();
    JmsMessage message;
    bool saved =
        codec_read_message(scratch, record->payload, &message)
            ? message_writer_add(writer, &message, error)
            : FAIL(error, ERROR_MALFORMED,
                   "a message of %.200s cannot be decoded; see amqtop journal", saving->tenant);
    arena_free(scratch);
    step_progress(saving->backup->task, message_writer_count(writer), saving->total, "messages");
    return saved;
}

bool unsubscribe_save_pending(Backup *backup, Ledger *ledger, const char *tenant)
{
    Saving saving = {backup, tenant, unsubscribe_count_stored(ledger, tenant)};
    Number gone = 0; /* the caller holds what was saved against the broker's count */
    return ledger_visit(ledger, tenant, save, &saving, &gone, &backup->task->error);
}
