#include "views/widgets/table.h"

#include <string.h>
#include <sys/param.h>

#include "views/widgets/glyph.h"
#include "views/widgets/text.h"

enum { MIN_GAP = 1, MAX_GAP = 5, MIN_TEXT_WIDTH = 8, MAX_ALIGNED_WIDTH = 48 };
enum { MIN_WRAP_WIDTH = 40 };

/* Returns the width at which nothing is clipped. A title needs one more cell for the sort arrow. */
static int wanted_width(const ListedColumn *listed)
{
    const Column *column = listed->column;
    if (column->kind == COLUMN_SPARKLINE)
        return TREND_SAMPLES;
    return MAX((int)strlen(column->title) + 1,
               column->kind == COLUMN_FIGURE ? column->width : listed->longest);
}

static int usual_width(const ListedColumn *listed)
{
    int wanted = wanted_width(listed);
    return listed->column->kind == COLUMN_FIGURE ? wanted : MIN(wanted, listed->column->width);
}

/* A right-aligned figure usually has blank cells on its left, and a text does not, so a text gets a
 * wider gap. A sparkline stays next to its figure. */
static int gap_before(const Table *table, size_t index)
{
    ColumnKind kind = table->listing->columns.items[index].column->kind;
    if (index == 0 || kind == COLUMN_SPARKLINE)
        return index > 0;
    return kind == COLUMN_FIGURE ? table->gap : table->gap + 1;
}

static int total_width(const Table *table)
{
    int total = 0;
    for (size_t i = 0; i < table->listing->columns.count; i++)
        total += table->widths[i] ? gap_before(table, i) + table->widths[i] : 0;
    return total;
}

/* Drops all columns that have the highest `drop` value, so that related columns, such as the IN and
 * OUT sparklines, go together. Returns false if no column can be dropped. */
static bool drop_highest(Table *table)
{
    const Listing *listing = table->listing;
    int highest = 0;
    for (size_t i = 0; i < listing->columns.count; i++)
        if (table->widths[i] && listing->columns.items[i].column != listing->order.sort)
            highest = MAX(highest, listing->columns.items[i].column->drop);
    for (size_t i = 0; highest && i < listing->columns.count; i++) {
        const Column *column = listing->columns.items[i].column;
        if (column->drop == highest && column != listing->order.sort)
            table->widths[i] = 0;
    }
    return highest > 0;
}

/* Widens or narrows the text columns (or the sparklines, if `charts`) round-robin, until the table
 * is `width` wide or the columns reach their limits. */
static void stretch(Table *table, bool charts, int width)
{
    int spare = width - total_width(table), step = spare > 0 ? 1 : -1;
    for (int before = 0; spare != before;) {
        before = spare;
        for (size_t i = 0; i < table->listing->columns.count && spare; i++) {
            const ListedColumn *listed = &table->listing->columns.items[i];
            int now = table->widths[i];
            if (now && (charts ? listed->column->kind == COLUMN_SPARKLINE : listed->longest > 0) &&
                (step > 0 ? now < wanted_width(listed) : now > MIN_TEXT_WIDTH)) {
                table->widths[i] += step;
                spare -= step;
            }
        }
    }
}

static Table table_new(const ViewContext *context, const Listing *listing)
{
    int *widths = arena_alloc(context->arena, listing->columns.count, sizeof *widths);
    return (Table){context, listing, widths, .gap = MIN_GAP};
}

Table table_fit(const ViewContext *context, const Listing *listing, int width)
{
    Table table = table_new(context, listing);
    table.width = width;
    size_t last = listing->columns.count - 1;
    bool wraps = context->view->wraps;
    for (size_t i = 0; i <= last; i++)
        table.widths[i] = wraps && i < last ? wanted_width(&listing->columns.items[i])
                                            : usual_width(&listing->columns.items[i]);
    while (total_width(&table) > width && drop_highest(&table))
        continue;
    /* A column that wraps loses nothing by being narrow, so it gives way first. */
    if (wraps && total_width(&table) > width)
        table.widths[last] = MAX(table.widths[last] + width - total_width(&table), MIN_TEXT_WIDTH);
    stretch(&table, false, width);
    stretch(&table, true, MAX(width - (int)listing->columns.count, total_width(&table)));
    while (table.gap <= MAX_GAP && total_width(&table) <= width)
        table.gap++;
    table.gap = MAX(table.gap - 1, MIN_GAP);
    return table;
}

Table table_in_full(const ViewContext *context, const Listing *listing)
{
    Table table = table_new(context, listing);
    table.overrun = true;
    for (size_t i = 0; i < listing->columns.count; i++)
        table.widths[i] = MIN(wanted_width(&listing->columns.items[i]), MAX_ALIGNED_WIDTH);
    return table;
}

/* Abbreviates a figure that does not fit. A clipped figure would read as a different number. */
static const char *figure_text(Arena *arena, const Column *column, double figure, int width)
{
    const char *text = column->format(arena, figure);
    return (int)strlen(text) > width ? format_short(arena, figure) : text;
}

static Line format_cell(const Table *table, const Column *column, const void *row, int width)
{
    Arena *arena = table->context->arena;
    Cell cell = column->cell((ViewRow){table->context, row});
    if (column->kind == COLUMN_SPARKLINE)
        return chart_sparkline(arena, cell.chart, width);
    if (column->kind == COLUMN_FIGURE)
        return line_of(arena, cell.style,
                       cell.text ? cell.text : figure_text(arena, column, cell.figure, width));
    Line text = line_of(arena, cell.style, cell.text ? cell.text : "?");
    if (table->overrun)
        return text;
    return (column->kind == COLUMN_TEXT ? line_clip : line_clip_middle)(arena, text, width);
}

static Line title(const Table *table, const Column *column)
{
    Arena *arena = table->context->arena;
    if (column != table->listing->order.sort)
        return line_of(arena, STYLE_HEADING, column->kind == COLUMN_SPARKLINE ? "" : column->title);
    const char *arrow =
        glyph(listing_is_descending(table->listing) ? GLYPH_DESCENDING : GLYPH_ASCENDING);
    bool before = column->kind == COLUMN_FIGURE;
    return line_format(arena, STYLE_ACCENT, "%s%s", before ? arrow : column->title,
                       before ? column->title : arrow);
}

/* Returns the first `count` columns of `row`, or of the heading if `row` is NULL. */
static Line join_cells(const Table *table, const void *row, size_t count)
{
    Arena *arena = table->context->arena;
    Line line = {0};
    int pending_spaces = 0; /* added only before content, so that a line has no trailing spaces */
    for (size_t i = 0; i < count; i++) {
        const Column *column = table->listing->columns.items[i].column;
        int width = table->widths[i];
        if (!width)
            continue;
        Line content = row ? format_cell(table, column, row, width) : title(table, column);
        if (!row)
            line_set_target(content, (ClickTarget){CLICK_COLUMN, i});
        int slack = MAX(width - line_width(content), 0);
        int before = column->kind == COLUMN_FIGURE ? slack : 0;
        pending_spaces += gap_before(table, i);
        if (content.count) {
            line_repeat(arena, &line, STYLE_TEXT, " ", pending_spaces + before);
            line_append(arena, &line, content);
            pending_spaces = -before;
        }
        pending_spaces += slack;
    }
    return line;
}

Line table_heading(const Table *table)
{
    return join_cells(table, NULL, table->listing->columns.count);
}

Line table_row(const Table *table, size_t index)
{
    return join_cells(table, table->listing->rows.items[index], table->listing->columns.count);
}

/* Splits off as many words as fit in `width`, or a part of the first word. */
static const char *take_line(Arena *arena, const char **rest, int width)
{
    const char *text = *rest;
    size_t length = text_fit(text, width), end = length;
    while (text[length] && end > 0 && text[end] != ' ')
        end--;
    end = end ? end : length;
    *rest = text + end + strspn(text + end, " ");
    return arena_strndup(arena, text, end);
}

/* A narrow column would need too many lines, so its text continues under the second column. */
Lines table_row_lines(const Table *table, size_t index, int max_lines)
{
    Arena *arena = table->context->arena;
    size_t last = table->listing->columns.count - 1;
    int start = total_width(table) - table->widths[last];
    Lines lines = {0};
    if (!table->context->view->wraps || start + MIN_TEXT_WIDTH > table->width) {
        lines_add(arena, &lines, table_row(table, index));
        return lines;
    }
    const void *row = table->listing->rows.items[index];
    Cell cell = table->listing->columns.items[last].column->cell((ViewRow){table->context, row});
    const char *rest = text_clean(arena, cell.text ? cell.text : "?");
    for (Line line = join_cells(table, row, last); !lines.count || *rest; line = (Line){0}) {
        bool is_final = (int)lines.count + 1 >= max_lines;
        line_pad(arena, &line, start);
        line_add(arena, &line, cell.style,
                 is_final ? rest : take_line(arena, &rest, table->width - start));
        lines_add(arena, &lines, line_clip(arena, line, table->width));
        if (is_final)
            break;
        if (table->width - start < MIN_WRAP_WIDTH)
            start = table->widths[0] + gap_before(table, 1);
    }
    return lines;
}
