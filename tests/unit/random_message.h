/* Seeded messages, with every field in use and text that Java spells in its own way. */
#ifndef AMQTOP_TESTS_RANDOM_MESSAGE_H
#define AMQTOP_TESTS_RANDOM_MESSAGE_H

#include "probes/openwire/jms.h"
#include "tests/unit/unit.h"

const char *random_java_text(Random *random, Arena *arena);
JmsMessage random_message(Random *random, Arena *arena);

ByteSpan frame_of(Arena *arena, const JmsMessage *message);

#endif
