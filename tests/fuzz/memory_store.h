/* A KahaDB store in memory. */
#ifndef AMQTOP_TESTS_MEMORY_STORE_H
#define AMQTOP_TESTS_MEMORY_STORE_H

#include "probes/kahadb/scan/store_scanner.h"
#include "tests/fuzz/fuzz.h"

/* The files that the input's parts make. Lengths and checksums are filled in, so that a changed
 * record is still read.
 *   db-N.log  starts a journal file, with these bytes
 *   batch     a command's number and its protobuf, as the first record of a batch
 *   record    the same, as a further record
 *   bytes     go into the journal file as they are
 *   page      4 KiB of db.data, less the zeros at its end */
Parts memory_store_files(Arena *arena);

/* Every directory has `files`, which the source borrows. It reads `chunk` bytes at a time. */
KahaSource *memory_store_source(Parts *files, size_t chunk);

/* Scans the store, and makes every query that the actions make for each destination. Returns true
 * if the store is undamaged. */
bool memory_store_scan(Arena *arena, KahaSource *source);

#endif
