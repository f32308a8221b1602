#include "probes/kahadb/source/journal_changes.h"

#include "probes/base/str.h"
#include "probes/kahadb/format/journal_pos.h"

bool journal_changes_since(KahaSource *source, Arena *arena, const char *directory,
                           KahaFiles before, Number current, JournalChanges *changes, Error *error)
{
    *changes = (JournalChanges){0};
    if (!kaha_list_files(source, arena, directory, &changes->listed, error))
        return false;
    /* A broker numbers its files without gaps, and never writes below the current one. */
    Number expected = current;
    FOR_EACH (const KahaFile, file, changes->listed) {
        const KahaFile *known = FIND(&file->id, before, u64_compare);
        if (!known || !known->stamp_is_reliable || !str_equal(known->stamp, file->stamp))
            *ARRAY_PUSH(arena, changes->written) = *file;
        changes->deleted |= file->id > expected;
        expected = file->id >= expected ? file->id + 1 : expected;
    }
    return true;
}
