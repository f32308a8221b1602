/* What the fuzz targets share. Each fuzz_NAME.c defines fuzz_one(), and has its inputs in
 * corpus/NAME/. */
#ifndef AMQTOP_TESTS_FUZZ_H
#define AMQTOP_TESTS_FUZZ_H

#include <string.h>

#include "probes/base/bytes.h"
#include "probes/base/error.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/config/pair.h"
#include "probes/link/ssh.h"

/* Whether the parser took the input for sound, as it must some input of the corpus. The arena and
 * the scratch folder are emptied afterwards. */
bool fuzz_one(Arena *arena, ByteSpan input);

/* The same with the arena made and freed. */
bool fuzz_run(ByteSpan input);

#define CHECK(condition) \
    ((condition) ? (void)0 : fatal("%s:%d: %s does not hold", __FILE__, __LINE__, #condition))

/* Gives `done`, having checked that a failure says why. */
bool fuzz_explained(bool done, const Error *error);

char *fuzz_text(Arena *arena, ByteSpan bytes); /* up to their first NUL */
bool fuzz_same(ByteSpan a, ByteSpan b);        /* empty ones too */

/* Writes a file in the scratch folder, which is also HOME and the working folder. Gives `path`. */
const char *fuzz_file(const char *path, ByteSpan bytes);

/* An input that stands for several files or replies is made of parts. Each is a newline, a line of
 * "--8<-- NAME", and its bytes. */
typedef struct {
    const char *name;
    ByteSpan bytes;
    bool taken;
} Part;

typedef ARRAY(Part) Parts;

Parts fuzz_parts(void);

/* The first of that name which has not been taken, else the last; no `data` if there is none. */
ByteSpan fuzz_part(const char *name);

/* A pair whose links lead to stand_ins.c, which answers from the parts. */
extern const PairConfig FUZZ_PAIR;
Ssh *fuzz_ssh(void);
Deadline fuzz_deadline(void);

#endif
