/* The log of `amqtop watch`, on standard error. Each entry is one line, in which a broker's text is
 * escaped. For journald a line starts with its priority; anywhere else, with the time and a word
 * for the severity. Any thread may log. */
#ifndef AMQTOP_TUI_DAEMON_SERVICE_LOG_H
#define AMQTOP_TUI_DAEMON_SERVICE_LOG_H

#include "probes/model/review.h"

/* `pair` is NULL for an entry that is not about one pair. */
void service_log(Severity severity, const char *pair, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
