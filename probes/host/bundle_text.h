/* Copies a broker's activemq.xml, the end of its log and a listing of its store. */
#ifndef AMQTOP_HOST_BUNDLE_TEXT_H
#define AMQTOP_HOST_BUNDLE_TEXT_H

#include "probes/link/ssh.h"
#include "probes/model/bundle_text.h"
#include "probes/model/host.h"

/* A shared value for the caller. Each text has its own time limit, so a hung mount loses only the
 * texts that are on it. `ssh` and `table` are NULL for a broker without SSH. */
const BundleTexts *bundle_texts_read(Ssh *ssh, const ProcessTable *table, BrokerPaths paths,
                                     const Wakeup *cancel);

#endif
