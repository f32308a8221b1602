/* Who has what in each file: the books, summed up for the clean-up's rules. Files are numbered by
 * their position on the shelf, and tenants by theirs in `tenants`. */
#ifndef AMQTOP_KAHADB_ESTATE_H
#define AMQTOP_KAHADB_ESTATE_H

#include "probes/kahadb/replay.h"

#define NOWHERE SIZE_MAX

/* A queue, or a subscription on one topic. */
typedef struct {
    const Home *home;
    const Seat *seat; /* NULL for a queue */
    size_t tenant;
    size_t topic;       /* the tenant that is its topic, or NOWHERE */
    size_t rank;        /* when the clean-up comes to its destination */
    size_t record_file; /* of a subscription, or NOWHERE */
} Claimant;

typedef struct {
    const Claimant *claimant;
    Number count;
    WallTime oldest;
} Stake;

typedef struct {
    ARRAY(Stake) stakes;           /* by rank */
    ARRAY(size_t) acks_for;        /* other files, ascending */
    const Unfinished *transaction; /* that keeps it, or NULL */
} Plot;

typedef struct {
    const Books *books;
    const Shelf *shelf;
    ARRAY(Tenant) tenants;     /* with their messages, but not yet their files */
    ARRAY(Claimant) claimants; /* by rank */
    ARRAY(Plot) plots;
    size_t head;
    size_t audit_file, ack_map_file; /* or NOWHERE, if the record is about to be written anew */
    bool has_acks;
} Estate;

/* It borrows `replay` and `shelf`, and lives in the arena. `ack_map` is the AckLinks of the last.
 */
Estate estate_survey(Arena *arena, const Replay *replay, const Shelf *shelf, ByteSpan ack_map);

size_t estate_file(const Estate *estate, Spot spot);          /* or NOWHERE */
size_t estate_tenant(const Estate *estate, const char *name); /* or NOWHERE */

/* Whether `tenant` is the claimant, or its topic. */
bool claimant_is(const Claimant *claimant, size_t tenant);

/* About what the broker writes to acknowledge one of the home's messages. */
Number claimant_ack_bytes(const Claimant *claimant);

#endif
