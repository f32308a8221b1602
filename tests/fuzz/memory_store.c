#include "tests/fuzz/memory_store.h"

#include <errno.h>

#include "probes/base/path.h"
#include "probes/kahadb/format/writer.h"
#include "probes/kahadb/source/source.h"

enum { PAGE_BYTES = 4096, MOST_PAGES = 256 };

static void add_record(Buf *records, ByteSpan bytes)
{
    ByteSpan command = bytes_take(&bytes, 1);
    if (!command.data)
        return;
    uint8_t head[KAHA_RECORD_PEEK_BYTES] = {KAHA_USER_RECORD, command.data[0]};
    size_t size = 2, left = bytes.length;
    do
        head[size++] = (uint8_t)((left & 0x7f) | (left > 0x7f ? 0x80 : 0));
    while (left >>= 7);
    bytes_add_u32(records, (uint32_t)(sizeof(uint32_t) + size + bytes.length));
    buf_add(records, head, size);
    buf_add(records, bytes.data, bytes.length);
}

/* The file that `part` starts. */
static ByteSpan journal_at(Arena *arena, const Part *part, const Part *end)
{
    Buf file = {0}, records = {0};
    do {
        if (str_equal(part->name, "batch") || str_equal(part->name, "record"))
            add_record(&records, part->bytes);
        else if (!str_equal(part->name, "page"))
            buf_add(&file, part->bytes.data, part->bytes.length);
        if (records.length && (part + 1 == end || !str_equal(part[1].name, "record"))) {
            kaha_put_batch(&file, bytes_of(&records));
            buf_clear(&records);
        }
    } while (++part < end && !str_starts(part->name, "db-"));
    ByteSpan bytes = bytes_copy(arena, bytes_of(&file));
    buf_free(&file);
    buf_free(&records);
    return bytes;
}

static ByteSpan index_of(Arena *arena, Parts parts)
{
    size_t count = 0;
    FOR_EACH (const Part, part, parts)
        count += count < MOST_PAGES && str_equal(part->name, "page");
    unsigned char *pages = arena_alloc(arena, count, PAGE_BYTES);
    for (size_t i = 0; i < count; i++) {
        ByteSpan page = fuzz_part("page");
        memcpy(pages + i * PAGE_BYTES, page.data,
               page.length < PAGE_BYTES ? page.length : PAGE_BYTES);
    }
    return (ByteSpan){pages, count * PAGE_BYTES};
}

static const Part *file_named(const Parts *files, const char *name)
{
    FOR_EACH (const Part, file, *files)
        if (str_equal(file->name, name))
            return file;
    return NULL;
}

Parts memory_store_files(Arena *arena)
{
    Parts parts = fuzz_parts(), files = {0};
    FOR_EACH (const Part, part, parts)
        if (str_starts(part->name, "db-") && !strchr(part->name, '/') &&
            !file_named(&files, part->name))
            *ARRAY_PUSH(arena, files) =
                (Part){part->name, .bytes = journal_at(arena, part, parts.items + parts.count)};
    ByteSpan index = index_of(arena, parts);
    if (index.length)
        *ARRAY_PUSH(arena, files) = (Part){"db.data", .bytes = index};
    return files;
}

/* No file has a reliable stamp, so a scan caches none. */
static bool list(void *self, Arena *arena, const char *directory, DirectoryContents *contents,
                 Error *error)
{
    (void)directory, (void)error;
    FOR_EACH (const Part, file, *(Parts *)self) {
        Number size = (Number)file->bytes.length;
        if (str_starts(file->name, "db-"))
            *ARRAY_PUSH(arena, contents->journals) =
                (DirectoryEntry){file->name, "1", .bytes = size, .allocated_bytes = size};
    }
    return true;
}

static bool read_range(void *self, FileRange range, Buf *bytes, Error *error)
{
    const Part *file = file_named(self, path_name(range.path));
    if (!file)
        return source_fail(range.path, ENOENT, error);
    CHECK(range.offset >= 0);
    ByteSpan rest = file->bytes;
    bytes_take(&rest, (size_t)range.offset);
    buf_add(bytes, rest.data, rest.length < range.length ? rest.length : range.length);
    return true;
}

static void keep(void *self)
{
    (void)self;
}

KahaSource *memory_store_source(Parts *files, size_t chunk)
{
    static SourceOps ops = {.list = list, .read = read_range, .free = keep};
    ops.chunk = chunk;
    return kaha_source_new(&ops, files, (KahaSourceOptions){0});
}

static bool count_message(void *count, const KahaRecord *record, Error *error)
{
    (void)error;
    CHECK(record->command == KAHA_ADD || record->command == KAHA_UPDATE);
    return ++*(Number *)count;
}

static void run_queries(Arena *arena, StoreScanner *scanner, const ScannedDestination *target)
{
    Error error = {0};
    Number found = 0, gone = 0;
    CHECK(target->pending >= 0);
    fuzz_explained(
        store_scanner_read_pending(scanner, target->name, count_message, &found, &gone, &error),
        &error);
    store_scanner_read_subscription(scanner, target->name);
    PurgeForecast all =
        store_scanner_forecast(scanner, arena, (PurgeScope){.target = target->name});
    PurgeForecast one =
        store_scanner_forecast(scanner, arena, (PurgeScope){target->name, .first = 1});
    CHECK(one.messages <= all.messages);
}

bool memory_store_scan(Arena *arena, KahaSource *source)
{
    Error error = {0};
    KahaStore store = {".", "/store", .tx_store = "/txStore"};
    StoreScanner *scanner = store_scanner_open(source, &store, (StoreScannerOptions){0}, &error);
    if (!fuzz_explained(scanner, &error))
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    FOR_EACH (const ScannedDestination, target, scan->destinations)
        run_queries(arena, scanner, target);
    bool ok = scan->destinations.count && !scan->damage.count;
    store_scanner_free(scanner);
    return ok;
}
