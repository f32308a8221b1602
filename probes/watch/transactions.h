/* Lists the prepared XA transactions. */
#ifndef AMQTOP_WATCH_TRANSACTIONS_H
#define AMQTOP_WATCH_TRANSACTIONS_H

#include "probes/watch/job.h"

/* Gives PreparedTransactions. It scans the journals only if JMX cannot show that there are none. */
extern const JobKind JOB_TRANSACTIONS;

#endif
