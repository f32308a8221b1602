/* SSH destinations, host keys, and the caching of passwords and passphrases. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "probes/base/str.h"
#include "probes/link/libssh2/hostkey.h"
#include "probes/link/login.h"

static const SshTarget *resolve(const char *destination, Error *error)
{
    BrokerConfig config = {.ssh = destination, .ssh_config = "/dev/null"};
    return target_resolve(test_arena(), &config, deadline_in(MINUTE, NULL), error);
}

static void destinations_are_parsed(void **state)
{
    (void)state;
    static const struct {
        const char *written, *user, *key_name;
    } cases[] = {
        {"ops@MQ-A", "ops", "mq-a"},
        {"ops@corp@mq-a:2222", "ops@corp", "[mq-a]:2222"},
        {"ops@[::1]:2222", "ops", "[::1]:2222"},
        {"ops@[::1]", "ops", "::1"},
        {"ssh://ops@::1", "ops", "::1"},
    };
    Error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const SshTarget *target = resolve(cases[i].written, &error);
        assert_non_null(target);
        assert_string_equal(target->user, cases[i].user);
        assert_string_equal(target->key_name, cases[i].key_name);
    }
    const SshTarget *dashed = resolve("-V", &error); /* a name, which a newer ssh refuses */
    assert_contains(dashed ? dashed->alias : error.text, "-V");
}

static KnownKey key_of(const char *type, const char *secret)
{
    Buf blob = {0};
    bytes_add_text(&blob, type);
    bytes_add_text(&blob, secret);
    KnownKey key = {.type = type, .key = bytes_copy(test_arena(), bytes_of(&blob)), .file = secret};
    buf_free(&blob);
    return key;
}

static void only_a_known_key_that_is_not_revoked_is_trusted(void **state)
{
    (void)state;
    const KnownKey pool[] = {key_of("ssh-ed25519", "a"), key_of("ssh-ed25519", "b"),
                             key_of("ssh-rsa", "a"), key_of("ecdsa-sha2-nistp256", "a")};
    Random random = {3};
    for (int i = 0; i < 2000; i++) {
        KnownKeys keys = {0};
        bool listed = false, revoked = false;
        for (size_t left = random_below(&random, 5); left; left--) {
            size_t which = random_below(&random, COUNT_OF(pool));
            KnownKey *key = ARRAY_PUSH(test_arena(), keys);
            *key = pool[which];
            key->kind = (unsigned)random_below(&random, 3);
            listed |= which == 0 && key->kind == KNOWN_KEY;
            revoked |= which == 0 && key->kind == KNOWN_REVOKED;
        }
        const char *file;
        HostKeyStatus status = hostkey_check(keys, pool[0].key, &file);
        assert_int_equal(status == HOSTKEY_TRUSTED, listed && !revoked);
        assert_int_equal(status == HOSTKEY_REVOKED, revoked);
        assert_int_not_equal(hostkey_check(keys, (ByteSpan){0}, &file), HOSTKEY_TRUSTED);
    }
}

static char *count_up(void *context, const char *prompt, bool secret, const Wakeup *cancel)
{
    (void)prompt, (void)secret, (void)cancel;
    return xasprintf("%d", ++*(int *)context);
}

static void assert_answer(SshLogin *login, const char *question, const char *expected)
{
    char *answer = ssh_login_ask(login, (LoginQuestion){.text = question});
    assert_string_equal(answer, expected);
    secret_free(answer);
}

static void answers_are_cached_until_refused(void **state)
{
    (void)state;
    int asked = 0;
    Prompter a = {{count_up, &asked}, NULL, false}, b = {{count_up, &asked}, NULL, false};
    SshLogin first = {test_arena(), .target = &(SshTarget){0}, .prompter = &a}, again = first,
             other = first;
    other.prompter = &b;
    const char *passphrase = passphrase_question(test_arena(), "id");

    assert_answer(&first, "Password: ", "1");
    assert_answer(&first, "Password: ", "2"); /* asked again, so the first was refused */
    assert_answer(&again, "Password: ", "2");
    assert_answer(&other, "Password: ", "3"); /* never another host's */
    assert_answer(&first, "One-time password: ", "4");
    assert_answer(&again, "One-time password: ", "5");
    assert_answer(&first, passphrase, "6");
    assert_answer(&other, passphrase, "6");
    prompter_forget(&a);
    prompter_forget(&b);
    passphrases_forget();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(destinations_are_parsed),
        cmocka_unit_test(only_a_known_key_that_is_not_revoked_is_trusted),
        cmocka_unit_test(answers_are_cached_until_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
