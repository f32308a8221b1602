/* How a fact should strike the operator. */
#ifndef AMQTOP_MODEL_TONE_H
#define AMQTOP_MODEL_TONE_H

typedef enum { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_CRITICAL, TONE_UNKNOWN } Tone;

#endif
