/* The queues and durable subscriptions that a broker must have once it has opened a changed store,
 * and the comparison with what it has. Results belong to the arena. */
#ifndef AMQTOP_ACTIONS_COMMON_DEPTH_RECORD_H
#define AMQTOP_ACTIONS_COMMON_DEPTH_RECORD_H

#include "probes/model/mbeans.h"
#include "probes/model/scan.h"

typedef struct {
    ScannedKind kind; /* a queue or a subscription */
    const char *name; /* queue://orders, or CLIENT:NAME */
    Number before;    /* its messages; UNKNOWN if it did not exist, and is brought back */
    Number expected;  /* after a replay; UNKNOWN if that will not make it */
    bool exact;       /* no consumer can have lowered the count since it was taken */
} DepthEntry;

/* How far a store had been written. */
typedef struct {
    const char *directory;
    Number last_file;
    Number opened_file, opened_offset; /* of its latest opening; 0 if none is left */
    Number openwire_version;           /* that its new index needs; or UNKNOWN */
    bool index_sound;                  /* it could be read, and reads the journals' messages */
    Number first_correction; /* from this file to `last_file` are a rebuild's own; or UNKNOWN */
} StorePosition;

/* Empty when zeroed. */
typedef struct {
    bool complete; /* it lists all that the changed stores had; without that nothing is verified */
    ARRAY(DepthEntry) entries;
    ARRAY(StorePosition) stores;
} DepthRecord;

/* What a replay of the store will give. `stopped`: no broker ran during the scan. */
void depth_record_add_scan(Arena *arena, DepthRecord *record, const StoreScan *scan, bool stopped);

/* What a running broker says. It makes the record complete if the broker gave both lists. */
void depth_record_add_inventory(Arena *arena, DepthRecord *record, const Inventory *inventory);

/* The same, settled, for a broker that is about to stop. The count of a queue without a consumer
 * and of an offline subscription is marked exact: nothing takes from those before the stop. */
DepthRecord depth_record_before_stop(Arena *arena, const Inventory *inventory);

/* After adding: sorts the entries, and of two with one name keeps the better informed. */
void depth_record_sort(DepthRecord *record);

/* In a settled record; or NULL. */
const DepthEntry *depth_record_find(const DepthRecord *record, ScannedKind kind, const char *name);

StorePosition *depth_record_position(const DepthRecord *record,
                                     const char *directory); /* or NULL */

/* Whether a broker has finished opening that store since it was recorded; UNSEEN if it was not. */
Tristate depth_record_opened_since(const DepthRecord *record, const StoreScan *scan);

/* JSON, with a version. Parsing gives false for another version, or for damage. */
char *depth_record_text(Arena *arena, const DepthRecord *record);
bool depth_record_parse(Arena *arena, const char *text, DepthRecord *record);

/* From the most harmless to the worst. */
typedef enum {
    DEPTH_SAME,
    DEPTH_DIFFERS,    /* in depth, which traffic may explain */
    DEPTH_FORGOTTEN,  /* an empty queue, which no journal named */
    DEPTH_REAPPEARED, /* it had been deleted */
    DEPTH_UNKNOWN,    /* the broker hides it from JMX, or gives no count */
    DEPTH_SURPLUS,    /* it has more messages than traffic can explain */
    DEPTH_SHORT,      /* it has fewer messages than traffic can explain */
    DEPTH_MISSING,
    DEPTH_VERDICTS,
} DepthVerdict;

typedef struct {
    const DepthEntry *entry;
    DepthVerdict verdict;
    Number now;     /* its messages; UNKNOWN if it is missing, as the next two may be anyway */
    Number in, out; /* since the broker started */
} DepthResult;

typedef struct {
    ARRAY(DepthResult) results; /* the worst first */
    size_t counts[DEPTH_VERDICTS];
} DepthComparison;

/* The record is settled, and the inventory has both lists. `earlier` is another of the same start
 * of the broker, or NULL. With it, a queue is judged by the depth that the broker opened it with,
 * so that new messages cannot hide a loss. */
DepthComparison depth_compare(Arena *arena, const DepthRecord *record, const Inventory *earlier,
                              const Inventory *inventory);

#endif
