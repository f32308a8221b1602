/* Adds a pair to a config file, for `amqtop init`. The pair's sections are appended to the file
 * itself, so its text, mode, owner and links all stay as they were. */
#ifndef AMQTOP_CONFIG_NEW_PAIR_H
#define AMQTOP_CONFIG_NEW_PAIR_H

#include "probes/config/config.h"
#include "probes/config/keys.h"

typedef struct {
    const char *broker; /* NULL for the pair's section */
    const ConfigKey *key;
    const char *value;
} NewSetting;

typedef struct {
    Arena *arena;
    const char *path, *name;
    const char *hosts;
    AllowWords allow_words;
    Strings brokers;
    ARRAY(NewSetting) settings;
    Strings comments[PAIR_SIZE]; /* a line each, for the section of each of `brokers` */
} NewPair;

/* Takes the pair's name, hosts and settings from the command line. It fails if the file cannot be
 * written, or already has the pair. It changes nothing. */
bool new_pair_begin(Arena *arena, const ConfigRequest *request, NewPair *pair, Error *error);

/* Replaces a setting of the same section that conflicts with this one. */
void new_pair_set(NewPair *pair, const char *broker, const char *key, const char *value);

/* Loads the pair as the file would have it after new_pair_save(). */
bool new_pair_load(const NewPair *pair, PairConfig *config, Error *error);

/* Fails if anybody but its owner can read the file, which may not exist yet. */
bool new_pair_check_private(const NewPair *pair, Error *error);

/* Creates the file and its directory if need be, for their owner alone. After a failure the file
 * has its former text. */
bool new_pair_save(const NewPair *pair, Error *error);

#endif
