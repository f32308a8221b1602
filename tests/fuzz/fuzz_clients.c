/* Jolokia's replies to two readings of the clients. */
#include "probes/jolokia/clients.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    const char *uri = "stomp+nio://h:1", *connector = "stomp";
    BrokerStats stats = {.mbean = "d:type=Broker",
                         .transports = {&uri, .count = 1},
                         .connectors = {&connector, .count = 1}};
    BrokerLogin *login = broker_login_new(&FUZZ_PAIR.brokers->login, (Asker){0});
    Jolokia *jolokia = jolokia_new(FUZZ_PAIR.brokers, login, fuzz_ssh());
    ClientScope scope = {.everything = true};
    const Clients *first = jolokia_read_clients(jolokia, &stats, scope, NULL, fuzz_deadline());
    const Clients *second = jolokia_read_clients(jolokia, &stats, scope, first, fuzz_deadline());
    shared_release(first);
    ClientList all = {0};
    FOR_EACH (const ClientConsumer, consumer, second->consumers)
        *ARRAY_PUSH(arena, all) = &consumer->client;
    FOR_EACH (const Sighting, sighting, second->sightings)
        *ARRAY_PUSH(arena, all) = &sighting->client;
    bool sound = fuzz_explained(!second->reading.error.kind, &second->reading.error) &&
                 client_list_title(arena, all);
    shared_release(second);
    jolokia_free(jolokia);
    broker_login_free(login);
    return sound;
}
