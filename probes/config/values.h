/* The kinds of value that config keys take: how each kind is checked, and how it is stored. */
#ifndef AMQTOP_CONFIG_VALUES_H
#define AMQTOP_CONFIG_VALUES_H

#include "probes/base/error.h"
#include "probes/config/pair.h"

typedef struct {
    Arena *arena;
    const char *text;
    const char *with_comment; /* as in IniEntry */
    const char *directory;    /* where a relative path starts; NULL for the working directory */
    AllowWords allow_words;
} RawValue;

typedef struct {
    /* Returns the value in canonical form, borrowed from `raw` or in its arena. On failure it
     * returns NULL, and the error's text continues a sentence that begins with the key's name. */
    const char *(*check)(const RawValue *raw, Error *error);

    /* Puts a checked value into a field of the kind's type. */
    void (*store)(Arena *arena, const char *value, void *field);
} ValueKind;

/* Stored as a `const char *`. `none` makes a destination or a URL NULL. */
extern const ValueKind VALUE_DESTINATION, VALUE_URL, VALUE_LOCAL_PATH, VALUE_REMOTE_PATH, VALUE_LOG,
    VALUE_COMMAND, VALUE_SECRET, VALUE_VARIABLE, VALUE_USER, VALUE_THEME, VALUE_TRANSPORT,
    VALUE_QUEUE;

/* Also a `const char *`: a URL whose path, query and login are secret. */
extern const ValueKind VALUE_WEBHOOK;

extern const ValueKind VALUE_SWITCH;      /* bool */
extern const ValueKind VALUE_SSH_CLIENT;  /* SshClient */
extern const ValueKind VALUE_JOLOKIA_VIA; /* JolokiaVia */
extern const ValueKind VALUE_ALLOW;       /* Strings */
extern const ValueKind VALUE_BROKERS;     /* the names of BrokerConfig[PAIR_SIZE] */

/* Stored as a Number. */
extern const ValueKind VALUE_DURATION; /* milliseconds, from 30s, 24h, 7d or 1h 30m */
extern const ValueKind VALUE_SIZE;     /* bytes, from 100MB or 1.5 GiB */
extern const ValueKind VALUE_PERCENT, VALUE_COUNT;

/* FINDING [SUBJECT] until YYYY-MM-DD: REASON. It is appended to a Mutes, without its `place`. */
extern const ValueKind VALUE_MUTE;

/* Splits a list at commas, semicolons, spaces and quotes. */
Strings value_items(Arena *arena, const char *list);

#endif
