/* The connection to one agent, as the readers in this folder use it. */
#ifndef AMQTOP_JOLOKIA_AGENT_H
#define AMQTOP_JOLOKIA_AGENT_H

#include "probes/jolokia/bulk.h"
#include "probes/jolokia/jolokia.h"
#include "probes/link/http.h"

enum { MIB = 1024 * 1024 };

struct Jolokia {
    const BrokerConfig *config;
    BrokerLogin *login;
    Http *http;
};

/* One read, which may take several POSTs. */
typedef struct {
    Jolokia *jolokia;
    Deadline deadline;
    Reading *reading; /* takes the times, and the error */
} JolokiaCall;

JolokiaCall call_begin(Jolokia *jolokia, Deadline deadline, Reading *reading);

/* Sends the bulk, logs in if need be, and fills its answers. `reply_limit` is in bytes. */
bool call_post(JolokiaCall *call, Bulk *bulk, size_t reply_limit);

/* Notes the time, and tells whether the read succeeded. */
bool call_end(const JolokiaCall *call);

#endif
