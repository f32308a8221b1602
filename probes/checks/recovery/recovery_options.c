#include "probes/checks/recovery/recovery_options.h"

#include "probes/base/shared.h"
#include "probes/checks/advice.h"
#include "probes/checks/recovery/diagnosis.h"

enum {
    BAD_INDEX = 1 << CAUSE_INDEX_DAMAGED,
    MISMATCH = 1 << CAUSE_STORE_DAMAGED,
    BAD_JOURNAL = 1 << CAUSE_JOURNAL_DAMAGED,
    MISSING_JOURNAL = 1 << CAUSE_JOURNAL_MISSING,
};

typedef struct {
    unsigned causes;
    const char *title, *loss;
    const char *command; /* NULL if the operator does the work by hand */
    const char *text;
    bool needs_stop;      /* the command needs both brokers down */
    bool takes_store;     /* the command can be limited to one mKahaDB store */
    bool suits_contested; /* the option does not trust what two brokers have written */
} OptionTemplate;

static const RecoveryOption WAIT = {
    "wait", "nothing",
    "The broker is opening the store now. A restart would begin the replay again."};

static const OptionTemplate OPTIONS[] = {
    {MISSING_JOURNAL, "put the file back", "nothing",
     .text =
         "Copy the file in from the archive directory, a snapshot or a backup, keeping its owner.\n"
         "Do not rebuild the index: a rebuild silently drops the file's messages."},
    {BAD_INDEX | MISMATCH, "rebuild the index",
     "no message, if the journal is intact; deleted queues and subscriptions may come back",
     "amqtop rebuild-index",
     "The command checks the journal first, and backs up the old index. It does not fix a corrupt "
     "journal.",
     .takes_store = true},
    {MISMATCH | BAD_JOURNAL | MISSING_JOURNAL, "repair the journal",
     "the messages in damaged or missing ranges, which the report lists; messages acknowledged in "
     "those ranges are delivered again",
     "amqtop repair",
     "The command builds a new store from every intact batch, and keeps the old store.",
     .suits_contested = true},
    {BAD_INDEX | MISMATCH | BAD_JOURNAL | MISSING_JOURNAL, "restore a backup",
     "every message sent since the backup; messages consumed since then are delivered again",
     .text = "Move the journal and index files aside, and copy in all of the backup's files."},
    {MISMATCH | BAD_JOURNAL | MISSING_JOURNAL, "set the two recovery flags",
     "the messages in damaged or missing files; messages acknowledged in those files are delivered "
     "again",
     .text =
         "Set these on the store's <kahaDB>, start one broker, then remove them again:\n"
         "<kahaDB ... ignoreMissingJournalfiles=\"true\" checkForCorruptJournalFiles=\"true\"/>\n"
         "If left on, the first flag hides later losses and the second slows every start."},
    {BAD_INDEX | MISMATCH | BAD_JOURNAL | MISSING_JOURNAL, "discard the store",
     "every message and durable subscription in the store", "amqtop discard-store",
     "The command shows what would be lost, and moves the files aside.", .needs_stop = true,
     .takes_store = true, .suits_contested = true},
};

static const char *instructions_for(const AdviceContext *context, size_t index,
                                    const OptionTemplate *option)
{
    Arena *arena = context->arena;
    const Broker *brokers = context->snapshot->brokers;
    const char *store = brokers[index].paths.store;
    const Installation *installation = context->observed[index].table->installation;
    AdviceSteps steps = {0};
    if (!option->command || option->needs_stop) {
        /* The peer is stopped first, or it would take over. */
        *ARRAY_PUSH(arena, steps) =
            (AdviceStep){"amqtop stop NAME --hold", brokers[pair_peer(index)].name};
        *ARRAY_PUSH(arena, steps) = (AdviceStep){"amqtop stop NAME --hold", brokers[index].name};
    }
    ARRAY_PUSH(arena, steps)->text =
        option->command
            ? option->command
            : arena_printf(arena, "Back up %s; never touch `lock`.", store ? store : "the store");
    ARRAY_PUSH(arena, steps)->text = option->text;
    if (option->takes_store && installation && installation->xml.adapter == ADAPTER_MKAHADB)
        ARRAY_PUSH(arena, steps)->text = "Add the name of a store to act on that store only.";
    return advice_list_steps(context, steps);
}

static const Diagnosis *with_options(const AdviceContext *context, size_t index, ExitCause cause)
{
    const Broker *broker = &context->snapshot->brokers[index];
    Diagnosis *diagnosis = ARENA_NEW(context->arena, Diagnosis);
    *diagnosis = *broker->diagnosis;
    diagnosis->recovery_options.count = 0;
    if (broker->recovery && broker->recovery->state == RECOVERY_ADVANCING && !diagnosis->crash_loop)
        *ARRAY_PUSH(context->arena, diagnosis->recovery_options) = WAIT;
    bool contested = context->snapshot->contested == YES;
    for (const OptionTemplate *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++)
        if (contested ? option->suits_contested : (option->causes & 1U << cause) != 0)
            *ARRAY_PUSH(context->arena, diagnosis->recovery_options) = (RecoveryOption){
                option->title, option->loss, instructions_for(context, index, option)};
    return diagnosis;
}

void recovery_options_update(const PairConfig *pair, Snapshot *snapshot,
                             const Observations observed[PAIR_SIZE])
{
    AdviceContext context = {shared_arena(snapshot), pair, snapshot, observed};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Broker *broker = &snapshot->brokers[i];
        /* Nobody should be told to work on a store that an active broker is using. */
        if (!broker->diagnosis || snapshot->brokers[pair_peer(i)].role == ROLE_ACTIVE ||
            (broker->role == ROLE_ACTIVE && !broker->diagnosis->crash_loop))
            continue;
        ExitCause cause = diagnosis_store_damage(broker->diagnosis);
        if (cause != CAUSES)
            broker->diagnosis = with_options(&context, i, cause);
    }
}
