/* A repair's report as JSON, and the wording that it shares with the Markdown and the plan. */
#ifndef AMQTOP_ACTIONS_REPAIR_REPORT_H
#define AMQTOP_ACTIONS_REPAIR_REPORT_H

#include "actions/repair/merge_result.h"
#include "probes/base/json_out.h"

enum { REPAIR_REPORT_VERSION = 1 };

typedef struct {
    const char *pair;
    WallTime at;
    const char *unverified; /* why the result is not verified; NULL if it is */
    Strings sources;        /* a sentence for each source, with what it lacks */
    Strings directories;    /* where the old files are kept */
    Strings cross_checks;   /* a phrase for each check that agrees with the plan */
    const RecordIndex *index;
    const MergeResult *merge;
} RepairReport;

/* The caller frees the result. */
Buf repair_report_json(const RepairReport *report);

/* Adds the destinations, subscriptions, damaged ranges and losses, without the lists of ids. */
void repair_put_summary(JsonOut *out, const RecordIndex *index, const MergeResult *merge);

/* The shared wording. A text is in the arena, or is static. */
bool destination_is_reported(const RecordIndex *index, const RepairDestination *destination);
const char *gap_text(Arena *arena, const RepairStore *store, const JournalGap *gap);
const char *loss_text(Arena *arena, const Loss *loss);
const char *bounds_text(Arena *arena, LossBounds bounds); /* "3 to 40" */
const char *unbounded_text(const RecordIndex *index);     /* why there is no upper bound */
Number estimated_losses(const RecordIndex *index, const MergeResult *merge);
const char *dropped_text(Arena *arena, const MergeResult *merge);
const char *match_name(MatchKind kind);

/* A list of message ids that the report gives for each destination. */
typedef struct {
    const char *key, *title, *meaning;
    bool (*has)(const KeptMessage *message);
} IdList;

enum { ID_LIST_COUNT = 6 };
extern const IdList ID_LISTS[ID_LIST_COUNT];

/* What an application has to know about a transaction. */
typedef struct {
    const char *key, *text;
} TransactionNote;

const TransactionNote *transaction_note(const RepairTransaction *tx); /* NULL if there is nothing */

#endif
