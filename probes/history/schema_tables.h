/* The shapes of what history stores. */
#ifndef AMQTOP_HISTORY_SCHEMA_TABLES_H
#define AMQTOP_HISTORY_SCHEMA_TABLES_H

#include "probes/history/schema.h"

/* Of a snapshot's timeline only the hosts are stored. Its rows' stores are stored by name, and its
 * inventories' lists only as the rows: record.c ties these up again. */
extern const Schema SNAPSHOT_SCHEMA;
extern const Schema REVIEW_SCHEMA;

extern const EnumNames ROLES, VERDICTS, EVENT_SOURCES;
extern const EnumNames EVENT_KIND_NAMES; /* an unknown name gives EVENT_KINDS */

#endif
