/* How serious a fact is: as a tone, which views turn into a colour, and as an exit code. */
#ifndef AMQTOP_MODEL_TONE_H
#define AMQTOP_MODEL_TONE_H

typedef enum { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_CRITICAL, TONE_UNKNOWN } Tone;

/* The exit codes of the read-only commands. */
enum { EXIT_OK = 0, EXIT_WARNING = 1, EXIT_CRITICAL = 2, EXIT_UNKNOWN = 3 };

#endif
