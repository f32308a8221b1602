#include "probes/checks/ways_out.h"

#include "probes/base/str.h"

#define FOR(cause) (1U << (cause))
#define INDEX FOR(CAUSE_INDEX_DAMAGED)
#define EITHER FOR(CAUSE_STORE_DAMAGED)
#define DAMAGED FOR(CAUSE_JOURNAL_DAMAGED)
#define MISSING FOR(CAUSE_JOURNAL_MISSING)

static const WayOut WAIT = {"wait", "nothing",
                            "It is opening the store now. A restart would begin the replay again."};

static const struct {
    unsigned causes;
    WayOut way;
} WAYS[] = {
    {MISSING,
     {"put the file back", "nothing",
      "Look for it in the archive folder, a snapshot or a backup, and copy it in with its owner.\n"
      "Do not rebuild the index: that drops the file's messages without a word."}},
    {INDEX | EITHER,
     {"rebuild the index",
      "no message, if the journal is whole; deleted queues and subscriptions may come back",
      "amqtop rebuild-index [STORE]\n"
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
      "amqtop stop BROKER --hold, for each broker, and then amqtop discard-store [STORE]\n"
      "It shows what is at stake, and moves the files aside."}},
};

void ways_out_list(Diagnosis *diagnosis, const Case *c, Cause cause)
{
    if (c->recovery && c->recovery->state == RECOVERY_ADVANCING && !diagnosis->crash_loop)
        *ARRAY_PUSH(c->arena, diagnosis->ways_out) = WAIT;
    const char *store = observed_store(c->seen);
    for (size_t i = 0; i < COUNT_OF(WAYS); i++) {
        if (!(WAYS[i].causes & FOR(cause)))
            continue;
        WayOut way = WAYS[i].way;
        if (!str_starts(way.how, "amqtop "))
            way.how = arena_printf(
                c->arena, "Stop both brokers, the standby first. Copy %s; never touch `lock`.\n%s",
                store ? store : "the store", way.how);
        *ARRAY_PUSH(c->arena, diagnosis->ways_out) = way;
    }
}
