/* The depths of a broker's queues and durable subscriptions, recorded before a restart so that
 * depth_check.h can compare them with the depths afterwards. A procedure saves the record in
 * `.amqtop/`, because the run that compares may not be the run that recorded.
 *
 * A depth is a number of messages. Everything in a record belongs to the arena that was passed. */
#ifndef AMQTOP_ACTIONS_COMMON_DEPTH_RECORD_H
#define AMQTOP_ACTIONS_COMMON_DEPTH_RECORD_H

#include "actions/engine/task.h"
#include "probes/model/mbeans.h"
#include "probes/model/scan.h"

typedef struct {
    ScannedKind kind; /* a queue or a subscription */
    const char *name; /* queue://orders, or CLIENT:NAME */
    Number before;    /* UNKNOWN if the destination was deleted and a replay brings it back */
    Number expected;  /* the depth after a replay; UNKNOWN if a replay will not create it */
    bool exact;       /* No consumer can have lowered the depth since it was recorded. */
} DepthEntry;

/* How far a store had been written when it was recorded. */
typedef struct {
    const char *directory;
    Number last_file;
    Number opened_file, opened_offset; /* the latest broker start-up record; 0 if none is left */
    Number openwire_version;           /* the version that a new index needs, or UNKNOWN */
    bool index_intact; /* The index was readable, and had the right OpenWire version. */
    /* The files from this one to `last_file` contain a rebuild's corrections. May be UNKNOWN. */
    Number first_correction;
} StorePosition;

/* A zeroed record is empty. */
typedef struct {
    bool complete; /* Every queue and subscription is listed. Only then can a check verify. */
    ARRAY(DepthEntry) entries;
    ARRAY(StorePosition) stores;
} DepthRecord;

/* Adds the depths that a replay will give. `stopped` means that no broker ran during the scan. */
void depth_record_add_scan(Arena *arena, DepthRecord *record, const StoreScan *scan, bool stopped);

/* Adds the depths that a running broker reports. The record becomes complete if the inventory has
 * both the destinations and the subscriptions. */
void depth_record_add_inventory(Arena *arena, DepthRecord *record, const Inventory *inventory);

/* Returns the sorted record of a broker that is about to stop. The depths of queues without a
 * consumer and of offline subscriptions are exact, because nothing lowers them before the stop. */
DepthRecord depth_record_before_stop(Arena *arena, const Inventory *inventory);

/* Call this after adding. Of two entries with the same name, the more reliable one is kept. */
void depth_record_sort(DepthRecord *record);

/* Both return NULL if there is no match. depth_record_find() needs a sorted record. */
const DepthEntry *depth_record_find(const DepthRecord *record, ScannedKind kind, const char *name);
StorePosition *depth_record_position(const DepthRecord *record, const char *directory);

/* Whether a broker has completed a start-up on the scanned store since the record was made.
 * TRI_UNKNOWN if the record does not have that store. */
Tristate depth_record_opened_since(const DepthRecord *record, const StoreScan *scan);

/* The stored form is versioned JSON. Parsing returns false for another version or for damage. */
char *depth_record_text(Arena *arena, const DepthRecord *record);
bool depth_record_parse(Arena *arena, const char *text, DepthRecord *record);

/* These store the record with the running procedure, and set the task's error on failure. A record
 * that was never saved loads as empty. */
bool depth_record_save(Task *task, const char *name, const DepthRecord *record);
bool depth_record_load(Task *task, const char *name, DepthRecord *record);

/* A subscription's depth: its pending messages, and those that are in flight. */
Number subscription_depth(const Subscription *subscription);

/* A subscription has no expiry counter, so the total of all topics serves as an upper bound. */
Number expired_in_topics(const Inventory *inventory);

#endif
