/* How a broker was launched, or would be: the starting point for reading its installation. */
#ifndef AMQTOP_HOST_LAUNCH_H
#define AMQTOP_HOST_LAUNCH_H

#include "probes/model/installation.h"

/* The strings are borrowed from the arena in which the Launch was built. NULL is unknown. */
typedef struct {
    Strings properties; /* NAME=VALUE, as in -D; the last of a name wins. May hold secrets. */
    const char *uri;    /* of the configuration, such as xbean:activemq.xml */
    const char *cwd;
    const char *command; /* as in an Installation */
    const char *heap;    /* what follows -Xmx */
    Number pid;          /* UNKNOWN if it does not run */
    const char *account;
    Launcher launcher; /* as far as it is known already */
    BrokerPaths paths; /* `origin`, and any path that is already known */
} Launch;

/* Fills in `properties`, `uri` and `heap` from a JVM's arguments, and `launcher` unless that is a
 * systemd unit. False if the JVM is no broker; ActiveMQ's other tools run from the same jar. */
bool launch_from_arguments(Arena *arena, Strings arguments, Launch *launch);

Product launch_product(const Launch *launch);
bool launch_is_karaf(const Launch *launch);

/* Adds the default directories of bin/activemq or Karaf, and makes the given ones absolute. */
void launch_complete(Arena *arena, Launch *launch);

const char *launch_property(const Launch *launch, const char *name); /* NULL if unset or empty */

/* These are for a completed launch, and NULL if unknown. */
const char *launch_base(const Launch *launch);
const char *launch_conf(const Launch *launch);
const char *launch_data(const Launch *launch);

/* Where activemq.xml may be, most likely first. */
Strings launch_config_paths(Arena *arena, const Launch *launch);

/* The properties that name directories. They contain no secret, so they may be saved and shown. */
Strings launch_directories(Arena *arena, const Launch *launch);

#endif
