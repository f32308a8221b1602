#include "probes/model/fleet.h"

#include "probes/base/shared.h"
#include "probes/base/sort.h"

static const int RANK[] = {
    [EXIT_OK] = 0, [EXIT_WARNING] = 1, [EXIT_UNKNOWN] = 2, [EXIT_CRITICAL] = 3};

void fleet_add(Fleet *fleet, const Snapshot *snapshot)
{
    *ARRAY_PUSH(shared_arena(fleet), fleet->pairs) = shared_adopt(fleet, snapshot);
}

int fleet_urgency(const Snapshot *snapshot)
{
    int state = RANK[snapshot_exit_code(snapshot)] + (snapshot->verdict == VERDICT_SPLIT_BRAIN);
    int findings = snapshot->review ? RANK[review_exit_code(snapshot->review)] : 0;
    return state * (int)COUNT_OF(RANK) + findings;
}

static int by_urgency(const void *left, const void *right)
{
    const Snapshot *a = *(const Snapshot *const *)left, *b = *(const Snapshot *const *)right;
    int order = fleet_urgency(b) - fleet_urgency(a);
    return order ? order : strcmp(a->pair, b->pair);
}

void fleet_sort(Fleet *fleet)
{
    SORT(fleet->pairs, by_urgency);
}

int fleet_exit_code(const Fleet *fleet, int (*code_of)(const Snapshot *snapshot))
{
    int worst = EXIT_OK;
    for (size_t i = 0; i < fleet->pairs.count; i++) {
        int code = code_of(fleet->pairs.items[i]);
        worst = RANK[code] > RANK[worst] ? code : worst;
    }
    return worst;
}
