/* In place of libFuzzer: runs a target on each file that is named. */
#include <stdio.h>
#include <sys/stat.h>

#include "probes/base/path.h"
#include "probes/base/state.h"
#include "tests/fuzz/fuzz.h"

static bool replay(const char *path)
{
    Arena *arena = arena_new();
    struct stat status;
    const char *bytes = state_read(arena, path, SIZE_MAX);
    if (!bytes || stat(path, &status) != 0)
        fatal("cannot read %s; each target needs a corpus", path);
    bool sound = fuzz_run((ByteSpan){(const unsigned char *)bytes, (size_t)status.st_size});
    arena_free(arena);
    return sound;
}

int main(int count, char **words)
{
    bool good = count > 1;
    for (int i = 1; i < count; i++) {
        fprintf(stderr, "replaying %s\n", words[i]);
        /* A seed that is turned away at the door leads a fuzzer nowhere. */
        if (!replay(words[i]) && !str_starts(path_name(words[i]), "bad-")) {
            fprintf(stderr, "%s is no longer sound input; bring it up to date\n", words[i]);
            good = false;
        }
    }
    return !good;
}
