/* The strings in this file are stored in every user's history and bundles, so they never change.
 * The C members and constants beside them may be renamed freely. */
#include "probes/history/schema_tables.h"

#include "probes/history/changes.h"
#include "probes/model/snapshot.h"

#define ENUM_NAMED_BY(linkage, names, function, last, if_unknown) \
    static const char *names##_name(unsigned value)               \
    {                                                             \
        return function(value);                                   \
    }                                                             \
    linkage const EnumNames names = {names##_name, (last) + 1, (if_unknown)}

#define ENUM_NAMES(linkage, names, if_unknown, ...)           \
    static const char *const names##_NAMES[] = {__VA_ARGS__}; \
    static const char *names##_name(unsigned value)           \
    {                                                         \
        return names##_NAMES[value];                          \
    }                                                         \
    linkage const EnumNames names = {names##_name, COUNT_OF(names##_NAMES), (if_unknown)}

ENUM_NAMED_BY(, ROLES, role_name, ROLE_DOWN, ROLE_UNKNOWN);
ENUM_NAMED_BY(, VERDICTS, verdict_name, VERDICT_SINGLE, VERDICT_UNKNOWN);
ENUM_NAMED_BY(, EVENT_KIND_NAMES, event_kind_name, EVENT_KINDS - 1, EVENT_KINDS);
ENUM_NAMED_BY(static, SEVERITIES, severity_name, SEVERITY_CRITICAL, SEVERITY_WARNING);
ENUM_NAMED_BY(static, CHANGES, change_name, CHANGE_GONE, CHANGE_UNKNOWN);
ENUM_NAMED_BY(static, OUTCOMES, outcome_name, OUTCOME_NOT_CHECKED, OUTCOME_NOT_CHECKED);
ENUM_NAMES(, EVENT_SOURCES,
           FROM_AMQTOP, [FROM_LOG] = "log", [FROM_KERNEL] = "kernel", [FROM_AMQTOP] = "amqtop");
ENUM_NAMES(static, TRISTATES, TRI_UNKNOWN, [NO] = "no", [YES] = "yes");
ENUM_NAMES(static, TONES, TONE_UNKNOWN, [TONE_PLAIN] = "plain", [TONE_GOOD] = "good",
           [TONE_WARNING] = "warning", [TONE_CRITICAL] = "critical", [TONE_UNKNOWN] = "unknown");
ENUM_NAMES(static, PRODUCTS,
           PRODUCT_NONE, [PRODUCT_CLASSIC] = "classic", [PRODUCT_ARTEMIS] = "artemis");
ENUM_NAMES(static, DESTINATION_KINDS,
           DESTINATION_QUEUE, [DESTINATION_QUEUE] = "queue", [DESTINATION_TOPIC] = "topic");
ENUM_NAMES(static, STORE_KINDS,
           STORE_KAHADB, [STORE_KAHADB] = "kahadb", [STORE_FILTERED] = "filtered",
           [STORE_CATCH_ALL] = "catch-all", [STORE_PER_DESTINATION] = "per-destination",
           [STORE_TRANSACTIONS] = "transactions", [STORE_SCHEDULER] = "scheduler");
ENUM_NAMES(static, RECOVERY_STATES, RECOVERY_ADVANCING, [RECOVERY_ADVANCING] = "advancing",
           [RECOVERY_STALLED] = "stalled", [RECOVERY_FAILED] = "failed");

/* Each macro makes a SchemaField for a member of the struct `OF`. */
/* clang-format off */
#define KIND_OF(member) \
    _Generic(((OF *)0)->member, Number: FIELD_NUMBER, double: FIELD_REAL, bool: FIELD_FLAG, \
             const char *: FIELD_TEXT)
#define FIELD(name, member, ...)   {name, offsetof(OF, member), .kind = __VA_ARGS__}
#define VALUE(name, member)        FIELD(name, member, KIND_OF(member))
#define NAME(name, member)         FIELD(name, member, FIELD_NAME)
#define INSTANT(name, member)      FIELD(name, member, FIELD_INSTANT)
#define BROKER_INDEX(name, member) FIELD(name, member, FIELD_BROKER)
#define ENUM(name, member, list)   FIELD(name, member, FIELD_ENUM, .names = &(list))
#define PART(name, member, of)     FIELD(name, member, FIELD_INLINE, .schema = &(of), .count = 1)
#define POINTER(name, member, of)  FIELD(name, member, FIELD_POINTER, .schema = &(of), .count = 1)
#define OPTIONAL(name, member, of) FIELD(name, member, FIELD_OPTIONAL, .schema = &(of))
#define LIST(name, member, of)     FIELD(name, member, FIELD_ARRAY, .schema = &(of))
#define TREND(name, member)        FIELD(name ".spans", member, FIELD_SPANS, .scope = DECODE_ALL), \
                                   FIELD(name ".rates", member, FIELD_RATES, .scope = DECODE_ALL)
/* clang-format on */

#define SCHEMA(schema, ...)                                                \
    const Schema schema = {sizeof(OF), (const SchemaField[]){__VA_ARGS__}, \
                           COUNT_OF(((const SchemaField[]){__VA_ARGS__}))}

typedef struct {
    const char *text;
} String;

#define OF String
static SCHEMA(STRING, NAME("text", text));
#undef OF

#define OF Reading
static SCHEMA(READING, INSTANT("asked", asked), INSTANT("answered", answered));
#undef OF

#define OF BrokerStats
static SCHEMA(BROKER_STATS, PART("reading", reading, READING), ENUM("product", product, PRODUCTS),
              VALUE("mbean", mbean), VALUE("name", name), VALUE("broker_id", broker_id),
              VALUE("version", version), ENUM("slave", slave, TRISTATES),
              VALUE("store_open", store_open), VALUE("jvm", jvm), VALUE("jvm_pid", jvm_pid),
              VALUE("jvm_started_at", jvm_started_at), VALUE("uptime_ms", uptime_ms),
              LIST("transports", transports, STRING), VALUE("connections", connections),
              VALUE("enqueued", enqueued), VALUE("dequeued", dequeued),
              VALUE("store_percent", store_percent), VALUE("memory_percent", memory_percent),
              VALUE("temp_percent", temp_percent), VALUE("store_limit", store_limit),
              VALUE("memory_limit", memory_limit), VALUE("temp_limit", temp_limit),
              VALUE("heap_used", heap_used), VALUE("heap_max", heap_max),
              INSTANT("serving_since", active_since));
#undef OF

#define OF Destination
static SCHEMA(
    DESTINATION, ENUM("kind", kind, DESTINATION_KINDS), NAME("name", name),
    FIELD("mbean", mbean, FIELD_TEMPLATE, .name_offset = offsetof(OF, name), .scope = DECODE_ALL),
    VALUE("depth", depth), VALUE("enqueued", enqueued), VALUE("dequeued", dequeued),
    VALUE("in_flight", in_flight), VALUE("expired", expired), VALUE("consumers", consumers),
    VALUE("producers", producers), VALUE("memory_percent", memory_percent),
    ENUM("paused", paused, TRISTATES), ENUM("flow_control", flow_control, TRISTATES),
    VALUE("dlq_flag", dlq_flag), VALUE("dlq_name", dlq_name), VALUE("advisory", advisory),
    VALUE("stored_bytes", stored_bytes), VALUE("blocked_sends", blocked_sends),
    VALUE("duplicates", duplicates), TREND("in", in), TREND("out", out), TREND("growth", growth));
#undef OF

#define OF Subscription
static SCHEMA(SUBSCRIPTION, NAME("client_id", client_id), NAME("name", name), VALUE("topic", topic),
              VALUE("selector", selector), ENUM("online", online, TRISTATES),
              VALUE("pending", pending), VALUE("in_flight", in_flight), VALUE("enqueued", enqueued),
              VALUE("dequeued", dequeued), VALUE("dispatched", dispatched),
              TREND("growth", growth));
#undef OF

#define OF XaTransaction
static SCHEMA(TRANSACTION, NAME("xid", xid), VALUE("recovered", recovered));
#undef OF

#define OF NameCollision
static SCHEMA(COLLISION, NAME("hidden", hidden), NAME("shared_name", shared_name));
#undef OF

#define OF StoreBean
static SCHEMA(STORE_BEAN, NAME("path", path), VALUE("journal_files", journal_files),
              VALUE("bytes", bytes));
#undef OF

#define OF Inventory
static SCHEMA(INVENTORY, PART("reading", reading, READING), VALUE("broker_id", broker_id),
              LIST("stores", stores, STORE_BEAN), LIST("transactions", transactions, TRANSACTION),
              LIST("collisions", collisions, COLLISION),
              VALUE("has_destinations", has_destinations),
              VALUE("has_subscriptions", has_subscriptions), VALUE("has_stores", has_stores),
              VALUE("has_transactions", has_transactions), VALUE("caveat", caveat),
              VALUE("hidden_queues", hidden_queues), VALUE("gc_ms", gc_ms),
              INSTANT("census_at", hidden_counted_at), TREND("in", in), TREND("out", out));
#undef OF

#define OF Store
static SCHEMA(STORE, ENUM("kind", kind, STORE_KINDS), BROKER_INDEX("broker", broker),
              NAME("directory", directory), NAME("path", path), VALUE("filter", filter),
              NAME("label", label), VALUE("journal_files", journal_files),
              VALUE("used_bytes", used_bytes), VALUE("apparent_bytes", apparent_bytes),
              VALUE("index_bytes", index_bytes), INSTANT("measured_at", measured_at),
              VALUE("measured_by_broker", measured_by_broker), TREND("growth", growth),
              VALUE("destinations", destinations), VALUE("messages", messages));
static SCHEMA(STORE_NAME, BROKER_INDEX("broker", broker), NAME("directory", directory));
#undef OF

#define OF DestinationRow
static SCHEMA(DESTINATION_ROW, BROKER_INDEX("broker", broker),
              POINTER("destination", destination, DESTINATION), VALUE("dlq", dlq),
              FIELD("store", store, FIELD_OPTIONAL, .schema = &STORE_NAME, .scope = DECODE_ALL),
              VALUE("store_ambiguous", store_ambiguous));
#undef OF

#define OF SubscriptionRow
static SCHEMA(SUBSCRIPTION_ROW, BROKER_INDEX("broker", broker),
              POINTER("subscription", subscription, SUBSCRIPTION));
#undef OF

#define OF ListState
static SCHEMA(LIST_STATE, VALUE("known", known), INSTANT("read_at", read_at),
              INSTANT("stale_at", stale_at), VALUE("note", note), VALUE("absent", absent));
#undef OF

#define OF Catalog
static SCHEMA(CATALOG,
              FIELD("destinations", destinations, FIELD_ARRAY, .schema = &DESTINATION_ROW,
                    .scope = DECODE_FIGURES),
              LIST("subscriptions", subscriptions, SUBSCRIPTION_ROW), LIST("stores", stores, STORE),
              PART("destinations_state", destinations_state, LIST_STATE),
              PART("subscriptions_state", subscriptions_state, LIST_STATE),
              PART("stores_state", stores_state, LIST_STATE),
              OPTIONAL("inventories[0]", inventories[0], INVENTORY),
              OPTIONAL("inventories[1]", inventories[1], INVENTORY),
              VALUE("both_brokers", both_brokers));
#undef OF

#define OF Finding
static SCHEMA(FINDING, NAME("id", id), NAME("subject", subject),
              ENUM("severity", severity, SEVERITIES), NAME("summary", summary),
              LIST("evidence", evidence, STRING), VALUE("cause", cause),
              FIELD("advice", advice, FIELD_TEMPLATE, .name_offset = offsetof(OF, subject)),
              VALUE("measure", measure), ENUM("change", change, CHANGES),
              VALUE("muted_because", muted_because), INSTANT("muted_until", muted_until));
#undef OF

#define OF CheckResult
static SCHEMA(CHECK, NAME("id", id), ENUM("outcome", outcome, OUTCOMES), VALUE("gap", gap),
              VALUE("blind", lacks_access));
#undef OF

#define OF Idleness
static SCHEMA(IDLENESS, NAME("client_id", client_id), NAME("name", name),
              VALUE("offline_since", offline_since), VALUE("unacked_since", unacked_since),
              VALUE("dequeued", dequeued), VALUE("pending", pending),
              VALUE("dispatched", dispatched), ENUM("orphaned", orphaned, TRISTATES));
#undef OF

#define OF Holding
static SCHEMA(HOLDING, NAME("consumer", consumer), VALUE("dispatched", dispatched),
              VALUE("dequeued", dequeued), VALUE("unacked_since", unacked_since),
              VALUE("given_at", given_at), VALUE("mark", mark), VALUE("marked_at", marked_at));
#undef OF

#define OF Review
SCHEMA(REVIEW_SCHEMA, INSTANT("at", at), LIST("findings", findings, FINDING),
       LIST("gone", gone, FINDING), LIST("unseen", unchecked, FINDING),
       LIST("checks", checks, CHECK), VALUE("compared_with", compared_with),
       LIST("subscriptions", subscriptions, IDLENESS), VALUE("broker_id", broker_id),
       VALUE("subscriptions_at", subscriptions_at), LIST("holdings", holdings, HOLDING),
       VALUE("connections_closed", connections_closed));
#undef OF

#define OF OpenFinding
static SCHEMA(OPEN_FINDING, NAME("id", id), NAME("subject", subject),
              ENUM("severity", severity, SEVERITIES));
#undef OF

#define OF OpenFindings
SCHEMA(OPEN_FINDINGS_SCHEMA, INSTANT("at", at), LIST("findings", findings, OPEN_FINDING));
#undef OF

#define OF Recovery
static SCHEMA(RECOVERY, ENUM("state", state, RECOVERY_STATES), NAME("phase", phase),
              VALUE("store", store), VALUE("store_number", store_number), VALUE("stores", stores),
              VALUE("percent", percent), VALUE("bytes_done", bytes_done),
              VALUE("bytes_total", bytes_total), TREND("rate", rate), VALUE("eta", eta),
              VALUE("elapsed", elapsed), LIST("evidence", evidence, STRING));
#undef OF

#define OF RecoveryOption
static SCHEMA(RECOVERY_OPTION, NAME("title", title), NAME("loss", loss), NAME("how", instructions));
#undef OF

#define OF Diagnosis
static SCHEMA(DIAGNOSIS, NAME("cause", cause), NAME("summary", summary), VALUE("quote", quote),
              VALUE("at", at), VALUE("attempts", attempts), VALUE("crash_loop", crash_loop),
              LIST("ways_out", recovery_options, RECOVERY_OPTION));
#undef OF

#define OF StoreIo
static SCHEMA(STORE_IO, VALUE("source", source), VALUE("read_ms", read_ms),
              VALUE("write_ms", write_ms), TREND("read_rate", read_rate),
              TREND("write_rate", write_rate));
#undef OF

#define OF Evidence
static SCHEMA(EVIDENCE, VALUE("text", text), ENUM("tone", tone, TONES));
#undef OF

#define OF BrokerPaths
static SCHEMA(BROKER_PATHS, VALUE("base", base), VALUE("config", config), VALUE("store", store),
              VALUE("log", log), VALUE("start", start), VALUE("origin", origin));
#undef OF

#define OF Filesystem
static SCHEMA(FILESYSTEM, VALUE("type", type), VALUE("source", source), VALUE("point", point),
              VALUE("options", options), VALUE("total_bytes", total_bytes),
              VALUE("free_bytes", free_bytes));
#undef OF

#define OF SystemdUnit
static SCHEMA(UNIT, NAME("name", name), VALUE("load_state", load_state), NAME("state", state),
              VALUE("sub_state", sub_state), VALUE("result", result),
              VALUE("file_state", file_state), VALUE("restarts", restarts), VALUE("held", held));
#undef OF

#define OF Broker
static SCHEMA(BROKER, NAME("name", name), ENUM("role", role, ROLES), NAME("why", why),
              VALUE("pid", pid), VALUE("holder", has_store_open), VALUE("owns_lock", owns_lock),
              VALUE("clients", clients), PART("evidence.ssh", evidence[EVIDENCE_SSH], EVIDENCE),
              PART("evidence.shell", evidence[EVIDENCE_SHELL], EVIDENCE),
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
static SCHEMA(LOCK, VALUE("known", known), VALUE("inferred", inferred),
              VALUE("acquired_at", acquired_at));
#undef OF

#define OF ProcedureMarker
static SCHEMA(PROCEDURE_MARKER, NAME("name", name), VALUE("command", command),
              VALUE("rollback", rollback), VALUE("by", by), VALUE("started_at", started_at),
              VALUE("updated_at", updated_at), VALUE("step", step), VALUE("steps", steps),
              VALUE("title", title), VALUE("problem", problem), VALUE("running", running));
#undef OF

#define OF HoldMarker
static SCHEMA(HOLD_MARKER, NAME("broker", broker), VALUE("by", by), VALUE("reason", reason),
              VALUE("since", since), VALUE("means", method),
              ENUM("outlasts_reboot", survives_reboot, TRISTATES));
#undef OF

#define OF ContestedMarker
static SCHEMA(CONTESTED_MARKER, VALUE("by", by), VALUE("since", since), VALUE("survivor", survivor),
              VALUE("loser", loser));
#undef OF

#define OF Markers
static SCHEMA(MARKERS, VALUE("known", known), LIST("procedures", procedures, PROCEDURE_MARKER),
              LIST("holds", holds, HOLD_MARKER), OPTIONAL("contested", contested, CONTESTED_MARKER),
              VALUE("repaired_at", repaired_at));
#undef OF

#define OF Timeline
static SCHEMA(TIMELINE, VALUE("hosts[0].reaches_back", hosts[0].covered_since),
              VALUE("hosts[0].skew", hosts[0].skew), VALUE("hosts[0].note", hosts[0].note),
              VALUE("hosts[1].reaches_back", hosts[1].covered_since),
              VALUE("hosts[1].skew", hosts[1].skew), VALUE("hosts[1].note", hosts[1].note),
              VALUE("comparable", comparable));
#undef OF

#define OF Snapshot
SCHEMA(SNAPSHOT_SCHEMA, NAME("pair", pair), INSTANT("at", at), INSTANT("wall_at", wall_at),
       ENUM("verdict", verdict, VERDICTS), NAME("reason", reason),
       ENUM("contested", contested, TRISTATES), PART("marks", markers, MARKERS),
       PART("lock", lock, LOCK),
       FIELD("brokers", brokers, FIELD_INLINE, .schema = &BROKER, .count = PAIR_SIZE),
       POINTER("catalog", catalog, CATALOG), OPTIONAL("timeline", timeline, TIMELINE),
       FIELD("review", review, FIELD_OPTIONAL, .schema = &REVIEW_SCHEMA, .scope = DECODE_ALL),
       VALUE("settled", settled), VALUE("single", single));
#undef OF
