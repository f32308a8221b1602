/* The strings in this file are stored in every user's history and bundles, so they never change.
 * The C members and constants beside them may be renamed freely. */
#include "probes/history/schema_tables.h"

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
WORDS(static, TRISTATE_WORDS, TRI_UNKNOWN, [NO] = "no", [YES] = "yes");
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

/* Each gives a row for a member of the struct `OF`. */
/* clang-format off */
#define KIND_OF(member) \
    _Generic(((OF *)0)->member, Number: FIELD_NUMBER, double: FIELD_REAL, bool: FIELD_FLAG, \
             const char *: FIELD_TEXT)
#define FIELD(name, member, ...)   {name, offsetof(OF, member), .kind = __VA_ARGS__}
#define VALUE(name, member)        FIELD(name, member, KIND_OF(member))
#define NAME(name, member)         FIELD(name, member, FIELD_NAME)
#define INSTANT(name, member)      FIELD(name, member, FIELD_INSTANT)
#define BROKER_INDEX(name, member) FIELD(name, member, FIELD_BROKER)
#define WORD(name, member, list)   FIELD(name, member, FIELD_WORD, .words = &(list))
#define PART(name, member, of)     FIELD(name, member, FIELD_INLINE, .shape = &(of), .count = 1)
#define POINTER(name, member, of)  FIELD(name, member, FIELD_POINTER, .shape = &(of), .count = 1)
#define OPTIONAL(name, member, of) FIELD(name, member, FIELD_OPTIONAL, .shape = &(of))
#define LIST(name, member, of)     FIELD(name, member, FIELD_ARRAY, .shape = &(of))
#define TREND(name, member)        FIELD(name ".spans", member, FIELD_SPANS, .detail = true), \
                                   FIELD(name ".rates", member, FIELD_RATES, .detail = true)
/* clang-format on */

#define SHAPE(shape, ...)                                           \
    const Shape shape = {sizeof(OF), (const Member[]){__VA_ARGS__}, \
                         COUNT_OF(((const Member[]){__VA_ARGS__}))}

typedef struct {
    const char *text;
} String;

#define OF String
static SHAPE(STRING, NAME("text", text));
#undef OF

#define OF Reading
static SHAPE(READING, INSTANT("asked", asked), INSTANT("answered", answered));
#undef OF

#define OF BrokerStats
static SHAPE(BROKER_STATS, PART("reading", reading, READING),
             WORD("product", product, PRODUCT_WORDS), VALUE("mbean", mbean), VALUE("name", name),
             VALUE("broker_id", broker_id), VALUE("version", version),
             WORD("slave", slave, TRISTATE_WORDS), VALUE("store_open", store_open),
             VALUE("jvm", jvm), VALUE("jvm_pid", jvm_pid), VALUE("jvm_started_at", jvm_started_at),
             VALUE("uptime_ms", uptime_ms), LIST("transports", transports, STRING),
             VALUE("connections", connections), VALUE("enqueued", enqueued),
             VALUE("dequeued", dequeued), VALUE("store_percent", store_percent),
             VALUE("memory_percent", memory_percent), VALUE("temp_percent", temp_percent),
             VALUE("store_limit", store_limit), VALUE("memory_limit", memory_limit),
             VALUE("temp_limit", temp_limit), VALUE("heap_used", heap_used),
             VALUE("heap_max", heap_max), INSTANT("serving_since", active_since));
#undef OF

#define OF Destination
static SHAPE(DESTINATION, WORD("kind", kind, DESTINATION_WORDS), NAME("name", name),
             FIELD("mbean", mbean, FIELD_TEXT, .detail = true), VALUE("depth", depth),
             VALUE("enqueued", enqueued), VALUE("dequeued", dequeued),
             VALUE("in_flight", in_flight), VALUE("expired", expired),
             VALUE("consumers", consumers), VALUE("producers", producers),
             VALUE("memory_percent", memory_percent), WORD("paused", paused, TRISTATE_WORDS),
             WORD("flow_control", flow_control, TRISTATE_WORDS), VALUE("dlq_flag", dlq_flag),
             VALUE("dlq_name", dlq_name), VALUE("advisory", advisory),
             VALUE("stored_bytes", stored_bytes), VALUE("blocked_sends", blocked_sends),
             VALUE("duplicates", duplicates), TREND("in", in), TREND("out", out),
             TREND("growth", growth));
#undef OF

#define OF Subscription
static SHAPE(SUBSCRIPTION, NAME("client_id", client_id), NAME("name", name), VALUE("topic", topic),
             VALUE("selector", selector), WORD("online", online, TRISTATE_WORDS),
             VALUE("pending", pending), VALUE("in_flight", in_flight), VALUE("enqueued", enqueued),
             VALUE("dequeued", dequeued), VALUE("dispatched", dispatched), TREND("growth", growth));
#undef OF

#define OF XaTransaction
static SHAPE(TRANSACTION, NAME("xid", xid), VALUE("recovered", recovered));
#undef OF

#define OF NameCollision
static SHAPE(COLLISION, NAME("hidden", hidden), NAME("shared_name", shared_name));
#undef OF

#define OF StoreBean
static SHAPE(STORE_BEAN, NAME("path", path), VALUE("journal_files", journal_files),
             VALUE("bytes", bytes));
#undef OF

#define OF Inventory
static SHAPE(INVENTORY, PART("reading", reading, READING), VALUE("broker_id", broker_id),
             LIST("stores", stores, STORE_BEAN), LIST("transactions", transactions, TRANSACTION),
             LIST("collisions", collisions, COLLISION), VALUE("has_destinations", has_destinations),
             VALUE("has_subscriptions", has_subscriptions), VALUE("has_stores", has_stores),
             VALUE("has_transactions", has_transactions), VALUE("caveat", caveat),
             VALUE("hidden_queues", hidden_queues), VALUE("gc_ms", gc_ms),
             INSTANT("census_at", hidden_counted_at), TREND("in", in), TREND("out", out));
#undef OF

#define OF Store
static SHAPE(STORE, WORD("kind", kind, STORE_WORDS), BROKER_INDEX("broker", broker),
             NAME("directory", directory), NAME("path", path), VALUE("filter", filter),
             NAME("label", label), VALUE("journal_files", journal_files),
             VALUE("used_bytes", used_bytes), VALUE("apparent_bytes", apparent_bytes),
             VALUE("index_bytes", index_bytes), INSTANT("measured_at", measured_at),
             VALUE("measured_by_broker", measured_by_broker), TREND("growth", growth),
             VALUE("destinations", destinations), VALUE("messages", messages));
#undef OF

#define OF Store
static SHAPE(STORE_NAME, BROKER_INDEX("broker", broker), NAME("directory", directory));
#undef OF

#define OF DestinationRow
static SHAPE(DESTINATION_ROW, BROKER_INDEX("broker", broker),
             POINTER("destination", destination, DESTINATION), VALUE("dlq", dlq),
             FIELD("store", store, FIELD_OPTIONAL, .shape = &STORE_NAME, .detail = true),
             VALUE("store_ambiguous", store_ambiguous));
#undef OF

#define OF SubscriptionRow
static SHAPE(SUBSCRIPTION_ROW, BROKER_INDEX("broker", broker),
             POINTER("subscription", subscription, SUBSCRIPTION));
#undef OF

#define OF ListState
static SHAPE(LIST_STATE, VALUE("known", known), INSTANT("read_at", read_at),
             INSTANT("stale_at", stale_at), VALUE("note", note));
#undef OF

#define OF Catalog
static SHAPE(CATALOG, LIST("destinations", destinations, DESTINATION_ROW),
             LIST("subscriptions", subscriptions, SUBSCRIPTION_ROW), LIST("stores", stores, STORE),
             PART("destinations_state", destinations_state, LIST_STATE),
             PART("subscriptions_state", subscriptions_state, LIST_STATE),
             PART("stores_state", stores_state, LIST_STATE),
             OPTIONAL("inventories[0]", inventories[0], INVENTORY),
             OPTIONAL("inventories[1]", inventories[1], INVENTORY),
             VALUE("both_brokers", both_brokers));
#undef OF

#define OF Finding
static SHAPE(FINDING, NAME("id", id), NAME("subject", subject),
             WORD("severity", severity, SEVERITY_WORDS), NAME("summary", summary),
             LIST("evidence", evidence, STRING), VALUE("cause", cause), VALUE("advice", advice),
             VALUE("measure", measure), WORD("change", change, CHANGE_WORDS),
             VALUE("muted_because", muted_because), INSTANT("muted_until", muted_until));
#undef OF

#define OF CheckResult
static SHAPE(CHECK, NAME("id", id), WORD("outcome", outcome, OUTCOME_WORDS), VALUE("gap", gap),
             VALUE("blind", lacks_access));
#undef OF

#define OF Idleness
static SHAPE(IDLENESS, NAME("client_id", client_id), NAME("name", name),
             VALUE("offline_since", offline_since), VALUE("unacked_since", unacked_since),
             VALUE("dequeued", dequeued), VALUE("pending", pending),
             VALUE("dispatched", dispatched), WORD("orphaned", orphaned, TRISTATE_WORDS));
#undef OF

#define OF Review
SHAPE(REVIEW_SHAPE, INSTANT("at", at), LIST("findings", findings, FINDING),
      LIST("gone", gone, FINDING), LIST("unseen", unchecked, FINDING),
      LIST("checks", checks, CHECK), VALUE("compared_with", compared_with),
      LIST("subscriptions", subscriptions, IDLENESS), VALUE("broker_id", broker_id),
      VALUE("subscriptions_at", subscriptions_at));
#undef OF

#define OF Recovery
static SHAPE(RECOVERY, WORD("state", state, RECOVERY_WORDS), NAME("phase", phase),
             VALUE("store", store), VALUE("store_number", store_number), VALUE("stores", stores),
             VALUE("percent", percent), VALUE("bytes_done", bytes_done),
             VALUE("bytes_total", bytes_total), TREND("rate", rate), VALUE("eta", eta),
             VALUE("elapsed", elapsed), LIST("evidence", evidence, STRING));
#undef OF

#define OF RecoveryOption
static SHAPE(RECOVERY_OPTION, NAME("title", title), NAME("loss", loss), NAME("how", instructions));
#undef OF

#define OF Diagnosis
static SHAPE(DIAGNOSIS, NAME("cause", cause), NAME("summary", summary), VALUE("quote", quote),
             VALUE("at", at), VALUE("attempts", attempts), VALUE("crash_loop", crash_loop),
             LIST("ways_out", recovery_options, RECOVERY_OPTION));
#undef OF

#define OF StoreIo
static SHAPE(STORE_IO, VALUE("source", source), VALUE("read_ms", read_ms),
             VALUE("write_ms", write_ms), TREND("read_rate", read_rate),
             TREND("write_rate", write_rate));
#undef OF

#define OF Evidence
static SHAPE(EVIDENCE, VALUE("text", text), WORD("tone", tone, TONE_WORDS));
#undef OF

#define OF BrokerPaths
static SHAPE(BROKER_PATHS, VALUE("base", base), VALUE("config", config), VALUE("store", store),
             VALUE("log", log), VALUE("start", start), VALUE("origin", origin));
#undef OF

#define OF Filesystem
static SHAPE(FILESYSTEM, VALUE("type", type), VALUE("source", source), VALUE("point", point),
             VALUE("options", options), VALUE("total_bytes", total_bytes),
             VALUE("free_bytes", free_bytes));
#undef OF

#define OF SystemdUnit
static SHAPE(UNIT, NAME("name", name), VALUE("load_state", load_state), NAME("state", state),
             VALUE("sub_state", sub_state), VALUE("result", result),
             VALUE("file_state", file_state), VALUE("restarts", restarts), VALUE("held", held));
#undef OF

#define OF Broker
static SHAPE(BROKER, NAME("name", name), WORD("role", role, ROLE_WORDS), NAME("why", why),
             VALUE("pid", pid), VALUE("holder", has_store_open), VALUE("owns_lock", owns_lock),
             VALUE("clients", clients), PART("evidence.ssh", evidence[EVIDENCE_SSH], EVIDENCE),
             PART("evidence.process", evidence[EVIDENCE_PROCESS], EVIDENCE),
             PART("evidence.lock", evidence[EVIDENCE_LOCK], EVIDENCE),
             PART("evidence.port", evidence[EVIDENCE_PORT], EVIDENCE),
             PART("evidence.jolokia", evidence[EVIDENCE_JOLOKIA], EVIDENCE),
             PART("evidence.store", evidence[EVIDENCE_STORE], EVIDENCE),
             PART("evidence.log", evidence[EVIDENCE_LOG], EVIDENCE),
             PART("whereabouts", paths, BROKER_PATHS), PART("filesystem", filesystem, FILESYSTEM),
             OPTIONAL("pulse", stats, BROKER_STATS), OPTIONAL("recovery", recovery, RECOVERY),
             OPTIONAL("diagnosis", diagnosis, DIAGNOSIS), PART("io", io, STORE_IO),
             PART("evidence.unit", evidence[EVIDENCE_UNIT], EVIDENCE),
             OPTIONAL("unit", unit, UNIT));
#undef OF

#define OF LockState
static SHAPE(LOCK, VALUE("known", known), VALUE("inferred", inferred),
             VALUE("acquired_at", acquired_at));
#undef OF

#define OF ProcedureMarker
static SHAPE(PROCEDURE_MARKER, NAME("name", name), VALUE("command", command),
             VALUE("rollback", rollback), VALUE("by", by), VALUE("started_at", started_at),
             VALUE("updated_at", updated_at), VALUE("step", step), VALUE("steps", steps),
             VALUE("title", title), VALUE("problem", problem), VALUE("running", running));
#undef OF

#define OF HoldMarker
static SHAPE(HOLD_MARKER, NAME("broker", broker), VALUE("by", by), VALUE("reason", reason),
             VALUE("since", since), VALUE("means", method),
             WORD("outlasts_reboot", survives_reboot, TRISTATE_WORDS));
#undef OF

#define OF ContestedMarker
static SHAPE(CONTESTED_MARKER, VALUE("by", by), VALUE("since", since), VALUE("survivor", survivor),
             VALUE("loser", loser));
#undef OF

#define OF Markers
static SHAPE(MARKS, VALUE("known", known), LIST("procedures", procedures, PROCEDURE_MARKER),
             LIST("holds", holds, HOLD_MARKER), OPTIONAL("contested", contested, CONTESTED_MARKER),
             VALUE("repaired_at", repaired_at));
#undef OF

#define OF Timeline
static SHAPE(TIMELINE, VALUE("hosts[0].reaches_back", hosts[0].covered_since),
             VALUE("hosts[0].skew", hosts[0].skew), VALUE("hosts[0].note", hosts[0].note),
             VALUE("hosts[1].reaches_back", hosts[1].covered_since),
             VALUE("hosts[1].skew", hosts[1].skew), VALUE("hosts[1].note", hosts[1].note),
             VALUE("comparable", comparable));
#undef OF

#define OF Snapshot
SHAPE(SNAPSHOT_SHAPE, NAME("pair", pair), INSTANT("at", at), INSTANT("wall_at", wall_at),
      WORD("verdict", verdict, VERDICT_WORDS), NAME("reason", reason),
      WORD("contested", contested, TRISTATE_WORDS), PART("marks", markers, MARKS),
      PART("lock", lock, LOCK),
      FIELD("brokers", brokers, FIELD_INLINE, .shape = &BROKER, .count = PAIR_SIZE),
      POINTER("catalog", catalog, CATALOG), OPTIONAL("timeline", timeline, TIMELINE),
      FIELD("review", review, FIELD_OPTIONAL, .shape = &REVIEW_SHAPE, .detail = true),
      VALUE("settled", settled));
#undef OF
