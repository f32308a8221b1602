/* `resolve`: commits or rolls back a prepared XA transaction in place of its transaction manager.
 *
 * The outcome is sent over OpenWire, as a transaction manager's recovery sends it. JMX has
 * heuristicCommit and heuristicRollback, but only for transactions that the broker found at its
 * start, so using those could need a restart.
 *
 * Either outcome destroys messages: a rollback those that the transaction sends, and a commit those
 * that it acknowledges. No client can get them while the transaction holds them, so they are saved
 * from the journals. The counts in the stores' MBeans show that the journals had them all. */
#include <strings.h>

#include "actions/clients/clients.h"
#include "actions/clients/transaction_manager.h"
#include "actions/common/broker_config.h"
#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "actions/engine/guards.h"
#include "actions/messages/backup.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/kahadb/scan/prepared.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/codec.h"

#define COMMIT "--commit"
#define ROLLBACK "--rollback"

/* Unless journalDiskSyncStrategy is "always", a broker replies before it writes. */
enum { WRITE_TIMEOUT = 10 * SECOND, WRITE_POLL = 200 };

/* A transaction manager usually recovers a transaction within a few minutes. */
enum { RECOVERY_TIME = 10 * MINUTE };

/* The part of the transaction that one store has. */
typedef struct {
    StoreScanner *scanner;
    const ReplayTransaction *transaction;
} StorePart;

/* The task's state. */
typedef struct {
    bool commits;
    const JmxBroker *broker;
    Xid xid;
    PreparedTransaction summary;
    ARRAY(StorePart) parts;
    const char *unread;  /* why the journals do not show the whole transaction; or NULL */
    Number destroyed;    /* how many messages the outcome destroys; may be UNKNOWN */
    Strings connections; /* that worked in the transaction */

    /* Messages of queues and of topics are put back in different ways, so each has its own file. */
    Backup of_queues, of_topics;
    Number saved, absent;
    bool sent; /* the outcome may have reached the broker */
    Tristate ended;
    bool verified;
} Resolve;

static const char *verb(const Resolve *resolve)
{
    return resolve->commits ? "commit" : "roll back";
}

static const char *past(bool commits)
{
    return commits ? "committed" : "rolled back";
}

static Number destroyed_of(const Resolve *resolve, TransactionWork work)
{
    return resolve->commits ? work.acks : work.sends;
}

static bool parse(Task *task)
{
    Resolve *resolve = task->state;
    resolve->commits = request_has(task->request, COMMIT);
    resolve->ended = NO;
    return resolve->commits != request_has(task->request, ROLLBACK) ||
           TASK_FAIL(task, "resolve needs either " COMMIT " or " ROLLBACK
                           ", whichever the transaction's other resources did");
}

/* Finding the transaction */

static bool list_prepared(Task *task, Xids *xids)
{
    OpenWire *client = connector_open(task, active_broker(&task->now));
    bool listed =
        client && openwire_list_prepared(client, task->arena, xids,
                                         task_timeout(task, CONNECTOR_LIMIT), &task->error);
    if (client)
        openwire_close(client);
    return listed;
}

/* As the stores' MBeans of the latest refresh list it; or NULL. */
static const XaTransaction *in_stores(const Task *task, const char *broker_xid)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    return inventory ? FIND(&broker_xid, inventory->transactions, name_compare) : NULL;
}

static bool has_store_lists(const Task *task)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    return inventory && inventory->has_transactions && inventory->stores.count;
}

/* Takes either spelling of the id. The broker's may fit several transactions. */
static bool find_xid(Task *task, Xid *found)
{
    const char *typed = task->request->operands.items->name;
    Xids xids;
    Strings matches = {0};
    if (!list_prepared(task, &xids))
        return false;
    FOR_EACH (const Xid, xid, xids) {
        const char *exact = xid_text(task->arena, xid);
        if (strcasecmp(typed, exact) == 0 ||
            strcasecmp(typed, xid_broker_text(task->arena, xid)) == 0) {
            *found = *xid;
            *ARRAY_PUSH(task->arena, matches) = exact;
        }
        if (strcasecmp(typed, exact) == 0)
            return true;
    }
    if (matches.count > 1)
        return TASK_FAIL(task, "the broker writes several ids as %.300s; give one of %s", typed,
                         str_join(task->arena, matches, " and "));
    if (!matches.count && in_stores(task, typed))
        return TASK_FAIL(task,
                         "%.300s is open, and not prepared. Its client may still finish it, and "
                         "the broker rolls it back when that client disconnects",
                         typed);
    return matches.count ||
           TASK_FAIL(task, "%.300s is not among the broker's %s; amqtop transactions lists them",
                     typed, format_plural(task->arena, (Number)xids.count, "prepared transaction"));
}

static bool read_journals(Task *task, Resolve *resolve, Error *error)
{
    StoreScanners scanners;
    if (!journals_scan_each(task, NULL, &scanners, error))
        return false;
    FOR_EACH (StoreScanner *, scanner, scanners) {
        const ReplayTransaction *transaction = prepared_find(*scanner, resolve->summary.xid);
        if (!transaction)
            continue;
        *ARRAY_PUSH(task->arena, resolve->parts) = (StorePart){*scanner, transaction};
        prepared_summarize(*scanner, transaction, task->arena, &resolve->summary);
        if (!prepared_read_connections(*scanner, transaction, task->arena, &resolve->connections,
                                       error))
            return false;
    }
    return true;
}

/* Returns where the journals have less than the broker counts, or NULL. */
static const char *find_shortfall(Task *task, TransactionWorks scanned, TransactionWorks counted)
{
    FOR_EACH (const TransactionWork, work, counted) {
        TransactionWork found = transaction_works_sum(scanned, work->destination);
        if (found.sends < work->sends || found.acks < work->acks)
            return arena_printf(task->arena,
                                "the broker counts %s on %s, and the journals have %s; see amqtop "
                                "journal",
                                transaction_work_text(task->arena, *work), work->destination,
                                transaction_work_text(task->arena, found));
    }
    return NULL;
}

/* The lists are read after the broker has said that the transaction is prepared, so they have all
 * of its work. */
static bool examine(Task *task, Resolve *resolve)
{
    PreparedTransaction *summary = &resolve->summary;
    if (!find_xid(task, &resolve->xid) || !task_refresh(task, REFRESH_LISTS))
        return false;
    *summary = (PreparedTransaction){xid_text(task->arena, &resolve->xid),
                                     xid_broker_text(task->arena, &resolve->xid), YES,
                                     .first_sent_at = UNKNOWN, .not_before = UNKNOWN};
    const XaTransaction *listed = in_stores(task, summary->broker_xid);
    TransactionWorks counted = {0};
    for (size_t i = 0; listed && i < listed->works.count; i++) {
        TransactionWork work = listed->works.items[i];
        work.destination = arena_strdup(task->arena, work.destination);
        *ARRAY_PUSH(task->arena, counted) = work;
    }
    summary->recovered = listed && listed->recovered;
    Error error = {0};
    resolve->unread = read_journals(task, resolve, &error)
                          ? find_shortfall(task, summary->works, counted)
                          : arena_strdup(task->arena, error.text);
    if (resolve->unread)
        summary->works = counted;
    resolve->destroyed = resolve->unread && !counted.count
                             ? UNKNOWN
                             : destroyed_of(resolve, transaction_works_sum(summary->works, NULL));
    return !task_is_cancelled(task);
}

/* Guards */

static bool is_listed(Task *task, Xids xids)
{
    const Resolve *resolve = task->state;
    FOR_EACH (const Xid, xid, xids)
        if (str_equal(xid_text(task->arena, xid), resolve->summary.xid))
            return true;
    return false;
}

static bool is_still_prepared(Task *task)
{
    Xids xids;
    return list_prepared(task, &xids) &&
           (is_listed(task, xids) ||
            TASK_FAIL(task, "the transaction has ended since the plan was made, so its transaction "
                            "manager has probably finished it"));
}

static bool has_no_manager(Task *task)
{
    const Resolve *resolve = task->state;
    Connections all;
    if (!connections_read(task, resolve->broker, false, &all))
        return false;
    const char *sign = transaction_manager_sign(task->arena, &all, resolve->connections);
    return !sign || TASK_FAIL(task,
                              "a transaction manager may still finish the transaction, because %s. "
                              "Let it do so, or stop that application first",
                              sign);
}

static bool can_be_saved(Task *task)
{
    const Resolve *resolve = task->state;
    return !resolve->unread || !resolve->destroyed || request_has(task->request, NO_BACKUP) ||
           TASK_FAIL(task,
                     "the messages that the transaction %s cannot be saved; " NO_BACKUP
                     " destroys them without a copy. The cause: %s",
                     resolve->commits ? "acknowledges" : "sends", resolve->unread);
}

static const Guard GUARD_PREPARED = {"prepared", GUARD_PLAN, is_still_prepared, false};
static const Guard GUARD_MANAGER = {"transaction-manager", GUARD_PLAN, has_no_manager, true};
static const Guard GUARD_SAVED = {"unsaved", GUARD_PLAN, can_be_saved, false};

/* Saving the messages */

/* The message of a composite destination names the whole list, so the record's name is used. */
static bool save_record(void *context, const KahaRecord *record, Error *error)
{
    Task *task = context;
    Resolve *resolve = task->state;
    bool of_topic = record->destination_type == KAHA_TOPIC;
    Arena *scratch = arena_new();
    JmsMessage message;
    bool saved = codec_read_message(scratch, record->payload, &message) ||
                 FAIL(error, ERROR_MALFORMED,
                      "a message of the transaction cannot be decoded; see amqtop journal");
    message.destination =
        (JmsDestination){of_topic ? JMS_TOPIC : JMS_QUEUE,
                         (const char *)bytes_copy(scratch, record->destination).data};
    saved = saved && backup_add(of_topic ? &resolve->of_topics : &resolve->of_queues, &message);
    arena_free(scratch);
    step_progress(task, resolve->saved += saved, resolve->destroyed, "messages");
    return saved;
}

/* Deletes the backups, because the transaction has not been changed. Returns false. */
static bool abandon(Task *task, Resolve *resolve)
{
    backup_discard(&resolve->of_queues);
    backup_discard(&resolve->of_topics);
    resolve->saved = resolve->absent = 0;
    task->changed_nothing = true;
    return false;
}

static bool open_backup(Task *task, Backup *backup)
{
    const Resolve *resolve = task->state;
    const char *source = arena_printf(task->arena, "the %s of the transaction %s",
                                      resolve->commits ? "acks" : "sends", resolve->summary.xid);
    return !backup->path ||
           backup_open(backup, (MessageOrigin){.broker = resolve->broker->name, .source = source});
}

static bool sync_backup(Task *task, Backup *backup)
{
    return !backup->writer || message_writer_sync(backup->writer, &task->error);
}

static bool save(Task *task, void *argument)
{
    Resolve *resolve = argument;
    bool saved = open_backup(task, &resolve->of_queues) && open_backup(task, &resolve->of_topics);
    FOR_EACH (const StorePart, part, resolve->parts) {
        Number absent = 0;
        saved = saved && prepared_read_messages(part->scanner, part->transaction,
                                                resolve->commits ? KAHA_REMOVE : KAHA_ADD,
                                                save_record, task, &absent, &task->error);
        if (saved && absent && store_scanner_result(part->scanner)->damage.count)
            saved = TASK_FAIL(task,
                              "the journals are damaged, and lack %s that the transaction "
                              "acknowledges; see amqtop journal, or give " NO_BACKUP,
                              task_messages(task, absent));
        resolve->absent += absent;
    }
    return (saved && sync_backup(task, &resolve->of_queues) &&
            sync_backup(task, &resolve->of_topics)) ||
           abandon(task, resolve);
}

/* Sending the outcome */

/* Sets `*outcome` to the first that is not the wanted one in some store, or else to that one. */
static bool await_outcome(Task *task, const Resolve *resolve, KahaCommand *outcome)
{
    KahaCommand wanted = resolve->commits ? KAHA_COMMIT : KAHA_ROLLBACK;
    Deadline deadline = task_timeout(task, WRITE_TIMEOUT);
    *outcome = wanted;
    for (size_t i = 0; i < resolve->parts.count && *outcome == wanted; i++) {
        const StorePart *part = &resolve->parts.items[i];
        do {
            if (!prepared_read_outcome(part->scanner, part->transaction, outcome, &task->error))
                return false;
        } while (*outcome == KAHA_PREPARE && deadline_left(deadline) &&
                 (wait_for(-1, 0, task_deadline(task, WRITE_POLL)), !task_is_cancelled(task)));
    }
    return true;
}

/* Whether the broker no longer lists the transaction as prepared. Also polls its MBeans again. */
static Tristate has_ended(Task *task)
{
    Xids xids;
    if (!task_refresh(task, REFRESH_LISTS) || !list_prepared(task, &xids))
        return TRI_UNKNOWN;
    return tristate(!is_listed(task, xids));
}

static bool close_backup(Backup *backup)
{
    if (backup->writer)
        backup_settle(backup, BATCH_REMOVED);
    return backup_close(backup);
}

/* The journals show which outcome the transaction had, even if the reply was lost. `accepted` and
 * the stores' MBeans have to do if the journals cannot be read. */
static bool verify(Task *task, Resolve *resolve, bool accepted)
{
    Error reply = task->error;
    KahaCommand outcome = KAHA_PREPARE;
    if (resolve->parts.count && !await_outcome(task, resolve, &outcome))
        outcome = KAHA_PREPARE;
    resolve->ended = has_ended(task);
    if (outcome != KAHA_PREPARE && (outcome == KAHA_COMMIT) != resolve->commits) {
        error_set(&task->error, ERROR_FAILED,
                  "the journal shows that the transaction was %s, so its transaction manager "
                  "finished it first",
                  past(!resolve->commits));
        return abandon(task, resolve);
    }
    resolve->verified =
        resolve->ended == YES &&
        (outcome != KAHA_PREPARE ||
         (accepted && has_store_lists(task) && !in_stores(task, resolve->summary.broker_xid)));
    task->error = (Error){0};
    bool closed = !(accepted || resolve->verified) ||
                  (close_backup(&resolve->of_queues) && close_backup(&resolve->of_topics));
    if (resolve->verified)
        return closed;
    if (accepted)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker says that it has %s the transaction, but neither its journals nor "
                    "its MBeans confirm that; check with amqtop transactions",
                    past(resolve->commits));
    return FAIL(&task->error, ERROR_UNCERTAIN,
                "the transaction may or may not be %s: %s. Check with amqtop transactions",
                past(resolve->commits), reply.text);
}

static bool send_outcome(Task *task, void *argument)
{
    Resolve *resolve = argument;
    /* Saving may have taken long, and the broker also rolls back what is no longer prepared. */
    OpenWire *client =
        is_still_prepared(task) ? connector_open(task, resolve->broker->index) : NULL;
    if (!client)
        return abandon(task, resolve);
    bool accepted = openwire_resolve(client, &resolve->xid, resolve->commits,
                                     task_timeout(task, 10 * MINUTE), &task->error);
    openwire_close(client);
    if (!accepted && task->error.kind != ERROR_UNCERTAIN)
        return abandon(task, resolve);
    resolve->sent = true;
    return verify(task, resolve, accepted);
}

/* The plan */

static void plan_details(Task *task, const Resolve *resolve)
{
    const PreparedTransaction *summary = &resolve->summary;
    plan_note(task, TONE_PLAIN, "xid", "%s on %s, prepared%s", summary->xid, resolve->broker->name,
              summary->recovered ? " before the broker's start" : "");
    if (known(summary->first_sent_at))
        plan_note(task, TONE_PLAIN, "first send", "%s",
                  format_date(task->arena, summary->first_sent_at));
    FOR_EACH (const TransactionWork, work, summary->works)
        plan_note(task, TONE_PLAIN, work == summary->works.items ? "holds" : "", "%s: %s",
                  work->destination, transaction_work_text(task->arena, *work));
    if (!summary->recovered)
        plan_note(task, TONE_PLAIN, "unseen",
                  "any non-persistent or scheduled messages in the transaction, which no store "
                  "has. They are neither counted nor saved");
}

static void plan_summary(Task *task, const Resolve *resolve, bool saves)
{
    const PreparedTransaction *summary = &resolve->summary;
    TransactionWork total = known(resolve->destroyed) ? transaction_works_sum(summary->works, NULL)
                                                      : (TransactionWork){NULL, UNKNOWN, UNKNOWN};
    plan_effect(
        task,
        resolve->commits
            ? "Commits it: delivers the %s that it sent, and removes the %s that it consumed"
            : "Rolls it back: destroys the %s that it sent, and redelivers the %s that it "
              "consumed",
        task_messages(task, total.sends), task_count(task, total.acks));
    plan_risk(task, TONE_WARNING, "heuristic",
              "If its other resources %s, work is lost or done twice", past(!resolve->commits));
    WallTime began = known(summary->first_sent_at) ? summary->first_sent_at : summary->not_before;
    if (known(began) && clock_wall() - began < RECOVERY_TIME)
        plan_risk(task, TONE_WARNING, "recent",
                  "It is only minutes old, so its transaction manager may yet come back");
    if (saves)
        plan_risk(task, TONE_PLAIN, "lost", "The %s that this destroys %s saved first",
                  task_messages(task, resolve->destroyed), resolve->destroyed == 1 ? "is" : "are");
    else if (resolve->destroyed)
        plan_risk(task, TONE_CRITICAL, "lost", "This destroys %s with no backup",
                  task_messages(task, resolve->destroyed));
    plan_outage(task, 0, "producers and consumers carry on");
    plan_confirmation(task, "%s this transaction", verb(resolve));
}

/* Plans a file only if the outcome destroys messages of destinations with that `scheme`. */
static bool plan_backup(Task *task, const char *scheme, const char *subject, Backup *backup)
{
    const Resolve *resolve = task->state;
    FOR_EACH (const TransactionWork, work, resolve->summary.works)
        if (str_starts(work->destination, scheme) && destroyed_of(resolve, *work))
            return backup_plan(task, subject, UNKNOWN, backup);
    return true;
}

/* The copies that a virtual or a composite topic has made are saved by themselves. Publishing the
 * topic's own messages would make them again. */
static bool has_forwarding_topic(Task *task, const Resolve *resolve)
{
    FOR_EACH (const TransactionWork, work, resolve->summary.works) {
        DestinationName topic = {DESTINATION_TOPIC, str_after(work->destination, "topic://")};
        if (!topic.name || !work->sends)
            continue;
        SendEffects effects = broker_send_effects(task, resolve->broker, topic);
        FOR_EACH (const char *, copy, effects.copies)
            if (transaction_works_sum(resolve->summary.works, *copy).sends)
                return true;
    }
    return false;
}

static bool plan(Task *task)
{
    Resolve *resolve = task->state;
    resolve->broker = mbeans_open(task, active_broker(&task->now));
    if (!resolve->broker || !examine(task, resolve))
        return false;
    bool saves = resolve->destroyed && !resolve->unread && !request_has(task->request, NO_BACKUP);
    plan_summary(task, resolve, saves);
    plan_details(task, resolve);
    if (saves && !(plan_backup(task, "queue://", "queues", &resolve->of_queues) &&
                   plan_backup(task, "topic://", "topics", &resolve->of_topics)))
        return false;
    resolve->of_topics.unpublished = !resolve->commits && !has_forwarding_topic(task, resolve);
    if (saves)
        plan_step(task, (Step){"save",
                               resolve->commits ? "Save the messages that it consumed"
                                                : "Save the messages that it sent",
                               .check = "the backup is synced", save, resolve});
    const char *command =
        arena_printf(task->arena, "OpenWire TransactionInfo %s %s",
                     resolve->commits ? "COMMIT_TWO_PHASE" : "ROLLBACK", resolve->summary.xid);
    plan_step(task,
              (Step){"resolve",
                     resolve->commits ? "Commit the transaction" : "Roll the transaction back",
                     .command = command,
                     .check = resolve->parts.count
                                  ? "the journal has that outcome, and the broker no longer "
                                    "lists the transaction"
                                  : "neither the broker nor its stores list the transaction",
                     send_outcome, resolve});
    return true;
}

/* While the transaction may still be prepared, a restore could double its messages. */
static void report_backup(Task *task, const Resolve *resolve, Backup *backup)
{
    if (!backup->writer)
        return;
    json_begin_object(&task->json, NULL);
    json_put_number(&task->json, "saved", message_writer_count(backup->writer));
    if (backup->settled) {
        backup_report(task, backup);
    } else {
        json_put_text(&task->json, "backup", backup->path);
        if (message_writer_count(backup->writer))
            report_note(task, TONE_WARNING, "backup",
                        "%s. Restore it only once you know that the transaction was %s",
                        backup->path, past(resolve->commits));
        backup_close(backup);
    }
    json_end_object(&task->json);
}

static void report(Task *task)
{
    Resolve *resolve = task->state;
    JsonOut *json = &task->json;
    if (!resolve->sent) /* as after a cancellation between the steps */
        abandon(task, resolve);
    if (resolve->verified) {
        report_result(task, TONE_GOOD, "The transaction is %s; %s saved", past(resolve->commits),
                      task_messages(task, resolve->saved));
        report_next(task, NULL, "See that the transaction's other resources are %s too",
                    past(resolve->commits));
    }
    report_note(task, resolve->ended == YES ? TONE_PLAIN : TONE_WARNING, "xid", "%s %s",
                resolve->summary.xid,
                resolve->ended == YES  ? "has ended"
                : resolve->ended == NO ? "was not resolved"
                                       : "may still be prepared");
    if (resolve->absent)
        report_note(task, TONE_PLAIN, "not saved",
                    "%s that it acknowledged had left the store already",
                    task_messages(task, resolve->absent));
    json_put_text(json, "xid", resolve->summary.xid);
    json_put_text(json, "resolution", resolve->commits ? "commit" : "rollback");
    json_put_flag(json, "ended", resolve->ended);
    json_put_flag(json, "verified", tristate(resolve->verified));
    transaction_works_put(json, "destinations", resolve->summary.works);
    json_put_number(json, "saved", resolve->saved);
    const Backup *first = resolve->of_queues.writer ? &resolve->of_queues : &resolve->of_topics;
    json_put_text(json, "backup", first->writer ? first->path : NULL);
    json_begin_array(json, "backups");
    report_backup(task, resolve, &resolve->of_queues);
    report_backup(task, resolve, &resolve->of_topics);
    json_end_array(json);
}

const Action ACTION_RESOLVE = {
    .name = "resolve",
    .help = "Commit or roll back a prepared XA transaction",
    .example = "resolve 'XID:[7,globalId=6731,branchId=6231]' --commit",
    .operand = OPERAND_TRANSACTION,
    .options =
        (const ActionOption[]){
            {COMMIT, NULL, .is_variant = true,
             .help = "Deliver what the transaction sent, and remove what it consumed"},
            {ROLLBACK, NULL, .is_variant = true,
             .help = "Destroy what the transaction sent, and redeliver what it consumed"},
            {NO_BACKUP, NULL,
             .help = "Do not save the messages that this destroys. Needs no-backup in `allow`"},
            {0},
        },
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_TRANSPORT, &GUARD_PREPARED,
                                     &GUARD_MANAGER, &GUARD_SAVED, &GUARD_NO_BACKUP, NULL},
    .state_size = sizeof(Resolve),
    .parse = parse,
    .plan = plan,
    .report = report,
};
