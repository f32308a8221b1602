/* Texts from a broker's host, as they are there: they may hold secrets. A shared value. */
#ifndef AMQTOP_MODEL_BUNDLE_TEXT_H
#define AMQTOP_MODEL_BUNDLE_TEXT_H

#include "probes/base/arena.h"

typedef struct {
    const char *name;    /* such as "activemq.xml" */
    const char *text;    /* NULL if it could not be read */
    const char *missing; /* then why, and the mend */
} BundleText;

typedef struct {
    ARRAY(BundleText) list;
} BundleTexts;

#endif
