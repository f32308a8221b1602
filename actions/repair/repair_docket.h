/* All that the sources of a repair say about each message, without the messages themselves: ids,
 * places and times. Nothing here does I/O, and the order in which sources are added is free. */
#ifndef AMQTOP_ACTIONS_REPAIR_DOCKET_H
#define AMQTOP_ACTIONS_REPAIR_DOCKET_H

#include "probes/base/clock.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/format/record.h"
#include "probes/kahadb/source/source.h"
#include "probes/model/mbeans.h"

/* A message's time is its broker's or its producer's, and the split's is another clock's. */
enum { CLOCK_SLACK = MINUTE };

/* A set of these says where something was found. */
enum {
    IN_STORE = 1 << 0,      /* as it is now */
    IN_LAST_COPY = 1 << 1,  /* kept just before the repair stopped the survivor */
    IN_FIRST_COPY = 1 << 2, /* kept by `contain`, before it saved either broker's memory */
    IN_LATER_COPY = 1 << 3, /* kept by `contain` after that */
    IN_SURVIVOR = 1 << 4,   /* its export, if it has served without a restart ever since */
    IN_EXPORT = 1 << 5,     /* any export of a containment */
    IN_FRESH = 1 << 6,      /* the fresh browse */
    IN_LOSER = 1 << 7,      /* the loser's export, if there was one containment */
    IN_CONTAINMENT = IN_FIRST_COPY | IN_LATER_COPY | IN_EXPORT,
    IN_MEMORY = IN_EXPORT | IN_FRESH,
};

/* What interrupts the story that a store's journal tells. */
typedef enum {
    BREAK_DAMAGE,  /* bytes that are no intact batch, or a file that is missed */
    BREAK_CLEANED, /* files that the broker's clean-up deleted */
    BREAK_OPENING, /* a broker opened the store */
} BreakKind;

typedef struct {
    BreakKind kind;
    JournalPos pos;
    Number bytes;       /* of damage; UNKNOWN for a whole file */
    const char *reason; /* of damage */
    unsigned found_in;
    bool open_ended; /* more may be gone than `bytes`, as from a file that is cut or missing */
} Break;

/* One KahaDB, with every copy of it. */
typedef struct {
    const char *directory; /* "." for a plain KahaDB */
    bool holds_outcomes;   /* it is mKahaDB's txStore */
    ARRAY(Break) breaks;   /* sorted once the docket is closed */
    ARRAY(uint32_t) files; /* the same, and then each is there once */
    Number file_length;    /* of its longest journal file */
    Number
        room_in_damage; /* judged: the most messages that its damage can have taken, or UNKNOWN */
} Volume;

/* One journal file or one export. */
typedef struct {
    KahaFile file;  /* of an export, only the path, which is on this machine */
    Volume *volume; /* NULL for an export */
    size_t broker;  /* on whose host a journal file is */
    unsigned found_in;
    uint32_t rewrites; /* the older file whose acks a compaction copied to its start, or 0 */
} Witness;

typedef struct Lane Lane;
typedef struct Mention Mention;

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

typedef enum { SIDE_SURVIVOR, SIDE_LOSER, SIDES } Side;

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
} IndexedIds;

/* What becomes of one subscription's messages. */
typedef struct {
    bool lives; /* only in a sum */
    Number pending;
    Number sure, newer, late_acks; /* as in LaneCounts */
} DurableCounts;

/* A durable subscription to one topic. */
typedef struct {
    Lane *lane;
    const char *key; /* CLIENT:NAME */
    ByteSpan info;   /* the SubscriptionInfo of its latest intact record, if there is one */
    JournalPos info_pos;
    ARRAY(JournalPos) subscribed; /* every such record */
    JournalPos unsubscribed;      /* the last record that ends it, or 0 */
    JournalPos first_ack;         /* or 0 */
    bool retroactive;
    Subscription listed; /* as a broker last listed it; `name` is NULL if none did */
    unsigned listed_in;
    unsigned exports_listing; /* 2 if both brokers had it */
    BrokerCounts counted[SIDES];
    IndexedIds indexed;
    bool deleted; /* by a sound store's index */

    /* The judgement. */
    bool lives;
    bool recreated;           /* no record says when it began */
    bool may_be_older;        /* than its first record that is left */
    JournalPos ended, begins; /* its last life but one, and this one; either may be 0 */
    DurableCounts counts;
    bool written; /* to the new journal */
    Match match;
} Durable;

/* What becomes of one destination's messages. */
typedef struct {
    Number intact, from_copy, from_memory; /* these three are delivered */
    Number doubtful, consumers_unknown;    /* of those delivered; as in a Parcel */
    Number acknowledged;
    Number uncommitted, prepared;
    Number lost, missing; /* named by a damaged record; and an estimate of the rest */
    LossBounds bounds;

    /* For the comparison with the brokers' counters. */
    Number sure;                  /* delivered, and certainly pending when those were read */
    Number newer;                 /* delivered, and certainly accepted after that */
    Number late_acks;             /* that took effect after the last copy of the store was kept */
    Number acknowledged_unseen;   /* of those acknowledged, the ones whose add no source has */
    Number browsed_left_out;      /* in the fresh browse, and not delivered */
    Number browsed_with_ack;      /* of those, the ones whose very send has an ack */
    WallTime newest_acknowledged; /* when the newest message that has an ack was sent; or 0 */
    Number unexplained;           /* counted by the broker, and neither delivered nor damaged */
} LaneCounts;

/* A queue or a topic. */
struct Lane {
    DestinationKind kind;
    const char *name;
    Volume *volume; /* NULL while only memory has shown it */
    bool prioritized;
    bool maybe_deleted;   /* the index lacks it, and no record that deletes it is left */
    JournalPos removed;   /* the last record that deletes it, or 0 */
    JournalPos last_used; /* the last add or ack */
    ARRAY(Durable *) durables;

    unsigned listed_in;
    unsigned partial_in; /* the kinds of export that miss some of it, or may */
    Number loser_depth;  /* at the containment; 0 if unknown */
    BrokerCounts counted[SIDES];
    Number index_pending; /* by a damaged store's index, if that differs from a replay; else 0 */
    IndexedIds indexed;
    bool has_acks;

    /* The judgement. */
    LaneCounts counts;
    Match match;
    /* While it is being made. */
    const Mention *acked_later;
    Number loser_may_have_had;
};

typedef enum {
    ENDING_UNSEEN,
    ENDING_PREPARED,
    ENDING_ROLLED_BACK,
    ENDING_COMMITTED, /* the greatest that any source shows stands */
} DealEnding;

typedef struct {
    WallTime from, to;
} TimeSpan;

/* A transaction, over all the stores that it wrote to. */
typedef struct {
    const char *name;
    ByteSpan prepare; /* that record, if it is real XA, whose outcome is its manager's to choose */
    DealEnding ending;
    JournalPos ended_at; /* in `ended_in` */
    const Volume *ended_in;
    const Witness *last_ended_by; /* of the files that have an ending, the one read last */

    /* The judgement. */
    bool may_have_committed; /* no ending was seen, and one may have been overwritten */
    bool disproved;
    bool damaged_before_commit; /* between one of its records and that */
    TimeSpan sent;              /* its first message that is left, and its last */
    bool may_be_partial;
    Number delivered;
} Deal;

typedef enum {
    MENTION_ADD,
    MENTION_UPDATE,
    MENTION_ACK,
    MENTION_HELD, /* in a broker's memory */
    MENTION_TORN, /* an add that can still be named, in a damaged range */
} MentionKind;

/* One source's word on one message. There is one for each record, so it is kept small. */
struct Mention {
    const char *producer; /* with `sequence`, the id. Equal names have one address */
    Number sequence;      /* UNKNOWN if the id has none: then `producer` is all of it */
    Lane *lane;
    const Witness *witness;
    Deal *deal;       /* or NULL */
    Deal *sent_in;    /* the one that the message names; for a message from memory too */
    Durable *durable; /* of a topic's ack */
    WallTime sent_at; /* when the broker took it, or UNKNOWN */
    /* The broker numbers each send, and a queue's ack repeats that number. So it tells a message
     * from a later one with the same id. 0 if it is not known. */
    Number broker_sequence;
    uint32_t offset;    /* in a journal file; in an export, the message's number */
    unsigned size : 28; /* about that of its record */
    unsigned kind : 3;  /* a MentionKind */
    bool copied : 1; /* by ack compaction, so it counts as written at the end of its first file */
};

typedef struct {
    Arena *arena; /* holds all but `mentions` */
    bool contested;
    bool has_scheduler; /* a broker keeps delayed messages in a store that is no source */
    bool has_old_layout, has_new_layout; /* of a stored message: before OpenWire 10, or since */
    Number openwire_version;             /* of the new store */
    WallTime split_at;                   /* when two brokers began to write, or UNKNOWN */
    bool exported;        /* there was one containment, so each lane says how its exports went */
    bool browsed;         /* the same for a fresh browse */
    bool durables_listed; /* with that browse */

    /* Of the brokers' counters. */
    bool restarted[SIDES]; /* since two began to write; or the survivor may have */
    Side opened_second;    /* SIDES if that is not known */
    bool durables_counted; /* both brokers gave all their counters, and those were final */
    unsigned counted_in;   /* the sources that are older than the survivor's last reading */

    ARRAY(Volume *) volumes;
    ARRAY(Witness *) witnesses;
    ARRAY(Lane *) lanes;
    ARRAY(Deal *) deals;
    ARRAY(Mention) mentions;
    size_t capacity;
    void *index; /* of all that has a name */
} Docket;

Docket *docket_new(void);
void docket_free(Docket *docket); /* takes NULL */

/* Each finds the thing, or adds it. Texts are copied. */
Volume *docket_volume(Docket *docket, const char *directory);
Lane *docket_lane(Docket *docket, DestinationKind kind, const char *name);
Durable *docket_durable(Docket *docket, Lane *lane, const char *key);
Deal *docket_deal(Docket *docket, const char *name);

/* NULL if there is none. */
Lane *docket_find_lane(const Docket *docket, DestinationKind kind, const char *name);

Witness *docket_witness(Docket *docket, Witness witness);
void docket_break(Docket *docket, Volume *volume, Break found);
void docket_end_deal(Deal *deal, DealEnding ending, const Volume *volume, JournalPos pos);

/* Fills in `producer` and `sequence` from the id. */
void docket_mention(Docket *docket, const char *id, Mention mention);

/* Once all is added, and again at will. Sorts the mentions by producer, sequence, destination and
 * place. */
void docket_close(Docket *docket);

JournalPos mention_pos(const Mention *mention); /* 0 for one from memory */
char *mention_id(Arena *arena, const Mention *mention);
char *lane_address(Arena *arena, const Lane *lane); /* queue://orders */
int lane_compare(const Lane *a, const Lane *b);

/* A wildcard's subscription is on several topics. `volume` is NULL for those of every store. */
DurableCounts durable_counts_everywhere(const Docket *docket, const char *key,
                                        const Volume *volume);

/* A scan spells an XA transaction's name as the broker does, and a report as in its first format.
 */
bool deal_is_scanned_as(const Deal *deal, const char *name);

/* Of a closed docket: the first break past `pos` whose kind is in the set `kinds`, or NULL. */
const Break *volume_next_break(const Volume *volume, JournalPos pos, unsigned kinds);
bool volume_damaged_between(const Volume *volume, JournalPos after, JournalPos before);

#endif
