#include "probes/checks/findings/single.h"

#include "probes/checks/roles/peer_signs.h"

static void check_peer(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    BrokerFacts facts = broker_facts_for(run, 0);
    if (!require_host(run, &facts))
        return;
    const char *sign =
        snapshot->peer_sign ? snapshot->peer_sign : peer_sign_earlier(&facts, &snapshot->markers);
    if (!sign)
        return;
    bool writes = peer_sign_of_writer(&facts);
    finding_raise(run, writes ? SEVERITY_CRITICAL : SEVERITY_WARNING, NULL,
                  "%s seems to have a peer: %s", facts.config->name, sign);
    add_evidence(run, "%s", snapshot->brokers[0].why);
    if (writes)
        run->finding->cause = "Another broker has opened the store while this one had it open, so "
                              "both may be writing to it.";
}

static void check_lock(CheckRun *run)
{
    const Broker *broker = &run->snapshot->brokers[0];
    BrokerFacts facts = broker_facts_for(run, 0);
    if (!require_host(run, &facts) || !broker->lockless || facts_adapter(&facts) == ADAPTER_MEMORY)
        return;
    finding_raise(run, SEVERITY_WARNING, broker->name,
                  "%s has the store open, and no lock keeps another broker out", broker->name);
    add_evidence(run, "lock: %s", broker->evidence[EVIDENCE_LOCK].text);
    if (facts.locker != LOCKER_NONE)
        return;
    run->finding->cause = "The lock is turned off in activemq.xml.";
    set_advice(run, "Remove useLock=\"false\". It takes effect at the broker's next start.");
}

static const Check CHECKS[] = {
    {"unnamed-peer", .run = check_peer,
     .cause = "The config names one broker, but another uses the store or has used it. amqtop "
              "cannot see what that broker does.",
     .advice = "Name the other broker too, as a second host or in `brokers`. If you are sure that "
               "there is none, a clean restart of the broker clears what its start has shown."},
    {"store-unlocked", .run = check_lock, .cause = "The `lock` file was deleted or replaced.",
     .advice = "Make sure that no other broker uses the store. Then restart the broker, so that it "
               "locks a new file."},
};

const CheckGroup SINGLE_CHECKS = CHECK_GROUP(CHECKS);
