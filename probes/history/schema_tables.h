/* The shapes of what history stores. */
#ifndef AMQTOP_HISTORY_SCHEMA_TABLES_H
#define AMQTOP_HISTORY_SCHEMA_TABLES_H

#include "probes/history/schema.h"

/* Of a snapshot's timeline only the hosts are stored. Its rows' stores are stored by name, and its
 * inventories' lists only as the rows: record.c ties these up again. */
extern const Shape SNAPSHOT_SHAPE;
extern const Shape REVIEW_SHAPE;

extern const Words ROLE_WORDS, VERDICT_WORDS, SOURCE_WORDS;
extern const Words EVENT_WORDS; /* an unknown name gives EVENT_KINDS */

#endif
