/* The file that `--debug-log` names. It gets one line for each login, remote script, request, guard
 * and step:
 *
 *   TIME                     PID  KIND   WHERE DURATION [RESULT] WHAT | ERROR
 *   2026-03-02T09:12:40.118Z 4242 script mq-a  12ms     [ok]     store 917 /srv/kahadb
 *
 * Operators attach this file to bug reports, so it must contain no secret. A caller never passes a
 * password, a script's text or input, the arguments of a JMX operation, or any part of a message.
 * As a second defence, every text goes through redact().
 *
 * Any thread may log. No lock is needed, since each line is a single write() in append mode. */
#ifndef AMQTOP_BASE_DEBUG_LOG_H
#define AMQTOP_BASE_DEBUG_LOG_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"

/* Appends to `path` until the program exits. A new file gets the mode 0600. Call this before any
 * thread is started. Later write errors are ignored, since a full disk must not stop an action. */
bool debug_log_open(const char *path, Error *error);

/* Lets a caller skip work that only the log needs. */
bool debug_log_is_on(void);

typedef struct {
    const char *kind;   /* one word, such as "ssh" */
    const char *where;  /* a pair, a broker or an address; may be NULL */
    Millis started;     /* on clock_now(); 0 for an event that has no duration */
    const Error *error; /* NULL on success */
    const char *result; /* NULL for "ok", or for "failed" if there is an error */
} DebugEvent;

/* Logs an event that has just ended. Does nothing if no log is open. */
void debug_log(DebugEvent event, const char *format, ...) PRINTF_LIKE(2, 3);

/* Describes a call of a remote script, or gives NULL if no log is open. Only numbers, names and
 * simple paths are shown. Any other argument appears as its length, since it may be a configured
 * command or a line of a broker's log, and those can contain a password in any form. */
const char *debug_log_script_call(Arena *arena, const char *name, Strings arguments);

#endif
