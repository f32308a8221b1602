#include "views/output/markdown.h"

#include <string.h>

static void print_escaped(FILE *out, Line line)
{
    FOR_EACH (const TextSpan, span, line)
        for (const char *at = span->text; *at; at++)
            fprintf(out, strchr("\\`*_[]<>&|~#$@", *at) ? "\\%c" : "%c", *at);
}

/* The code block is indented, not fenced, because the text inside could close a fence. */
static void print_code(FILE *out, Line line, bool first)
{
    fputs(first ? "\n      " : "      ", out);
    FOR_EACH (const TextSpan, span, line)
        fputs(span->text, out);
}

static void print_item(FILE *out, const Field *field)
{
    bool labelled = line_width(field->label) > 0;
    fputs(labelled ? "- **" : "  - ", out);
    print_escaped(out, field->label);
    fputs(labelled ? ":** " : "", out);
    print_escaped(out, field->value);
}

void markdown_print_panel(FILE *out, const Panel *panel, int level)
{
    fprintf(out, "%.*s ", level, "######");
    print_escaped(out, panel->title);
    fputs("\n\n", out);
    bool in_code = false;
    FOR_EACH (const Field, field, panel->fields) {
        if (field->full_width)
            print_code(out, field->value, !in_code);
        else
            print_item(out, field);
        fputc('\n', out);
        in_code = field->full_width;
    }
    fputc('\n', out);
}
