/* Changes a broker through its Jolokia agent. A change is sent once, on a connection of its own. */
#ifndef AMQTOP_JOLOKIA_JOLOKIA_WRITE_H
#define AMQTOP_JOLOKIA_JOLOKIA_WRITE_H

#include "probes/jolokia/jolokia.h"

/* Calls an operation, or else sets an attribute to the one argument. */
typedef struct {
    const char *mbean;     /* as the agent gave it */
    const char *operation; /* as in "purge()"; the signature is sent only if it is overloaded */
    const char *attribute;
    Strings arguments; /* numbers and flags as text too; NULL is Java's null */
} JmxChange;

typedef struct {
    bool untouched; /* it failed, and the broker certainly did nothing */
    Number count;   /* what the operation returned, if that is a number; else UNKNOWN */
} JmxResult;

/* Failures that callers tell apart:
 *   ERROR_UNCERTAIN  it may have been made; look at the broker, and do not send it again
 *   ERROR_FORBIDDEN  the site's policy; final, so try no other spelling or route */
bool jolokia_change(Jolokia *jolokia, const JmxChange *change, JmxResult *result, Deadline deadline,
                    Error *error);

typedef struct {
    const char *attribute;
    const char *during, *after; /* its values */
} JmxSetting;

/* Sets an attribute of the same MBean, calls the operation, and sets the attribute back. All three
 * are one request, so the attribute is set back even if amqtop is killed meanwhile. The
 * operation must be an overloaded one. */
bool jolokia_change_with_setting(Jolokia *jolokia, const JmxChange *change, JmxSetting setting,
                                 Deadline deadline, Error *error);

/* False if Jolokia would read an argument as something else; jolokia_change() then sends nothing.
 */
bool jolokia_check_change(const JmxChange *change, Error *error);

/* The call as a plan shows it. No argument may be NULL. */
const char *jolokia_describe(Arena *arena, const JmxChange *change);

#endif
