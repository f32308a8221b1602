/* A whole store: the replay of its journals, reconciled with its index. */
#include "tests/fuzz/memory_store.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Parts files = memory_store_files(arena);
    KahaSource *source = memory_store_source(&files, 1 << 20);
    bool ok = memory_store_scan(arena, source);
    kaha_source_free(source);
    return ok;
}
