/* Everything that the sources of a repair say about each message, without the message bodies: ids,
 * positions and times. The merge adds its results to the same structs. Sources may be added in any
 * order. Nothing here does I/O.
 *
 * Except for `refs`, everything is in the index's arena. "The index" here is the RecordIndex; the
 * broker's index is called db.data. */
#ifndef AMQTOP_ACTIONS_REPAIR_RECORD_INDEX_H
#define AMQTOP_ACTIONS_REPAIR_RECORD_INDEX_H

#include "probes/base/clock.h"
#include "probes/base/name_tree.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/format/record.h"
#include "probes/kahadb/source/source.h"
#include "probes/model/mbeans.h"

/* The time of a message and the time of the split-brain come from different clocks. */
enum { CLOCK_SLACK = MINUTE };

/* The kinds of source. A member named `found_in`, `listed_in` or the like is a set of these. */
enum {
    IN_STORE = 1 << 0,           /* the store as it is now */
    IN_LAST_COPY = 1 << 1,       /* copied just before the repair stopped the survivor */
    IN_FIRST_COPY = 1 << 2,      /* copied by `contain`, before it exported any memory */
    IN_LATER_COPY = 1 << 3,      /* copied by `contain` after that */
    IN_SURVIVOR_EXPORT = 1 << 4, /* exported from the survivor, which has not restarted since */
    IN_EXPORT = 1 << 5,          /* any export that `contain` made */
    IN_BROWSE = 1 << 6,          /* the fresh browse: this repair's own, of the survivor */
    IN_LOSER_EXPORT = 1 << 7,    /* exported from the loser, if there was only one containment */
    IN_CONTAINMENT = IN_FIRST_COPY | IN_LATER_COPY | IN_EXPORT,
    IN_MEMORY = IN_EXPORT | IN_BROWSE,
};

/* A place where a store's journal is not continuous. */
typedef enum {
    GAP_DAMAGE,        /* bytes that are not an intact batch, or a missing file */
    GAP_DELETED_FILES, /* files that the broker's clean-up deleted */
    GAP_BROKER_START,  /* a broker opened the store, which ends the open transactions */
} JournalGapKind;

typedef struct {
    JournalGapKind kind;
    JournalPos pos;
    Number bytes;       /* of damage; UNKNOWN for a whole file */
    const char *reason; /* of damage */
    unsigned found_in;
    bool open_ended; /* more than `bytes` may be gone, as from a truncated or missing file */
} JournalGap;

/* One KahaDB, with all its copies. */
typedef struct {
    const char *directory; /* "." for a plain KahaDB; first, for the NameTree */
    bool is_tx_store;
    /* One broker wrote it, db.data was checked for files that are missing, and no setting makes
     * the broker forget such a file. So any other file that is gone counts as cleaned up. */
    bool deletions_are_clean_ups;
    ARRAY(JournalGap) gaps;    /* sorted by record_index_sort() */
    ARRAY(uint32_t) files;     /* the ids; sorted and made unique by record_index_sort() */
    Number file_length;        /* of its longest journal file */
    Number max_lost_in_damage; /* result: the most messages its damage can hide, or UNKNOWN */
} RepairStore;

/* One journal file or one export. */
typedef struct {
    KahaFile file;      /* for an export, only the path, which is on this machine */
    RepairStore *store; /* NULL for an export */
    size_t broker;      /* the broker whose host has the journal file */
    unsigned found_in;
    uint32_t rewrites;  /* the file whose acks compaction copied to the start of this one, or 0 */
    uint32_t last_file; /* the highest id in the newest directory that has this file */
    WallTime first_sent_at; /* of its first message, or 0 */
    /* Set by record_index_sort(): only a repair's copy has the file, which is intact there, and the
     * broker's clean-up has since deleted it, and perhaps the acks of its messages. */
    bool cleaned_up;
} RepairSource;

typedef struct RepairDestination RepairDestination;
typedef struct MessageRef MessageRef;

/* How a queue or a subscription compares with the plan, once a broker has opened the new store. */
typedef enum {
    MATCH_UNCHECKED,
    MATCH_DIFFERS,
    MATCH_ABSENT,
    MATCH_IN_USE, /* a subscription that exists, but whose count has changed with traffic */
    MATCH_EXACT,
} MatchKind;

typedef struct {
    MatchKind kind;
    Number opened_with; /* if it differs or is exact */
} Match;

typedef enum { SIDE_SURVIVOR, SIDE_LOSER, SIDES } SplitSide;

static inline SplitSide other_side(SplitSide side)
{
    return side == SIDE_SURVIVOR ? SIDE_LOSER : SIDE_SURVIVOR;
}

/* What one broker counted for a queue or a subscription. Only `in_flight` is never UNKNOWN. */
typedef struct {
    Tristate consumed;                        /* whether it has had a consumer since it started */
    Number pending_at_least, pending_at_most; /* at its stop, or the survivor's last reading */
    Number opened_with, dequeued;
    Number dequeued_since; /* since its browse began */
    Number in_flight;
    Number unsaved; /* the most messages that it had and that its browse missed */
} BrokerCounts;

extern const BrokerCounts BROKER_NOT_COUNTED;

typedef struct {
    Number at_least, at_most; /* `at_most` is UNKNOWN if there is no upper bound */
} LossBounds;

/* The ids that an intact db.data has pending, where the journals would give more. */
typedef struct {
    bool known;
    Strings ids; /* sorted */
} ScannedIds;

/* The results of the merge for one subscription. */
typedef struct {
    bool is_kept; /* set only by durable_counts_everywhere() */
    Number pending;
    Number surely_counted, newer, late_acks; /* as in MergeCounts */
} DurableCounts;

/* A durable subscription to one topic. */
typedef struct {
    const char *key; /* CLIENT:NAME; first, for the NameTree */
    RepairDestination *destination;
    ByteSpan info; /* the SubscriptionInfo of its latest intact record, if any */
    JournalPos info_pos;
    ARRAY(JournalPos) subscribed; /* the position of every such record */
    JournalPos unsubscribed;      /* the last record that removes it, or 0 */
    JournalPos first_ack;         /* or 0 */
    bool retroactive;
    Subscription listed; /* as a broker last listed it; `name` is NULL if none did */
    unsigned listed_in;
    unsigned exports_listing; /* how many exports list it; 2 if both brokers had it */
    BrokerCounts counted[SIDES];
    ScannedIds scanned_ids;
    bool deleted; /* an intact db.data does not have it */

    /* Results. */
    bool is_kept;
    bool recreated;           /* no record says when it began */
    bool may_be_older;        /* it may have begun before its first remaining record */
    JournalPos ended, begins; /* where an earlier one of this name ended, and this began; or 0 */
    DurableCounts counts;
    bool written; /* to the new journal */
    Match match;
} RepairDurable;

/* The results of the merge for one destination. Every Number counts messages. */
typedef struct {
    Number intact, from_copy, from_memory;     /* delivered, by their source */
    Number maybe_duplicate, consumers_unknown; /* of those delivered; see KeptMessage */
    Number acknowledged;
    Number uncommitted, prepared;
    Number lost_known, lost_estimated; /* named by a damaged record; estimated beyond those */
    LossBounds bounds;

    /* For the comparison with the brokers' counters. */
    Number surely_counted;    /* delivered, and certainly pending when the counters were read */
    Number newer;             /* delivered, and certainly accepted after the counters were read */
    Number late_acks;         /* acks that took effect after the last copy of the store was made */
    Number acked_without_add; /* acknowledged, and no source has the add */
    Number browsed_left_out;  /* in the fresh browse, and not delivered */
    Number browsed_with_ack;  /* of those, how many have an ack of that very send */
    WallTime newest_acknowledged; /* when the newest acknowledged message was sent; or 0 */
    Number unexplained; /* counted by the broker, not delivered, and not explained by damage */
} MergeCounts;

/* A queue or a topic. */
struct RepairDestination {
    const char *name; /* first, for the NameTree */
    DestinationKind kind;
    RepairStore *store; /* NULL while only a broker's memory has shown it */
    bool prioritized;
    bool maybe_deleted;   /* db.data lacks it, but no record that deletes it is left */
    JournalPos removed;   /* the last record that deletes it, or 0 */
    JournalPos last_used; /* the last add or ack */
    ARRAY(RepairDurable *) durables;
    NameTree durable_keys;

    unsigned listed_in;
    unsigned partial_in; /* the kinds of export that may lack some of its messages */
    Number loser_depth;  /* at the containment; 0 if unknown */
    BrokerCounts counted[SIDES];
    /* The depth in a damaged store's db.data, if a replay gives another; otherwise 0. */
    Number db_data_pending;
    ScannedIds scanned_ids;
    bool has_acks;

    /* Results. */
    MergeCounts counts;
    Match match;
    /* Scratch space for the merge. */
    const MessageRef *acked_later;
    Number loser_may_have_had;
};

typedef enum {
    TX_OUTCOME_UNKNOWN,
    TX_PREPARED,
    TX_ROLLED_BACK,
    TX_COMMITTED, /* if the sources disagree, the highest value wins */
} TransactionOutcome;

typedef struct {
    WallTime from, to;
} TimeSpan;

/* A transaction, across all the stores that it wrote to. */
typedef struct {
    const char *name;
    /* The prepare record of a real XA transaction, whose outcome its manager must decide. */
    ByteSpan prepare;
    TransactionOutcome outcome;
    JournalPos ended_at; /* in `ended_in` */
    const RepairStore *ended_in;
    const RepairSource *last_outcome_source; /* the last file read that has an outcome */

    /* Results. */
    bool may_have_committed; /* no source has its outcome, but a commit may have been destroyed */
    bool disproved;          /* both exports lack one of its messages, so it had not committed */
    bool damaged_before_commit; /* between one of its records and its commit */
    TimeSpan sent;              /* the times of its first and last remaining messages */
    bool may_be_partial;
    Number delivered;
} RepairTransaction;

typedef enum {
    REF_ADD,
    REF_UPDATE,
    REF_ACK,
    REF_IN_MEMORY,   /* in an export or a browse */
    REF_DAMAGED_ADD, /* an add in a damaged range, whose id is still readable */
} MessageRefKind;

/* What one record or one exported message says about a message. There are as many of these as
 * records, so the struct is kept small. */
struct MessageRef {
    const char *producer; /* with `sequence`, the message id; equal names have the same address */
    Number sequence;      /* UNKNOWN if the id has none; `producer` is then the whole id */
    RepairDestination *destination;
    const RepairSource *source;
    RepairTransaction *tx;      /* the transaction of the record, or NULL */
    RepairTransaction *sent_in; /* the one that sent the message; also set for a ref from memory */
    RepairDurable *durable;     /* of a topic's ack */
    WallTime sent_at;           /* when the broker accepted the message, or UNKNOWN */
    /* The broker numbers each send, and a queue's ack repeats that number, so it distinguishes two
     * sends of the same id. 0 if it is not known. */
    Number broker_sequence;
    uint32_t offset;    /* in a journal file; in an export, the message's number */
    unsigned size : 28; /* about the size of the message's record */
    unsigned kind : 3;  /* a MessageRefKind */
    bool copied : 1; /* by ack compaction; it counts as written at the end of its original file */
};

typedef struct {
    Arena *arena;
    bool contested;
    bool has_scheduler; /* a broker keeps delayed messages in a store that is not a source */
    bool has_old_layout, has_new_layout; /* some message has the layout before OpenWire 10; after */
    Number openwire_version;             /* of the new store */
    WallTime split_at;                   /* when two brokers began to write, or UNKNOWN */
    bool exported;                       /* there was one containment, and its exports were read */
    bool browsed;                        /* there is a fresh browse, and it was read */
    bool durables_listed;                /* the fresh browse lists the subscriptions */

    /* From the brokers' counters. */
    bool restarted[SIDES];   /* since the split-brain began; for the survivor, possibly */
    SplitSide opened_second; /* SIDES if that is not known */
    bool durables_counted;   /* both brokers gave all their counters, and those were final */
    unsigned counted_in; /* the kinds of source that are older than the survivor's last reading */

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

/* Each finds the entry with that name, or adds it. The name is copied. */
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

/* Adds `ref`, with `producer` and `sequence` filled in from `id`. */
void record_index_add_ref(RecordIndex *index, const char *id, MessageRef ref);

/* Sorts the refs by producer, sequence, destination and position. Also sorts the destinations and
 * each store's gaps, and adds the gaps for deleted files. The queries below need this order. */
void record_index_sort(RecordIndex *index);

JournalPos ref_pos(const MessageRef *ref); /* 0 for a ref from memory */
char *ref_id(Arena *arena, const MessageRef *ref);
const char *repair_destination_address(Arena *arena,
                                       const RepairDestination *destination); /* queue://orders */
int destination_compare(const RepairDestination *a, const RepairDestination *b);

/* The sum over a subscription's topics, of which a wildcard has several. A NULL `store` is any. */
DurableCounts durable_counts_everywhere(const RecordIndex *index, const char *key,
                                        const RepairStore *store);

/* Whether `name` is the scan's name for the XA transaction. A scan spells it as the broker does,
 * and the report in a shorter form. */
bool transaction_is_scanned_as(const RepairTransaction *tx, const char *name);

/* The first gap after `pos` whose kind is in `kinds`, a set of 1 << JournalGapKind; or NULL. */
const JournalGap *store_next_gap(const RepairStore *store, JournalPos pos, unsigned kinds);
bool store_damaged_between(const RepairStore *store, JournalPos after, JournalPos before);
bool gap_is_dropped(const JournalGap *gap); /* it is damage in the present store */

Number messages_to_deliver(const RepairDestination *destination);

/* Whether the new store gets the destination, even if it is empty. */
bool destination_is_kept(const RecordIndex *index, const RepairDestination *destination);

/* All the refs of one message on one destination. */
typedef struct {
    const MessageRef *items;
    size_t count;
    unsigned found_in; /* the sources that have the message intact */
} MessageRefs;

/* Steps to the next message. `refs` is zeroed for the first call. */
bool message_refs_next(const RecordIndex *index, MessageRefs *refs);

/* Whether a message may have been sent since the split-brain began. */
bool may_be_since_split(const RecordIndex *index, WallTime sent_at);
bool is_surely_since_split(const RecordIndex *index, WallTime sent_at); /* if the clocks agree */

bool has_complete_browse(const RecordIndex *index, const RepairDestination *destination);

bool repair_has_cause(const RecordIndex *index); /* the store is contested or damaged */

#endif
