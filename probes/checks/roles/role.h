/* Decides each broker's role. This directory goes on from the roles to the owner of the lock and
 * the verdict on the pair.
 *
 * EVIDENCE
 *
 * ActiveMQ has no single indicator of a role. A standby with the default configuration runs no
 * Jolokia, Slave=true also covers a broker that is recovering the store, and the last line of a log
 * may belong to a process that has exited. So amqtop combines four readings: the host's process
 * table (processes, open files, locks and ports, from /proc), a small read of the store, the log,
 * and Jolokia.
 *
 * A reading has two times, `asked` and `answered`, and was true at some instant between them.
 * broker_facts.c discards a reading that failed, that was asked for more than EVIDENCE_MAX_AGE ago
 * or before amqtop was suspended, or that describes another process. A failover takes only seconds,
 * so an older reading may describe the opposite of the present.
 *
 * ROLE
 *
 * If the broker has a process, the first rule that applies decides:
 *
 *   1. The process is stopped by a signal, or its store or Jolokia hangs      hung
 *   2. It has the store open, and cannot write to it                          hung
 *   3. It listens on a transport port                                         active
 *   4. It has the lock or a store file open, but no port                      recovering
 *   5. It has none of these                                                   standby
 *
 * The log and Jolokia can turn the last three into `starting` or `stopping`. If no process is
 * found, Jolokia can still show that the broker is active. Otherwise the broker is `down`, but only
 * if a current process table could not have missed the process.
 *
 * Everything else is `unknown`. A missing reading is never taken as a negative one: a host that
 * does not answer may still run a broker that writes to the store, and an operator who read `down`
 * would act on it. For the same reason, `active` and `standby` wait for the first answers from the
 * store and from Jolokia, either of which could show that the broker hangs.
 *
 * LOCK AND VERDICT
 *
 * A broker owns the lock if /proc shows that its JVM has locked the store's `lock` file. A lock in
 * a database is inferred from the role. On NFS both hosts can list the lock at once, and
 * split_brain.c then works out which of them the file server granted it to.
 *
 * For each JVM, amqtop knows an interval in which the JVM certainly had the store open. The
 * interval runs from the answer of the first poll that showed the store open, to the request of the
 * latest. The verdict is `split-brain` if two of these intervals overlap. Otherwise verdict.c
 * derives it from the two roles. `healthy` also needs proof that the standby could take over.
 *
 * EXAMPLE
 *
 * mq-a is killed at 10.3 s and mq-b takes over. Each host is polled once a second.
 *
 *   asked  answered  host  shows                has the store open   verdict
 *    9.5     9.6     mq-b  a waiting JVM        -
 *   10.0    10.1     mq-a  lock, port           2.1 .. 10.0          healthy
 *   10.5    10.6     mq-b  lock, db.data        10.6 .. 10.5         unknown
 *   11.0    11.1     mq-a  no process           -                    recovering
 *   11.5    11.6     mq-b  lock, db.data, port  10.6 .. 11.5         no-standby
 *
 * At 10.6 the latest readings show both brokers with the store open. After a single poll the ends
 * of mq-b's interval are reversed: the store was open at some instant between them. That instant is
 * later than 10.0, the last at which mq-a is proved, as in any failover. So the verdict is
 * `unknown`, and `wants_resample` has both hosts polled again.
 *
 * If mq-a had still had its port at 11.0, its interval would cover mq-b's instant, and the verdict
 * would be `split-brain`. If mq-a's host had stopped answering instead, its last reading would
 * expire at 15.0. mq-a would then be `unknown`, and so would the verdict, because nothing proves
 * that mq-a has stopped writing. */
#ifndef AMQTOP_CHECKS_ROLES_ROLE_H
#define AMQTOP_CHECKS_ROLES_ROLE_H

#include "probes/checks/roles/broker_facts.h"

/* Sets `role`, `why` and the flags beside them. The peer's role need not be set yet. */
void role_judge(BrokerFacts *facts, const BrokerFacts *peer);

#endif
