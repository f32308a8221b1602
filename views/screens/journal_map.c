#include "views/screens/journal_map.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"

enum { LETTERS = 5, MAX_NAME_WIDTH = 36 };
enum { MARGIN = 4, LABEL_WIDTH = 12, UNBOUNDED_WIDTH = 80, STEP = 10 };

static const Style LETTER_STYLES[LETTERS] = {STYLE_ACCENT, STYLE_WARNING, STYLE_GOOD, STYLE_UNKNOWN,
                                             STYLE_INFLOW};

/* In order of priority. The letters rank after the first SIGNS_ABOVE_LETTERS of these signs. */
static const struct {
    char sign;
    Style style;
    const char *meaning;
} SIGNS[] = {
    {'!', STYLE_CRITICAL, "damaged"},       {'>', STYLE_TITLE, "current"},
    {'*', STYLE_SELECTED, "transaction"},   {'+', STYLE_TEXT, "others"},
    {'#', STYLE_LABEL, "broker's records"}, {'.', STYLE_FAINT, "unpinned"},
};

enum { SIGNS_ABOVE_LETTERS = 2 };

/* Finds the queues and subscriptions that pin the most files, and returns their number. The scan
 * lists its destinations in that order. */
static size_t find_lettered(const StoreScan *scan, const ScannedDestination *lettered[LETTERS])
{
    size_t count = 0;
    FOR_EACH (const ScannedDestination, destination, scan->destinations) {
        if (!destination->files_pinned || count == LETTERS)
            break;
        if (destination->kind != SCANNED_TOPIC)
            lettered[count++] = destination;
    }
    return count;
}

char journal_letter(const StoreScan *scan, const char *destination)
{
    const ScannedDestination *lettered[LETTERS];
    for (size_t i = 0, count = find_lettered(scan, lettered); i < count; i++)
        if (str_equal(lettered[i]->name, destination))
            return (char)('A' + i);
    return '+';
}

Style journal_letter_style(char letter)
{
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (SIGNS[i].sign == letter)
            return SIGNS[i].style;
    return LETTER_STYLES[toupper(letter) - 'A'];
}

/* The sign with the lowest number is shown. */
static int priority(char sign)
{
    for (int i = 0; i < (int)COUNT_OF(SIGNS); i++)
        if (SIGNS[i].sign == sign)
            return i < SIGNS_ABOVE_LETTERS ? i : 'z' + i;
    return sign;
}

static char sign_of_pin(const StoreScan *scan, const FilePin *pin)
{
    switch (pin->kind) {
    case PIN_CURRENT:
        return '>';
    case PIN_TRANSACTION:
        return '*';
    case PIN_METADATA:
        return '#';
    case PIN_ACK:
        return (char)tolower(journal_letter(scan, pin->name));
    default:
        return journal_letter(scan, pin->name);
    }
}

/* Returns the sign for `count` files. Acks count only for a file that nothing else pins, in which
 * case they are its first pin. */
static char sign_of_files(const StoreScan *scan, size_t from, size_t count)
{
    char best = '.';
    for (size_t i = from; i < from + count && i < scan->files.count; i++) {
        const ScannedFile *file = &scan->files.items[i];
        if (file->damaged)
            return '!';
        FOR_EACH (const FilePin, pin, file->pins) {
            char sign = sign_of_pin(scan, pin);
            if ((pin->kind != PIN_ACK || pin == file->pins.items) &&
                priority(sign) < priority(best))
                best = sign;
        }
    }
    return best;
}

static void add_to_legend(Arena *arena, Line *legend, char sign, const char *meaning)
{
    line_printf(arena, legend, journal_letter_style(sign), "%s%c", legend->count ? "  " : "", sign);
    line_add(arena, legend, STYLE_LABEL, "=");
    line_append(arena, legend,
                line_clip_middle(arena, line_of(arena, STYLE_LABEL, meaning), MAX_NAME_WIDTH));
}

static Line legend_of(Arena *arena, const StoreScan *scan, const char *used)
{
    Line legend = {0};
    const ScannedDestination *lettered[LETTERS];
    for (size_t i = 0, count = find_lettered(scan, lettered); i < count; i++)
        if (strchr(used, 'A' + (int)i) || strchr(used, 'a' + (int)i))
            add_to_legend(arena, &legend, (char)('A' + i), lettered[i]->name);
    const char *acks = strpbrk(used, "abcde");
    if (acks)
        add_to_legend(arena, &legend, *acks,
                      arena_printf(arena, "acks that %c pins", toupper(*acks)));
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (strchr(used, SIGNS[i].sign))
            add_to_legend(arena, &legend, SIGNS[i].sign, SIGNS[i].meaning);
    return legend;
}

static Line summary_of(Arena *arena, const StoreScan *scan, size_t files_per_cell)
{
    Number bytes = 0;
    FOR_EACH (const ScannedFile, file, scan->files)
        bytes += file->used_bytes;
    Line line = line_format(arena, STYLE_LABEL, "%s, %s",
                            format_plural(arena, (Number)scan->files.count, "file"),
                            format_bytes(arena, (double)bytes));
    if (files_per_cell > 1)
        line_printf(arena, &line, STYLE_LABEL, ", %zu to a cell", files_per_cell);
    return line;
}

Panel journal_map(const ViewContext *context, const StoreScan *scan, int max_lines)
{
    Arena *arena = context->arena;
    int available = (context->width ? context->width : UNBOUNDED_WIDTH) - MARGIN - LABEL_WIDTH;
    size_t cells_per_line = (size_t)MAX(available / STEP * STEP, STEP);
    size_t files_per_cell = MAX(howmany(scan->files.count, cells_per_line * (size_t)max_lines), 1);
    size_t cells = howmany(scan->files.count, files_per_cell);
    char *signs = arena_alloc(arena, cells + 1, 1);
    Panel panel = panel_new(
        arena, str_equal(scan->directory, ".")
                   ? "Journal"
                   : arena_printf(arena, "Journal of %s", mkahadb_label(arena, scan->directory)));
    panel.corner = summary_of(arena, scan, files_per_cell);
    for (size_t first = 0; first < cells; first += cells_per_line) {
        Line line = {0};
        for (size_t cell = first; cell < first + cells_per_line && cell < cells; cell++) {
            signs[cell] = sign_of_files(scan, cell * files_per_cell, files_per_cell);
            line_printf(arena, &line, journal_letter_style(signs[cell]), "%c", signs[cell]);
        }
        long long id = scan->files.items[first * files_per_cell].id;
        panel_add(&panel, arena_printf(arena, "db-%lld", id), line);
    }
    panel_add(&panel, "", legend_of(arena, scan, signs))->full_width = true;
    return panel;
}
