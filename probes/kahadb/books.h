/* The messages of a store and who has yet to take them, kept as a broker's index keeps them. */
#ifndef AMQTOP_KAHADB_BOOKS_H
#define AMQTOP_KAHADB_BOOKS_H

#include "probes/base/arena.h"
#include "probes/base/name_tree.h"
#include "probes/base/sort.h"
#include "probes/kahadb/digest.h"
#include "probes/kahadb/spot.h"

typedef struct {
    Fingerprint id;
    WallTime sent_at;
    Spot spot;
    uint32_t size;
    uint32_t home, position; /* its destination's number, and its place among that one's members */
    unsigned takers : 30;    /* a queue, or so many subscriptions; 0 once it has gone */
    unsigned unsure : 1;     /* its transaction ended, and the record of how has been deleted */
    unsigned old_layout : 1; /* as openwire_has_old_layout() has it */
} Posting;

/* What the index has and the books cannot, and the other way round. */
typedef struct {
    Number lost;     /* in damaged or missing files */
    Number doubtful; /* still pending here, since that index is not believed */
    bool indexed;    /* the index has the destination or subscription itself */
    bool ghost;      /* it had been deleted, by that index */
} Discrepancy;

typedef struct Home Home;

/* A durable subscription on one topic. */
typedef struct {
    const char *name; /* as in a Deed */
    const char *key;  /* CLIENT:NAME */
    Home *home;
    bool active;
    bool old_layout; /* of its record */
    Spot record;
    size_t base; /* the position of the first bit */
    Buf bits;    /* set for the members that it has yet to take */
    Number pending;
    Discrepancy against_index;
} Seat;

/* A destination. */
struct Home {
    const char *name;
    uint32_t number;
    bool is_topic, exists;
    Spot touched;            /* by its last record */
    ARRAY(uint32_t) members; /* its postings, in order */
    ARRAY(Seat *) seats;
    Number pending;
    Number id_bytes; /* of all its members */
    Discrepancy against_index;
};

typedef struct {
    Arena *arena;
    ARRAY(Posting) postings; /* in the order in which they took effect */
    ARRAY(Home *) homes;
    NameTree home_names, seat_names;
    uint32_t *slots; /* a hash table of the latest posting of each id and home, from 1 */
    size_t slot_count;
} Books;

void books_open(Books *books, size_t expected_postings);
void books_close(Books *books);

/* Both make what is not there yet, as neither existing nor active. */
Home *books_home(Books *books, const char *name);
Seat *books_seat(Books *books, Home *home, const char *key);

/* The pending message, or NULL. Postings move when one is added. */
Posting *books_find(const Books *books, const Home *home, Fingerprint id);

void books_add(Books *books, Home *home, const Deed *deed, Spot spot);
void books_add_unsure(Books *books, Home *home, const Deed *deed, Spot spot);

/* `seat` is NULL for a queue; for a topic, NULL takes it from all. */
void books_take(Books *books, Posting *posting, Seat *seat);
void books_give(Books *books, Posting *posting, Seat *seat);

void books_subscribe(Books *books, Seat *seat, Spot record, bool retroactive);
void books_unsubscribe(Books *books, Seat *seat);
void books_remove(Books *books, Home *home);

bool seat_awaits(const Seat *seat, const Posting *posting);

#endif
