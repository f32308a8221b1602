#include "actions/common/broker_config.h"

#include "actions/common/procedure.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/checks/routing.h"
#include "probes/checks/shared_directories.h"
#include "probes/jolokia/services.h"
#include "probes/link/shell.h"
#include "probes/messages/browse_limits.h"

enum {
    MOST_NAMED = 8,
    /* in addition to the polls: the heartbeat, the journal reader and two scripts */
    PROCEDURE_SESSIONS = 4,
};

static void add_copies(Task *task, Strings *list, Strings texts)
{
    FOR_EACH (const char *, text, texts)
        *ARRAY_PUSH(task->arena, *list) = arena_strdup(task->arena, *text);
}

/* Why amqtop's reading of activemq.xml is missing or out of date, or NULL. */
static const char *why_xml_is_unreliable(Task *task, size_t broker)
{
    const char *name = task_broker_name(task, broker);
    const Installation *installation = task_installation(task, broker);
    const StoreListing *listing = task->now.observed[broker].listing;
    if (!task_host(task, broker))
        return arena_printf(task->arena, "the activemq.xml of %s cannot be read without %s", name,
                            link_name(task->pair->brokers[broker].link));
    if (installation->xml.error.kind || !installation->paths.config)
        return arena_printf(task->arena, "the activemq.xml of %s was not read (%s)", name,
                            installation->xml.error.kind
                                ? installation->xml.error.text
                                : "it was not found; set `base`, or copy a container's "
                                  "installation to that path on its host");
    if (listing && known(installation->edited_at) &&
        listing->config_edited_at > installation->edited_at)
        return arena_printf(task->arena,
                            "%s on %s has been edited since amqtop read it; restart amqtop",
                            installation->paths.config, name);
    return NULL;
}

static const char *why_routing_is_unknown(Task *task, size_t broker)
{
    const char *name = task_broker_name(task, broker),
               *problem = why_xml_is_unreliable(task, broker);
    const Routing *routing = &task_installation(task, broker)->xml.routing;
    if (problem)
        return problem;
    if (routing->unknown.count)
        return arena_printf(task->arena, "amqtop does not recognise %s in the configuration of %s",
                            str_join_first(task->arena, routing->unknown, MOST_NAMED), name);
    if (!routing->reloads && config_is_newer_than_process(task_host(task, broker)))
        return arena_printf(task->arena,
                            "%s started before its activemq.xml was last edited, so it may run "
                            "with other settings",
                            name);
    return NULL;
}

static bool list_bridges(Task *task, const JmxBroker *broker, Strings *bridges, Error *error)
{
    if (!jolokia_read_bridges(broker->jolokia, broker->stats, task->arena, bridges,
                              task_timeout(task, MBEAN_LIMIT), error))
        return false;
    Strings configured = task_installation(task, broker->index)->xml.routing.network_connectors;
    if (!bridges->count && configured.count)
        *ARRAY_PUSH(task->arena, *bridges) =
            arena_printf(task->arena, "the network connector %s", configured.items[0]);
    return true;
}

const char *broker_bridge(Task *task, const JmxBroker *broker)
{
    Strings bridges = {0};
    Error error;
    if (!list_bridges(task, broker, &bridges, &error))
        return arena_printf(task->arena, "%s may be bridged to another broker: %s", broker->name,
                            error.text);
    return bridges.count
               ? arena_printf(task->arena, "%s is connected to another broker by %s", broker->name,
                              str_join_first(task->arena, bridges, MOST_NAMED))
               : NULL;
}

SendEffects broker_send_effects(Task *task, const JmxBroker *broker, DestinationName destination)
{
    const Routing *routing = &task_installation(task, broker->index)->xml.routing;
    const Inventory *inventory = mbeans_inventory(&task->now, broker->index);
    bool all_listed = inventory && inventory->has_destinations && inventory->hidden_queues <= 0;
    Delivery delivery =
        routing_deliver(task->arena, routing, all_listed ? inventory : NULL, destination);
    SendEffects effects = {delivery.copies, delivery.kept,
                           .unknown = why_routing_is_unknown(task, broker->index)};
    add_copies(task, &effects.header_changes, routing->header_changes);

    /* A bridge is an ordinary consumer of a queue, but it copies a topic's message. */
    Strings bridges = {0};
    Error error;
    if (destination.kind == DESTINATION_TOPIC && !list_bridges(task, broker, &bridges, &error))
        effects.unknown = arena_strdup(task->arena, error.text);
    FOR_EACH (const char *, bridge, bridges)
        *ARRAY_PUSH(task->arena, effects.copies) =
            arena_printf(task->arena, "the subscribers beyond %s", *bridge);
    return effects;
}

/* Describes where the broker copies or forwards the message, or returns NULL. */
static const char *describe_copies(Task *task, const JmxBroker *broker, const char *name,
                                   const SendEffects *effects)
{
    const char *copies =
        effects->copies.count ? str_join_first(task->arena, effects->copies, MOST_NAMED) : NULL;
    if (!effects->kept)
        return arena_printf(task->arena,
                            "%s forwards a message for %.200s to %s, and does not keep it there",
                            broker->name, name, copies ? copies : "no destination that exists");
    return copies ? arena_printf(task->arena, "%s copies a message for %.200s to %s", broker->name,
                                 name, copies)
                  : NULL;
}

bool broker_check_send(Task *task, const JmxBroker *broker, DestinationName destination)
{
    SendEffects effects = broker_send_effects(task, broker, destination);
    const char *copies = describe_copies(task, broker, destination.name, &effects);
    if (copies)
        return TASK_FAIL(task, "%s. Consumers there may get a message that they have already had%s",
                         copies,
                         action_option(task->request->action, "--to")
                             ? ". To send to one queue only, name it with --to QUEUE"
                             : "");
    if (effects.unknown)
        return TASK_FAIL(task, "the broker may copy a message for %.200s to other destinations: %s",
                         destination.name, effects.unknown);
    return destination.kind != DESTINATION_QUEUE ||
           browse_read_policy(&task_installation(task, broker->index)->xml, destination.name,
                              &(QueueStats){0}) ||
           TASK_FAIL(task,
                     "amqtop cannot read the cursorMemoryHighWaterMark of %.200s, and the broker "
                     "may lose messages that fill the queue's cache unexpectedly; write a number "
                     "in its <policyEntry>",
                     destination.name);
}

const char *broker_resend_obstacle(Task *task, const JmxBroker *broker, const char *queue)
{
    SendEffects effects =
        broker_send_effects(task, broker, (DestinationName){DESTINATION_QUEUE, queue});
    const char *copies = describe_copies(task, broker, queue, &effects);
    if (copies)
        return copies;
    if (effects.header_changes.count)
        return arena_printf(task->arena, "on %s, %s", broker->name,
                            str_join(task->arena, effects.header_changes, "; "));
    const Routing *routing = &task_installation(task, broker->index)->xml.routing;
    FOR_EACH (const char *const, pattern, routing->marks_redelivered)
        if (mkahadb_matches(*pattern, queue))
            return arena_printf(task->arena,
                                "on %s, persistJMSRedelivered marks each message that amqtop takes "
                                "as redelivered",
                                broker->name);
    return effects.unknown ? effects.unknown : broker_bridge(task, broker);
}

void broker_plan_header_changes(Task *task, const JmxBroker *broker)
{
    Strings changes = task_installation(task, broker->index)->xml.routing.header_changes;
    if (changes.count)
        plan_risk(task, TONE_WARNING, "headers", "The broker changes each message that is sent: %s",
                  str_join(task->arena, changes, "; "));
}

static bool knows_settings_of(Task *task, size_t broker)
{
    const BrokerXml *xml = &task_installation(task, broker)->xml;
    const char *problem = why_xml_is_unreliable(task, broker);
    if (problem)
        return TASK_FAIL(task, "amqtop cannot tell how the store is configured: %s", problem);
    Strings unknown = {0};
    add_copies(task, &unknown, xml->unknown);
    add_copies(task, &unknown, xml->routing.unknown);
    return !unknown.count ||
           TASK_FAIL(task,
                     "the activemq.xml of %s has settings that amqtop does not recognise: %s. "
                     "Check that they change neither where nor how messages are stored",
                     task_broker_name(task, broker),
                     str_join_first(task->arena, unknown, MOST_NAMED));
}

/* Other guards deal with unreachable hosts. */
static bool passes_on_reachable_hosts(Task *task, bool (*passes)(Task *task, size_t broker))
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task_host(task, i) && !passes(task, i))
            return false;
    return true;
}

static bool knows_settings(Task *task)
{
    return passes_on_reachable_hosts(task, knows_settings_of);
}

/* Describes how a start of the broker ends prepared transactions. NULL if it keeps them. */
static const char *describe_xa_purge(Task *task, size_t broker)
{
    const char *strategy = broker_xml_xa_purge(&task_installation(task, broker)->xml);
    return strategy ? arena_printf(task->arena,
                                   "%s ends every prepared XA transaction when it opens the store, "
                                   "because purgeRecoveredXATransactionStrategy is %s",
                                   task_broker_name(task, broker), strategy)
                    : NULL;
}

static bool start_keeps_prepared(Task *task, size_t broker)
{
    const char *purge = describe_xa_purge(task, broker);
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    if (!purge)
        return true;
    /* A resumed procedure passed this guard before the stop, and has an outage to end. */
    bool listed = inventory && inventory->has_transactions;
    if (!listed && !procedure_is_resumed(task))
        return TASK_FAIL(task, "%s, and no broker reports whether there are any", purge);
    if (listed && inventory->transactions.count)
        return TASK_FAIL(task,
                         "%s, and %zu are unfinished, such as %s. Let their transaction manager "
                         "finish them first, or see amqtop transactions and amqtop resolve",
                         purge, inventory->transactions.count,
                         inventory->transactions.items[0].xid);
    if (!task->confirmed_at)
        plan_note(task, TONE_WARNING, "prepared XA", "%s%s", purge,
                  listed ? ". There are none now" : "");
    return true;
}

static bool starts_keep_prepared(Task *task)
{
    return passes_on_reachable_hosts(task, start_keeps_prepared);
}

/* Why scheduled jobs would not be delivered after a takeover, or NULL. */
static const char *describe_stranded_jobs(Task *task)
{
    size_t active = broker_with_clients(&task->now);
    if (active == NO_BROKER || task->pair->single)
        return NULL;
    const BrokerXml *xml = &task_installation(task, active)->xml;
    const BrokerXml *peer = &task_installation(task, PEER_OF(task->pair, active))->xml;
    Tristate shared = scheduler_is_shared(task->now.observed);
    if (!xml->has_scheduler || (shared == YES && peer->has_scheduler))
        return NULL;

    Error earlier = task->error;
    const JmxBroker *broker = mbeans_open(task, active);
    const char *due = NULL, *jobs = NULL;
    if (!broker || !jolokia_read_next_job(broker->jolokia, broker->stats, task->arena, &due,
                                          task_timeout(task, MBEAN_LIMIT), &task->error))
        jobs = arena_printf(task->arena, "may have scheduled jobs (%s)", task->error.text);
    else if (due)
        jobs = arena_printf(task->arena, "has scheduled jobs, the next due at %.40s,", due);
    task->error = earlier;
    if (!jobs)
        return NULL;
    const char *name = task_broker_name(task, active);
    return arena_printf(task->arena,
                        "%s %s in %s, which %s %s. They are delivered only while %s is active",
                        name, jobs, xml->scheduler ? xml->scheduler : "its scheduler's store",
                        task_broker_name(task, PEER_OF(task->pair, active)),
                        shared == TRI_UNKNOWN ? "is not known to share" : "does not share", name);
}

static bool takeover_keeps_jobs(Task *task)
{
    const char *stranded = describe_stranded_jobs(task);
    return !stranded || TASK_FAIL(task,
                                  "%s. Wait until they are delivered, then give both brokers one "
                                  "schedulerDirectory on the shared filesystem",
                                  stranded);
}

void broker_warn_of_takeover(Task *task)
{
    const char *stranded = describe_stranded_jobs(task);
    if (stranded)
        plan_risk(task, TONE_CRITICAL, "scheduler", "%s", stranded);
    size_t active = broker_with_clients(&task->now);
    if (active != NO_BROKER)
        broker_warn_of_start(task, task->pair->single ? active : PEER_OF(task->pair, active));
}

void broker_warn_of_start(Task *task, size_t broker)
{
    const char *purge = describe_xa_purge(task, broker);
    if (purge)
        plan_note(task, TONE_WARNING, "prepared XA", "%s", purge);
}

/* sshd does not report its MaxSessions, so this opens the sessions and closes them again. */
static bool allows_sessions_on(Task *task, size_t broker)
{
    Shell *shells[PROCEDURE_SESSIONS] = {0};
    bool opened = true;
    for (size_t i = 0; opened && i < PROCEDURE_SESSIONS; i++) {
        shells[i] = shell_new(task->links[broker].ssh, NULL);
        opened = shell_start(shells[i], task_timeout(task, MBEAN_LIMIT), &task->error);
    }
    for (size_t i = 0; i < PROCEDURE_SESSIONS; i++)
        shell_free(shells[i]);
    return opened ||
           error_wrap(&task->error, "cannot open enough sessions on %s for a procedure: %s",
                      task_broker_name(task, broker), task->error.text);
}

/* After the confirmation some of the sessions are in use, and would be counted twice. A rollback
 * needs fewer sessions, and must be free to end an outage. */
static bool allows_sessions(Task *task)
{
    return task->confirmed_at || (procedure_is_resumed(task) && procedure_rolls_back(task)) ||
           passes_on_reachable_hosts(task, allows_sessions_on);
}

const Guard GUARD_KNOWN_SETTINGS = {"unknown-setting", GUARD_STATE, knows_settings, true};
const Guard GUARD_PREPARED_XA = {"prepared-xa", GUARD_STATE, starts_keep_prepared, true};
const Guard GUARD_SCHEDULED_JOBS = {"scheduled-jobs", GUARD_STATE, takeover_keeps_jobs, true};
const Guard GUARD_SESSIONS = {"sessions", GUARD_ABILITY, allows_sessions, false};
