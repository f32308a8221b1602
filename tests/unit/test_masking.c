/* A bundle keeps only the values that are known to be harmless. */
#include "probes/history/masking.h"
#include "tests/unit/unit.h"

enum { ROUNDS = 5000 };

static const char MARKER[] = "Zq9";

static const char *pick(Random *random, const char *const *choices, size_t count)
{
    return choices[random_below(random, count)];
}

#define PICK(random, choices) pick((random), (choices), COUNT_OF(choices))

/* Each piece has the marker, so that no part of a secret can get through unnoticed. */
static const char *random_secret(Random *random, Arena *arena, const char *punctuation)
{
    const char *secret = MARKER;
    for (size_t pieces = random_below(random, 4); pieces--;)
        secret = arena_printf(arena, "%s%c%s", secret,
                              punctuation[random_below(random, strlen(punctuation))], MARKER);
    return secret;
}

static const char *random_name(Random *random, Arena *arena)
{
    char *name = arena_strdup(arena, "n123456");
    for (char *at = name + 1; *at; at++)
        *at = (char)('a' + random_below(random, 26));
    return name;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void no_value_of_an_unknown_name_stays_in_xml(void **state)
{
    (void)state;
    static const char *const PLACES[][3] = {
        {"<broker ", "=\"", "\"/>"},
        {"<amq:kahaDB\n", " = '", "'></amq:kahaDB>"},
        {"<", ">", "</a>"},
        {"<", "><![CDATA[<a ", "=\"1\"/>]]></a>"},
        {"<!-- <", " ", "=\"1\"/> -->"},
        {"<property name=\"", "\" value=\"", "\"/>"},
        {"<entry key=\"", "\" value=\"", "\"/>"},
        {"<!DOCTYPE beans [<!ENTITY ", " \"", "\">]>"},
        {"<bean id=\"unclosed ", "=\"", "\"/>"},
    };
    Random random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        Arena *arena = arena_new();
        const char *xml = "";
        for (size_t places = 1 + random_below(&random, 5); places--;) {
            const char *const *place = PLACES[random_below(&random, COUNT_OF(PLACES))];
            xml = arena_printf(arena, "%s%s%s%s%s%s\n<broker brokerName=\"kept\"/>\n", xml,
                               place[0], random_name(&random, arena), place[1],
                               random_secret(&random, arena, " \n>/=&;:@${}#?\\"), place[2]);
        }
        const char *masked = mask_xml(arena, xml);
        if (strstr(masked, MARKER))
            fail_msg("%s\ngave\n%s", xml, masked);
        assert_contains(masked, "<broker brokerName=\"kept\"/>");
        assert_int_equal(count_lines(masked), count_lines(xml));
        const char *damaged = random_damage(&random, arena, xml);
        assert_int_equal(count_lines(mask_xml(arena, damaged)), count_lines(damaged));
        arena_free(arena);
    }
}

static const char *random_assignment(Random *random, Arena *arena)
{
    static const char *const STARTS[] = {"", "db.", "X-", "my_", "jms", "--"};
    static const char *const NAMES[] = {"password",  "Password", "PASSWD",  "token", "Secret",
                                        "accessKey", "api_key",  "Api-Key", "pwd",   "credentials"};
    static const char *const FORMS[][3] = {
        {"", "=", ""},         {"", ": ", ""},     {"", " = \"", "\""},
        {"\"", "\":\"", "\""}, {"'", "': '", "'"}, {"\\\"", "\\\":\\\"", "\\\""},
        {"", " => ", ""},      {"[", "]=", ""},
    };
    const char *const *form = FORMS[random_below(random, COUNT_OF(FORMS))];
    return arena_printf(arena, "%s%s%s%s%s%s", form[0], PICK(random, STARTS), PICK(random, NAMES),
                        form[1], random_secret(random, arena, " /=&;:@,)<>#?-"), form[2]);
}

static const char *random_credential(Random *random, Arena *arena)
{
    static const char *const USERS[] = {"app", "me@corp.example", "DOMAIN\\me", ""};
    const char *name = random_name(random, arena);
    switch (random_below(random, 4)) {
    case 0:
        return arena_printf(arena, "amqp://%s:%s@host:5672/a", PICK(random, USERS),
                            random_secret(random, arena, ":@!$%*+,;=#?"));
    case 1:
        return arena_printf(arena, "failover:(tcp://h:1?maximumConnections=1&%s=%s)", name,
                            random_secret(random, arena, ":@/,);=#?"));
    case 2:
        return arena_printf(arena, "-Xmx1g -D%s=%s -Xss1m", name,
                            random_secret(random, arena, " :@/,\"'=-"));
    default:
        return random_assignment(random, arena);
    }
}

static void no_credential_stays_in_a_log(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 4 * ROUNDS; round++) {
        Arena *arena = arena_new();
        const char *log =
            arena_printf(arena, "%s\nINFO | %s | main\nINFO | kept\n",
                         random_text(&random, arena, 3), random_credential(&random, arena));
        const char *masked = mask_text(arena, log, (Strings){0});
        if (strstr(masked, MARKER))
            fail_msg("%s\ngave\n%s", log, masked);
        assert_contains(masked, "INFO | kept");
        arena_free(arena);
    }
}

static void what_an_investigation_needs_stays(void **state)
{
    (void)state;
    static const char *const LINES[] = {
        "Apache ActiveMQ 5.17.2 (mq-a, ID:vm-38913-1798772699930-0:1) started",
        "tcp://h:61616?maximumConnections=1000&wireFormat.maxFrameSize=1",
        "Recovering from the journal @9:59965",
        "Closing org.apache.activemq.xbean.XBeanBrokerFactory$1@64729b1e: startup date [Fri]",
        "-Xmx1g -XX:MaxMetaspaceSize=1g -Dactivemq.data=/var/lib/activemq -Djava.awt.headless=true",
        "\tat org.example.Login.getPassword(Login.java:12)",
        "queue://auth.token: 6 messages; app-auth:prices is offline",
        "ssl://h:1?needClientAuth=true",
    };
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        assert_string_equal(mask_text(test_arena(), LINES[i], (Strings){0}), LINES[i]);
    const char *commands[] = {"true", "start-it now"};
    assert_string_equal(
        mask_text(test_arena(), "true: `start-it now`", (Strings){commands, .count = 2}),
        "true: `***`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_value_of_an_unknown_name_stays_in_xml),
        cmocka_unit_test(no_credential_stays_in_a_log),
        cmocka_unit_test(what_an_investigation_needs_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
