#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "tui/console/theme.h"

static bool load_text(const char *text, Theme *theme, Error *error)
{
    char path[] = "/tmp/amqtop-theme-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(dprintf(fd, "%s", text), strlen(text));
    close(fd);
    bool loaded = theme_load(path, theme, error);
    unlink(path);
    return loaded;
}

static bool is_legible(Appearance appearance)
{
    return appearance.foreground != appearance.background ||
           appearance.foreground == COLOUR_DEFAULT;
}

static bool same(Appearance a, Appearance b)
{
    return a.foreground == b.foreground && a.background == b.background &&
           a.attributes == b.attributes;
}

static void shipped_themes_are_legible_on_every_terminal(void **state)
{
    (void)state;
    static const char *const NAMES[] = {NULL, "dark", "Light", "high-contrast", "mono"};
    static const int HIGHEST[] = {COLOUR_DEFAULT, 7, 255};
    for (size_t i = 0; i < COUNT_OF(NAMES) * PALETTE_COUNT; i++) {
        Theme theme;
        Palette palette = (Palette)(i % PALETTE_COUNT);
        assert_true(theme_load(NAMES[i / PALETTE_COUNT], &theme, &(Error){0}));
        for (Style style = 0; style < STYLE_COUNT; style++) {
            Appearance appearance = theme_appearance(&theme, palette, style, false);
            assert_true(is_legible(appearance) &&
                        is_legible(theme_appearance(&theme, palette, style, true)));
            assert_true(appearance.foreground <= HIGHEST[palette] &&
                        appearance.background <= HIGHEST[palette]);
        }
        Appearance text = theme_appearance(&theme, palette, STYLE_TEXT, false);
        assert_false(same(text, theme_appearance(&theme, palette, STYLE_TEXT, true)));
        assert_false(same(text, theme_appearance(&theme, palette, STYLE_ALARM, false)));
    }
}

static void a_file_changes_only_the_roles_that_it_sets(void **state)
{
    (void)state;
    Theme theme, light;
    Error error = {0};
    assert_true(theme_load("light", &light, &error));
    assert_true(
        load_text("\xef\xbb\xbf[Theme]\r\nGood = \"33 Bold\"\r\nbadge-good = white on blue\r\n"
                  "base = light\r\n",
                  &theme, &error));
    assert_true(same(theme_appearance(&theme, PALETTE_256, STYLE_GOOD, false),
                     (Appearance){33, 231, ATTRIBUTE_BOLD}));
    assert_true(
        same(theme.appearances[PALETTE_8][STYLE_GOOD], light.appearances[PALETTE_8][STYLE_GOOD]));
    assert_true(same(theme.appearances[PALETTE_8][STYLE_BADGE_GOOD], (Appearance){7, 4, 0}));
    assert_true(
        same(theme.appearances[PALETTE_256][STYLE_TAB], light.appearances[PALETTE_256][STYLE_TAB]));
}

static void errors_name_the_line_and_the_fix(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"\ngod = red\n",
         ":2: there is no role \"god\"; did you mean good? Use one of text, faint"},
        {"good = gren\n", ":1: \"gren\" is not a colour; use 0 to 255, default, black"},
        {"good = 256\n", ":1: \"256\" is not a colour"},
        {"good = red on\n", ":1: \"on\" is not a colour"},
        {"good = #00ff00\n", ":1: good has no colour; give a name or a number"},
        {"base = drak\n",
         ":1: there is no theme \"drak\"; did you mean dark? Use one of dark, light"},
    };
    Theme theme;
    Error error = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(load_text(CASES[i][0], &theme, &error));
        assert_contains(error.text, "/tmp/amqtop-theme-");
        assert_contains(error.text, CASES[i][1]);
    }
    assert_false(theme_load("drak", &theme, &error));
    assert_contains(error.text,
                    "did you mean dark? Use a file, or one of dark, light, high-contrast, mono");
}

static void a_damaged_file_loads_or_says_why_not(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 200; round++) {
        Theme theme;
        Error error = {0};
        const char *text = random_damage(&random, test_arena(),
                                         "[theme]\nbase = mono\ngood = green bold | 114 on 16\n");
        if (!load_text(text, &theme, &error))
            assert_contains(error.text, "/tmp/amqtop-theme-");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shipped_themes_are_legible_on_every_terminal),
        cmocka_unit_test(a_file_changes_only_the_roles_that_it_sets),
        cmocka_unit_test(errors_name_the_line_and_the_fix),
        cmocka_unit_test(a_damaged_file_loads_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
