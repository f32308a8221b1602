/* An action's account as plain output, printed as it grows; and as JSON once it has ended. */
#ifndef AMQTOP_VIEWS_OUTPUT_ACTION_STATUS_TEXT_H
#define AMQTOP_VIEWS_OUTPUT_ACTION_STATUS_TEXT_H

#include "actions/engine/action_status.h"
#include "views/output/print.h"

/* What has been printed so far. All but the first two start zeroed. */
typedef struct {
    Printer printer;
    bool terse; /* only a line as each step begins */
    size_t plan_told;
    bool steps_listed;
    size_t step, step_remarks_told;
    bool step_announced;
    bool progress_shown; /* on a terminal's last line, to be wiped */
    Millis progress_told_at;
} StatusPrinter;

/* Prints what is new, all but the ending. */
void status_printer_update(StatusPrinter *teller, const ActionStatus *status);

void action_status_print_json(FILE *out, const ActionStatus *status);

#endif
