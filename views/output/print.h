/* The output of the commands that print and exit. Each file in this directory formats one command's
 * result as text, JSON, Markdown or Prometheus metrics. Text output reuses the console's views and
 * panels through the Printer below, so that both show the same figures and words. */
#ifndef AMQTOP_VIEWS_OUTPUT_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_PRINT_H

#include <stdio.h>

#include "probes/base/json_out.h"
#include "views/widgets/view.h"

typedef struct {
    FILE *out;
    int width;   /* of the terminal; 0 for a pipe or a file, where nothing is wrapped or clipped */
    bool colour; /* use the terminal's eight colours; themes apply only to the console */
    bool begun;  /* something was printed, so the next paragraph needs a blank line */
} Printer;

Printer printer_for(FILE *out);

/* These two continue the current paragraph. */
void print_sentence(const Printer *printer, Line line);
void print_fields(const Printer *printer, const Panel *panel);

/* Prints the panel as a new paragraph. */
void print_panel(Printer *printer, const Panel *panel);

/* Prints the first `max_rows` rows of the context's view as a new paragraph, and the number of rows
 * left out. */
void print_table(Printer *printer, const ViewContext *context, size_t max_rows);

/* Prints the text escaped for Markdown, so that a queue's name cannot inject markup. */
void print_markdown(FILE *out, Line line);

/* Opens the object that a command prints for --json, and writes its schema version. Members down to
 * `multiline_depth` get a line each. */
JsonOut json_document_begin(int multiline_depth);

/* Closes the object, prints it with a newline, and frees its text. */
void json_document_print(FILE *out, JsonOut *json);

#endif
