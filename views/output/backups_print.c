#include "views/output/backups_print.h"

#include "views/output/print.h"

static const char *broker_of(const PairConfig *pair, const ListedBackup *backup)
{
    return backup->host == THIS_MACHINE ? NULL : pair->brokers[backup->host].name;
}

static const char *contents(Arena *arena, const ListedBackup *backup)
{
    const char *messages =
        known(backup->messages) ? format_plural(arena, backup->messages, "message") : "messages";
    switch (backup->kind) {
    case BACKUP_MESSAGES:
        return messages;
    case BACKUP_ROTATION:
        return arena_printf(arena, "%s of a rotation", messages);
    case BACKUP_MEMORY:
        return arena_printf(arena, "%s from a broker's memory", messages);
    default:
        return "the store's files";
    }
}

static void print_backup(Printer *printer, Arena *arena, const PairConfig *pair,
                         const ListedBackup *backup)
{
    Panel panel =
        panel_new(arena, arena_printf(arena, "%s  %s", format_date(arena, backup->made_at),
                                      backup->action ? backup->action : "?"));
    line_printf(arena, &panel.title, STYLE_TEXT, ": %s, %s", contents(arena, backup),
                format_bytes(arena, figure_of(backup->bytes)));
    if (backup->own_bytes != backup->bytes)
        line_printf(arena, &panel.title, STYLE_TEXT, " (%s without its hard links)",
                    format_bytes(arena, figure_of(backup->own_bytes)));
    const char *broker = broker_of(pair, backup);
    panel_text(&panel, broker ? arena_printf(arena, "on %s", broker) : "here", STYLE_TEXT,
               backup->path);
    FOR_EACH (const char *const, command, backup->undo)
        panel_text(&panel, "to undo", STYLE_TEXT, *command);
    panel_optional(&panel, backup->undo.count ? "note" : "no undo", STYLE_TEXT, backup->note);
    panel_optional(&panel, "to read", STYLE_TEXT, backup->export);
    panel_optional(&panel, "to send", STYLE_TEXT, backup->restore);
    panel_optional(&panel, "caution", STYLE_WARNING, backup->caution);
    panel_optional(&panel, "must stay", STYLE_WARNING, backup->kept_because);
    print_panel(printer, &panel);
}

static Number own_bytes_of(const BackupList *list, bool here)
{
    Number bytes = 0;
    FOR_EACH (const ListedBackup, backup, list->backups)
        if ((backup->host == THIS_MACHINE) == here)
            bytes = number_add(bytes, backup->own_bytes);
    return bytes;
}

/* The summary comes last, where a long list leaves it on the screen. */
void backups_print_text(FILE *out, const PairConfig *pair, const BackupList *list)
{
    Arena *arena = arena_new();
    Printer printer = printer_for(out);
    FOR_EACH (const ListedBackup, backup, list->backups)
        print_backup(&printer, arena, pair, backup);
    Panel summary = panel_new(
        arena, arena_printf(arena, "%s of %s%s",
                            format_plural(arena, (Number)list->backups.count, "backup"), pair->name,
                            list->missing.count ? "; there may be more" : ""));
    if (list->backups.count) {
        Number on_hosts = own_bytes_of(list, false);
        panel_printf(&summary, "space", STYLE_TEXT, "%s here, and %s on the brokers' hosts",
                     format_bytes(arena, figure_of(own_bytes_of(list, true))),
                     list->missing.count && !on_hosts ? "an unknown amount"
                                                      : format_bytes(arena, figure_of(on_hosts)));
        panel_printf(&summary, "to clean up", STYLE_TEXT, "%s remove-backups --older-than 30d",
                     pair->command);
    }
    panel_list(&summary, "not listed", STYLE_UNKNOWN, list->missing);
    print_panel(&printer, &summary);
    arena_free(arena);
}

void backups_print_json(FILE *out, const PairConfig *pair, const BackupList *list)
{
    JsonOut json = json_document_begin(2);
    json_put_text(&json, "pair", pair->name);
    json_begin_array(&json, "backups");
    FOR_EACH (const ListedBackup, backup, list->backups) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "name", backup->name);
        json_put_text(&json, "path", backup->path);
        json_put_text(&json, "broker", broker_of(pair, backup));
        json_put_text(&json, "kind", backup_kind_name(backup->kind));
        json_put_text(&json, "action", backup->action);
        json_put_time(&json, "made_at", backup->made_at);
        json_put_time(&json, "changed_at", backup->changed_at);
        json_put_number(&json, "bytes", backup->bytes);
        json_put_number(&json, "own_bytes", backup->own_bytes);
        json_put_number(&json, "messages", backup->messages);
        json_put_texts(&json, "undo", backup->undo);
        json_put_text(&json, "note", backup->note);
        json_put_text(&json, "export", backup->export);
        json_put_text(&json, "restore", backup->restore);
        json_put_text(&json, "caution", backup->caution);
        json_put_text(&json, "kept_because", backup->kept_because);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_texts(&json, "missing", list->missing);
    json_document_print(out, &json);
}
