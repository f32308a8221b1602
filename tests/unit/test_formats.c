/* Opens files of every kind as release 0.2.0 wrote them, and compares every field. See
 * formats/README.md. The history and the bundle are in test_formats_history.c. */
#include <inttypes.h>

#include "actions/common/depth_record.h"
#include "actions/common/script.h"
#include "actions/common/shared_state.h"
#include "actions/contain/contain_record.h"
#include "actions/engine/audit_log.h"
#include "actions/messages/resend.h"
#include "actions/messages/rotate.h"
#include "actions/repair/report.h"
#include "probes/base/json.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/history/scan_summaries.h"
#include "probes/host/activity.h"
#include "probes/host/installation_cache.h"
#include "probes/host/markers.h"
#include "probes/host/pid_history.h"
#include "probes/kahadb/scan/cache.h"
#include "probes/openwire/properties.h"
#include "tests/unit/formats.h"

static const BrokerConfig *const MQ_A = &FORMATS_PAIR.brokers[0];

/* Compares a list of values, of any mix of types, with their text: NULL and UNKNOWN are "-". */
#define assert_fields(expected, ...) assert_string_equal(FIELDS(__VA_ARGS__), expected)
#define FIELDS(...) joined((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static const char *joined(const char **fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fields[i] = fields[i] ? fields[i] : "-";
    return str_join(test_arena(), (Strings){fields, .count = count}, "|");
}

static const char *num(Number number)
{
    return known(number) ? arena_printf(test_arena(), "%" PRId64, number) : NULL;
}

static const char *list(Strings strings)
{
    return str_join(test_arena(), strings, ",");
}

static char *read_marker(const char *name)
{
    Arena *arena = test_arena();
    return state_read(arena, arena_printf(arena, FORMATS "/markers/%s", name), 1 << 20);
}

/* These replace the broker's host, on which a task reads `.amqtop/`. The Makefile finds them. */
#define STAND_IN(name) __typeof__(name) stand_in_##name __asm__("__wrap_" #name)
STAND_IN(script_owner);
STAND_IN(script_run);

bool stand_in_script_owner(Task *task, size_t broker, ExecUser *user)
{
    (void)task, (void)broker;
    *user = (ExecUser){0};
    return true;
}

char *stand_in_script_run(Task *task, ScriptCall call)
{
    (void)task;
    assert_string_equal(call.arguments.items[1], "get");
    return read_marker(call.arguments.items[2]);
}

static Task *new_task(void)
{
    static const Snapshot SNAPSHOT;
    static const ProcessTable TABLE;
    static const StoreSample STORE = {.path = "/mq"};
    Task *task = ARENA_NEW(test_arena(), Task);
    task->arena = test_arena();
    task->pair = &FORMATS_PAIR;
    task->now.snapshot = &SNAPSHOT;
    task->now.observed[0] = (Observations){.table = &TABLE, .store = &STORE};
    return task;
}

/* The store's .amqtop/ directory */

static Markers read_markers(void)
{
    static const char *const NAMES[] = {"procedure.rebuild-index", "beat.5f3a", "hold.mq-b",
                                        "contested"};
    Markers markers = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        char *line = strtok(read_marker(NAMES[i]), "\n"); /* as the host's script sends it */
        markers_read_file(test_arena(), &markers, NAMES[i], line, 1798800277000);
    }
    return markers;
}

static void a_procedure_and_its_heartbeat(void **state)
{
    (void)state;
    Markers markers = read_markers();
    const ProcedureMarker *it = markers_find_procedure(&markers, "rebuild-index");
    assert_fields("rebuild-index orders|rebuild-index orders --rollback|ann@laptop|5f3a|orders",
                  it->command, it->rollback, it->by, it->run, it->target);
    assert_fields("1772442700001|1772442700002|3|7|Back up the journals|the disk is full",
                  num(it->started_at), num(it->updated_at), num(it->step), num(it->steps),
                  it->title, it->problem);
    assert_fields("stop-mq-a,backup|hold-mq-a,stop-mq-a|/backup/1|mq-a", list(it->begun),
                  list(it->done), notes_get(it->notes, "backup"), notes_get(it->notes, "host"));
    assert_fields("1798800274000|3000|1", num(it->heartbeat_at), num(it->heartbeat_age),
                  num(it->running));
}

static void a_hold_and_a_contested_store(void **state)
{
    (void)state;
    Markers markers = read_markers();
    const HoldMarker *hold = markers_find_hold(&markers, "mq-b");
    assert_fields("bob@desk|stop mq-b --hold|1772442700003|systemctl mask activemq.service",
                  hold->by, hold->reason, num(hold->since), hold->method);
    assert_fields("hold.mq-b|mq-b.example|/opt/mq", hold->file, hold->host, hold->base);
    assert_int_equal(hold->survives_reboot, YES);
    const ContestedMarker *contested = markers.contested;
    assert_fields("eve@home|1772442700004|mq-a|mq-b|1772442600000", contested->by,
                  num(contested->since), contested->survivor, contested->loser,
                  notes_get(contested->notes, "lockless_since"));
}

static void a_record_of_depths(void **state)
{
    (void)state;
    char *text = NULL;
    DepthRecord record;
    assert_true(shared_state_load_record(new_task(), "rebuild-index.baseline", &text));
    assert_true(depth_record_parse(test_arena(), text, &record) && record.complete);
    assert_true(record.entries.count == 2 && record.stores.count == 1);
    const DepthEntry *queue = &record.entries.items[0], *durable = &record.entries.items[1];
    assert_true(queue->kind == SCANNED_QUEUE && durable->kind == SCANNED_SUBSCRIPTION);
    assert_fields("queue://orders|11|12|1", queue->name, num(queue->before), num(queue->expected),
                  num(queue->exact));
    assert_fields("billing:eu|-|13|0", durable->name, num(durable->before), num(durable->expected),
                  num(durable->exact));
    const StorePosition *store = record.stores.items; /* its last three are newer than 0.2.0 */
    assert_fields(".|14|15|16|-|0|-", store->directory, num(store->last_file),
                  num(store->opened_file), num(store->opened_offset), num(store->openwire_version),
                  num(store->index_intact), num(store->first_correction));
}

static const char *process_fields(const ContainedProcess *process)
{
    const MemoryExport *memory = &process->memory;
    const ExportedQueue *queue = memory->queues.items;
    assert_int_equal(memory->queues.count, 1);
    assert_true(!known(process->opened_at) && !process->counters.count); /* newer than 0.2.0 */
    return FIELDS(process->broker, num(process->pid), num(process->started_at), process->store_file,
                  process->local, num(memory->began_at), num(memory->ended_at), memory->broker_id,
                  num(memory->has_durables), num(memory->saved), memory->problem, queue->name,
                  num(queue->depth), num(queue->dequeued), num(queue->consumers), num(queue->saved),
                  num(queue->complete), queue->shortfall);
}

static void a_record_of_containment(void **state)
{
    (void)state;
    ContainRecords all;
    assert_true(contain_records_load(new_task(), &all) && all.count == 1);
    const ContainRecord *it = all.items;
    assert_fields("20260302T091240Z-4211|eve@home|lock-deleted|21|22|23", it->id, it->by, it->cause,
                  num(it->overlap_began_at), num(it->began_at), num(it->loser_stopped_at));
    assert_string_equal(process_fields(&it->survivor),
                        "mq-a|24|25|.amqtop/contested-mq-a.jsonl|/home/eve/mq-a.jsonl|26|27|"
                        "ID:mq-a-1|1|32|one queue is hidden|orders|28|29|30|31|0|it timed out");
    assert_string_equal(process_fields(&it->loser),
                        "mq-b|33|34|-|-|35|36|ID:mq-b-1|0|0|-|audit|0|0|0|0|1|-");
    const ExportedDurable *durable = it->survivor.memory.durables.items;
    assert_fields("prices|billing|eu|region = 'eu'", durable->topic, durable->client_id,
                  durable->name, durable->selector);
    const ContainBackup *backup = it->kept.items;
    assert_fields(".amqtop/contested-1|mq-a|37", backup->path, backup->broker, num(backup->at));
}

/* Message files */

static const char *hex(ByteSpan bytes)
{
    Buf text = {0};
    for (size_t i = 0; i < bytes.length; i++)
        buf_printf(&text, "%02x", bytes.data[i]);
    return buf_finish(&text, test_arena());
}

static bool add_message(void *messages, const JmsMessage *it, Number number, Error *error)
{
    (void)error;
    Arena *arena = test_arena();
    *ARRAY_PUSH(arena, *(Strings *)messages) = FIELDS(
        num(number), jms_kind_name(it->kind), jms_id_key(arena, &it->id),
        num(it->id.broker_sequence), it->id.alias, jms_destination_text(arena, it->destination),
        jms_destination_text(arena, it->reply_to),
        jms_destination_text(arena, it->original_destination), it->correlation_id, it->type,
        it->group_id, it->user_id, num(it->group_sequence), num(it->redeliveries),
        num(it->priority), num(it->timestamp), num(it->expiration), num(it->arrival),
        num(it->broker_in), num(it->broker_out), hex(it->body),
        properties_text(arena, it->properties, "region"),
        num(properties_number(it->properties, "attempt")), it->blob_url, it->blob_type,
        arena_printf(arena, "%d%d%d%d%d%d", it->persistent, it->compressed, it->droppable,
                     it->first_of_group, it->bridged, it->blob_deleted_by_broker));
    return true;
}

static Strings read_messages(const char *path, MessageFile *file)
{
    Strings messages = {0};
    Error error = {0};
    message_file_read(test_arena(), path, file, add_message, &messages, &error);
    assert_string_equal(error.text, "");
    assert_int_equal(messages.count, file->count);
    return messages;
}

static const char *file_fields(const MessageFile *it)
{
    const JmsSubscription *durable = &it->origin.subscription;
    return FIELDS(it->id, num(it->made_at), num(it->finished), num(it->count), num(it->settled),
                  it->shortfall, it->origin.made_by, it->origin.pair, it->origin.broker,
                  it->origin.source, num(it->origin.removes), durable->client_id, durable->name,
                  durable->topic, durable->selector, num(durable->no_local));
}

static void a_backup_of_messages(void **state)
{
    (void)state;
    MessageFile file;
    Strings messages = read_messages(FORMATS "/backup.jsonl", &file);
    assert_string_equal(file_fields(&file),
                        "7311cdbb87795d22fd4d4643649578ba|1772442760000|1|3|2|the broker stopped|"
                        "unsubscribe|prod|mq-a|billing:eu|1|billing|eu|prices.>|region = 'eu'|1");
    assert_string_equal(messages.items[0],
                        "1|blob|ID:app-1:1:2:3|4|amqp-5|queue://DLQ|temp-queue://reply|"
                        "topic://prices|correlation|order|group|ann|6|7|8|1772442700009|"
                        "1772442700010|11|12|13|0001ff|eu|14|http://blobs/1|image/png|101011");
    assert_string_equal(messages.items[1], "2|text|ID:app-1:1:2:15|0|-|queue://orders|-|-|-|-|-|-|"
                                           "0|0|4|0|0|0|0|0|0000000568656c6c6f|-|-|-|-|000100");
    assert_string_equal(messages.items[2], "3|bytes|ID:app-1:1:2:16|0|-|queue://orders|-|-|-|-|-|-|"
                                           "0|0|4|0|0|0|0|0|789c|-|-|-|-|010000");
    assert_int_equal(message_file_status(&file, 1), MESSAGE_SAVED);
    assert_int_equal(message_file_status(&file, 2), MESSAGE_STAYED);
    assert_int_equal(message_file_status(&file, 3), MESSAGE_IN_DOUBT);
}

static void an_export_that_was_not_finished(void **state)
{
    (void)state;
    MessageFile file;
    Strings messages = read_messages(FORMATS "/unfinished-export.jsonl", &file);
    assert_string_equal(file_fields(&file), "f19422b9d83f2d79f4cd8cba24af3f8b|1772442760000|0|1|0|"
                                            "-|export|prod|mq-b|queue://orders|0|-|-|-|-|0");
    assert_contains(messages.items[0], "1|text|ID:app-1:1:2:15|");
}

/* The state directory */

/* amqtop reads nothing else from the audit log. */
static void the_audit_log_names_the_backup_of_the_last_purge(void **state)
{
    (void)state;
    formats_install("audit.jsonl");
    assert_string_equal(audit_log_last_backup(test_arena(), "prod"), "/home/ann/second.jsonl");
}

static void the_progress_of_a_restore(void **state)
{
    (void)state;
    formats_install("restore-0123456789ab-e52ffdee.json");
    ResendOptions options = {.file = &(MessageFile){.id = "0123456789abcdef"}, .name = "orders"};
    ResendProgress it;
    assert_true(resend_progress_load(new_task(), &options, &it));
    assert_fields("1|42|40|2|0|1|1772442760000", num(it.round), num(it.through), num(it.sent),
                  num(it.deferred), num(it.finished), num(it.in_doubt), num(it.at));
}

static void an_unfinished_rotation(void **state)
{
    (void)state;
    formats_install("turn-e52ffdee.json");
    const RotationMarker *it = rotation_unfinished(new_task(), "orders");
    assert_non_null(it);
    assert_fields("orders|1772442700123|1|-", it->queue, num(it->cutoff), num(it->flow_control),
                  num(it->page_size));
}

static void the_summary_of_a_scan(void **state)
{
    (void)state;
    formats_install("scans.json");
    const ScanSummaries *summaries = scan_summaries_read("prod");
    assert_int_equal(summaries->stores.count, 1);
    const ScanSummary *it = summaries->stores.items;
    assert_fields("/mq|1772442700041|9|queue://old|8|7|42|43|billing:eu|44", it->path,
                  num(it->scanned_at), num(it->files), it->holder, num(it->files_pinned),
                  num(it->frees_files), num(it->pending), num(it->oldest), it->deepest,
                  num(it->deepest_pending));
    shared_release(summaries);
}

/* Version 1 of the cache is ignored, so the journal file is read again. */
static void a_cached_journal_is_ignored_and_replaced(void **state)
{
    (void)state;
    SummaryCache cache = cache_open(test_arena(), "prod", "/mq");
    const char *path = formats_install("journals/4eeb5a4e95424cfa-1");
    KahaFile file = {.id = 1, .stamp = "7 1024 1.000000000 1.000000000", .stamp_is_reliable = true};
    FileSummary summary = {0};
    assert_false(cache_has(&cache, &file) || cache_load(&cache, &file, &summary));
    assert_true(cache_store(&cache, &file, &summary) && cache_has(&cache, &file));
    assert_int_equal(remove(path), 0);
    assert_false(cache_has(&cache, &file));
}

static void an_installation(void **state)
{
    (void)state;
    formats_install("mq-a.installation.json");
    formats_install("mq-b.installation.json");
    Launch it;
    assert_true(installation_cache_load(test_arena(), "prod", MQ_A, &it));
    assert_fields("activemq|xbean:/opt/mq/conf/activemq.xml|/mq|/var/log/mq.log|activemq.service",
                  it.account, it.uri, it.paths.store, it.paths.log, it.launcher.name);
    assert_fields("java -jar activemq.jar start|activemq.base=/opt/mq,activemq.data=/srv/m\xe4",
                  it.command, list(it.properties));
    assert_int_equal(it.launcher.kind, LAUNCHER_UNIT);

    /* A path that is not UTF-8 also survives today's writer. */
    ProcessTable table = {.installation = &(Installation){.properties = it.properties}};
    table.own = &(Process){.id = &(ProcessIdentity){.installation = table.installation}};
    installation_cache_save("prod", MQ_A, &table);
    assert_true(installation_cache_load(test_arena(), "prod", MQ_A, &it));
    assert_contains(list(it.properties), "/srv/m\xe4");

    /* What 0.2.0 recorded about a start script is ignored: it lacks the script's environment. */
    assert_true(installation_cache_load(test_arena(), "prod", &FORMATS_PAIR.brokers[1], &it));
    assert_int_equal(it.launcher.kind, LAUNCHER_UNKNOWN);
}

static void the_last_two_pids(void **state)
{
    (void)state;
    formats_install("mq-a.pids");
    PidHistory it = pid_history_load("prod", MQ_A);
    assert_fields("53|4211|1772442700054|4100|1772442700051", num(it.start_ticks),
                  num(it.latest.pid), num(it.latest.started_at), num(it.before.pid),
                  num(it.before.started_at));
}

static void the_start_of_an_idle_recovery(void **state)
{
    (void)state;
    formats_install("mq-a.activity");
    ProcessTable *table = SHARED_NEW(ProcessTable);
    table->boot_id = "b007";
    table->own = &(Process){.pid = 4211, .start_ticks = 53};
    ActivitySample *later = SHARED_NEW(ActivitySample);
    later->counters = (ProcessCounters){99000, 72, 73, 64};
    activity_resume(table, later, "prod", MQ_A);
    ProcessCounters it = table->activity.idle_since;
    assert_fields("61000|62|63|64", num(it.uptime), num(it.cpu), num(it.bytes_read),
                  num(it.positions));
    shared_release(later);
    shared_release(table);
}

/* amqtop never reads a repair's report, but the users' programs do. So for the same repair, today's
 * report must have every member that 0.2.0 wrote. */
static void the_report_of_a_repair(void **state)
{
    (void)state;
    RecordIndex *index = record_index_new();
    index->split_at = 1772442600000;
    Buf text = repair_report_json(
        &(RepairReport){.pair = "prod",
                        .at = 1772442760000,
                        .unverified = "a queue is hidden",
                        .sources = str_split(test_arena(), "the store,the memory of mq-a", ","),
                        .directories = str_split(test_arena(), "/mq/old,/backup/1", ","),
                        .index = index,
                        .merge = ARENA_NEW(test_arena(), MergeResult)});
    cJSON *now = cJSON_Parse(buf_text(&text));
    cJSON *then = cJSON_Parse(
        state_read(test_arena(), FORMATS "/state/repair-20260302T091240Z.json", 1 << 20));
    assert_int_equal(cJSON_GetArraySize(then), 18);
    for (const cJSON *member = then->child; member; member = member->next)
        if (!cJSON_Compare(member, json_get(now, member->string), true))
            fail_msg("changed: %s", member->string);
    cJSON_Delete(then);
    cJSON_Delete(now);
    buf_free(&text);
    record_index_free(index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_procedure_and_its_heartbeat),
        cmocka_unit_test(a_hold_and_a_contested_store),
        cmocka_unit_test(a_record_of_depths),
        cmocka_unit_test(a_record_of_containment),
        cmocka_unit_test(a_backup_of_messages),
        cmocka_unit_test(an_export_that_was_not_finished),
        cmocka_unit_test(the_audit_log_names_the_backup_of_the_last_purge),
        cmocka_unit_test(the_progress_of_a_restore),
        cmocka_unit_test(an_unfinished_rotation),
        cmocka_unit_test(the_summary_of_a_scan),
        cmocka_unit_test(a_cached_journal_is_ignored_and_replaced),
        cmocka_unit_test(an_installation),
        cmocka_unit_test(the_last_two_pids),
        cmocka_unit_test(the_start_of_an_idle_recovery),
        cmocka_unit_test(the_report_of_a_repair),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}
