#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/config/new_pair.h"

static char path[] = "/tmp/amqtop-new-pair-XXXXXX";

static const char *awkward_text(Random *random)
{
    static const char *const PIECES[] = {"a", "b",  " ",  "#",  ";",      "=",      "[",     "]",
                                         "'", "\"", "\t", "\n", "\u00a0", "\u201c", "\u201d"};
    Buf text = {0};
    for (size_t left = 1 + random_below(random, 6); left; left--)
        buf_add_text(&text, PIECES[random_below(random, COUNT_OF(PIECES))]);
    return buf_finish(&text, test_arena());
}

static void a_password_reads_back_as_typed_or_is_refused(void **state)
{
    (void)state;
    Random random = {17};
    size_t written = 0;
    for (int round = 0; round < 300; round++) {
        Error error = {0};
        NewPair pair;
        PairConfig config;
        const char *password = awkward_text(&random);
        assert_true(
            new_pair_begin(test_arena(), &(ConfigRequest){path, .hosts = "a,b"}, &pair, &error));
        new_pair_set(&pair, NULL, "user", "me");
        new_pair_set(&pair, NULL, "password", password);
        *ARRAY_PUSH(test_arena(), pair.comments[0]) = "from a host\nsudo = yes";
        if (new_pair_load(&pair, &config, &error)) {
            assert_string_equal(config.brokers[0].login.password, password);
            assert_false(config.brokers[0].sudo);
            written++;
        } else {
            assert_contains(error.text, "password cannot be written");
            assert_true(strchr(password, '\n') ||
                        (strchr(password, '"') && strchr(password, '\'')));
        }
    }
    assert_true(written > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_password_reads_back_as_typed_or_is_refused),
    };
    close(mkstemp(path));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
