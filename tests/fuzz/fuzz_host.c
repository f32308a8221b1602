/* What a host prints of its processes, its installation and its store over two polls, and the
 * verdict on that. A part named after a hint, such as "mq-a.pids", is what an earlier run left. */
#include "probes/base/state.h"
#include "probes/checks/judge.h"
#include "probes/host/host.h"
#include "probes/host/store_listing.h"
#include "probes/host/store_sample.h"
#include "tests/fuzz/fuzz.h"

static void leave_hints(Arena *arena)
{
    static const char *const HINTS[] = {"mq-a.installation.json", "mq-a.pids", "mq-a.activity",
                                        "mq-a.standby"};
    for (size_t i = 0; i < COUNT_OF(HINTS); i++) {
        ByteSpan hint = fuzz_part(HINTS[i]);
        if (hint.data)
            fuzz_file(state_path(arena, FUZZ_PAIR.name, HINTS[i], &(Error){0}), hint);
    }
}

/* `keeper`, a shared value, keeps what is read. */
static Observations observe(Host *host, Remote *remote, void *keeper)
{
    const ProcessTable *table = shared_adopt(keeper, host_read(host, NULL));
    Observations observed = {.table = table};
    if (!fuzz_explained(!table->reading.error.kind, &table->reading.error) || !table->store)
        return observed;
    Deadline deadline = fuzz_deadline();
    observed.store =
        shared_adopt(keeper, store_sample(remote, table, table->store, NULL, deadline));
    observed.listing = shared_adopt(keeper, store_list(remote, table, table->store, deadline));
    if (table->opening_since)
        observed.journals =
            shared_adopt(keeper, journals_read(remote, table, table->store, deadline));
    return observed;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    leave_hints(arena);
    Host *host = host_new(FUZZ_PAIR.name, FUZZ_PAIR.brokers, fuzz_ssh());
    Remote *remote = remote_new(fuzz_ssh());
    void *keeper = shared_new(1);
    observe(host, remote, keeper);
    Observations observed[PAIR_SIZE] = {observe(host, remote, keeper)};

    const Snapshot *snapshot = judge_pair(&FUZZ_PAIR, observed, clock_now(), clock_wall());
    CHECK(snapshot->verdict != VERDICT_HEALTHY); /* nothing was seen of the other broker */
    bool sound = observed->listing && !observed->listing->reading.error.kind;
    shared_release(snapshot);
    shared_release(keeper);
    remote_free(remote);
    host_free(host);
    return sound;
}
