/* How each transaction ended, and which subscriptions live, when the records that say so may have
 * been overwritten. */
#include "actions/repair/repair_ruling.h"

/* Transactions */

/* A broker shows and dispatches a message only once it is committed. That proves a commit, unless
 * the message may have come by another add. */
static void prove_commit(const Dossier *dossier)
{
    Deal *deal = NULL;
    bool was_out = false;
    FOR_EACH (const Mention, mention, *dossier) {
        was_out |= mention->kind == MENTION_HELD || mention->kind == MENTION_ACK;
        if (mention->kind != MENTION_ADD)
            continue;
        if (!mention->deal || (deal && deal != mention->deal))
            return;
        deal = mention->deal;
    }
    if (deal && was_out && deal->ending != ENDING_ROLLED_BACK)
        docket_end_deal(deal, ENDING_COMMITTED, NULL, 0);
}

/* Clean-up keeps a commit for as long as its messages, but not a rollback. So in a journal with
 * one writer, only damage can hide a commit. Two writers can also overwrite or delete it without
 * a trace, anywhere but in the undamaged end of the last file. */
static bool commit_may_be_lost(const Docket *docket, const Mention *record)
{
    const Volume *volume = record->witness->volume;
    unsigned kinds = 1U << BREAK_DAMAGE | 1U << BREAK_CLEANED;
    const Break *next = volume_next_break(volume, mention_pos(record),
                                          docket->contested ? kinds : kinds | 1U << BREAK_OPENING);
    if (next && next->kind == BREAK_DAMAGE)
        return true;
    return ruling_is_since_split(docket, record->sent_at) &&
           record->witness->file.id != volume->files.items[volume->files.count - 1];
}

/* It was written before both brokers gave all of its queue, and neither had it. */
static bool was_withheld(const Docket *docket, const Mention *record)
{
    return docket->exported && record->witness->found_in & IN_FIRST_COPY &&
           record->kind == MENTION_ADD && record->lane->kind == DESTINATION_QUEUE &&
           !(record->lane->partial_in & IN_EXPORT);
}

static void weigh_record(const Docket *docket, const Mention *record)
{
    Deal *deal = record->deal;
    const Volume *volume = record->witness->volume;
    if (deal->ending == ENDING_COMMITTED) {
        deal->damaged_before_commit |=
            deal->ended_in == volume &&
            volume_damaged_between(volume, mention_pos(record), deal->ended_at);
    } else if (deal->ending == ENDING_UNSEEN) {
        deal->may_have_committed |= commit_may_be_lost(docket, record);
        deal->disproved |= was_withheld(docket, record);
    }
}

void ruling_settle_deals(Docket *docket)
{
    for (Dossier dossier = {0}; dossier_next(docket, &dossier);)
        prove_commit(&dossier);
    /* mKahaDB prepares in each store by itself, and then decides in txStore. */
    FOR_EACH (Deal *, deal, docket->deals)
        if ((*deal)->ending == ENDING_PREPARED && !(*deal)->prepare.data)
            (*deal)->ending = ENDING_UNSEEN;
    FOR_EACH (const Mention, mention, docket->mentions)
        if (mention->deal)
            weigh_record(docket, mention);
    FOR_EACH (Deal *, deal, docket->deals)
        (*deal)->may_have_committed &= !(*deal)->disproved;
}

/* Subscriptions */

/* Acks outlast the records of a subscription that is long gone, so they count only after damage. */
static bool acks_show_it(const Durable *durable, JournalPos ended)
{
    return durable->first_ack > ended && !durable->info.data &&
           volume_damaged_between(durable->lane->volume, ended, durable->first_ack);
}

/* Clean-up deletes the record that ends a subscription, even while it keeps the one that began it.
 */
static bool was_removed_unseen(const Docket *docket, const Durable *durable)
{
    const Volume *volume = durable->lane->volume;
    if (!docket->durables_listed || durable->listed_in & IN_FRESH)
        return false;
    return durable->listed_in & IN_SURVIVOR ||
           (!durable->listed_in && durable->begins &&
            !volume_damaged_between(volume, 0, durable->begins) &&
            volume_next_break(volume, durable->begins, 1U << BREAK_CLEANED));
}

static void settle_durable(const Docket *docket, Durable *durable)
{
    const Lane *lane = durable->lane;
    JournalPos ended =
        durable->unsubscribed > lane->removed ? durable->unsubscribed : lane->removed;
    FOR_EACH (const JournalPos, pos, durable->subscribed)
        if (*pos > ended && (!durable->begins || *pos < durable->begins))
            durable->begins = *pos;

    bool listed_now = durable->listed_in & IN_FRESH;

    bool lost_its_record =
        listed_now || (durable->listed_in && !ended) || acks_show_it(durable, ended);
    durable->lives = !durable->deleted && !was_removed_unseen(docket, durable) &&
                     (durable->begins || lost_its_record);
    durable->recreated = durable->lives && !durable->begins;
    durable->ended = ended;
    /* Each broker writes a record for it, and rewrites that once it knows of no backlog. */
    durable->may_be_older =
        durable->recreated ||
        (docket->contested &&
         (durable->exports_listing > 1 ||
          (durable->first_ack > ended && durable->first_ack < durable->begins)));
    if (durable->begins && durable->retroactive)
        durable->begins = ended + 1;
}

void ruling_settle_durables(Docket *docket)
{
    FOR_EACH (const Mention, mention, docket->mentions) {
        Durable *durable = mention->durable;
        if (durable && (!durable->first_ack || mention_pos(mention) < durable->first_ack))
            durable->first_ack = mention_pos(mention);
    }
    FOR_EACH (Lane *, lane, docket->lanes)
        FOR_EACH (Durable *, durable, (*lane)->durables)
            settle_durable(docket, *durable);
}
