/* Texts from a broker's host for a bundle. They are not masked yet, so they may contain secrets.
 * BundleTexts is a shared value. */
#ifndef AMQTOP_MODEL_BUNDLE_TEXT_H
#define AMQTOP_MODEL_BUNDLE_TEXT_H

#include "probes/base/arena.h"

typedef struct {
    const char *name;    /* such as "activemq.xml" */
    const char *text;    /* NULL if it could not be read */
    const char *missing; /* if `text` is NULL, the cause and the fix */
} BundleText;

typedef struct {
    ARRAY(BundleText) list;
} BundleTexts;

#endif
