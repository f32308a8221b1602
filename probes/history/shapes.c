/* A field is stored under its member's name, and an enum under these words. Stored names never
 * change: if a member is renamed, give its row the old name with NAMED(). */
#include "probes/history/shapes.h"

#include "probes/base/str.h"
#include "probes/model/snapshot.h"

#define WORDS_BY(linkage, words, function, last, otherwise) \
    static const char *words##_name(unsigned value)         \
    {                                                       \
        return function(value);                             \
    }                                                       \
    linkage const Words words = {words##_name, (last) + 1, (otherwise)}

#define WORDS(linkage, words, otherwise, ...)                 \
    static const char *const words##_NAMES[] = {__VA_ARGS__}; \
    static const char *words##_name(unsigned value)           \
    {                                                         \
        return words##_NAMES[value];                          \
    }                                                         \
    linkage const Words words = {words##_name, COUNT_OF(words##_NAMES), (otherwise)}

WORDS_BY(, ROLE_WORDS, role_name, ROLE_DOWN, ROLE_UNKNOWN);
WORDS_BY(, VERDICT_WORDS, verdict_name, VERDICT_NO_ACTIVE, VERDICT_UNKNOWN);
WORDS_BY(, EVENT_WORDS, event_kind_name, EVENT_KINDS - 1, EVENT_KINDS);
WORDS_BY(static, SEVERITY_WORDS, severity_name, SEVERITY_CRITICAL, SEVERITY_WARNING);
WORDS_BY(static, CHANGE_WORDS, change_name, CHANGE_GONE, CHANGE_UNKNOWN);
WORDS_BY(static, OUTCOME_WORDS, outcome_name, OUTCOME_NOT_CHECKED, OUTCOME_NOT_CHECKED);
WORDS(, SOURCE_WORDS,
      FROM_AMQTOP, [FROM_LOG] = "log", [FROM_KERNEL] = "kernel", [FROM_AMQTOP] = "amqtop");
WORDS(static, SEEN_WORDS, UNSEEN, [NO] = "no", [YES] = "yes");
WORDS(static, TONE_WORDS, TONE_UNKNOWN, [TONE_PLAIN] = "plain", [TONE_GOOD] = "good",
      [TONE_WARNING] = "warning", [TONE_CRITICAL] = "critical", [TONE_UNKNOWN] = "unknown");
WORDS(static, PRODUCT_WORDS,
      PRODUCT_NONE, [PRODUCT_CLASSIC] = "classic", [PRODUCT_ARTEMIS] = "artemis");
WORDS(static, DESTINATION_WORDS,
      DESTINATION_QUEUE, [DESTINATION_QUEUE] = "queue", [DESTINATION_TOPIC] = "topic");
WORDS(static, STORE_WORDS, STORE_KAHADB, [STORE_KAHADB] = "kahadb", [STORE_FILTERED] = "filtered",
      [STORE_CATCH_ALL] = "catch-all", [STORE_PER_DESTINATION] = "per-destination",
      [STORE_TRANSACTIONS] = "transactions", [STORE_SCHEDULER] = "scheduler");
WORDS(static, RECOVERY_WORDS, RECOVERY_ADVANCING, [RECOVERY_ADVANCING] = "advancing",
      [RECOVERY_STALLED] = "stalled", [RECOVERY_FAILED] = "failed");

unsigned words_value(const Words *words, const char *name)
{
    for (unsigned value = 0; name && value < words->count; value++)
        if (str_equal(words->name(value), name))
            return value;
    return words->otherwise;
}

/* Each gives a row for a member of the struct `OF`. */
/* clang-format off */
#define KIND_OF(member) \
    _Generic(((OF *)0)->member, Number: FIELD_NUMBER, double: FIELD_REAL, bool: FIELD_FLAG, \
             const char *: FIELD_TEXT)
#define NAMED(name, member, ...) {name, offsetof(OF, member), .kind = __VA_ARGS__}
#define VALUE(member)        NAMED(#member, member, KIND_OF(member))
#define NAME(member)         NAMED(#member, member, FIELD_NAME)
#define INSTANT(member)      NAMED(#member, member, FIELD_INSTANT)
#define BROKER_INDEX(member) NAMED(#member, member, FIELD_BROKER)
#define WORD(member, list)   NAMED(#member, member, FIELD_WORD, .words = &(list))
#define PART(member, of)     NAMED(#member, member, FIELD_INLINE, .shape = &(of), .count = 1)
#define POINTER(member, of)  NAMED(#member, member, FIELD_POINTER, .shape = &(of), .count = 1)
#define OPTIONAL(member, of) NAMED(#member, member, FIELD_OPTIONAL, .shape = &(of))
#define LIST(member, of)     NAMED(#member, member, FIELD_ARRAY, .shape = &(of))
#define TREND(member)        NAMED(#member ".spans", member, FIELD_SPANS, .detail = true), \
                             NAMED(#member ".rates", member, FIELD_RATES, .detail = true)
#define SAYS(name, source)   NAMED(name, evidence[source], FIELD_INLINE, .shape = &EVIDENCE, .count = 1)
/* clang-format on */

#define SHAPE(shape, ...)                                           \
    const Shape shape = {sizeof(OF), (const Member[]){__VA_ARGS__}, \
                         COUNT_OF(((const Member[]){__VA_ARGS__}))}

typedef struct {
    const char *text;
} String;

#define OF String
static SHAPE(STRING, NAME(text));
#undef OF

#define OF Reading
static SHAPE(READING, INSTANT(asked), INSTANT(answered));
#undef OF

#define OF Pulse
static SHAPE(PULSE, PART(reading, READING), WORD(product, PRODUCT_WORDS), VALUE(mbean), VALUE(name),
             VALUE(broker_id), VALUE(version), WORD(slave, SEEN_WORDS), VALUE(store_open),
             VALUE(jvm), VALUE(jvm_pid), VALUE(jvm_started_at), VALUE(uptime_ms),
             LIST(transports, STRING), VALUE(connections), VALUE(enqueued), VALUE(dequeued),
             VALUE(store_percent), VALUE(memory_percent), VALUE(temp_percent), VALUE(store_limit),
             VALUE(memory_limit), VALUE(temp_limit), VALUE(heap_used), VALUE(heap_max),
             INSTANT(serving_since));
#undef OF

#define OF Destination
static SHAPE(DESTINATION, WORD(kind, DESTINATION_WORDS), NAME(name),
             NAMED("mbean", mbean, FIELD_TEXT, .detail = true), VALUE(depth), VALUE(enqueued),
             VALUE(dequeued), VALUE(in_flight), VALUE(expired), VALUE(consumers), VALUE(producers),
             VALUE(memory_percent), WORD(paused, SEEN_WORDS), WORD(flow_control, SEEN_WORDS),
             VALUE(dlq_flag), VALUE(dlq_name), VALUE(advisory), VALUE(stored_bytes),
             VALUE(blocked_sends), VALUE(duplicates), TREND(in), TREND(out), TREND(growth));
#undef OF

#define OF Subscription
static SHAPE(SUBSCRIPTION, NAME(client_id), NAME(name), VALUE(topic), VALUE(selector),
             WORD(online, SEEN_WORDS), VALUE(pending), VALUE(in_flight), VALUE(enqueued),
             VALUE(dequeued), VALUE(dispatched), TREND(growth));
#undef OF

#define OF Transaction
static SHAPE(TRANSACTION, NAME(xid), VALUE(recovered));
#undef OF

#define OF Collision
static SHAPE(COLLISION, NAME(hidden), NAME(shared_name));
#undef OF

#define OF StoreBean
static SHAPE(STORE_BEAN, NAME(path), VALUE(journal_files), VALUE(bytes));
#undef OF

#define OF Inventory
static SHAPE(INVENTORY, PART(reading, READING), VALUE(broker_id), LIST(stores, STORE_BEAN),
             LIST(transactions, TRANSACTION), LIST(collisions, COLLISION), VALUE(has_destinations),
             VALUE(has_subscriptions), VALUE(has_stores), VALUE(has_transactions), VALUE(caveat),
             VALUE(hidden_queues), VALUE(gc_ms), INSTANT(census_at), TREND(in), TREND(out));
#undef OF

#define OF Store
static SHAPE(STORE, WORD(kind, STORE_WORDS), BROKER_INDEX(broker), NAME(directory), NAME(path),
             VALUE(filter), NAME(label), VALUE(journal_files), VALUE(used_bytes),
             VALUE(apparent_bytes), VALUE(index_bytes), INSTANT(measured_at),
             VALUE(measured_by_broker), TREND(growth), VALUE(destinations), VALUE(messages));
#undef OF

#define OF Store
static SHAPE(STORE_NAME, BROKER_INDEX(broker), NAME(directory));
#undef OF

#define OF DestinationRow
static SHAPE(DESTINATION_ROW, BROKER_INDEX(broker), POINTER(destination, DESTINATION), VALUE(dlq),
             NAMED("store", store, FIELD_OPTIONAL, .shape = &STORE_NAME, .detail = true),
             VALUE(store_ambiguous));
#undef OF

#define OF SubscriptionRow
static SHAPE(SUBSCRIPTION_ROW, BROKER_INDEX(broker), POINTER(subscription, SUBSCRIPTION));
#undef OF

#define OF ListState
static SHAPE(LIST_STATE, VALUE(known), INSTANT(read_at), INSTANT(stale_at), VALUE(note));
#undef OF

#define OF Catalog
static SHAPE(CATALOG, LIST(destinations, DESTINATION_ROW), LIST(subscriptions, SUBSCRIPTION_ROW),
             LIST(stores, STORE), PART(destinations_state, LIST_STATE),
             PART(subscriptions_state, LIST_STATE), PART(stores_state, LIST_STATE),
             OPTIONAL(inventories[0], INVENTORY), OPTIONAL(inventories[1], INVENTORY),
             VALUE(both_brokers));
#undef OF

#define OF Finding
static SHAPE(FINDING, NAME(id), NAME(subject), WORD(severity, SEVERITY_WORDS), NAME(summary),
             LIST(evidence, STRING), VALUE(cause), VALUE(advice), VALUE(measure),
             WORD(change, CHANGE_WORDS), VALUE(muted_because), INSTANT(muted_until));
#undef OF

#define OF CheckResult
static SHAPE(CHECK, NAME(id), WORD(outcome, OUTCOME_WORDS), VALUE(gap), VALUE(blind));
#undef OF

#define OF Idleness
static SHAPE(IDLENESS, NAME(client_id), NAME(name), VALUE(offline_since), VALUE(unacked_since),
             VALUE(dequeued), VALUE(pending), VALUE(dispatched), WORD(orphaned, SEEN_WORDS));
#undef OF

#define OF Review
SHAPE(REVIEW_SHAPE, INSTANT(at), LIST(findings, FINDING), LIST(gone, FINDING),
      LIST(unseen, FINDING), LIST(checks, CHECK), VALUE(compared_with),
      LIST(subscriptions, IDLENESS), VALUE(broker_id), VALUE(subscriptions_at));
#undef OF

#define OF Recovery
static SHAPE(RECOVERY, WORD(state, RECOVERY_WORDS), NAME(phase), VALUE(store), VALUE(store_number),
             VALUE(stores), VALUE(percent), VALUE(bytes_done), VALUE(bytes_total), TREND(rate),
             VALUE(eta), VALUE(elapsed), LIST(evidence, STRING));
#undef OF

#define OF WayOut
static SHAPE(WAY_OUT, NAME(title), NAME(loss), NAME(how));
#undef OF

#define OF Diagnosis
static SHAPE(DIAGNOSIS, NAME(cause), NAME(summary), VALUE(quote), VALUE(at), VALUE(attempts),
             VALUE(crash_loop), LIST(ways_out, WAY_OUT));
#undef OF

#define OF StoreIo
static SHAPE(STORE_IO, VALUE(source), VALUE(read_ms), VALUE(write_ms), TREND(read_rate),
             TREND(write_rate));
#undef OF

#define OF Evidence
static SHAPE(EVIDENCE, VALUE(text), WORD(tone, TONE_WORDS));
#undef OF

#define OF Whereabouts
static SHAPE(WHEREABOUTS, VALUE(base), VALUE(config), VALUE(store), VALUE(log), VALUE(start),
             VALUE(origin));
#undef OF

#define OF Filesystem
static SHAPE(FILESYSTEM, VALUE(type), VALUE(source), VALUE(point), VALUE(options),
             VALUE(total_bytes), VALUE(free_bytes));
#undef OF

#define OF Unit
static SHAPE(UNIT, NAME(name), VALUE(load_state), NAME(state), VALUE(sub_state), VALUE(result),
             VALUE(file_state), VALUE(restarts), VALUE(held));
#undef OF

#define OF Broker
static SHAPE(BROKER, NAME(name), WORD(role, ROLE_WORDS), NAME(why), VALUE(pid), VALUE(holder),
             VALUE(owns_lock), VALUE(clients), SAYS("evidence.ssh", EVIDENCE_SSH),
             SAYS("evidence.process", EVIDENCE_PROCESS), SAYS("evidence.lock", EVIDENCE_LOCK),
             SAYS("evidence.port", EVIDENCE_PORT), SAYS("evidence.jolokia", EVIDENCE_JOLOKIA),
             SAYS("evidence.store", EVIDENCE_STORE), SAYS("evidence.log", EVIDENCE_LOG),
             PART(whereabouts, WHEREABOUTS), PART(filesystem, FILESYSTEM), OPTIONAL(pulse, PULSE),
             OPTIONAL(recovery, RECOVERY), OPTIONAL(diagnosis, DIAGNOSIS), PART(io, STORE_IO),
             SAYS("evidence.unit", EVIDENCE_UNIT), OPTIONAL(unit, UNIT));
#undef OF

#define OF LockState
static SHAPE(LOCK, VALUE(known), VALUE(inferred), VALUE(acquired_at));
#undef OF

#define OF ProcedureMark
static SHAPE(PROCEDURE_MARK, NAME(name), VALUE(command), VALUE(rollback), VALUE(by),
             VALUE(started_at), VALUE(updated_at), VALUE(step), VALUE(steps), VALUE(title),
             VALUE(problem), VALUE(running));
#undef OF

#define OF HoldMark
static SHAPE(HOLD_MARK, NAME(broker), VALUE(by), VALUE(reason), VALUE(since), VALUE(means),
             WORD(outlasts_reboot, SEEN_WORDS));
#undef OF

#define OF ContestedMark
static SHAPE(CONTESTED_MARK, VALUE(by), VALUE(since), VALUE(survivor), VALUE(loser));
#undef OF

#define OF Marks
static SHAPE(MARKS, VALUE(known), LIST(procedures, PROCEDURE_MARK), LIST(holds, HOLD_MARK),
             OPTIONAL(contested, CONTESTED_MARK), VALUE(repaired_at));
#undef OF

#define OF Timeline
static SHAPE(TIMELINE, VALUE(hosts[0].reaches_back), VALUE(hosts[0].skew), VALUE(hosts[0].note),
             VALUE(hosts[1].reaches_back), VALUE(hosts[1].skew), VALUE(hosts[1].note),
             VALUE(comparable));
#undef OF

#define OF Snapshot
SHAPE(SNAPSHOT_SHAPE, NAME(pair), INSTANT(at), INSTANT(wall_at), WORD(verdict, VERDICT_WORDS),
      NAME(reason), WORD(contested, SEEN_WORDS), PART(marks, MARKS), PART(lock, LOCK),
      NAMED("brokers", brokers, FIELD_INLINE, .shape = &BROKER, .count = PAIR_SIZE),
      POINTER(catalog, CATALOG), OPTIONAL(timeline, TIMELINE),
      NAMED("review", review, FIELD_OPTIONAL, .shape = &REVIEW_SHAPE, .detail = true),
      VALUE(settled));
#undef OF
