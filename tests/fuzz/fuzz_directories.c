/* The listing of a store's directories that a host prints for a scan. */
#include "probes/kahadb/source/source.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    KahaSource *source = kaha_source_ssh(fuzz_ssh(), UNKNOWN, NULL, (KahaSourceOptions){0});
    KahaStores stores;
    KahaFiles files = {0};
    Error error = {0};
    bool ok = kaha_find_stores(source, arena, "/store", &stores, &error) &&
              kaha_list_files(source, arena, stores.items[0].path, &files, &error);
    FOR_EACH (const KahaFile, file, files)
        CHECK(file->bytes >= 0 && (file == files.items || file[-1].id < file->id));
    kaha_source_free(source);
    return fuzz_explained(ok, &error);
}
