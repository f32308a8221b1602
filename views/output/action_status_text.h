/* Prints an action's status on the command line: as text while it runs, or as JSON at its end. */
#ifndef AMQTOP_VIEWS_OUTPUT_ACTION_STATUS_TEXT_H
#define AMQTOP_VIEWS_OUTPUT_ACTION_STATUS_TEXT_H

#include "actions/engine/action_status.h"
#include "views/output/print.h"

/* Remembers what has been printed. The caller sets `printer` and `terse`, and zeroes the rest. */
typedef struct {
    Printer printer;
    bool terse; /* print only one line at the start of each step */
    size_t plan_lines_printed;
    bool steps_listed;
    size_t step, step_notes_printed;
    bool step_announced;
    bool progress_shown; /* a progress line is on the terminal, and must be erased */
    Millis progress_printed_at;
} StatusPrinter;

/* Prints what is new in `status`. The caller prints the final result. */
void status_printer_update(StatusPrinter *output, const ActionStatus *status);

void action_status_print_json(FILE *out, const ActionStatus *status);

#endif
