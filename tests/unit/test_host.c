#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/processes.h"
#include "probes/host/store_sample.h"
#include "probes/host/xml/broker_xml.h"
#include "tests/unit/pair_fixture.h"

static bool is_broker(const char *command_line, Launch *launch)
{
    *launch = (Launch){.cwd = "/srv"};
    bool broker =
        launch_from_arguments(test_arena(), str_split(test_arena(), command_line, " "), launch);
    launch_complete(test_arena(), launch);
    return broker;
}

static void brokers_are_told_from_their_tools(void **state)
{
    (void)state;
    Launch launch;
    assert_false(is_broker("java -Dactivemq.home=/mq -jar /mq/bin/activemq.jar dstat", &launch));
    assert_false(is_broker("java -Dkaraf.base=/k org.apache.karaf.client.Main", &launch));
    assert_false(is_broker("java -Dkaraf.base=/k org.apache.karaf.main.Stop", &launch));
    assert_true(is_broker("java -Dactivemq.base=/mq com.example.Embedded", &launch));
    assert_true(
        is_broker("java -jar mq//bin/activemq.jar start xbean:file:a.xml?validate=false", &launch));
    assert_string_equal(launch_data(&launch), "/srv/mq/data");
    assert_string_equal(launch_config_paths(test_arena(), &launch).items[1], "/srv/mq/conf/a.xml");
}

static void only_directories_are_kept_from_a_command_line(void **state)
{
    (void)state;
    Launch launch;
    is_broker("java -Dactivemq.base=/mq/ -Dactivemq.password=secret x", &launch);
    assert_string_equal(str_join(test_arena(), launch_directories(test_arena(), &launch), " "),
                        "activemq.home=/mq activemq.base=/mq activemq.conf=/mq/conf "
                        "activemq.data=/mq/data");
}

static const char *find(void *context, const char *name, Strings files)
{
    (void)context;
    if (!strings_contain(files, "/mq/conf/site.properties"))
        return NULL;
    return str_equal(name, "port") ? "61617" : str_equal(name, "loop") ? "${loop}" : NULL;
}

static BrokerXml read_xml(const char *text)
{
    Launch launch;
    is_broker("java -Dactivemq.base=/mq x", &launch);
    return broker_xml_read(test_arena(), test_arena(), text, strlen(text), &launch,
                           (PropertySource){.find = find});
}

static const char XML[] =
    "\xef\xbb\xbf<?xml version='1.0'?>\r\n<beans xmlns:amq='x'><bean><property name='locations'>"
    "<value>\r\n file:${activemq.conf}/site.properties </value></property></bean>"
    "<amq:broker brokerName='b' dataDirectory='${activemq.data}' schedulerSupport='true'>"
    "<!-- <kahaDB directory='/old'/> --><amq:persistenceAdapter>"
    "<amq:mKahaDB "
    "directory='${shared:/mnt}/mq/'><amq:locker><amq:lease-database-locker/></amq:locker>"
    "<filteredKahaDB topic='T.&gt;'><kahaDB directory='/fast'/></filteredKahaDB>"
    "<filteredKahaDB perDestination='true'><kahaDB directory='${loop}'/></filteredKahaDB>"
    "</amq:mKahaDB></amq:persistenceAdapter>"
    "<transportConnector uri='tcp://[::]:${port}?x=${unset}'/><transportConnector "
    "uri='ssl://h:${unset}'/>"
    "</amq:broker></beans>";

static void activemq_xml_is_read_with_its_placeholders(void **state)
{
    (void)state;
    BrokerXml xml = read_xml(XML);
    assert_int_equal(xml.adapter, ADAPTER_MKAHADB);
    assert_int_equal(xml.locker, LOCKER_DATABASE);
    assert_string_equal(xml.store, "/mnt/mq");
    assert_string_equal(xml.scheduler, "/mq/data/b/scheduler");
    assert_int_equal(xml.ports.count, 1);
    assert_int_equal(xml.ports.items[0], 61617);
    assert_string_equal(xml.filters.items[0].pattern, "T.>");
    assert_string_equal(xml.filters.items[0].parent, "/fast");
    assert_true(xml.filters.items[1].per_destination);
    assert_null(xml.filters.items[1].parent);
    assert_string_equal(read_xml("<beans><broker/></beans>").store,
                        "/srv/activemq-data/localhost/KahaDB");
}

static void damaged_xml_gives_a_cause_or_an_absolute_path(void **state)
{
    (void)state;
    Random random = {5};
    for (int round = 0; round < 2000; round++) {
        BrokerXml xml = read_xml(random_damage(&random, test_arena(), XML));
        assert_true(xml.error.kind ? *xml.error.text : !xml.store || *xml.store == '/');
    }
}

static const char PROCESSES[] =
    "boot b\nclock 1767225600.5\nuid 7\nlock 9 00:2d:18446744073709551615\n"
    "process 9 (a) b) T 1 1 1 0 -1 0 0 0 0 0 9 9 0 0 20 0 30 0 5000 0\n"
    "file /mnt/my store/lock (deleted)\nfile /mnt/b/scheduler/db-1.log\nfile /log/activemq.log\n"
    "files visible\nlistener 61616 7 1 42\nend\n";

static void a_process_table_is_read_whole_or_not_at_all(void **state)
{
    (void)state;
    ProcessTable *table = SHARED_NEW(ProcessTable);
    processes_parse(table, arena_strdup(test_arena(), PROCESSES), NULL);
    const Process *process = table->processes.items;
    assert_true(process->stopped && process->start_ticks == 5000 && process->threads == 30);
    assert_string_equal(process->open_locks.items[0].directory, "/mnt/my store");
    assert_int_equal(process->open_locks.items[0].name, LOCK_DELETED);
    assert_null(process->store_file);
    assert_int_equal(process->listeners.items[0].clients, 42);

    Random random = {6};
    for (int round = 0; round < 3000; round++) {
        ProcessTable *damaged = SHARED_NEW(ProcessTable);
        char *text = random_damage(&random, shared_arena(damaged), PROCESSES);
        bool ends = strstr(text, "end");
        processes_parse(damaged, text, table);
        assert_true(ends || (damaged->reading.error.kind && !damaged->processes.count));
        shared_release(damaged);
    }
    shared_release(table);
}

static const ProcessTable *table_after(const ProcessTable *previous, Millis at, const char *ports)
{
    ProcessTable *table = SHARED_NEW(ProcessTable);
    table->reading = (Reading){.asked = at, .answered = at};
    shared_adopt(table, previous);
    processes_parse(table,
                    arena_printf(test_arena(), "boot b\nprocess 9 (java) S\n%s\nend\n", ports),
                    previous);
    return table;
}

static void ports_are_trusted_only_briefly_and_while_the_sockets_stay(void **state)
{
    (void)state;
    const ProcessTable *table = table_after(NULL, 1000, "sockets 9:1:5\nlistener 616 7 1 42");
    assert_int_equal(table->processes.items->listeners_until, 0);
    table = table_after(table, 2000, "sockets 9:1:5\nlistener 616 7 1 42");
    Millis until = table->processes.items->listeners_until;
    assert_in_range(until, 2001, 2000 + EVIDENCE_MAX_AGE);

    table = table_after(table, 3000, "sockets 9:1:5\nlisteners unchanged");
    assert_int_equal(table->processes.items->listeners_until, until);
    assert_int_equal(table->processes.items->listeners.items->since, 1000);

    table = table_after(table, until, "sockets 9:1:5\nlistener 616 7 1 42");
    assert_in_range(table->processes.items->listeners_until, until + 20 * SECOND, until + MINUTE);

    table = table_after(table, until + SECOND, "sockets 9:0:0");
    assert_false(table->processes.items->listeners_until ||
                 table->processes.items->listeners.count);
    table = table_after(table, until + 2 * SECOND, "sockets 9:0:0");
    assert_in_range(table->processes.items->listeners_until - table->reading.asked, 1,
                    EVIDENCE_MAX_AGE);
    shared_release(table);
}

/* The broker is uid 50 in group 60. The script runs as another user, who may write. */
static Tristate may_write(const char *options, const char *listing)
{
    Fixture *pair = fixture_healthy();
    pair->tables[1]->uid = 1000;
    *ARRAY_PUSH(test_arena(), pair->ids[1]->gids) = 60;
    StoreSample *sample = SHARED_NEW(StoreSample);
    store_sample_parse(
        sample,
        arena_printf(test_arena(), "mount 0:1 nfs x %s /\nwritable\ndata\n%s", options, listing),
        pair->tables[1]);
    Tristate writable = sample->lock_writable;
    shared_release(sample);
    fixture_free(pair);
    return writable;
}

static void the_lock_must_be_writable_by_the_brokers_user(void **state)
{
    (void)state;
    assert_int_equal(may_write("rw", "drwxr-xr-x 2 0 0\n-rw-rw-r-- 1 9 60\n"), YES);
    assert_int_equal(may_write("rw", "-rw-r--r-- 1 1000 60\n"), NO);
    assert_int_equal(may_write("rw", "-r--rw-rw- 1 50 60\n"), NO);
    assert_int_equal(may_write("rw", "drwx------ 2 0 0\n-rw-r--r-- 1 50 50\n"), NO);
    assert_int_equal(may_write("rw", "-rw-rw-r--+ 1 0 0\n"), TRI_UNKNOWN);
    assert_int_equal(may_write("rw", ""), TRI_UNKNOWN);
    assert_int_equal(may_write("ro,errors=remount-ro", "-rw-r--r-- 1 50 50\n"), NO);
    assert_int_equal(may_write("rw,errors=remount-ro", "-rw-r--r-- 1 50 50\n"), YES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brokers_are_told_from_their_tools),
        cmocka_unit_test(only_directories_are_kept_from_a_command_line),
        cmocka_unit_test(activemq_xml_is_read_with_its_placeholders),
        cmocka_unit_test(damaged_xml_gives_a_cause_or_an_absolute_path),
        cmocka_unit_test(a_process_table_is_read_whole_or_not_at_all),
        cmocka_unit_test(ports_are_trusted_only_briefly_and_while_the_sockets_stay),
        cmocka_unit_test(the_lock_must_be_writable_by_the_brokers_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
