#include "probes/model/review.h"

#include "probes/base/sort.h"

static const struct {
    const char *name;
    Tone tone;
    int exit_code;
} SEVERITIES[] = {
    [SEVERITY_INFO] = {"info", TONE_PLAIN, EXIT_OK},
    [SEVERITY_WARNING] = {"warning", TONE_WARNING, EXIT_WARNING},
    [SEVERITY_CRITICAL] = {"critical", TONE_CRITICAL, EXIT_CRITICAL},
};

const char *severity_name(Severity severity)
{
    return SEVERITIES[severity].name;
}

Tone severity_tone(Severity severity)
{
    return SEVERITIES[severity].tone;
}

const char *change_name(FindingChange change)
{
    static const char *const NAMES[] = {[CHANGE_SAME] = "same",
                                        [CHANGE_NEW] = "new",
                                        [CHANGE_WORSE] = "worse",
                                        [CHANGE_GONE] = "gone"};
    return NAMES[change];
}

const char *outcome_name(CheckOutcome outcome)
{
    static const char *const NAMES[] = {[OUTCOME_PASSED] = "passed",
                                        [OUTCOME_RAISED] = "raised",
                                        [OUTCOME_NOT_CHECKED] = "not-checked"};
    return NAMES[outcome];
}

int review_exit_code(const Review *review)
{
    Severity worst = SEVERITY_INFO;
    FOR_EACH (const Finding, finding, review->findings)
        if (!finding->muted_because) {
            worst = finding->severity;
            break;
        }
    FOR_EACH (const CheckResult, check, review->checks)
        if (check->lacks_access && worst != SEVERITY_CRITICAL)
            return EXIT_UNKNOWN;
    return SEVERITIES[worst].exit_code;
}

Number review_count(const Review *review, Severity severity)
{
    if (!review)
        return UNKNOWN;
    Number count = 0;
    FOR_EACH (const Finding, finding, review->findings) {
        if (finding->severity < severity && !finding->muted_because)
            break; /* each frame counts the critical ones, and there may be 50,000 others */
        count += finding->severity == severity && !finding->muted_because;
    }
    return !count && review_exit_code(review) == EXIT_UNKNOWN ? UNKNOWN : count;
}

int finding_compare(const void *a, const void *b)
{
    const Finding *one = a, *other = b;
    int order = strcmp(one->id, other->id);
    return order ? order : strcmp(one->subject, other->subject);
}

void findings_sort(Findings findings)
{
    SORT(findings, finding_compare);
}

const Finding *findings_find(Findings sorted, const Finding *like)
{
    return FIND(like, sorted, finding_compare);
}

bool review_ran_in_full(const Review *review, const char *id)
{
    FOR_EACH (const CheckResult, check, review->checks)
        if (strcmp(check->id, id) == 0)
            return !check->gap;
    return false;
}

static int by_name(const void *a, const void *b)
{
    const Idleness *one = a, *other = b;
    int order = strcmp(one->client_id, other->client_id);
    return order ? order : strcmp(one->name, other->name);
}

const Idleness *review_idleness(const Review *review, const char *client_id, const char *name)
{
    Idleness key = {.client_id = client_id, .name = name};
    return review ? FIND(&key, review->subscriptions, by_name) : NULL;
}

const Holding *review_holding(const Review *review, const char *consumer)
{
    return review ? FIND(&consumer, review->holdings, name_compare) : NULL;
}
