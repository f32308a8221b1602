/* `delete`: saves and removes a queue's messages as `purge` does, and then removes the queue. */
#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/messages.h"
#include "actions/messages/queue_removal.h"
#include "actions/messages/saved_takes.h"
#include "actions/messages/take_plan.h"
#include "actions/messages/take_report.h"
#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/clients.h"
#include "probes/checks/mkahadb.h"
#include "probes/jolokia/clients.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/model/names.h"

typedef struct {
    SavedTakes saved;             /* must be first */
    ARRAY(QueueRemoval) removals; /* one for each take */
} Deletion;

/* The guards */

/* A client that names no destination until it sends, as STOMP clients do, is in no queue's count of
 * producers. Only the list of clients shows where it has sent last. */
static bool has_no_clients(Task *task, const Clients *clients, const Destination *queue)
{
    DestinationName name = {DESTINATION_QUEUE, queue->name};
    const ClientList lists[] = {clients_reading(task->arena, clients, name),
                                clients_sending_to(task->arena, clients, name)};
    const Number counts[] = {queue->consumers, queue->producers};
    const char *const nouns[] = {"consumer", "producer"};
    Strings found = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i].count)
            *ARRAY_PUSH(task->arena, found) = arena_printf(
                task->arena, "%s: %s", format_plural(task->arena, (Number)lists[i].count, nouns[i]),
                client_list_title(task->arena, lists[i]));
        else if (counts[i] > 0)
            *ARRAY_PUSH(task->arena, found) = format_plural(task->arena, counts[i], nouns[i]);
    return !found.count ||
           TASK_FAIL(task,
                     "%.200s has %.700s. Stop each client first, or else it would create the queue "
                     "again",
                     queue->name, str_join(task->arena, found, "; and "));
}

static bool have_no_clients(Task *task)
{
    const JmxBroker *broker = mbeans_open(task, active_broker(&task->now));
    if (!broker)
        return false;
    ClientScope scope = {.producers = true};
    FOR_EACH (const Operand, queue, task->request->operands)
        *ARRAY_PUSH(task->arena, scope.destinations) =
            (DestinationName){DESTINATION_QUEUE, queue->name};
    const Clients *clients = jolokia_read_clients(broker->jolokia, broker->stats, scope, NULL,
                                                  task_timeout(task, MBEAN_LIMIT));
    bool none =
        !clients->reading.error.kind ||
        TASK_FAIL(task, "the broker's clients could not be read: %s", clients->reading.error.text);
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Destination *queue =
            none ? mbeans_find_queue(task, broker->inventory, operand->name) : NULL;
        none = queue && has_no_clients(task, clients, queue);
    }
    shared_release(clients);
    return none;
}

/* After a restart, a prepared transaction shows in none of the queue's figures. The removal would
 * destroy the messages that it has acknowledged, though it may yet be rolled back. */
static bool is_in_no_transaction(Task *task, const JmxQueue *queue)
{
    const Inventory *inventory = mbeans_inventory(&task->now, queue->broker->index);
    const char *address = queue_address(task->arena, queue->name);
    for (size_t i = 0; inventory && i < inventory->transactions.count; i++) {
        const XaTransaction *transaction = &inventory->transactions.items[i];
        TransactionWork work = transaction_works_sum(transaction->works, address);
        if (work.sends || work.acks || (transaction->recovered && !transaction->works.count))
            return TASK_FAIL(
                task,
                "the unfinished transaction %.400s %s messages of %.200s, which cannot "
                "be saved. Let it end first, or see amqtop transactions",
                transaction->xid, transaction->works.count ? "holds" : "may hold", queue->name);
    }
    return true;
}

static bool have_nothing_uncommitted(Task *task)
{
    Deletion *deletion = task->state;
    FOR_EACH (FilteredTake, take, deletion->saved.takes)
        if (!is_in_no_transaction(task, &take->session.queue) ||
            !queue_session_refresh(&take->session) || !queue_has_no_open_sends(&take->session))
            return false;
    return true;
}

static const Guard NO_CLIENTS = {"clients", GUARD_PLAN, have_no_clients, false};
static const Guard NOTHING_UNCOMMITTED = {UNCOMMITTED_GUARD, GUARD_PLAN, have_nothing_uncommitted,
                                          true};

/* The steps */

static bool remove_queue(Task *task, void *argument)
{
    const Deletion *deletion = task->state;
    QueueRemoval *removal = argument;
    removal->cutoff = deletion->saved.takes.items[removal - deletion->removals.items].cutoff;
    if (!queue_removal_run(removal))
        return false;
    return !removal->late.count ||
           TASK_FAIL(task,
                     "%.200s was deleted, but %s arrived during its removal, and went to the "
                     "backup. Something still sends to the queue; restore the backup if it is "
                     "needed",
                     removal->session->queue.name,
                     task_messages(task, (Number)removal->late.count));
}

static bool check_gone(Task *task, void *argument)
{
    const JmxBroker *broker = ((const FilteredTake *)argument)->session.queue.broker;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    const Inventory *inventory = mbeans_inventory(&task->now, broker->index);
    if (!inventory || !inventory->has_destinations)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "%s confirmed the removal, but its queues could not be read afterwards",
                    broker->name);
    FOR_EACH (const Operand, queue, task->request->operands)
        if (inventory_find_queue(inventory, queue->name))
            return TASK_FAIL(task,
                             "%.200s was deleted, but a client has created it again; amqtop "
                             "clients shows who uses it",
                             queue->name);
    return true;
}

/* The plan and the report */

static bool add_removal(Task *task, Deletion *deletion, FilteredTake *take)
{
    const char *name = take->session.queue.name;
    if (!known(take->session.stats.depth) || !known(take->session.stats.enqueued))
        return TASK_FAIL(task,
                         "the broker keeps no counts that would show that %.200s is empty; set "
                         "enableStatistics=\"true\" on <broker>",
                         name);
    *ARRAY_PUSH(task->arena, deletion->removals) =
        (QueueRemoval){&take->session, &deletion->saved.backup, .removed = NO};
    return true;
}

/* A virtual topic gives its messages only to the queues that exist. */
static void plan_virtual_topic(Task *task, const JmxQueue *queue)
{
    const Routing *routing = &task_installation(task, queue->broker->index)->xml.routing;
    FOR_EACH (const ForwardingRule, rule, routing->rules)
        if (rule->kind == DESTINATION_TOPIC && rule->prefix &&
            mkahadb_matches(arena_printf(task->arena, "%s%s", rule->prefix, rule->pattern),
                            queue->name)) {
            plan_risk(task, TONE_WARNING, "virtual",
                      "%s misses what is published to its virtual topic until it exists again",
                      queue->name);
            return;
        }
}

static bool plan(Task *task)
{
    Deletion *deletion = task->state;
    deletion->saved.stays_open = true;
    if (!saved_takes_plan(task, SELECTION_OF_ALL))
        return false;
    Number depth = 0;
    FOR_EACH (FilteredTake, take, deletion->saved.takes) {
        if (!add_removal(task, deletion, take))
            return false;
        depth += take->session.stats.depth;
        plan_virtual_topic(task, &take->session.queue);
    }
    filtered_takes_plan_check(task, &deletion->saved.takes, NULL);
    FOR_EACH (QueueRemoval, removal, deletion->removals) {
        const char *name = removal->session->queue.name;
        plan_step(task,
                  (Step){arena_printf(task->arena, "delete %s", name),
                         arena_printf(task->arena, "Delete %s", name),
                         .command = arena_printf(task->arena,
                                                 "OpenWire: consume, and remove queue://%s\n"
                                                 "read the journal files that were written to",
                                                 name),
                         .check = "the queue is empty, and nothing has arrived", remove_queue,
                         removal});
    }
    plan_step(task, (Step){"verify", "Check the broker's list of queues", .run = check_gone,
                           .argument = deletion->saved.takes.items});
    const char *what = arena_printf(task->arena, "%s, with %s", selection_queues(task),
                                    task_messages(task, depth));
    plan_effect(task, "Deletes %s", what);
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is lost: each message is saved first, and a queue stays if messages arrive "
              "after the confirmation");
    plan_outage(task, 0, "a queue that has a client is not deleted");
    plan_confirmation(task, "delete %s", what);
    return true;
}

static void report(Task *task)
{
    Deletion *deletion = task->state;
    Number removed = 0, in_doubt = 0, deleted = 0;
    json_begin_array(&task->json, "queues");
    for (size_t i = 0; i < deletion->saved.takes.count; i++) {
        const FilteredTake *take = &deletion->saved.takes.items[i];
        const QueueRemoval *removal = &deletion->removals.items[i];
        const char *name = take->session.queue.name;
        Number late = (Number)removal->late.count;
        report_note(task, removal->removed == YES ? TONE_PLAIN : TONE_WARNING, "queue",
                    "%s: %s saved and removed; the queue %s", name,
                    task_messages(task, take->matches.taken + late),
                    removal->removed == YES  ? "was deleted"
                    : removal->removed == NO ? "is still there"
                                             : "may have been deleted");
        json_begin_object(&task->json, NULL);
        json_put_text(&task->json, "name", name);
        json_put_number(&task->json, "before", take->before);
        json_put_number(&task->json, "removed", take->matches.taken + late);
        json_put_number(&task->json, "late", late);
        json_put_flag(&task->json, "deleted", removal->removed);
        json_end_object(&task->json);
        removed += take->matches.taken + late;
        in_doubt += take->matches.in_doubt;
        deleted += removal->removed == YES;
    }
    json_end_array(&task->json);
    json_put_number(&task->json, "removed", removed);
    json_put_number(&task->json, "in_doubt", in_doubt);
    json_put_flag(&task->json, "deleted", tristate(deleted == (Number)deletion->saved.takes.count));
    if (task_succeeded(task))
        report_result(task, TONE_GOOD, "Deleted %s, and saved %s", selection_queues(task),
                      task_messages(task, removed));
    if (deletion->saved.backup.writer && !message_writer_count(deletion->saved.backup.writer))
        backup_discard(&deletion->saved.backup);
    backup_report(task, &deletion->saved.backup);
}

const Action ACTION_DELETE = {
    .name = "delete",
    .help = "Back up a queue's messages, then delete the queue",
    .example = "delete orders.old",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_REAL_NAME, &GUARD_PLAIN_NAME,
                                     &NO_CLIENTS, &GUARD_TRANSPORT, &NOTHING_UNCOMMITTED,
                                     &GUARD_UNFINISHED_ROTATION, &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Deletion),
    .plan = plan,
    .report = report,
};
