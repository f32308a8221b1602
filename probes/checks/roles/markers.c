#include "probes/checks/roles/markers.h"

#include "probes/base/str.h"

/* Only the host that wrote a beat has the clock to judge it by, and it finds the least silence. */
static bool is_newer(const ProcedureMark *mark, const ProcedureMark *other)
{
    if (mark->updated_at != other->updated_at)
        return mark->updated_at > other->updated_at;
    return known(mark->silence) && (!known(other->silence) || mark->silence < other->silence);
}

static void add_procedure(Arena *arena, Marks *marks, const ProcedureMark *mark)
{
    FOR_EACH (ProcedureMark, other, marks->procedures) {
        if (!str_equal(other->name, mark->name))
            continue;
        if (is_newer(mark, other))
            *other = *mark;
        return;
    }
    *ARRAY_PUSH(arena, marks->procedures) = *mark;
}

static bool lives_at(const BrokerFacts *c, const HoldMark *mark)
{
    const Installation *installation = c->table ? c->table->installation : NULL;
    return installation && c->store && mark->host && str_equal(mark->host, c->store->host_name) &&
           str_equal(mark->base, installation->where.base);
}

static const char *our_name_for(const BrokerFacts *cases, const HoldMark *mark)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (str_equal(cases[i].config->name, mark->broker))
            return mark->broker;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (lives_at(&cases[i], mark) && !lives_at(&cases[pair_peer(i)], mark))
            return cases[i].config->name;
    return mark->broker;
}

static void add_hold(const BrokerFacts *cases, Marks *marks, HoldMark mark)
{
    mark.broker = our_name_for(cases, &mark);
    if (!marks_hold(marks, mark.broker))
        *ARRAY_PUSH(cases->arena, marks->holds) = mark;
}

Marks marks_join(const BrokerFacts cases[PAIR_SIZE])
{
    Marks joined = {0};
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        if (!c->store)
            continue;
        const Marks *marks = &c->store->marks;
        joined.known = joined.known || marks->known;
        joined.contested = joined.contested ? joined.contested : marks->contested;
        if (marks->repaired_at > joined.repaired_at)
            joined.repaired_at = marks->repaired_at;
        FOR_EACH (const ProcedureMark, mark, marks->procedures)
            add_procedure(c->arena, &joined, mark);
        FOR_EACH (const HoldMark, mark, marks->holds)
            add_hold(cases, &joined, *mark);
        FOR_EACH (const RotationMark, mark, marks->rotations)
            if (!marks_rotation(&joined, mark->file))
                *ARRAY_PUSH(c->arena, joined.rotations) = *mark;
    }
    return joined;
}
