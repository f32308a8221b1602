/* The output of `amqtop browse` and `amqtop find`. */
#ifndef AMQTOP_VIEWS_OUTPUT_MESSAGES_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_MESSAGES_PRINT_H

#include "probes/model/trace.h"
#include "views/output/print.h"

typedef struct {
    const char *name; /* of the queue or the subscription */
    const MessageSource *source;
    bool filtered, stopped_early;
    Number shown, examined, unreadable;
} BrowseSummary;

void browse_print_message(Printer *printer, const Message *message, Number total);
void browse_print_summary(Printer *printer, const BrowseSummary *summary);
void browse_put_summary(JsonOut *json, const BrowseSummary *summary);

/* `command` is how to run amqtop on the same pair, or NULL if there is no pair. */
void trace_print_text(FILE *out, const Trace *trace, const char *command);
void trace_print_json(FILE *out, const Trace *trace);

#endif
