#include "probes/checks/recovery/recovery_options.h"

#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

#define FOR(cause) (1U << (cause))
#define INDEX FOR(CAUSE_INDEX_DAMAGED)
#define EITHER FOR(CAUSE_STORE_DAMAGED)
#define DAMAGED FOR(CAUSE_JOURNAL_DAMAGED)
#define MISSING FOR(CAUSE_JOURNAL_MISSING)

static const RecoveryOption WAIT = {
    "wait", "nothing", "It is opening the store now. A restart would begin the replay again."};

static const struct {
    unsigned causes;
    RecoveryOption way;
} WAYS[] = {
    {MISSING,
     {"put the file back", "nothing",
      "Look for it in the archive folder, a snapshot or a backup, and copy it in with its owner.\n"
      "Do not rebuild the index: that drops the file's messages without a word."}},
    {INDEX | EITHER,
     {"rebuild the index",
      "no message, if the journal is whole; deleted queues and subscriptions may come back",
      "amqtop rebuild-index\n"
      "It checks the journals first, and keeps the old index. It does not mend a torn journal."}},
    {EITHER | DAMAGED | MISSING,
     {"repair the journal",
      "the messages in damaged or missing ranges, which it names; those acknowledged there come "
      "again",
      "amqtop repair\n"
      "It makes a new store from every intact batch, and keeps the old one."}},
    {INDEX | EITHER | DAMAGED | MISSING,
     {"restore a backup", "all that was sent since; what was consumed since comes again",
      "Move the journal and index files aside, and copy in the backup's as one set."}},
    {EITHER | DAMAGED | MISSING,
     {"set the two recovery flags",
      "the messages in damaged or missing files; those acknowledged there come again",
      "Set these on the store's <kahaDB>, start one broker, then take them out again:\n"
      "<kahaDB ... ignoreMissingJournalfiles=\"true\" checkForCorruptJournalFiles=\"true\"/>\n"
      "Left on, the first hides later losses and the second slows every start."}},
    {INDEX | EITHER | DAMAGED | MISSING,
     {"discard the store", "every message and durable subscription in it",
      "amqtop discard-store\n"
      "It shows what is at stake, and moves the files aside."}},
};

/* Only these two make a store without trusting what two brokers have written. */
static bool suits_contested_store(const RecoveryOption *way)
{
    return strstr(way->instructions, "amqtop repair") ||
           strstr(way->instructions, "amqtop discard-store");
}

static bool is_marked_contested(const BrokerFacts *facts)
{
    return facts->store && facts->store->contested_marker == YES;
}

/* Held, so that no supervisor starts one meanwhile. The peer goes first, or it would take over. */
static const char *stop_both(const BrokerFacts *facts, const BrokerFacts *peer)
{
    const char *names[] = {peer->config->name, facts->config->name};
    Buf lines = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buf_add_text(&lines, "amqtop stop ");
        buf_add_readable_word(&lines, names[i]);
        buf_add_text(&lines, " --hold\n");
    }
    return buf_finish(&lines, facts->arena);
}

/* Makes each line that is a command select this pair. */
static const char *with_selection(const BrokerFacts *facts, const char *instructions)
{
    Strings lines = str_split(facts->arena, instructions, "\n");
    FOR_EACH (const char *, line, lines)
        if (facts->selection && str_starts(*line, "amqtop "))
            *line = arena_printf(facts->arena, "%s%s", *line, facts->selection);
    return str_join(facts->arena, lines, "\n");
}

void recovery_options_list(Diagnosis *diagnosis, const BrokerFacts *facts, const BrokerFacts *peer,
                           ExitCause cause)
{
    if (facts->recovery && facts->recovery->state == RECOVERY_ADVANCING && !diagnosis->crash_loop)
        *ARRAY_PUSH(facts->arena, diagnosis->recovery_options) = WAIT;
    bool contested = is_marked_contested(facts) || is_marked_contested(peer);
    const char *store = observed_store(facts->observed);
    for (size_t i = 0; i < COUNT_OF(WAYS); i++) {
        RecoveryOption way = WAYS[i].way;
        if (contested ? !suits_contested_store(&way) : !(WAYS[i].causes & FOR(cause)))
            continue;
        bool takes_store = str_starts(way.instructions, "amqtop ") &&
                           !str_starts(way.instructions, "amqtop repair");
        if (!str_starts(way.instructions, "amqtop "))
            way.instructions =
                arena_printf(facts->arena, "%sCopy %s; never touch `lock`.\n%s",
                             stop_both(facts, peer), store ? store : "the store", way.instructions);
        else if (str_starts(way.instructions, "amqtop discard-store"))
            way.instructions =
                arena_printf(facts->arena, "%s%s", stop_both(facts, peer), way.instructions);
        if (facts_adapter(facts) == ADAPTER_MKAHADB && takes_store)
            way.instructions = arena_printf(
                facts->arena, "%s\nAdd the name of a store to do only that one.", way.instructions);
        way.instructions = with_selection(facts, way.instructions);
        *ARRAY_PUSH(facts->arena, diagnosis->recovery_options) = way;
    }
}
