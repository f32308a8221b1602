/* The value of a `mute` key: FINDING [SUBJECT] until YYYY-MM-DD: REASON. */
#ifndef AMQTOP_CONFIG_MUTE_H
#define AMQTOP_CONFIG_MUTE_H

#include "probes/config/values.h"

extern const ValueKind VALUE_MUTE; /* adds to Mutes, leaving `place` unset */

#endif
