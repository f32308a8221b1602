#include "tests/unit/unit.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/config/ini.h"
#include "tui/cli/args.h"

#define PAIR "[pair p]\nbrokers = a, b\n"

static char path[] = "/tmp/amqtop-config-XXXXXX";
static Error error;

/* `command` is the rest of the command line. With no `text`, no config file is given. */
static const PairConfig *load(const char *text, const char *command)
{
    Arena *arena = test_arena();
    if (text) {
        FILE *file = fopen(path, "we");
        fputs(text, file);
        fclose(file);
        command = arena_printf(arena, "--config %s %s", path, command);
    }
    Args args;
    PairConfig *pair = ARENA_NEW(arena, PairConfig);
    error = (Error){0};
    return args_parse(arena, str_split(arena, command, " "), &args, &error) &&
                   config_load(arena, &args.config, pair, &error)
               ? pair
               : NULL;
}

static const PairConfig *loaded(const char *text, const char *command)
{
    const PairConfig *pair = load(text, command);
    if (!pair)
        fatal("%s", error.text);
    return pair;
}

static const char *allowed(const char *text, const char *command)
{
    return str_join(test_arena(), loaded(text, command)->allow, " ");
}

static const struct {
    const char *key, *value; /* no key: a heading */
    bool any_case;
} SAMPLE[] = {
    {NULL, "pair prod", false},
    {"brokers", "mq-a, mq-b", false},
    {"allow", "purge, no-backup", true},
    {"user", "Admin", false},
    {"password_env", "AMQ_Password", false},
    {NULL, "broker mq-a", true},
    {"ssh", "ops@a.example:2222", false},
    {"ssh_client", "openssh", true},
    {"sudo", "yes", true},
    {"base", "/opt/My Broker", false},
    {NULL, "broker mq-b", true},
    {"ssh", "none", true},
    {"jolokia", "https://b.example/Jolokia", false},
};

static const char *one_of(Random *random, const char *choices)
{
    Strings all = str_split(test_arena(), choices, "|");
    const char *choice = all.items[random_below(random, all.count)];
    return str_equal(choice, "0") ? "" : choice;
}

static const char *in_any_case(Random *random, const char *text)
{
    char *copy = arena_strdup(test_arena(), text);
    for (char *letter = copy; *letter; letter++)
        if (random_below(random, 2))
            *letter = (char)toupper(*letter);
    return copy;
}

static const char *sample_as_saved(Random *random)
{
    Buf text = {0};
    const char *end = one_of(random, "\n|\r\n|\r");
    buf_add_text(&text, one_of(random, "0|\xef\xbb\xbf"));
    for (size_t i = 0; i < COUNT_OF(SAMPLE); i++) {
        const char *value =
            SAMPLE[i].any_case ? in_any_case(random, SAMPLE[i].value) : SAMPLE[i].value;
        const char *quote = one_of(random, "0|\"|'"), *space = one_of(random, "0| |\t|   |\u00a0");
        if (SAMPLE[i].key)
            buf_printf(&text, "%s%s%s%s%s%s%s%s", space, in_any_case(random, SAMPLE[i].key), space,
                       one_of(random, "=|:"), space, quote, value, quote);
        else
            buf_printf(&text, "%s[%s%s%s]", space, space, value, space);
        buf_printf(&text, "%s%s%s%s", one_of(random, "0|  | # it's [a] \"note\"|\t; note"), end,
                   one_of(random, "0|# a = b|  ; [c]"), end);
    }
    return buf_finish(&text, test_arena());
}

static void however_it_is_saved_it_means_the_same(void **state)
{
    (void)state;
    Random random = {1};
    for (int round = 0; round < 200; round++) {
        const PairConfig *pair = loaded(sample_as_saved(&random), "");
        const BrokerConfig *a = &pair->brokers[0], *b = &pair->brokers[1];
        assert_string_equal(
            arena_printf(test_arena(), "%s|%s|%s|%s|%s|%s|%s|%s|%s", pair->name,
                         str_join(test_arena(), pair->allow, " "), a->name, a->ssh, a->base,
                         a->jolokia, b->jolokia, b->login.user, a->broker_login.password_env),
            "prod|purge no-backup|mq-a|ops@a.example:2222|/opt/My Broker|"
            "http://127.0.0.1:8161/api/jolokia|https://b.example/Jolokia|Admin|AMQ_Password");
        assert_true(a->sudo && a->ssh_client == SSH_CLIENT_OPENSSH && !b->sudo && !b->ssh);
        assert_true(a->jolokia_via == JOLOKIA_VIA_SSH && b->jolokia_via == JOLOKIA_VIA_DIRECT);
    }
}

static void a_damaged_file_loads_or_is_named(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 1500; round++)
        if (!load(random_damage(&random, test_arena(), sample_as_saved(&random)), ""))
            assert_true(str_starts(error.text, path));
}

static void the_nearer_setting_wins(void **state)
{
    (void)state;
    const char *text = PAIR "user = u\npassword_env = E\nlog = /pair\nstore = /pair\n"
                            "[broker a]\npassword = x\nlog = /own\nstore = /own\n";
    const BrokerConfig *both = loaded(text, "-o b.store=/one -ostore=/all")->brokers;
    assert_true(str_equal(both[0].login.password, "x") && !both[0].login.password_env);
    assert_true(str_equal(both[1].login.password_env, "E") && !both[1].login.password);
    assert_true(str_equal(both[0].log, "/own") && str_equal(both[1].log, "/pair"));
    assert_true(str_equal(both[0].store, "/all") && str_equal(both[1].store, "/one"));
    assert_null(loaded(text, "-o broker_user=other")->brokers[0].broker_login.password);
}

static void allow_can_be_narrowed_but_not_widened(void **state)
{
    (void)state;
    assert_string_equal(allowed(PAIR, ""), "");
    assert_string_equal(allowed(PAIR, "-o allow=stop"), "stop");
    assert_string_equal(
        allowed(PAIR "allow = all\n", ""),
        "purge retry edit move copy send delete restore unsubscribe pause resume "
        "disconnect resolve canary stop start failover rebuild-index contain repair");
    assert_string_equal(allowed(PAIR "allow = all\n", "-o allow=retry"), "retry");
    assert_string_equal(allowed(PAIR "allow = all\n", "--read-only"), "");
    assert_null(load(PAIR "allow = all\n", "-o allow=no-backup"));
    assert_null(load(PAIR "allow = none\n", "-o allow=none -o allow=purge"));
    assert_contains(error.text, "cannot add purge");
}

static void values_keep_what_belongs_to_them(void **state)
{
    (void)state;
    setenv("HOME", "/home/me", 1);
    const char *long_url = arena_printf(test_arena(), "http://h/%0300d", 7);
    const PairConfig *pair = loaded(
        arena_printf(test_arena(),
                     PAIR "user=u\npassword = \" a #;'b \" # c\nssh_key = ~/k\nca_file = ca.pem\n"
                          "start = \"/my amq/run\" start\nstop = a; echo ' #'\njolokia = %s\n"
                          "[broker b]\nssh = ssh://me@::1\npassword = #a;b=\n",
                     long_url),
        "-o known_hosts=here --theme Light");
    const BrokerConfig *a = &pair->brokers[0], *b = &pair->brokers[1];
    assert_string_equal(a->login.password, " a #;'b ");
    assert_string_equal(b->login.password, "#a;b=");
    assert_string_equal(a->ssh_key, "/home/me/k");
    assert_string_equal(a->tls.ca_file, "/tmp/ca.pem");
    assert_string_equal(a->known_hosts, "here");
    assert_string_equal(a->start, "\"/my amq/run\" start");
    assert_string_equal(a->stop, "a; echo ' #'");
    assert_string_equal(a->jolokia, long_url);
    assert_string_equal(b->ssh, "me@[::1]");
    assert_string_equal(pair->theme, "light");
}

static void two_hosts_are_a_pair(void **state)
{
    (void)state;
    static const char *const COMMANDS[] = {"z1 me@a.b:22", "status z1 me@a.b:22",
                                           "z1 me@a.b:22 status",
                                           "--json --hosts=z1,me@a.b:22 status", "z1,me@a.b:22"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        const PairConfig *pair = loaded(NULL, COMMANDS[i]);
        assert_string_equal(pair->name, "me@a.b:22+z1");
        assert_string_equal(pair->brokers[1].ssh, "me@a.b:22");
    }
    assert_true(loaded(NULL, "a.b c -o A.b.sudo=on")->brokers[0].sudo);
}

static void the_hosts_of_a_configured_pair_mean_that_pair(void **state)
{
    (void)state;
    static const char FILE_TEXT[] = "[pair other]\nbrokers = a, c\n" PAIR "allow = stop\n"
                                    "[broker b]\nssh = ops@b.example:2222\n";
    static const struct {
        const char *hosts, *ssh_a, *ssh_b;
    } CASES[] = {
        {"a b", "a", "ops@b.example:2222"},
        {"B A", "a", "ops@b.example:2222"},
        {"--hosts a,b.example:2222", "a", "ops@b.example:2222"},
        {"me@a ssh://me@B.example:2222", "me@a", "me@B.example:2222"},
        {"me@a b -o a.ssh=you@a", "you@a", "ops@b.example:2222"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const PairConfig *pair = loaded(FILE_TEXT, CASES[i].hosts);
        assert_string_equal(pair->name, "p");
        assert_string_equal(pair->allow.items[0], "stop");
        assert_string_equal(pair->brokers[0].ssh, CASES[i].ssh_a);
        assert_string_equal(pair->brokers[1].ssh, CASES[i].ssh_b);
        /* The command in a finding's advice selects the same. */
        Strings words = str_split(test_arena(), pair->command + strlen("amqtop"), " '");
        pair = loaded(NULL, str_join(test_arena(), words, " "));
        assert_string_equal(pair->brokers[1].ssh, CASES[i].ssh_b);
    }
    assert_null(load(FILE_TEXT, "a b.example"));
    assert_string_equal(loaded(FILE_TEXT, "status b")->brokers[0].name, "a");
    assert_string_equal(loaded("", "b a")->name, "a+b");
}

static void only_a_plain_localhost_means_this_machine(void **state)
{
    (void)state;
    static const struct {
        const char *name, *keys, *ssh_config;
        LinkKind link;
    } CASES[] = {
        {"localhost", "", "", LINK_LOCAL},
        {"LocalHost", "jolokia_via = ssh", "Host *\nServerAliveInterval 5", LINK_LOCAL},
        {"a", "ssh = Local", "Host *\nUser ops\nProxyJump 127.0.0.1", LINK_LOCAL},
        {"a", "shell_command = x", "", LINK_COMMAND},
        {"a", "ssh = localhost", "", LINK_SSH},
        {"a", "ssh = local", "Host local\nHostName 127.0.0.1", LINK_SSH},
        {"localhost:22", "", "", LINK_SSH},
        {"ops@localhost", "", "", LINK_SSH},
        {"127.0.0.1", "", "", LINK_SSH},
        {"localhost", "ssh_key = k", "", LINK_SSH},
        {"localhost", "ssh_client = libssh2", "", LINK_SSH},
        {"localhost", "", "Host localhost\nPort 2222", LINK_SSH},
        {"localhost", "", "Host localhost\nUser ops", LINK_SSH},
        {"localhost", "", "Host localhost\nHostName 127.0.0.2", LINK_SSH},
        {"localhost", "", "Host localhost\nProxyCommand false", LINK_SSH},
        {"localhost", "", "Nonsense yes", LINK_SSH},
    };
    const char *ssh_config = arena_printf(test_arena(), "%s.ssh", path);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        FILE *file = fopen(ssh_config, "we");
        fputs(CASES[i].ssh_config, file);
        fclose(file);
        const char *text = arena_printf(
            test_arena(), "[pair p]\nbrokers = %s, 127.0.0.3\nssh_config = %s\n[broker %s]\n%s\n",
            CASES[i].name, ssh_config, CASES[i].name, CASES[i].keys);
        const BrokerConfig *broker = loaded(text, "")->brokers;
        unlink(ssh_config);
        assert_int_equal(i * 10 + broker->link, i * 10 + CASES[i].link);
        assert_int_equal(broker->jolokia_via == JOLOKIA_VIA_SSH, CASES[i].link == LINK_SSH);
    }
}

static void each_mistake_is_named_and_no_password_is(void **state)
{
    (void)state;
    static const struct {
        const char *text, *command, *message;
    } CASES[] = {
        {PAIR "pasword = s3cret\n", "", ":3: unknown key \"pasword\"; did you mean password?"},
        {PAIR "password s3cret\n", "", ":3: write KEY = VALUE"},
        {PAIR "password s3cret=\n", "", ":3: write KEY = VALUE"},
        {PAIR "s3cret=\n", "", ":3: unknown key"},
        {PAIR "password = s3cret ;x\n", "", ":3: password has a # or ;"},
        {PAIR "password = s3cret\n", "", ":3: a has a password and no user"},
        {PAIR "password = s3cret\npassword_env = E\n", "", ":4: password is already set on line 3"},
        {PAIR "password_env = s3cret!\n", "", ":3: password_env must be the name"},
        {PAIR "user = admin:s3cret\n", "", ":3: user must be only a user name"},
        {PAIR "jolokia = http://u:s3cret@h/\n", "", ":3: jolokia must not contain a login"},
        {PAIR "jolokia = h:8161\n", "", ":3: jolokia must be a URL"},
        {PAIR "ssh = u:s3cret@h\n", "", ":3: ssh must not contain a password"},
        {PAIR "ssh = -oProxyCommand=x\n", "", ":3: ssh must be [USER@]HOST[:PORT]"},
        {PAIR "ssh = h:70000\n", "", ":3: ssh must be"},
        {PAIR "ssh = h\n", "", ":3: a and b are the same broker"},
        {PAIR "ssh = local\nssh_config = /dev/null\n", "", ":3: a and b are the same broker"},
        {PAIR "shell_command = x\n", "", "give each its own shell_command"},
        {PAIR "ssh = h\nshell_command = x\n", "", ":4: ssh is already set on line 3"},
        {PAIR, "-o a.shell_command=x -o b.shell_command=y", "or its own tunnel_command"},
        {PAIR "tunnel_command = t\n", "-o a.shell_command=x -o b.shell_command=y", "same Jolokia"},
        {PAIR "tunnel_command = t\n", "", ":3: tunnel_command needs shell_command, which a"},
        {PAIR "down_test = t\n", "-o ssh=h", ":3: down_test needs shell_command"},
        {PAIR "jolokia_via = command\n", "", ":3: jolokia_via = command needs tunnel_command"},
        {PAIR "client_key = k\n", "", ":3: client_key needs client_cert"},
        {PAIR "ssh = none\n", "", "would use the same Jolokia"},
        {PAIR "ssh = none\njolokia = none\n", "", ":3: a has both ssh and jolokia set to none"},
        {PAIR "sudo = maybe\n", "", ":3: sudo must be yes or no"},
        {PAIR "base =\n", "", ":3: base has no value"},
        {PAIR "base = ~/amq\n", "", ":3: base is a path on the broker's host"},
        {PAIR "stop = halt ; the broker\n", "", ":3: stop has a ; that may start a comment"},
        {PAIR "allow = prge\n", "", "did you mean purge?"},
        {PAIR "allow = none, stop\n", "", ":3: allow has both none and actions"},
        {PAIR "[broker aa]\n", "", ":3: no pair has a broker \"aa\"; did you mean a?"},
        {PAIR "[broker a]\n[Broker A]\n", "", ":4: [broker A] is on line 3 too"},
        {PAIR "[broker a]\nallow = all\n", "", ":4: allow is for the whole pair"},
        {PAIR "[broker a\n", "", ":3: write a heading"},
        {PAIR "[a]\n", "", ":3: unknown heading [a]"},
        {PAIR "[pair q]\n", "", ":3: the pair has no brokers"},
        {PAIR "[pair q]\nbrokers=c,d\n", "", "several pairs; choose with --pair from p, q"},
        {"[pair p]\nbrokers = a, b, c\n", "", ":2: brokers must name one broker or two"},
        {"user = u\n", "", ":1: a key before any heading"},
        {"", "", "the file defines no pair"},
        {PAIR, "--pair pp", "did you mean p?"},
        {PAIR, "-o password=s3cret", "use password_env or password_command"},
        {PAIR, "-o a.broker_password=s3cret", "use broker_password_env"},
        {PAIR, "-o s3cret", "write KEY=VALUE"},
        {PAIR, "-o c.sudo=yes", "no broker \"c\""},
        {PAIR, "--password=s3cret", "unknown option --password"},
        {PAIR, "-ps3cret", "unknown option -p;"},
        {PAIR, "--jsno", "did you mean --json?"},
        {PAIR, "--pair --json", "--pair needs a value"},
        {PAIR, "a b --pair p", "give hosts or --pair, not both"},
        {PAIR, "a c", "no pair has a, c; correct the hosts"},
        {PAIR "[pair q]\nbrokers=b,a\n", "a b", "give --pair with one of p, q"},
        {PAIR "sudo = maybe\n", "c d", ":3: sudo must be yes or no"},
        {NULL, "stauts", "unknown command \"stauts\"; did you mean status?"},
        {NULL, "stauts prod", "did you mean status?"},
        {NULL, "purg orders", "unknown command \"purg\""},
        {NULL, "status a b c", "use --pair NAME"},
        {PAIR, "status p", "give --pair p"},
        {NULL, "a A", "names a twice"},
        {NULL, "a me@a", "are the same broker"},
        {NULL, "a $(id)", "must be [USER@]HOST[:PORT]"},
        {NULL, "a u:s3cret@b", "must not contain a password"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const PairConfig *pair = load(CASES[i].text, CASES[i].command);
        assert_contains(error.text, CASES[i].message);
        assert_null(pair);
        assert_null(strstr(error.text, "s3cret"));
    }
}

static void a_line_is_read_whole_or_refused(void **state)
{
    (void)state;
    Ini ini;
    const char *longest = arena_printf(test_arena(), "k=%0*d", INI_LINE_LIMIT - 2, 0);
    assert_true(ini_read_text(test_arena(), "t", longest, &ini, &error));
    assert_string_equal(ini.sections.items[0].entries.items[0].value, longest + 2);
    assert_false(ini_read_text(test_arena(), "t", arena_printf(test_arena(), "\n%s0", longest),
                               &ini, &error));
    assert_contains(error.text, "t:2: the line is longer");

    const char *padded = arena_printf(test_arena(), "#%0300d = x\nk%300s= 'a ;b' ; c", 0, "");
    assert_true(ini_read_text(test_arena(), "t", padded, &ini, &error));
    assert_int_equal(ini.sections.items[0].entries.count, 1);
    assert_string_equal(ini.sections.items[0].entries.items[0].key, "k");
    assert_string_equal(ini.sections.items[0].entries.items[0].value, "a ;b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(however_it_is_saved_it_means_the_same),
        cmocka_unit_test(a_damaged_file_loads_or_is_named),
        cmocka_unit_test(the_nearer_setting_wins),
        cmocka_unit_test(allow_can_be_narrowed_but_not_widened),
        cmocka_unit_test(values_keep_what_belongs_to_them),
        cmocka_unit_test(two_hosts_are_a_pair),
        cmocka_unit_test(only_a_plain_localhost_means_this_machine),
        cmocka_unit_test(the_hosts_of_a_configured_pair_mean_that_pair),
        cmocka_unit_test(each_mistake_is_named_and_no_password_is),
        cmocka_unit_test(a_line_is_read_whole_or_refused),
    };
    close(mkstemp(path));
    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
