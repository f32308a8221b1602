/* What a host reports about a broker's launcher, and the start command that is built from that. */
#include <stdio.h>

#include "probes/base/json.h"
#include "probes/base/shared.h"
#include "probes/host/launcher.h"
#include "tests/unit/unit.h"

static Launcher parse(Launcher known_before, const char *output)
{
    Installation *installation = SHARED_NEW(Installation);
    installation->launcher = known_before;
    launcher_parse(installation, arena_strdup(test_arena(), output));
    Launcher launcher = launcher_copy(test_arena(), &installation->launcher);
    shared_release(installation);
    return launcher;
}

static Launcher save_and_load(Launcher launcher)
{
    cJSON *json = cJSON_Parse(launcher_to_json(test_arena(), &launcher));
    Launcher loaded = launcher_from_json(test_arena(), json);
    cJSON_Delete(json);
    return loaded;
}

static const char *output_of(const char *command)
{
    char text[4096];
    FILE *shell = popen(command, "r"); /* NOLINT(cert-env33-c): a shell is the judge */
    assert_non_null(shell);
    size_t length = fread(text, 1, sizeof text, shell);
    assert_int_equal(pclose(shell), 0);
    return arena_strndup(test_arena(), text, length);
}

static void a_variable_reaches_the_script_as_it_was(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Random random = {13};
    int repeated = 0;
    for (int round = 0; round < 60; round++) {
        char *value = random_text(&random, arena, 6);
        value[strcspn(value, "\n")] = '\0';
        Launcher launcher =
            parse((Launcher){0},
                  arena_printf(arena, "launcher script printenv\nvariable start=%s\n", value));
        if (launcher.problem)
            continue;
        repeated++;
        assert_string_equal(output_of(launcher_command(arena, &launcher, "start")),
                            arena_printf(arena, "%s\n", value));
    }
    assert_in_range(repeated, 30, 60);
}

static void a_secret_is_named_but_not_kept(void **state)
{
    (void)state;
    Launcher launcher = save_and_load(parse(
        (Launcher){0}, "launcher script /opt/mq/bin/activemq\nvariable JAVA_HOME=/opt/jdk\n"
                       "variable ACTIVEMQ_SSL_OPTS=-Djavax.net.ssl.keyStorePassword=hunter2\n"));
    assert_contains(launcher.problem, "ACTIVEMQ_SSL_OPTS");
    assert_string_equal(launcher.environment, "JAVA_HOME=/opt/jdk");
    assert_null(strstr(launcher_to_json(test_arena(), &launcher), "hunter2"));
}

static void a_start_that_cannot_be_repeated_says_why(void **state)
{
    (void)state;
    static const struct {
        const char *output, *problem;
    } CASES[] = {
        {"launcher script /opt/mq/bin/activemq\nsupervisor runsv\n", "started by runsv"},
        {"launcher java \ncontainer\n", "in a container"},
        {"launcher wrapper \nwrapper /opt/mq/wrapper.conf\n", "control script was not found"},
        {"wrapper-or-script\nlauncher script /opt/mq/bin/activemq\n", "both with and without"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(save_and_load(parse((Launcher){0}, CASES[i].output)).problem,
                        CASES[i].problem);
}

static void arguments_are_kept_only_for_the_same_launcher(void **state)
{
    (void)state;
    Launcher before = {LAUNCHER_SCRIPT, "/mq/bin/activemq", "A=1", .arguments = "xbean:other.xml"};
    Launcher same = save_and_load(parse(before, "launcher script /mq/bin/activemq\n"));
    assert_string_equal(launcher_command(test_arena(), &same, "start"),
                        "A=1 /mq/bin/activemq start xbean:other.xml");
    Launcher other = parse(before, "used 1700000000\nlauncher wrapper /mq/bin/linux/activemq\n");
    assert_string_equal(launcher_command(test_arena(), &other, "start"),
                        "/mq/bin/linux/activemq start");
    assert_int_equal(other.used_at, 1700000000 * (WallTime)SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_variable_reaches_the_script_as_it_was),
        cmocka_unit_test(a_secret_is_named_but_not_kept),
        cmocka_unit_test(a_start_that_cannot_be_repeated_says_why),
        cmocka_unit_test(arguments_are_kept_only_for_the_same_launcher),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
