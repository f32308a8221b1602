#include "tests/unit/unit.h"

#include <stdlib.h>
#include <time.h>

#include "probes/config/values.h"

static bool take(const ValueKind *kind, const char *text, void *field)
{
    Error error = {0};
    const char *value = kind->check(&(RawValue){.arena = test_arena(), .text = text}, &error);
    assert_true(value ? !error.kind : *error.text);
    if (value)
        kind->store(test_arena(), value, field);
    return value != NULL;
}

static Number quantity(const ValueKind *kind, const char *text)
{
    Number number = UNKNOWN;
    take(kind, text, &number);
    return number;
}

static void quantities_are_read_as_people_type_them(void **state)
{
    (void)state;
    assert_int_equal(quantity(&VALUE_DURATION, "30s"), 30 * SECOND);
    assert_int_equal(quantity(&VALUE_DURATION, "7 Days"), 7 * DAY);
    assert_int_equal(quantity(&VALUE_DURATION, "1h30m"), 90 * MINUTE);
    assert_int_equal(quantity(&VALUE_DURATION, "1.5H"), 90 * MINUTE);
    assert_int_equal(quantity(&VALUE_SIZE, "1.5 GiB"), 3 << 29);
    assert_int_equal(quantity(&VALUE_PERCENT, "30 %"), 30);
    assert_int_equal(quantity(&VALUE_COUNT, "20"), 20);
}

static void ambiguous_quantities_are_refused(void **state)
{
    (void)state;
    static const char *const DURATIONS[] = {"24", "-1h", "1,5h", "1h30", "1e3s", "2 months", "."};
    for (size_t i = 0; i < COUNT_OF(DURATIONS); i++)
        assert_false(known(quantity(&VALUE_DURATION, DURATIONS[i])));
    assert_false(known(quantity(&VALUE_PERCENT, "0.3")));
    assert_false(known(quantity(&VALUE_PERCENT, "101")));
    assert_false(known(quantity(&VALUE_COUNT, "1.000")));
    assert_false(known(quantity(&VALUE_COUNT, "1 000")));
}

static const char MUTE[] = "Orphaned-Subscription \"billing:all prices\" until 2026-01-31: see #12";

static void a_mute_lasts_through_the_day_that_it_names(void **state)
{
    (void)state;
    setenv("TZ", "UTC", 1);
    tzset();
    Mutes mutes = {0};
    assert_true(take(&VALUE_MUTE, MUTE, &mutes));
    assert_true(take(&VALUE_MUTE, "shared-dlq until 2026-12-31 by design", &mutes));
    if (mutes.count != 2) {
        fail();
        return;
    }
    assert_string_equal(mutes.items[0].id, "orphaned-subscription");
    assert_string_equal(mutes.items[0].subject, "billing:all prices");
    assert_string_equal(mutes.items[0].reason, "see #12");
    assert_int_equal(mutes.items[0].until, 1769904000000);
    assert_null(mutes.items[1].subject);

    assert_false(take(&VALUE_MUTE, "shared-dlq: by design", &mutes));
    assert_false(take(&VALUE_MUTE, "shared-dlq until 2026-12-31", &mutes));
    assert_false(take(&VALUE_MUTE, "shared-dlq until 2026-02-30: x", &mutes));
    assert_false(take(&VALUE_MUTE, "shared-dlq until 01-02-26: x", &mutes));
}

static void any_text_is_refused_or_makes_sense(void **state)
{
    (void)state;
    Random random = {12};
    for (int round = 0; round < 5000; round++) {
        Mutes mutes = {0};
        if (take(&VALUE_MUTE, random_damage(&random, test_arena(), MUTE), &mutes))
            assert_true(mutes.items[0].reason && mutes.items[0].until > 0);
        Number time = quantity(&VALUE_DURATION, random_damage(&random, test_arena(), "1h 30.5m"));
        assert_true(!known(time) || (time >= 0 && time <= 3650 * (Number)DAY));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_people_type_them),
        cmocka_unit_test(ambiguous_quantities_are_refused),
        cmocka_unit_test(a_mute_lasts_through_the_day_that_it_names),
        cmocka_unit_test(any_text_is_refused_or_makes_sense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
