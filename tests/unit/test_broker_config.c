/* What activemq.xml says about sends and stores, however it is spelled. */
#include "probes/base/str.h"
#include "probes/checks/routing.h"
#include "probes/checks/shared_directories.h"
#include "probes/host/xml/broker_xml.h"
#include "tests/unit/unit.h"

static const char *const FILES[][2] = {
    {"/conf/beans.xml", "<beans><import resource='classpath:more.xml'/><list id='all'>"
                        "<ref bean='stamps'/><bean class='com.example.Audit'/></list></beans>"},
    {"/conf/more.xml", "<beans><bean id='stamps' "
                       "class='org.apache.activemq.broker.util.TimeStampingBrokerPlugin'>"
                       "<property name='zeroExpirationOverride' value='30000'/></bean></beans>"},
    {"/conf/broker.xml", "<beans><broker useMirroredQueues='true'/></beans>"},
    {"/conf/loop.xml",
     "<beans><import resource='loop.xml'/><list id='l'><ref bean='l'/></list></beans>"},
    {"/conf/composite.xml",
     "<compositeQueue name='a'><forwardTo><queue physicalName='b'/></forwardTo></compositeQueue>"},
};

static const char *read_file(void *context, const char *path)
{
    (void)context;
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        if (str_equal(FILES[i][0], path))
            return FILES[i][1];
    return NULL;
}

static const char *no_property(void *context, const char *name, Strings files)
{
    (void)context, (void)name, (void)files;
    return NULL;
}

static BrokerXml read_xml(const char *text)
{
    return broker_xml_read(test_arena(), test_arena(), text, strlen(text), &(Launch){.cwd = "/"},
                           (PropertySource){no_property, NULL, read_file, "/conf"});
}

static BrokerXml with_destinations(const char *prolog, const char *destinations)
{
    return read_xml(arena_printf(test_arena(),
                                 "%s<beans><broker><destinationInterceptors>"
                                 "<virtualDestinationInterceptor><virtualDestinations>%s"
                                 "</virtualDestinations></virtualDestinationInterceptor>"
                                 "</destinationInterceptors></broker></beans>",
                                 prolog, destinations));
}

static const char *joined(Strings strings)
{
    return str_join(test_arena(), strings, "; ");
}

static Delivery deliver(BrokerXml xml, DestinationKind kind, const char *name)
{
    return routing_deliver(test_arena(), &xml.routing, NULL, (DestinationName){kind, name});
}

static void imports_entities_and_references_are_followed(void **state)
{
    (void)state;
    Routing routing =
        read_xml("<beans><broker plugins='#all'/><import resource='beans.xml'/></beans>").routing;
    assert_contains(joined(routing.header_changes), "no expiry expires in 30000 ms");
    assert_string_equal(joined(routing.unknown), "the plugin com.example.Audit");

    assert_int_equal(routing.marks_redelivered.count, 0);
    assert_true(read_xml("<beans><broker destinationPolicy='#p'/><policyMap id='p'>"
                         "<policyEntry persistJMSRedelivered='true'/></policyMap></beans>")
                    .routing.marks_redelivered.count);

    BrokerXml imported = read_xml("<beans><import resource='file:/conf/broker.xml'/></beans>");
    assert_string_equal(joined(deliver(imported, DESTINATION_QUEUE, "q").copies),
                        "topic://VirtualTopic.Mirror.q; queue://Consumer.*.VirtualTopic.Mirror.q");

    BrokerXml entities = with_destinations(
        "<!DOCTYPE beans [<!ENTITY a SYSTEM 'composite.xml'><!ENTITY b SYSTEM 'gone.xml'>]>",
        "&a;&b;");
    assert_string_equal(joined(deliver(entities, DESTINATION_QUEUE, "a").copies), "queue://b");
    assert_string_equal(joined(entities.routing.unknown), "the virtual destination &gone.xml;");
}

static void what_cannot_be_read_is_unknown(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"<broker plugins='#absent'/><import resource='gone.xml'/>", "the plugin #absent"},
        {"<broker plugins='#l'/><import resource='loop.xml'/>", "the plugin list"},
        {"<broker><plugins><bean class='com.example.RedeliveryPlugin'/></plugins></broker>",
         "the plugin com.example.RedeliveryPlugin"},
        {"<broker encryptStore='true'/>", "encryptStore of <broker>"},
        {"<broker><services><bean/></services></broker>", "services of <broker>, whose effect"},
        {"<broker><persistenceAdapter><levelDB/></persistenceAdapter></broker>",
         "its persistence adapter"},
        {"<broker persistenceAdapter='#s'/><kahaDB id='s' indexDirectory='${x}'/>",
         "the value of indexDirectory"},
        {"<broker><persistenceAdapter><mKahaDB><filteredPersistenceAdapters><filteredKahaDB>"
         "<persistenceAdapter><kahaDB compress='true'/></persistenceAdapter></filteredKahaDB>"
         "</filteredPersistenceAdapters></mKahaDB></persistenceAdapter></broker>",
         "compress of <kahaDB>"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        BrokerXml xml = read_xml(arena_printf(test_arena(), "<beans>%s</beans>", CASES[i][0]));
        assert_int_equal(xml.unknown.count + xml.routing.unknown.count, 1);
        assert_contains(joined(xml.unknown.count ? xml.unknown : xml.routing.unknown), CASES[i][1]);
    }
}

static void a_virtual_topic_copies_to_the_queues_that_exist(void **state)
{
    (void)state;
    BrokerXml xml = read_xml("<beans><broker/></beans>");
    static const char *const QUEUES[] = {"Consumer.a.VirtualTopic.x",
                                         "Consumer.b.VirtualTopic.y",
                                         "Consumer.d.VirtualTopic.>",
                                         "Consumer.e.*.x",
                                         "Consumer.f.*",
                                         "Consumer.g.*.x.*"};
    Inventory existing = {0};
    for (size_t i = 0; i < COUNT_OF(QUEUES); i++)
        *ARRAY_PUSH(test_arena(), existing.destinations) =
            (Destination){DESTINATION_QUEUE, .name = QUEUES[i]};
    *ARRAY_PUSH(test_arena(), existing.destinations) =
        (Destination){DESTINATION_TOPIC, .name = "Consumer.c.VirtualTopic.x"};
    Delivery delivery = routing_deliver(test_arena(), &xml.routing, &existing,
                                        (DestinationName){DESTINATION_TOPIC, "VirtualTopic.x"});
    assert_string_equal(joined(delivery.copies),
                        "queue://Consumer.a.VirtualTopic.x; queue://Consumer.d.VirtualTopic.>; "
                        "queue://Consumer.e.*.x");
    assert_true(delivery.kept);
    assert_int_equal(deliver(xml, DESTINATION_TOPIC, "prices").copies.count, 0);
    /* Interceptors of the site's own replace the default virtual topics. */
    assert_int_equal(
        deliver(with_destinations("", ""), DESTINATION_TOPIC, "VirtualTopic.x").copies.count, 0);
}

enum { QUEUES = 7 };

static const char *random_composites(Random *random, bool reaches[][QUEUES], bool *keeps)
{
    static const char *const SPELLINGS[] = {"<queue physicalName='q%zu'/>",
                                            "<filteredDestination selector='x' queue='q%zu'/>",
                                            "<topic physicalName='queue://q%zu'/>"};
    const char *text = "";
    for (size_t from = 0; from < QUEUES; from++) {
        keeps[from] = random_below(random, 2);
        text = arena_printf(test_arena(), "%s<compositeQueue name='q%zu'%s><forwardTo>", text, from,
                            keeps[from] ? " forwardOnly='false'" : "");
        for (size_t count = random_below(random, 3); count > 0; count--) {
            size_t to = random_below(random, QUEUES);
            Strings around = str_split(test_arena(), SPELLINGS[random_below(random, 3)], "%");
            text = arena_printf(test_arena(), "%s%s%zu%s", text, around.items[0], to,
                                around.items[1] + strlen("zu"));
            reaches[from][to] = true;
        }
        text = arena_printf(test_arena(), "%s</forwardTo></compositeQueue>", text);
    }
    return text;
}

static void copies_are_the_transitive_closure_of_the_composites(void **state)
{
    (void)state;
    Random random = {12};
    for (int round = 0; round < 200; round++) {
        bool reaches[QUEUES][QUEUES] = {0}, keeps[QUEUES];
        BrokerXml xml = with_destinations("", random_composites(&random, reaches, keeps));
        for (size_t via = 0; via < QUEUES; via++)
            for (size_t from = 0; from < QUEUES; from++)
                for (size_t to = 0; to < QUEUES; to++)
                    reaches[from][to] |= reaches[from][via] && reaches[via][to];
        Delivery delivery = deliver(xml, DESTINATION_QUEUE, "q0");
        assert_int_equal(delivery.kept, keeps[0]);
        for (size_t to = 1; to < QUEUES; to++)
            assert_int_equal(
                strings_contain(delivery.copies, arena_printf(test_arena(), "queue://q%zu", to)),
                reaches[0][to]);
    }
}

static void a_directory_is_shared_only_if_its_file_reads_the_same(void **state)
{
    (void)state;
    static const struct {
        DirectoryStamp other;
        Millis since_takeover;
        Tristate shared;
    } CASES[] = {
        {{true, "7", "a"}, 0, YES},  {{true, "8", "b"}, 0, NO}, {{true, "7", "b"}, 0, TRI_UNKNOWN},
        {{true, "7", "b"}, DAY, NO}, {{.listed = true}, 0, NO}, {{0}, DAY, TRI_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        StoreSample store = {.clock = CASES[i].since_takeover};
        StoreListing a = {.scheduler = {true, "7", "a"}}, b = {.scheduler = CASES[i].other};
        Observations observed[] = {{.store = &store, .listing = &a}, {.listing = &b}};
        assert_int_equal(scheduler_is_shared(observed), CASES[i].shared);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(imports_entities_and_references_are_followed),
        cmocka_unit_test(what_cannot_be_read_is_unknown),
        cmocka_unit_test(a_virtual_topic_copies_to_the_queues_that_exist),
        cmocka_unit_test(copies_are_the_transitive_closure_of_the_composites),
        cmocka_unit_test(a_directory_is_shared_only_if_its_file_reads_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
