/* An audit log and a repair's report, which may come in somebody else's bundle. */
#include <stdlib.h>

#include "probes/history/action_records.h"
#include "probes/history/masking.h"
#include "probes/model/backups.h"
#include "tests/fuzz/fuzz.h"
#include "views/output/post_mortem.h"

static bool print_draft(Arena *arena, const char *log, const char *report)
{
    BundleText files[] = {{AUDIT_LOG_NAME, .text = log}, {"repair-1.json", .text = report}};
    ActionRecords records = action_records_parse(arena, (BundleTexts){{files, .count = 2}});
    Snapshot snapshot = {.pair = "prod",
                         .reason = "",
                         .timeline = &(Timeline){.comparable = true},
                         .brokers = {{.name = "a"}, {.name = "b"}}};
    char *draft = NULL;
    FILE *out = open_memstream(&draft, &(size_t){0});
    post_mortem_print(out, &snapshot, (Period){UNKNOWN, INT64_MAX}, &records);
    fclose(out);
    CHECK(!strchr(draft, '\033'));
    free(draft);
    return records.actions.count || records.repairs.count;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    const char *text = fuzz_text(arena, input);
    backup_from_name(text, &(ListedBackup){0});
    print_draft(arena, mask_audit_log(arena, text, (Strings){0}),
                mask_repair_report(arena, text, (Strings){0}));
    return print_draft(arena, text, text);
}
