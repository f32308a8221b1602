/* The config file: its pairs and brokers, with every line checked. */
#ifndef AMQTOP_CONFIG_FILE_H
#define AMQTOP_CONFIG_FILE_H

#include "probes/config/settings.h"

enum { CONFIG_SECTION_LIMIT = 3000, CONFIG_KEY_LIMIT = 1000 /* in one section */ };

typedef struct {
    const char *name;
    const char *where; /* "FILE:LINE" of the heading */
    Settings settings; /* a pair's always has `brokers` */
} Section;

typedef ARRAY(Section) Sections;

typedef struct {
    const char *path;
    Sections pairs, brokers;
    AllowWords allow_words;
} ConfigFile;

/* `path` is NULL for the default file. The result belongs to the arena, and has a pair. */
bool config_file_read(Arena *arena, const char *path, AllowWords allow_words, ConfigFile *file,
                      Error *error);

/* `name` may be NULL if the file has only one pair. NULL, with an error, if there is none such. */
const Section *config_file_pair(Arena *arena, const ConfigFile *file, const char *name,
                                Error *error);

/* In any letter case; NULL if there is none. */
const Section *sections_find(Sections sections, const char *name);

#endif
