/* Reads the audit log and the repairs' reports, from the state directory or from a bundle. Every
 * result belongs to the arena. */
#ifndef AMQTOP_HISTORY_ACTION_RECORDS_H
#define AMQTOP_HISTORY_ACTION_RECORDS_H

#include "probes/model/action_records.h"
#include "probes/model/bundle_text.h"

#define AUDIT_LOG_NAME "audit.jsonl"

enum { AUDIT_VERSION = 1 };

/* The end of the pair's audit log, and its latest reports, under their files' names. Nothing is
 * masked. A file that does not exist is left out. A text that lacks its beginning has `missing`. */
BundleTexts action_texts_read(Arena *arena, const char *pair);

/* Ignores the texts that are neither an audit log nor a repair's report in JSON. */
ActionRecords action_records_parse(Arena *arena, BundleTexts texts);

#endif
