/* How mKahaDB names its stores, and how it picks one for a destination. */
#ifndef AMQTOP_CHECKS_MKAHADB_H
#define AMQTOP_CHECKS_MKAHADB_H

#include "probes/model/installation.h"

enum { MKAHADB_NAME_LIMIT = 64 }; /* it keeps only this much of the end of a name */
#define MKAHADB_CATCH_ALL "#210"

typedef struct {
    char text[MKAHADB_NAME_LIMIT + 1];
} StoreName;

/* The folder for a filter, or for one destination. */
StoreName mkahadb_name(DestinationKind kind, const char *pattern);

/* The filter that a folder's name stands for. False if the name was cut, or is no filter's. `#` is
 * not escaped, so this is a best reading: prefer naming a known filter and comparing. */
bool mkahadb_read_name(Arena *arena, const char *directory, StoreFilter *filter);

/* What can be read of any folder's name. */
char *mkahadb_decode(Arena *arena, const char *directory);

/* The same, but "everything else" for the catch-all. */
const char *mkahadb_label(Arena *arena, const char *directory);

/* Whether `pattern`, with its wildcards and commas, covers `name`. */
bool mkahadb_matches(const char *pattern, const char *name);

/* The filter whose store takes the destination, or NULL. `*ambiguous` is set if another ties with
 * it, so that the broker's choice may change from one start to the next. */
const StoreFilter *mkahadb_choose(StoreFilters filters, DestinationKind kind, const char *name,
                                  bool *ambiguous);

/* The folder in which that filter keeps the destination. */
StoreName mkahadb_directory(const StoreFilter *filter, DestinationKind kind, const char *name);

#endif
