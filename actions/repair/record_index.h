/* All that the sources of a repair say about each message, without the messages themselves: ids,
 * places and times. Nothing here does I/O, and the order in which sources are added is free. */
#ifndef AMQTOP_ACTIONS_REPAIR_RECORD_INDEX_H
#define AMQTOP_ACTIONS_REPAIR_RECORD_INDEX_H

#include "probes/base/clock.h"
#include "probes/base/name_tree.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/format/record.h"
#include "probes/kahadb/source/source.h"
#include "probes/model/mbeans.h"

/* A message's time is its broker's or its producer's, and the split's is another clock's. */
enum { CLOCK_SLACK = MINUTE };

/* A set of these says where something was found. */
enum {
    IN_STORE = 1 << 0,           /* as it is now */
    IN_LAST_COPY = 1 << 1,       /* kept just before the repair stopped the survivor */
    IN_FIRST_COPY = 1 << 2,      /* kept by `contain`, before it saved either broker's memory */
    IN_LATER_COPY = 1 << 3,      /* kept by `contain` after that */
    IN_SURVIVOR_EXPORT = 1 << 4, /* its export, if it has served without a restart ever since */
    IN_EXPORT = 1 << 5,          /* any export of a containment */
    IN_BROWSE = 1 << 6,          /* the fresh browse */
    IN_LOSER_EXPORT = 1 << 7,    /* the loser's export, if there was one containment */
    IN_CONTAINMENT = IN_FIRST_COPY | IN_LATER_COPY | IN_EXPORT,
    IN_MEMORY = IN_EXPORT | IN_BROWSE,
};

/* What interrupts the story that a store's journal tells. */
typedef enum {
    GAP_DAMAGE,        /* bytes that are no intact batch, or a file that is missed */
    GAP_DELETED_FILES, /* files that the broker's clean-up deleted */
    GAP_BROKER_START,  /* a broker opened the store */
} JournalGapKind;

typedef struct {
    JournalGapKind kind;
    JournalPos pos;
    Number bytes;       /* of damage; UNKNOWN for a whole file */
    const char *reason; /* of damage */
    unsigned found_in;
    bool open_ended; /* more may be gone than `bytes`, as from a file that is cut or missing */
} JournalGap;

/* One KahaDB, with every copy of it. */
typedef struct {
    const char *directory;     /* "." for a plain KahaDB */
    bool is_tx_store;          /* it is mKahaDB's txStore */
    ARRAY(JournalGap) gaps;    /* sorted once the docket is closed */
    ARRAY(uint32_t) files;     /* the same, and then each is there once */
    Number file_length;        /* of its longest journal file */
    Number max_lost_in_damage; /* judged: the most messages that its damage can have taken, or
                                  UNKNOWN */
} RepairStore;

/* One journal file or one export. */
typedef struct {
    KahaFile file;      /* of an export, only the path, which is on this machine */
    RepairStore *store; /* NULL for an export */
    size_t broker;      /* on whose host a journal file is */
    unsigned found_in;
    uint32_t rewrites; /* the older file whose acks a compaction copied to its start, or 0 */
} RepairSource;

typedef struct RepairDestination RepairDestination;
typedef struct MessageRef MessageRef;

/* How a queue or a subscription compares with the plan, once a broker has opened the new store. */
typedef enum {
    MATCH_UNCHECKED,
    MATCH_DIFFERS,
    MATCH_ABSENT,
    MATCH_IN_USE, /* a subscription that is there, and whose count its traffic has blurred */
    MATCH_EXACT,
} MatchKind;

typedef struct {
    MatchKind kind;
    Number opened_with; /* if it differs or is exact */
} Match;

typedef enum { SIDE_SURVIVOR, SIDE_LOSER, SIDES } SplitSide;

/* What one broker counted for a queue or a subscription. Any Number but `in_flight` may be UNKNOWN.
 */
typedef struct {
    Tristate consumed;                        /* whether it had a consumer since it started */
    Number pending_at_least, pending_at_most; /* when it stopped, or the survivor was last read */
    Number opened_with, dequeued;
    Number dequeued_since; /* its browse began */
    Number in_flight;
    Number unsaved; /* the most that it had, and that its browse missed */
} BrokerCounts;

extern const BrokerCounts BROKER_NOT_COUNTED;

typedef struct {
    Number at_least, at_most; /* the second is UNKNOWN if nothing bounds it */
} LossBounds;

/* The ids that a sound store's index has pending, where that is not what the journals give. */
typedef struct {
    bool known;
    Strings ids; /* sorted */
} ScannedIds;

/* What becomes of one subscription's messages. */
typedef struct {
    bool is_kept; /* only in a sum */
    Number pending;
    Number surely_counted, newer, late_acks; /* as in MergeCounts */
} DurableCounts;

/* A durable subscription to one topic. */
typedef struct {
    const char *key; /* CLIENT:NAME; first, for the NameTree */
    RepairDestination *destination;
    ByteSpan info; /* the SubscriptionInfo of its latest intact record, if there is one */
    JournalPos info_pos;
    ARRAY(JournalPos) subscribed; /* every such record */
    JournalPos unsubscribed;      /* the last record that ends it, or 0 */
    JournalPos first_ack;         /* or 0 */
    bool retroactive;
    Subscription listed; /* as a broker last listed it; `name` is NULL if none did */
    unsigned listed_in;
    unsigned exports_listing; /* 2 if both brokers had it */
    BrokerCounts counted[SIDES];
    ScannedIds scanned_ids;
    bool deleted; /* by a sound store's index */

    /* The judgement. */
    bool is_kept;
    bool recreated;           /* no record says when it began */
    bool may_be_older;        /* than its first record that is left */
    JournalPos ended, begins; /* its last life but one, and this one; either may be 0 */
    DurableCounts counts;
    bool written; /* to the new journal */
    Match match;
} RepairDurable;

/* What becomes of one destination's messages. */
typedef struct {
    Number intact, from_copy, from_memory;     /* these three are delivered */
    Number maybe_duplicate, consumers_unknown; /* of those delivered; as in a Parcel */
    Number acknowledged;
    Number uncommitted, prepared;
    Number lost_known, lost_estimated; /* named by a damaged record; and an estimate of the rest */
    LossBounds bounds;

    /* For the comparison with the brokers' counters. */
    Number surely_counted;        /* delivered, and certainly pending when those were read */
    Number newer;                 /* delivered, and certainly accepted after that */
    Number late_acks;             /* that took effect after the last copy of the store was kept */
    Number acked_without_add;     /* of those acknowledged, the ones whose add no source has */
    Number browsed_left_out;      /* in the fresh browse, and not delivered */
    Number browsed_with_ack;      /* of those, the ones whose very send has an ack */
    WallTime newest_acknowledged; /* when the newest message that has an ack was sent; or 0 */
    Number unexplained;           /* counted by the broker, and neither delivered nor damaged */
} MergeCounts;

/* A queue or a topic. */
struct RepairDestination {
    const char *name; /* first, for the NameTree */
    DestinationKind kind;
    RepairStore *store; /* NULL while only memory has shown it */
    bool prioritized;
    bool maybe_deleted;   /* the index lacks it, and no record that deletes it is left */
    JournalPos removed;   /* the last record that deletes it, or 0 */
    JournalPos last_used; /* the last add or ack */
    ARRAY(RepairDurable *) durables;
    NameTree durable_keys;

    unsigned listed_in;
    unsigned partial_in; /* the kinds of export that miss some of it, or may */
    Number loser_depth;  /* at the containment; 0 if unknown */
    BrokerCounts counted[SIDES];
    Number db_data_pending; /* by a damaged store's index, if that differs from a replay; else 0 */
    ScannedIds scanned_ids;
    bool has_acks;

    /* The judgement. */
    MergeCounts counts;
    Match match;
    /* While it is being made. */
    const MessageRef *acked_later;
    Number loser_may_have_had;
};

typedef enum {
    TX_OUTCOME_UNKNOWN,
    TX_PREPARED,
    TX_ROLLED_BACK,
    TX_COMMITTED, /* the greatest that any source shows stands */
} TransactionOutcome;

typedef struct {
    WallTime from, to;
} TimeSpan;

/* A transaction, over all the stores that it wrote to. */
typedef struct {
    const char *name;
    ByteSpan prepare; /* that record, if it is real XA, whose outcome is its manager's to choose */
    TransactionOutcome outcome;
    JournalPos ended_at; /* in `ended_in` */
    const RepairStore *ended_in;
    const RepairSource
        *last_outcome_source; /* of the files that have an ending, the one read last */

    /* The judgement. */
    bool may_have_committed; /* no ending was seen, and one may have been overwritten */
    bool disproved;
    bool damaged_before_commit; /* between one of its records and that */
    TimeSpan sent;              /* its first message that is left, and its last */
    bool may_be_partial;
    Number delivered;
} RepairTransaction;

typedef enum {
    REF_ADD,
    REF_UPDATE,
    REF_ACK,
    REF_IN_MEMORY,   /* in a broker's memory */
    REF_DAMAGED_ADD, /* an add that can still be named, in a damaged range */
} MessageRefKind;

/* One source's word on one message. There is one for each record, so it is kept small. */
struct MessageRef {
    const char *producer; /* with `sequence`, the id. Equal names have one address */
    Number sequence;      /* UNKNOWN if the id has none: then `producer` is all of it */
    RepairDestination *destination;
    const RepairSource *source;
    RepairTransaction *tx;      /* or NULL */
    RepairTransaction *sent_in; /* the one that the message names; for a message from memory too */
    RepairDurable *durable;     /* of a topic's ack */
    WallTime sent_at;           /* when the broker took it, or UNKNOWN */
    /* The broker numbers each send, and a queue's ack repeats that number. So it tells a message
     * from a later one with the same id. 0 if it is not known. */
    Number broker_sequence;
    uint32_t offset;    /* in a journal file; in an export, the message's number */
    unsigned size : 28; /* about that of its record */
    unsigned kind : 3;  /* a MessageRefKind */
    bool copied : 1; /* by ack compaction, so it counts as written at the end of its first file */
};

typedef struct {
    Arena *arena; /* holds all but `refs` */
    bool contested;
    bool has_scheduler; /* a broker keeps delayed messages in a store that is no source */
    bool has_old_layout, has_new_layout; /* of a stored message: before OpenWire 10, or since */
    Number openwire_version;             /* of the new store */
    WallTime split_at;                   /* when two brokers began to write, or UNKNOWN */
    bool exported;        /* there was one containment, so each lane says how its exports went */
    bool browsed;         /* the same for a fresh browse */
    bool durables_listed; /* with that browse */

    /* Of the brokers' counters. */
    bool restarted[SIDES];   /* since two began to write; or the survivor may have */
    SplitSide opened_second; /* SIDES if that is not known */
    bool durables_counted;   /* both brokers gave all their counters, and those were final */
    unsigned counted_in;     /* the sources that are older than the survivor's last reading */

    ARRAY(RepairStore *) stores;
    ARRAY(RepairSource *) sources;
    ARRAY(RepairDestination *) destinations;
    ARRAY(RepairTransaction *) transactions;
    ARRAY(MessageRef) refs;
    NameTree store_names, destination_names[DESTINATION_TOPIC + 1], transaction_names,
        producer_names;
} RecordIndex;

RecordIndex *record_index_new(void);
void record_index_free(RecordIndex *index); /* takes NULL */

/* Each finds the thing, or adds it. Texts are copied. */
RepairStore *record_index_store(RecordIndex *index, const char *directory);
RepairDestination *record_index_destination(RecordIndex *index, DestinationKind kind,
                                            const char *name);
RepairDurable *record_index_durable(RecordIndex *index, RepairDestination *destination,
                                    const char *key);
RepairTransaction *record_index_transaction(RecordIndex *index, const char *name);

/* NULL if there is none. */
RepairDestination *record_index_find_destination(const RecordIndex *index, DestinationKind kind,
                                                 const char *name);

RepairSource *record_index_add_source(RecordIndex *index, RepairSource source);
void record_index_add_gap(RecordIndex *index, RepairStore *store, JournalGap gap);
void transaction_set_outcome(RepairTransaction *tx, TransactionOutcome outcome,
                             const RepairStore *store, JournalPos pos);

/* Fills in `producer` and `sequence` from the id. */
void record_index_add_ref(RecordIndex *index, const char *id, MessageRef ref);

/* Once all is added, and again at will. Sorts the mentions by producer, sequence, destination and
 * place. */
void record_index_sort(RecordIndex *index);

JournalPos ref_pos(const MessageRef *ref); /* 0 for one from memory */
char *ref_id(Arena *arena, const MessageRef *ref);
char *destination_address(Arena *arena, const RepairDestination *destination); /* queue://orders */
int destination_compare(const RepairDestination *a, const RepairDestination *b);

/* A wildcard's subscription is on several topics. `store` is NULL for those of every store. */
DurableCounts durable_counts_everywhere(const RecordIndex *index, const char *key,
                                        const RepairStore *store);

/* A scan spells an XA transaction's name as the broker does, and a report as in its first format.
 */
bool transaction_is_scanned_as(const RepairTransaction *tx, const char *name);

/* Of a closed docket: the first break past `pos` whose kind is in the set `kinds`, or NULL. */
const JournalGap *store_next_gap(const RepairStore *store, JournalPos pos, unsigned kinds);
bool store_damaged_between(const RepairStore *store, JournalPos after, JournalPos before);

Number messages_to_deliver(const RepairDestination *destination);

/* Whether the new store is to have it, even if it is empty. */
bool destination_is_kept(const RecordIndex *index, const RepairDestination *destination);

/* The mentions of one message on one destination. */
typedef struct {
    const MessageRef *items;
    size_t count;
    unsigned found_in; /* intact */
} MessageRefs;

/* Steps to the next message, from a zeroed dossier. */
bool message_refs_next(const RecordIndex *index, MessageRefs *refs);

/* Whether it may have been sent while, or since, two brokers wrote. */
bool may_be_since_split(const RecordIndex *index, WallTime sent_at);
bool is_surely_since_split(const RecordIndex *index, WallTime sent_at); /* if clocks agree */

bool repair_has_cause(const RecordIndex *index); /* the store is contested or damaged */

#endif
