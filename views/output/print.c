#include "views/output/print.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "views/widgets/table.h"

enum { INDENT = 2, MIN_WIDTH = 40 };

/* The parameters of the terminal's Select Graphic Rendition sequence for each style. */
static const char *const SGR[STYLE_COUNT] = {
    [STYLE_FAINT] = "2",
    [STYLE_TITLE] = "1",
    [STYLE_HEADING] = "1",
    [STYLE_GOOD] = "32",
    [STYLE_WARNING] = "33",
    [STYLE_CRITICAL] = "1;31",
    [STYLE_UNKNOWN] = "35",
    [STYLE_BADGE_GOOD] = "1;7;32",
    [STYLE_BADGE_WARNING] = "1;7;33",
    [STYLE_BADGE_CRITICAL] = "1;7;31",
    [STYLE_BADGE_UNKNOWN] = "1;7;35",
};

Printer printer_for(FILE *out)
{
    struct winsize size;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
        return (Printer){.out = out};
    const char *no_colour = getenv("NO_COLOR");
    return (Printer){out, size.ws_col >= MIN_WIDTH ? size.ws_col : 0,
                     .colour = !(no_colour && *no_colour) && !str_equal(getenv("TERM"), "dumb")};
}

static int content_width(const Printer *printer)
{
    return printer->width ? printer->width - INDENT : INT_MAX;
}

static void print_line(const Printer *printer, int indent, Line line)
{
    Buf text = {0};
    buf_printf(&text, "%*s", indent, "");
    FOR_EACH (const TextSpan, span, line)
        if (printer->colour && SGR[span->style])
            buf_printf(&text, "\033[%sm%s\033[m", SGR[span->style], span->text);
        else
            buf_add_text(&text, span->text);
    size_t length = text.length;
    while (length > 0 && text.data[length - 1] == ' ')
        length--;
    fprintf(printer->out, "%.*s\n", (int)length, buf_text(&text));
    buf_free(&text);
}

static void print_lines(const Printer *printer, Lines lines)
{
    FOR_EACH (const Line, line, lines)
        print_line(printer, INDENT, *line);
}

static void print_title(Printer *printer, Line title)
{
    fputs(printer->begun ? "\n" : "", printer->out);
    printer->begun = true;
    print_line(printer, 0, title);
}

void print_sentence(const Printer *printer, Line line)
{
    print_line(printer, 0, line);
}

void print_fields(const Printer *printer, const Panel *panel)
{
    Panel printed = *panel;
    printed.printed = true;
    print_lines(printer, panel_lines(&printed, content_width(printer)));
}

void print_panel(Printer *printer, const Panel *panel)
{
    print_title(printer, panel->title);
    print_fields(printer, panel);
}

static bool has_known_cell(const ViewContext *context, const Listing *listing, const Column *column)
{
    for (size_t i = 0; column->kind != COLUMN_SPARKLINE && i < listing->rows.count; i++) {
        Cell cell = column->cell((ViewRow){context, listing->rows.items[i]});
        if (column->kind == COLUMN_FIGURE ? !isnan(cell.figure) : cell.text != NULL)
            return true;
    }
    return column->drop == 0;
}

/* A single poll yields no rates, so columns that would show only question marks are left out. */
static void drop_unknown_columns(const ViewContext *context, Listing *listing)
{
    size_t kept = 0;
    FOR_EACH (const ListedColumn, listed, listing->columns)
        if (has_known_cell(context, listing, listed->column))
            listing->columns.items[kept++] = *listed;
    listing->columns.count = kept;
}

static void print_rows(const Printer *printer, const ViewContext *context, const Listing *listing,
                       size_t max_rows)
{
    Table table = printer->width ? table_fit(context, listing, content_width(printer))
                                 : table_in_full(context, listing);
    print_line(printer, INDENT, table_heading(&table));
    for (size_t i = 0; i < listing->rows.count && i < max_rows; i++)
        if (printer->width)
            print_lines(printer, table_row_lines(&table, i, INT_MAX));
        else
            print_line(printer, INDENT, table_row(&table, i));
    if (listing->rows.count > max_rows)
        fprintf(printer->out, "%*sand %s more\n", INDENT, "",
                format_count(context->arena, (double)(listing->rows.count - max_rows)));
}

void print_table(Printer *printer, const ViewContext *context, size_t max_rows)
{
    Arena *arena = context->arena;
    const View *view = context->view;
    Page page = view_page(context);
    print_title(printer, line_of(arena, STYLE_TITLE, view->title ? view->title : view->name));
    FOR_EACH (const Line, note, page.notes)
        print_lines(printer, line_wrap(arena, *note, content_width(printer)));
    Listing listing = {0};
    listing_update(&listing, context, (ListingOrder){0});
    drop_unknown_columns(context, &listing);
    if (listing.rows.count)
        print_rows(printer, context, &listing, max_rows);
    else if (page.empty)
        print_line(printer, INDENT, line_of(arena, STYLE_TEXT, page.empty));
    listing_free(&listing);
}

void print_markdown(FILE *out, Line line)
{
    FOR_EACH (const TextSpan, span, line)
        for (const char *at = span->text; *at; at++)
            fprintf(out, strchr("\\`*_[]<>&|~#$@", *at) ? "\\%c" : "%c", *at);
}

JsonOut json_document_begin(int multiline_depth)
{
    JsonOut json = {.multiline_depth = multiline_depth};
    json_begin_object(&json, NULL);
    json_put_number(&json, "schema", 1);
    return json;
}

void json_document_print(FILE *out, JsonOut *json)
{
    json_end_object(json);
    fprintf(out, "%s\n", buf_text(&json->text));
    buf_free(&json->text);
}
