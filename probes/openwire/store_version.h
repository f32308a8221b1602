/* The OpenWire versions of a store. A broker reads a whole store with the one version that its
 * index records, and fails on a record in another layout. amqtop's decoder reads every layout. */
#ifndef AMQTOP_OPENWIRE_STORE_VERSION_H
#define AMQTOP_OPENWIRE_STORE_VERSION_H

#include "probes/base/bytes.h"

enum {
    OPENWIRE_LEGACY_STORE = 6,       /* the version of every store that was made up to 5.11 */
    OPENWIRE_NEW_MESSAGES = 10,      /* from here on, a message has another layout */
    OPENWIRE_NEW_SUBSCRIPTIONS = 11, /* from here on, a subscription has one more field */
    OPENWIRE_DEFAULT_STORE = 11,     /* of a new index, unless storeOpenWireVersion is set */
};

/* Whether the frame is a message or a subscription in the layout from before those versions. It
 * allocates nothing, and is safe on any bytes. */
bool openwire_has_old_layout(ByteSpan frame);

#endif
