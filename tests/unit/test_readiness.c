/* The findings on capacity and failover that the lab cannot cause, and what they are read from. */
#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/doctor/doctor.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/review.h"
#include "probes/host/installation.h"
#include "probes/host/launcher.h"
#include "probes/host/xml/broker_xml.h"
#include "tests/unit/pair_fixture.h"

enum { MIB = 1 << 20, PASSED = -1, UNCHECKED = -2 };

typedef struct {
    int result; /* the worst Severity, PASSED or UNCHECKED */
    const char *evidence;
} Judged;

static Judged judge_with(Fixture *fixture, const CheckGroup *group, const char *id,
                         const RecentHistory *recent)
{
    CheckInput facts = {&fixture->config, fixture_judge(fixture, FIXTURE_START + 2 * SECOND),
                        fixture->observed, recent};
    const Review *review = review_run_group(&facts, group);
    Judged judged = {UNCHECKED, ""};
    FOR_EACH (const CheckResult, check, review->checks)
        if (str_equal(check->id, id) && check->outcome == OUTCOME_PASSED)
            judged.result = PASSED;
    FOR_EACH (const Finding, finding, review->findings)
        if (str_equal(finding->id, id) && (int)finding->severity > judged.result)
            judged =
                (Judged){(int)finding->severity, str_join(test_arena(), finding->evidence, "\n")};
    shared_release(review);
    return judged;
}

static int judge(Fixture *fixture, const CheckGroup *group, const char *id)
{
    return judge_with(fixture, group, id, &(RecentHistory){0}).result;
}

static void mount(Fixture *fixture, const char *type, const char *options)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        fixture->stores[i]->filesystem.type = type;
        fixture->stores[i]->filesystem.options = options;
    }
}

static void filesystems_are_judged_by_type_and_options(void **state)
{
    (void)state;
    static const struct {
        const char *type, *options;
        int result;
    } MOUNTS[] = {
        {"nfs4", "rw,vers=4.1,hard,proto=tcp,local_lock=none", SEVERITY_INFO},
        {"nfs4", "rw,vers=4.2,soft,local_lock=none", SEVERITY_INFO},
        {"nfs", "rw,vers=3,hard,mountvers=3,local_lock=none", SEVERITY_WARNING},
        {"nfs", "rw,vers=3,hard,nolock,local_lock=all", SEVERITY_CRITICAL},
        {"nfs4", "rw,vers=4.1,hard,local_lock=posix", SEVERITY_CRITICAL},
        {"cifs", "rw,vers=3.1.1,soft", SEVERITY_WARNING},
        {"cifs", "rw,vers=3.1.1,nobrl", SEVERITY_CRITICAL},
        {"ocfs2", "rw,heartbeat=local", SEVERITY_WARNING},
        {"xfs", "rw,relatime", SEVERITY_CRITICAL},
        {"gfs2", "rw,noatime", PASSED},
    };
    Fixture *fixture = fixture_healthy();
    for (size_t i = 0; i < COUNT_OF(MOUNTS); i++) {
        mount(fixture, MOUNTS[i].type, MOUNTS[i].options);
        assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "unsafe-filesystem"), MOUNTS[i].result);
    }
    mount(fixture, "ext4", "rw");
    fixture->tables[1]->boot_id = fixture->tables[0]->boot_id;
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "unsafe-filesystem"), PASSED);
    fixture->observed[1].store = NULL;
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "unsafe-filesystem"), UNCHECKED);
    fixture_free(fixture);
}

/* However slow the round trips are, the check never reports a wrong result. */
static void skew_is_told_from_a_slow_answer(void **state)
{
    (void)state;
    Random random = {11};
    int counts[2] = {0};
    Fixture *fixture = fixture_healthy();
    for (int round = 0; round < 300; round++) {
        Millis skew = (Millis)random_below(&random, 12000) - 6000;
        for (size_t i = 0; i < PAIR_SIZE; i++) {
            Millis asked = FIXTURE_START - (Millis)random_below(&random, 2000);
            size_t trip = random_below(&random, 2000);
            fixture->tables[i]->reading = (Reading){asked, asked + (Millis)trip, {0}};
            fixture->tables[i]->clock = FIXTURE_WALL + asked - FIXTURE_START + (i ? skew : 0) +
                                        (Millis)random_below(&random, trip + 1);
        }
        int result = judge(fixture, &FAILOVER_CHECKS, "clock-skew");
        bool over = skew > fixture->config.thresholds.skew_over ||
                    -skew > fixture->config.thresholds.skew_over;
        if (result != UNCHECKED) {
            assert_int_equal(result, over ? SEVERITY_WARNING : PASSED);
            counts[over]++;
        }
    }
    assert_true(counts[0] > 20 && counts[1] > 20);
    fixture_free(fixture);
}

static void a_lock_is_stale_only_after_the_servers_lease(void **state)
{
    (void)state;
    Fixture *fixture = fixture_healthy();
    fixture_sample(fixture, 0, LOOKS_STANDBY, FIXTURE_START, FIXTURE_START);
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "stale-lock"), SEVERITY_CRITICAL);
    fixture->logs[0]->at = fixture->logs[0]->waited_at = FIXTURE_WALL - MINUTE;
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "stale-lock"), UNCHECKED);
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "no-active"), SEVERITY_CRITICAL);
    fixture_sample(fixture, 0, LOOKS_RECOVERING, FIXTURE_START, FIXTURE_START);
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "stale-lock"), PASSED);
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "no-active"), SEVERITY_WARNING);
    fixture_free(fixture);
}

static Judged disk_at(Number free_mib, Number an_hour_ago)
{
    Fixture *fixture = fixture_healthy();
    Snapshot before = {.wall_at = FIXTURE_WALL + 2 * SECOND - HOUR};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Filesystem *disk = &fixture->stores[i]->filesystem;
        disk->total_bytes = 1000 * (Number)MIB;
        disk->free_bytes = free_mib * MIB;
        before.brokers[i].filesystem = *disk;
        before.brokers[i].filesystem.free_bytes = an_hour_ago * MIB;
    }
    RecentHistory recent = {.earlier = {(const Snapshot *[]){&before}, 1}};
    Judged judged = judge_with(fixture, &CAPACITY_CHECKS, "disk-low", &recent);
    fixture_free(fixture);
    return judged;
}

static void a_disk_is_judged_by_its_free_space_and_fill_rate(void **state)
{
    (void)state;
    assert_int_equal(disk_at(300, 300).result, PASSED);
    assert_int_equal(disk_at(299, 299).result, SEVERITY_WARNING);
    assert_int_equal(disk_at(200, 200).result, SEVERITY_WARNING);
    assert_int_equal(disk_at(199, 199).result, SEVERITY_CRITICAL);
    assert_contains(disk_at(199, 100).evidence, "not filled further in the last 1h");
    assert_int_equal(disk_at(800, 900).result, SEVERITY_WARNING);
    assert_contains(disk_at(800, 900).evidence, "the disk is full in 8h");
}

static void limit(Installation *installation, const char *heap, const char *output)
{
    installation_parse_limits(installation, &(Launch){.heap = heap},
                              arena_strdup(test_arena(), output));
}

static void the_heap_is_compared_with_the_lowest_limit(void **state)
{
    (void)state;
    static const char LIMITS[] = "memory 68719476736 /proc/meminfo\nmemory max /a/b/memory.max\n"
                                 "memory 2147483648 /a/memory.max\n";
    Fixture *fixture = fixture_healthy();
    limit(fixture->installations[0], "1G", LIMITS);
    limit(fixture->installations[1], "1900m", LIMITS);
    Judged judged =
        judge_with(fixture, &CAPACITY_CHECKS, "memory-limit-tight", &(RecentHistory){0});
    assert_int_equal(judged.result, SEVERITY_WARNING);
    assert_contains(judged.evidence, "/a/memory.max allows 2");
    limit(fixture->installations[1], NULL, LIMITS);
    assert_int_equal(judge(fixture, &CAPACITY_CHECKS, "memory-limit-tight"), UNCHECKED);
    limit(fixture->installations[1], "1073741824", LIMITS);
    assert_int_equal(judge(fixture, &CAPACITY_CHECKS, "memory-limit-tight"), PASSED);

    BrokerStats *stats = SHARED_NEW(BrokerStats);
    *stats = (BrokerStats){fixture->tables[0]->reading, PRODUCT_CLASSIC, .slave = NO,
                           .jvm_pid = 100, .memory_limit = 1000 * (Number)MIB};
    fixture->observed[0].stats = stats;
    assert_int_equal(judge(fixture, &CAPACITY_CHECKS, "memory-limit-tight"), SEVERITY_WARNING);
    stats->memory_limit = 700 * (Number)MIB;
    assert_int_equal(judge(fixture, &CAPACITY_CHECKS, "memory-limit-tight"), PASSED);
    fixture_free(fixture);
    shared_release(stats);
}

static void times_are_read_as_systemd_writes_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        Millis limit;
    } SPANS[] = {{"20", 20000},    {"1min30s", 90000},      {"500ms", 500},    {"0.5m", 30000},
                 {"0", INT64_MAX}, {"infinity", INT64_MAX}, {"soon", UNKNOWN}, {"1e99", UNKNOWN}};
    Installation *installation = SHARED_NEW(Installation);
    for (size_t i = 0; i < COUNT_OF(SPANS); i++) {
        launcher_parse(installation,
                       arena_printf(test_arena(), "stop TimeoutStopSec %s u\n", SPANS[i].text));
        assert_int_equal(installation->stop_limits.items[i].limit, SPANS[i].limit);
    }
    shared_release(installation);
}

static const char *no_property(void *context, const char *name, Strings files)
{
    (void)context, (void)name, (void)files;
    return NULL;
}

static BrokerXml read_broker(const char *beans, const char *inside)
{
    const char *text =
        arena_printf(test_arena(), "<beans>%s<broker>%s</broker></beans>", beans, inside);
    return broker_xml_read(test_arena(), test_arena(), text, strlen(text), &(Launch){.cwd = "/"},
                           (PropertySource){.find = no_property});
}

static void locks_have_the_brokers_defaults(void **state)
{
    (void)state;
    Locking locking = read_broker("", "").locking;
    assert_int_equal(locking.keep_alive, 0);
    assert_int_equal(locking.acquire_interval, 10000);

    locking = read_broker(
                  "<bean id='l' class='org.apache.activemq.store.jdbc.LeaseDatabaseLocker'>"
                  "<property name='lockAcquireSleepInterval' value=' 7000 '/></bean>",
                  "<persistenceAdapter><jdbcPersistenceAdapter locker='#l'/></persistenceAdapter>")
                  .locking;
    assert_true(locking.lease);
    assert_int_equal(locking.keep_alive, 30000);
    assert_int_equal(locking.acquire_interval, 7000);
    assert_string_equal(locking.lease_holder, "localhost");
}

static void a_placeholder_without_a_value_is_not_checked(void **state)
{
    (void)state;
    Fixture *fixture = fixture_healthy();
    for (size_t i = 0; i < PAIR_SIZE; i++)
        fixture->installations[i]->xml =
            read_broker("", "<persistenceAdapter><kahaDB lockKeepAlivePeriod='${a}' "
                            "checksumJournalFiles='${b}'/></persistenceAdapter>");
    assert_int_equal(judge(fixture, &FAILOVER_CHECKS, "keepalive-off"), UNCHECKED);
    assert_int_equal(judge(fixture, &SETTING_CHECKS, "checksums-off"), UNCHECKED);
    fixture_free(fixture);
}

static void order_does_not_count_and_secrets_are_not_kept(void **state)
{
    (void)state;
    static const char *const PARTS[] = {
        "<user username='a' password='4711'/>",
        "<bean class='C'><property name='pin' value='4711'/><value>4711</value></bean>",
        "<networkConnector uri='static:(tcp://u:4711@h)' userName='n'/>",
        "<transportConnector name='s' uri='ssl://h:1?keyStorePassword=4711&amp;x=1'/>",
        "<policyEntry queue='A' memoryLimit='1 mb'/>",
        "<policyEntry queue='B' memoryLimit='2 mb'/>",
    };
    Random random = {3};
    XmlSettings first = {0};
    for (int round = 0; round < 50; round++) {
        Strings parts = {0};
        for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
            size_t place = random_below(&random, i + 1);
            ARRAY_PUSH(test_arena(), parts);
            parts.items[i] = parts.items[place];
            parts.items[place] = PARTS[i];
        }
        XmlSettings settings = read_broker("", str_join(test_arena(), parts, "\n")).settings;
        first = round ? first : settings;
        assert_true(settings.count > COUNT_OF(PARTS) && settings.count == first.count);
        for (size_t i = 0; i < settings.count; i++) {
            assert_int_equal(xml_setting_compare(&settings.items[i], &first.items[i]), 0);
            assert_null(strstr(settings.items[i].name, "4711"));
            assert_false(settings.items[i].value && strstr(settings.items[i].value, "4711"));
        }
    }
}

static void a_sudoers_line_escapes_its_names(void **state)
{
    (void)state;
    Fixture *fixture = fixture_healthy();
    fixture->tables[0]->user = "CORP\\ann lee";
    fixture->tables[0]->uid = 1000;
    fixture->tables[0]->processes.items[0].files_visible = false;
    const DoctorReport *report =
        doctor_run(&fixture->config, fixture_judge(fixture, FIXTURE_START), fixture->observed);
    const DoctorItem *item = report->items.items;
    while (!str_equal(item->id, "proc-fd"))
        item++;
    assert_string_equal(item->sudoers, "CORP\\\\ann\\ lee ALL=(activemq) NOPASSWD: /bin/sh");
    shared_release(report);
    fixture_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filesystems_are_judged_by_type_and_options),
        cmocka_unit_test(skew_is_told_from_a_slow_answer),
        cmocka_unit_test(a_lock_is_stale_only_after_the_servers_lease),
        cmocka_unit_test(a_disk_is_judged_by_its_free_space_and_fill_rate),
        cmocka_unit_test(the_heap_is_compared_with_the_lowest_limit),
        cmocka_unit_test(times_are_read_as_systemd_writes_them),
        cmocka_unit_test(locks_have_the_brokers_defaults),
        cmocka_unit_test(a_placeholder_without_a_value_is_not_checked),
        cmocka_unit_test(order_does_not_count_and_secrets_are_not_kept),
        cmocka_unit_test(a_sudoers_line_escapes_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
