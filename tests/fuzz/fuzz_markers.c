/* The marker files and records in a store's .amqtop/. Whatever parses can be written again, and
 * then parses to the same value. */
#include "actions/common/depth_record.h"
#include "actions/contain/contain_record.h"
#include "probes/host/markers.h"
#include "tests/fuzz/fuzz.h"

/* A Rewriter returns the text as it would be saved again, or NULL if the text is rejected. */
typedef const char *Rewriter(Arena *arena, const char *name, const char *text);

static const char *rewrite_marker(Arena *arena, const char *name, const char *text)
{
    Markers markers = {0};
    markers_read_file(arena, &markers, name, text, 0);
    return markers.procedures.count ? procedure_marker_text(arena, markers.procedures.items)
           : markers.holds.count    ? hold_marker_text(arena, markers.holds.items)
           : markers.contested      ? contested_marker_text(arena, markers.contested)
                                    : NULL;
}

static const char *rewrite_containments(Arena *arena, const char *name, const char *text)
{
    (void)name;
    ContainRecords all;
    Error error = {0};
    bool read = fuzz_explained(contain_records_from_text(arena, text, &all, &error), &error);
    return read ? contain_records_to_text(arena, all) : NULL;
}

static const char *rewrite_depth_record(Arena *arena, const char *name, const char *text)
{
    (void)name;
    DepthRecord record;
    return depth_record_parse(arena, text, &record) ? depth_record_text(arena, &record) : NULL;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Parts files = fuzz_parts();
    bool sound = files.count;
    FOR_EACH (const Part, file, files) {
        Rewriter *rewrite = str_equal(file->name, "containments") ? rewrite_containments
                            : str_equal(file->name, "store")      ? rewrite_depth_record
                                                                  : rewrite_marker;
        /* The first rewrite replaces bytes that are not valid UTF-8. */
        const char *once = rewrite(arena, file->name, fuzz_text(arena, file->bytes));
        const char *twice = once ? rewrite(arena, file->name, once) : NULL;
        CHECK(!once || (twice && str_equal(rewrite(arena, file->name, twice), twice)));
        sound = sound && once;
    }
    return sound;
}
