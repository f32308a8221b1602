/* What is lost, as far as it has left a trace. A producer's last messages leave no gap.
 * These are names and estimates; repair_bounds.c has what is certain. */
#include <sys/param.h>

#include "actions/repair/repair_ruling.h"

static void add_loss(Docket *docket, Ruling *ruling, Loss loss)
{
    Loss *last = ruling->losses.count ? &ruling->losses.items[ruling->losses.count - 1] : NULL;
    if (last && last->named && loss.named && last->lane == loss.lane &&
        last->producer == loss.producer && known(last->last) && last->last == loss.first - 1) {
        last->last = loss.last;
        last->to = loss.to;
    } else {
        *ARRAY_PUSH(docket->arena, ruling->losses) = loss;
    }
}

/* The mention that says most of when and where it was sent. */
static const Mention *best_of(const Dossier *dossier)
{
    const Mention *best = dossier->items;
    FOR_EACH (const Mention, mention, *dossier)
        if (mention->kind == MENTION_ADD || (!known(best->sent_at) && known(mention->sent_at)))
            best = mention;
    return best;
}

static bool is_only_torn(const Dossier *dossier)
{
    FOR_EACH (const Mention, mention, *dossier)
        if (mention->kind != MENTION_TORN)
            return false;
    return true;
}

/* Most gaps are innocent: clean-up has deleted the file. `before` is NULL for a producer's start.
 */
static bool gap_is_suspect(const Docket *docket, const Mention *before, const Dossier *next)
{
    const Mention *after = best_of(next);
    if (next->found_in & IN_CONTAINMENT && ruling_is_since_split(docket, after->sent_at) &&
        (!before || ruling_is_since_split(docket, before->sent_at)))
        return true;
    if (after->kind == MENTION_TORN || (before && before->kind == MENTION_TORN))
        return before != NULL;
    const Volume *volume = after->witness->volume;
    if (!before || !volume || before->witness->volume != volume)
        return false;
    const Break *first =
        volume_next_break(volume, mention_pos(before), 1U << BREAK_DAMAGE | 1U << BREAK_CLEANED);
    return first && first->kind == BREAK_DAMAGE && first->pos < mention_pos(after);
}

/* The destination of all that is left of the producer's messages; NULL if they have several. */
static Lane *only_destination(const Docket *docket, const Mention *first)
{
    const Mention *end = docket->mentions.items + docket->mentions.count;
    for (const Mention *next = first; next < end && next->producer == first->producer; next++)
        if (next->lane != first->lane)
            return NULL;
    return first->lane;
}

static void note_gap(Docket *docket, Ruling *ruling, Lane *lane, const Mention *before,
                     const Dossier *next)
{
    const Mention *after = best_of(next);
    Number previous = before && known(before->sequence) ? before->sequence : 0;
    if (!known(after->sequence) || after->sequence - previous <= 1 ||
        !gap_is_suspect(docket, before, next) ||
        (lane ? lane->counts.bounds : ruling->lost).at_most == 0)
        return;
    Number *missing = lane ? &lane->counts.missing : &ruling->missing_elsewhere;
    *missing = number_add(*missing, after->sequence - previous - 1);
    add_loss(docket, ruling,
             (Loss){lane, after->producer, previous + 1, after->sequence - 1,
                    before ? before->sent_at : UNKNOWN, after->sent_at, false});
}

static void weigh_damage(const Docket *docket, Ruling *ruling)
{
    FOR_EACH (Volume *const, volume, docket->volumes)
        FOR_EACH (const Break, found, (*volume)->breaks)
            if (found->kind == BREAK_DAMAGE && found->found_in & IN_STORE &&
                !(*volume)->holds_outcomes)
                ruling->damaged_bytes +=
                    known(found->bytes) ? found->bytes : (*volume)->file_length;
    Number adds = 0, bytes = 0;
    FOR_EACH (const Mention, mention, docket->mentions) {
        adds += mention->kind == MENTION_ADD;
        bytes += mention->kind == MENTION_ADD ? mention->size : 0;
    }
    Number average = adds ? bytes / adds : 0;
    ruling->damaged_messages = average ? (ruling->damaged_bytes + average - 1) / average : UNKNOWN;
}

/* All but what the survivor accepted for itself. */
static bool loser_may_have_had(const Docket *docket, const Dossier *dossier)
{
    return dossier->found_in & IN_CONTAINMENT &&
           !(dossier->found_in & IN_SURVIVOR &&
             ruling_is_surely_since_split(docket, best_of(dossier)->sent_at));
}

/* The loser's own count also covers messages that have left no trace. */
static void weigh_counters(const Docket *docket)
{
    FOR_EACH (Lane *const, each, docket->lanes) {
        LaneCounts *counts = &(*each)->counts;
        Number unseen =
            MAX((*each)->loser_depth - (*each)->loser_may_have_had, counts->bounds.at_least);
        counts->missing = MAX(counts->missing, unseen - counts->lost);
        if (known(counts->bounds.at_most))
            counts->missing = MIN(counts->missing, MAX(counts->bounds.at_most - counts->lost, 0));
    }
}

void ruling_count_losses(Docket *docket, Ruling *ruling)
{
    const Mention *before = NULL;
    Lane *lane = NULL;
    for (Dossier dossier = {0}; dossier_next(docket, &dossier);) {
        const Mention *mention = best_of(&dossier);
        if (before && before->producer != mention->producer)
            before = NULL;
        if (!before)
            lane = only_destination(docket, dossier.items);
        note_gap(docket, ruling, lane, before, &dossier);
        if (is_only_torn(&dossier) && mention->lane->counts.bounds.at_most != 0) {
            mention->lane->counts.lost++;
            add_loss(docket, ruling,
                     (Loss){mention->lane, mention->producer, mention->sequence, mention->sequence,
                            before ? before->sent_at : UNKNOWN, UNKNOWN, true});
        }
        mention->lane->loser_may_have_had += loser_may_have_had(docket, &dossier);
        before = mention;
    }
    weigh_counters(docket);
    weigh_damage(docket, ruling);
}
