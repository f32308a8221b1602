#include "tests/unit/random_record.h"

#include <math.h>
#include <sys/param.h>
#include <zlib.h>

#include "probes/base/shared.h"
#include "probes/history/schema_tables.h"

typedef struct {
    Random *random;
    Arena *arena;
    size_t min_items;
} Filler;

static Trend random_trend(const Filler *filler)
{
    Trend trend = {0};
    size_t pace = 1 + 999 * random_below(filler->random, 2);
    for (size_t i = random_below(filler->random, TREND_SAMPLES); i > 0; i--)
        trend = trend_of_level(filler->arena, trend, 0, (Number)random_below(filler->random, pace),
                               5 * SECOND);
    return trend;
}

static void fill_cell(const Filler *filler, const SchemaField *field, void *member)
{
    Number number =
        (Number)(random_next(filler->random) >> (20 + random_below(filler->random, 44)));
    bool unknown = random_below(filler->random, 5) == 0;
    if (field->kind == FIELD_NUMBER)
        *(Number *)member = unknown ? UNKNOWN : number - 3;
    else if (field->kind == FIELD_INSTANT)
        *(Number *)member = number;
    else if (field->kind == FIELD_BROKER)
        *(size_t *)member = (size_t)number % PAIR_SIZE;
    else if (field->kind == FIELD_REAL)
        *(double *)member = unknown ? NAN : (double)number / 7;
    else if (field->kind == FIELD_FLAG)
        *(bool *)member = number % 2;
    else if (field->kind == FIELD_ENUM)
        *(unsigned *)member = (unsigned)random_below(filler->random, field->names->count);
    else if (field->kind == FIELD_SPANS)
        *(Trend *)member = random_trend(filler);
    else if (field->kind == FIELD_TEMPLATE && !unknown)
        *(Template *)member =
            (Template){random_text(filler->random, filler->arena, 2),
                       number % 2 ? random_text(filler->random, filler->arena, 2) : NULL};
    else if (field->kind == FIELD_NAME || (field->kind == FIELD_TEXT && !unknown))
        *(const char **)member = random_text(filler->random, filler->arena, 4);
}

static AnyArray make_children(const Filler *filler, const SchemaField *field, char *member)
{
    if (field->kind == FIELD_INLINE)
        return (AnyArray){member, .count = field->count};
    size_t count =
        field->kind == FIELD_POINTER ? 1 : filler->min_items + random_below(filler->random, 3);
    count = field->kind == FIELD_ARRAY ? count : MIN(count, 1);
    AnyArray own = {count ? arena_alloc(filler->arena, count, field->schema->size) : NULL,
                    .count = count};
    memcpy(member, &own, field->kind == FIELD_ARRAY ? sizeof own : sizeof own.items);
    return own;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schemas nest */
static void fill(const Filler *filler, const Schema *schema, char *value)
{
    for (const SchemaField *field = schema->fields; field < schema->fields + schema->count;
         field++) {
        if (!field->schema) {
            fill_cell(filler, field, value + field->offset);
            continue;
        }
        AnyArray own = make_children(filler, field, value + field->offset);
        for (size_t i = 0; i < own.count; i++)
            fill(filler, field->schema, own.items + i * field->schema->size);
    }
}

Snapshot *random_snapshot(Random *random, size_t min_items)
{
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    Arena *arena = shared_arena(snapshot);
    fill(&(Filler){random, arena, min_items}, &SNAPSHOT_SCHEMA, (char *)snapshot);

    /* The stores must be sorted, and each row must point to one of them. */
    const Catalog *catalog = snapshot->catalog;
    FOR_EACH (Store, store, catalog->stores) {
        store->broker = store != catalog->stores.items;
        store->directory =
            arena_printf(arena, "%td%s", store - catalog->stores.items, store->label);
    }
    FOR_EACH (DestinationRow, row, catalog->destinations)
        row->store = row->store && catalog->stores.count
                         ? &catalog->stores.items[random_below(random, catalog->stores.count)]
                         : NULL;
    return snapshot;
}

char *record_text(Arena *arena, ByteSpan record)
{
    uLongf length = 1 << 18;
    char *text = arena_alloc(arena, length + 1, 1);
    assert_int_equal(uncompress((Bytef *)text, &length, record.data, record.length), Z_OK);
    return text;
}

ByteSpan record_from_text(Arena *arena, const char *text)
{
    uLongf length = compressBound(strlen(text));
    Bytef *packed = arena_alloc(arena, length, 1);
    assert_int_equal(compress2(packed, &length, (const Bytef *)text, strlen(text), 1), Z_OK);
    return (ByteSpan){packed, length};
}
