#include "probes/checks/findings/review.h"

#include <math.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/findings/single.h"

/* Figures fluctuate, so a finding counts as worse only if its measure has grown by this factor. */
static const double WORSE_FACTOR = 1.1;

static const CheckGroup *const GROUPS[] = {
    &INCIDENT_CHECKS,
    &FAILOVER_CHECKS,
    &CAPACITY_CHECKS,
    &SETTING_CHECKS,
    &SUBSCRIPTION_CHECKS,
    &QUEUE_CHECKS,
    &CONSUMER_CHECKS,
    &CONNECTION_CHECKS,
    &GROWTH_CHECKS,
    &SINGLE_CHECKS,
    NULL,
};

static void run_checks(Review *review, const CheckInput *input, const CheckGroup *group)
{
    CheckRun run = {input->pair, input->snapshot, input->observed, input->recent, .review = review};
    run.thresholds = &input->pair->thresholds;
    run.arena = shared_arena(review);
    for (const Check *check = group->checks; check < group->checks + group->count; check++) {
        if (check->needs_peer && input->pair->single)
            continue;
        run.check = check;
        run.result = ARRAY_PUSH(run.arena, review->checks);
        run.result->id = check->id;
        run.finding = NULL;
        if (check->run)
            check->run(&run);
        else if (check->each_destination)
            for_each_destination(&run, check->each_destination);
        else if (check->each_store)
            for_each_store(&run, check->each_store);
        else
            for_each_config(&run, check->each_config);
    }
}

static int by_urgency(const void *a, const void *b)
{
    const Finding *one = a, *other = b;
    if (!one->muted_because != !other->muted_because)
        return one->muted_because ? 1 : -1;
    if (one->severity != other->severity)
        return one->severity > other->severity ? -1 : 1;
    /* A client at fault is an incident, which a setting that was always wrong must not hide. */
    if (!one->client != !other->client)
        return one->client ? -1 : 1;
    double one_measure = fmax(one->measure, -INFINITY),
           other_measure = fmax(other->measure, -INFINITY);
    if (str_equal(one->id, other->id) && one_measure != other_measure)
        return one_measure > other_measure ? -1 : 1;
    return finding_compare(a, b);
}

FindingChange finding_change_since(const Finding *before, const Finding *now)
{
    if (!before)
        return CHANGE_NEW;
    bool grew = now->severity == before->severity && now->measure > 0 &&
                now->measure > before->measure * WORSE_FACTOR;
    return now->severity > before->severity || grew ? CHANGE_WORSE : CHANGE_SAME;
}

static Finding copy_of(Arena *arena, const Finding *finding, FindingChange change)
{
    Finding copy = {
        .id = arena_strdup(arena, finding->id),
        .subject = arena_strdup(arena, finding->subject),
        .severity = finding->severity,
        .summary = arena_strdup(arena, finding->summary),
        .cause = arena_strdup(arena, finding->cause),
        .advice = {arena_strdup(arena, finding->advice.before),
                   arena_strdup(arena, finding->advice.after)},
        .measure = finding->measure,
        .change = change,
        .muted_because = arena_strdup(arena, finding->muted_because),
        .muted_until = finding->muted_until,
    };
    FOR_EACH (const char *, line, finding->evidence)
        *ARRAY_PUSH(arena, copy.evidence) = arena_strdup(arena, *line);
    return copy;
}

static void compare_with(Review *review, const Review *last)
{
    Arena *arena = shared_arena(review);
    Findings open = {0}; /* of the last review, including those that it could not check */
    FOR_EACH (const Finding, finding, last->findings)
        *HEAP_PUSH(open) = *finding;
    FOR_EACH (const Finding, finding, last->unchecked)
        *HEAP_PUSH(open) = *finding;
    findings_sort(open);
    review->compared_with = last->at;
    findings_sort(review->findings);
    FOR_EACH (Finding, finding, review->findings) {
        const Finding *old = findings_find(open, finding);
        bool mute_has_ended = old && old->muted_because && !finding->muted_because;
        finding->change = finding_change_since(mute_has_ended ? NULL : old, finding);
    }
    FOR_EACH (const Finding, old, open) {
        if (findings_find(review->findings, old))
            continue;
        if (review_ran_in_full(review, old->id))
            *ARRAY_PUSH(arena, review->gone) = copy_of(arena, old, CHANGE_GONE);
        else
            *ARRAY_PUSH(arena, review->unchecked) = copy_of(arena, old, CHANGE_UNKNOWN);
    }
    free(open.items);
}

static void apply_mutes(Review *review, Mutes mutes)
{
    FOR_EACH (const Mute, mute, mutes) {
        const char *reason = arena_strdup(shared_arena(review), mute->reason);
        FOR_EACH (Finding, finding, review->findings) {
            if (review->at >= mute->until || !str_equal(finding->id, mute->id) ||
                (mute->subject && !str_equal(finding->subject, mute->subject)))
                continue;
            finding->muted_because = reason;
            finding->muted_until = mute->until;
        }
    }
}

/* `groups` ends with NULL. */
static const Review *run_groups(const CheckInput *input, const CheckGroup *const *groups)
{
    Review *review = SHARED_NEW(Review);
    review->at = input->snapshot->wall_at;
    review->compared_with = review->subscriptions_at = review->connections_closed = UNKNOWN;
    for (; *groups; groups++)
        if (*groups != &SINGLE_CHECKS || input->pair->single)
            run_checks(review, input, *groups);
    /* The findings are on the heap, since there may be one for each of 50,000 queues. */
    arena_on_free(shared_arena(review), free, review->findings.items);
    apply_mutes(review, input->pair->mutes);
    if (input->recent->last_review)
        compare_with(review, input->recent->last_review);
    SORT(review->findings, by_urgency);
    return review;
}

const Review *review_run(const CheckInput *input)
{
    return run_groups(input, GROUPS);
}

const Review *review_run_group(const CheckInput *input, const CheckGroup *group)
{
    return run_groups(input, (const CheckGroup *[]){group, NULL});
}

static bool is_check(const char *id)
{
    for (const CheckGroup *const *group = GROUPS; *group; group++)
        for (size_t i = 0; i < (*group)->count; i++)
            if (str_equal((*group)->checks[i].id, id))
                return true;
    return false;
}

bool review_validate_mutes(const PairConfig *pair, Error *error)
{
    FOR_EACH (const Mute, mute, pair->mutes)
        if (!is_check(mute->id))
            return FAIL(error, ERROR_MALFORMED,
                        "%s: no finding is called \"%.80s\"; write its id as `amqtop review` does",
                        mute->place, mute->id);
    return true;
}
