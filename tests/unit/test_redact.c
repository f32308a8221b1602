/* Secrets are taken out of a bundle's texts, and little else is. */
#include "probes/base/redact.h"
#include "tests/unit/unit.h"

static const struct {
    const char *given, *wanted;
} CASES[] = {
    {"<user name=\"a\" password=\"s 3\" groups=\"g\"/>",
     "<user name=\"a\" password=\"***\" groups=\"g\"/>"},
    {"<ssl keyStorePassword = 's\"3' a='b'/>", "<ssl keyStorePassword = '***' a='b'/>"},
    {"<u password=\n  \"s3\\\" a=\"b\"/>", "<u password=\n  \"***\" a=\"b\"/>"},
    {"<u password=\"s\n3\"/>", "<u password=\"***\"/>"},
    {"<property name=\"password\" value=\"s3\"/><a value=\"b\">c</a>",
     "<property name=\"password\" value=\"***\"/><a value=\"b\">c</a>"},
    {"<property value=\"s>3\"\n name=\"db.Password\"/>",
     "<property value=\"***\"\n name=\"db.Password\"/>"},
    {"<property name=\"password\">\n <value>\n s3\n </value></property><a>b</a>",
     "<property name=\"password\">\n <value>\n ***\n </value></property><a>b</a>"},
    {"<prop key=\"secretKey\"><![CDATA[s<3]]></prop>",
     "<prop key=\"secretKey\"><![CDATA[***]]></prop>"},
    {"<!-- <amq:password>s3</amq:password> -->", "<!-- <amq:password>***</amq:password> -->"},
    {"<c uri=\"tcp://h:1?jms.password=s3&amp;a=b\" n=\"1\"/>",
     "<c uri=\"tcp://h:1?jms.password=***\" n=\"1\"/>"},
    {"static:(tcp://u:s@3@h:1,tcp://h:2)", "static:(tcp://u:***@h:1,tcp://h:2)"},
    {"amqp://u:12/x@h", "amqp://u:***@h"},
    {"jdbc:oracle:thin:scott/s3@db:1521", "jdbc:oracle:thin:scott/***@db:1521"},
    {"db.password = s 3\r\nuser = a", "db.password = ***\r\nuser = a"},
    {"db.password s3\nuser a", "db.password ***\nuser a"},
    {"INFO | JVM args: -Djavax.net.ssl.keyStorePassword=s3\nINFO",
     "INFO | JVM args: -Djavax.net.ssl.keyStorePassword=***\nINFO"},
    {"odd \" quote, password=s\"3\nnext", "odd \" quote, password=***\nnext"},
    {"{\"password\": \"s\\\"3\", \"a\": 1}", "{\"password\": \"***\", \"a\": 1}"},
    {"passcode:s3\nlogin:a", "passcode:***\nlogin:a"},
    {"start --password s3", "start --password ***"},
    {"password=\"${db.password:s3}\"", "password=\"***\""},
    {"password=\"${db.password}\"", NULL},
    {"password.reset: 5 messages, auth.token: 6", NULL},
    {"User name [a] or password is invalid.", NULL},
    {"tcp://mq-a:61616?a=b, ops@mq-b", NULL},
    {"<queue physicalName=\"password.reset\"/><a>b</a>", NULL},
};

static void known_forms_lose_their_secret(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(redact(test_arena(), CASES[i].given),
                            CASES[i].wanted ? CASES[i].wanted : CASES[i].given);
}

static void no_line_before_hides_a_secret(void **state)
{
    (void)state;
    Random random = {3};
    for (size_t i = 0; i < 5000; i++) {
        Arena *arena = arena_new();
        const char *before = random_damage(&random, arena, CASES[i % COUNT_OF(CASES)].given);
        const char *text = arena_printf(arena, "%s%s\nINFO | password=hunter2\n", before,
                                        random_text(&random, arena, 3));
        if (strstr(redact(arena, text), "hunter2"))
            fail_msg("%s", text);
        arena_free(arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_forms_lose_their_secret),
        cmocka_unit_test(no_line_before_hides_a_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
