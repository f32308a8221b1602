/* Pages as plain output, for the commands that print and leave. */
#ifndef AMQTOP_VIEWS_OUTPUT_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_PRINT_H

#include <stdio.h>

#include "probes/base/json_out.h"
#include "views/widgets/view.h"

typedef struct {
    FILE *out;
    int width;   /* of the terminal; 0 if it is none, and then nothing is wrapped or clipped */
    bool colour; /* the terminal's own eight: a theme is for the console */
    bool begun;
} Printer;

Printer printer_for(FILE *out);

/* Each goes on with the last paragraph. */
void print_sentence(const Printer *printer, Line line);
void print_fields(const Printer *printer, const Panel *panel);

/* Each is a paragraph of the output. */
void print_panel(Printer *printer, const Panel *panel);

/* The table of the scene's view: its first `most` rows, and how many more there are. */
void print_table(Printer *printer, const ViewContext *context, size_t most);

/* Opens the object that a command prints for --json, and writes its schema version. Members down to
 * `multiline_depth` get a line each. */
JsonOut json_document_begin(int multiline_depth);

/* Closes the object, prints it with a newline, and frees its text. */
void json_document_print(FILE *out, JsonOut *json);

#endif
