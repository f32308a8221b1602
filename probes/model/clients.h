/* Who is connected to a broker: its connections, consumers, producers and network bridges. A Number
 * that the broker did not report is UNKNOWN, and such a string is NULL. */
#ifndef AMQTOP_MODEL_CLIENTS_H
#define AMQTOP_MODEL_CLIENTS_H

#include "probes/model/routing.h"

#define OWN_ID_PREFIX "ID:amqtop-" /* of the ids that openwire_connect() makes */

/* The application behind a connection, a consumer or a producer. */
typedef struct {
    const char *id;       /* the JMS client id; NULL for a connection that has not logged in */
    const char *address;  /* as the broker sees it, such as tcp://10.0.0.7:51234 */
    const char *user;     /* the broker shows it only with populateUserNameInMBeans */
    const char *protocol; /* such as openwire, stomp, amqp or mqtt */
    bool own;             /* an amqtop that browses or runs an action */
} Client;

typedef struct {
    Client client;
    const char *mbean;      /* as the agent gave it; it has the operation stop() */
    const char *connector;  /* the name of the transport connector */
    Tristate slow, blocked; /* the broker's writes to the socket take long, or have stopped */
    Number transactions;    /* that are open */
    Millis transaction_age; /* of one of them, so the oldest is at least this old; or UNKNOWN */
} ClientConnection;

typedef struct {
    Client client;
    const char *id;    /* unique within one run of the broker; never NULL */
    const char *mbean; /* as the agent gave it */
    DestinationKind kind;
    const char *destination;  /* as subscribed, so it may be a wildcard or a list; never NULL */
    const char *subscription; /* the name of a durable subscription; else NULL */
    const char *selector;
    Number prefetch, priority;
    Number unacked;              /* dispatched, and neither acknowledged nor committed */
    Number pending;              /* waiting in the broker for this consumer alone */
    Number dispatched, dequeued; /* since it subscribed; for a durable, since the broker started */
    Trend rate;                  /* of `dequeued` */
    bool exclusive, slow;
    bool network;     /* it forwards to another broker */
    Tristate grouped; /* its queue has message groups; read only if a peer of the consumer idles */
} ClientConsumer;

typedef struct {
    Client client;
    const char *id; /* never NULL */
    DestinationKind kind;
    const char *destination; /* for an anonymous producer, where it sent last; never NULL */
    bool anonymous;          /* it names a destination with each message, as all STOMP clients do */
    Tristate blocked;        /* by flow control, now */
    Millis blocked_for;      /* in all, not counting a wait that is still going on; or UNKNOWN */
    Number sent;
    Trend rate; /* of `sent` */
} ClientProducer;

/* A bridge to another broker, or a network connector that has no bridge. */
typedef struct {
    const char *connector; /* never NULL */
    bool up;               /* if false, the rest is unknown */
    bool inbound;          /* the other broker opened it, with a duplex connector */
    const char *peer;      /* the other broker's name */
    const char *address;
    Number forwarded, received; /* messages */
} NetworkBridge;

enum { HOARDED_MESSAGES = 10 }; /* a consumer that holds fewer is never said to hoard */

enum { RECONNECTS_KEPT = 3, LOOP_WINDOW = 2 * MINUTE }; /* this many in that time are a loop */

/* Where a client id was last seen connected from. A new address or port is a new connection. */
typedef struct {
    Client client;
    Millis seen_at;
    Number reconnects;                      /* that were seen; more may lie between two readings */
    Millis reconnected_at[RECONNECTS_KEPT]; /* the latest first; 0 if there were fewer */
} Sighting;

/* What to read. A zeroed scope asks for nothing. */
typedef struct {
    bool everything;
    ARRAY(DestinationName) destinations; /* their consumers, each with its address */
    bool producers;                      /* also the producers that send to `destinations` */
    bool all_producers;
    bool connections; /* all connections */
    Millis watch_for; /* the connections are read repeatedly for this long, to see reconnects */
    bool bridges;
} ClientScope;

/* One reading of an active broker. It is a shared value. The history stores none of it. */
typedef struct Clients {
    Reading reading;
    Millis waited;                       /* how much of the reading was spent between requests */
    ClientScope scope;                   /* the lists may have more than it asked for */
    ARRAY(ClientConnection) connections; /* sorted by client id; those without one come last */
    ARRAY(ClientConsumer) consumers;     /* sorted by kind, destination and id */
    ARRAY(ClientProducer) producers;     /* sorted by id */
    ARRAY(NetworkBridge) bridges;
    ARRAY(Sighting) sightings; /* of the last few minutes, sorted by client id */
    const char *caveat;        /* why the lists may be incomplete, and the fix; or NULL */
} Clients;

/* "10.0.0.7" for tcp://10.0.0.7:51234. NULL if the address is unknown. */
const char *client_host(Arena *arena, const Client *client);

/* What identifies the client in a command: its id, or else its address. Borrowed, never NULL. */
const char *client_name(const Client *client);

/* "client billing-1 on 10.0.0.7", for every sentence that names a client. */
const char *client_title(Arena *arena, const Client *client);

typedef ARRAY(const Client *) ClientList;

/* "client a on 10.0.0.7, client b on 10.0.0.8 and 4 more". Each client is named only once. NULL
 * for an empty list. */
const char *client_list_title(Arena *arena, ClientList list);

/* The result is borrowed, or NULL. */
const ClientConnection *clients_find_connection(const Clients *clients, const char *client_id);

/* The consumers that subscribed to one name. They lie side by side in the sorted list. */
typedef struct {
    ClientConsumer *items;
    size_t count;
} Peers;

/* Moves `peers`, which starts zeroed, to the next name. False after the last. */
bool clients_next_peers(const Clients *clients, Peers *peers);

/* Whether the client has reconnected several times in the last minutes before `now`. */
bool sighting_is_loop(const Sighting *sighting, Millis now);

/* The orders of the lists above. */
int client_compare(const void *a, const void *b); /* for any struct that begins with a Client */
int consumer_compare(const void *a, const void *b);
int producer_compare(const void *a, const void *b);

#endif
