/* The frames of one connection: direct or tunnelled, plain or over TLS. One thread uses a
 * connection. A second thread, the connection's own, sends the keep-alives. */
#ifndef AMQTOP_OPENWIRE_CONNECTION_H
#define AMQTOP_OPENWIRE_CONNECTION_H

#include "probes/base/bytes.h"
#include "probes/link/ssh.h"

typedef struct {
    const char *host;
    int port;
    Ssh *tunnel;                 /* NULL for a direct connection; else it outlives the connection */
    bool tls;                    /* always verified */
    Strings tls_names;           /* the certificate has to be for one of these */
    TlsFiles tls_files;          /* the paths outlive the connection */
    const char *user, *password; /* NULL for none */
    const char *client_id;       /* NULL for a new one */
    const char *broker_id;       /* any other broker is refused before the login; NULL for any */
} OpenWireTarget;

typedef struct OpenWireConnection OpenWireConnection;

OpenWireConnection *connection_open(const OpenWireTarget *target, Deadline deadline,
                                    Error *error);     /* or NULL */
void connection_close(OpenWireConnection *connection); /* takes NULL; drops unsent frames */

/* Starts the thread that sends a keep-alive every `interval`. Call it at most once. */
void connection_keep_alive(OpenWireConnection *connection, Millis interval);

/* Copies the frame. It is sent during a flush or an exchange. */
void connection_enqueue(OpenWireConnection *connection, const Buf *frame);
size_t connection_backlog(OpenWireConnection *connection); /* bytes */

void connection_flush(OpenWireConnection *connection); /* sends what it can without waiting */

/* Waits until some bytes have been sent or received. Any error but ERROR_TIMEOUT and
 * ERROR_CANCELLED ends the connection. */
bool connection_exchange(OpenWireConnection *connection, Deadline deadline, Error *error);

/* The next complete frame, without its length; or no bytes. It is valid until the next exchange. */
ByteSpan connection_take_frame(OpenWireConnection *connection);

#endif
