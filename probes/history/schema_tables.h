/* The schemas of the snapshots and reviews that the history stores. */
#ifndef AMQTOP_HISTORY_SCHEMA_TABLES_H
#define AMQTOP_HISTORY_SCHEMA_TABLES_H

#include "probes/history/schema.h"

/* The timeline is stored without its events, which have a table of their own. A destination's store
 * is stored by name, and an inventory's lists only as the catalog's rows. snapshot_codec.c restores
 * those links. */
extern const Schema SNAPSHOT_SCHEMA;
extern const Schema REVIEW_SCHEMA, OPEN_FINDINGS_SCHEMA;

extern const EnumNames ROLES, VERDICTS, EVENT_SOURCES;
extern const EnumNames EVENT_KIND_NAMES; /* an unknown name gives EVENT_KINDS */

#endif
