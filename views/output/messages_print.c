#include "views/output/messages_print.h"

#include "probes/base/str.h"
#include "probes/model/names.h"
#include "views/screens/message.h"

/* browse */

void browse_print_message(Printer *printer, const Message *message, Number total)
{
    Arena *arena = arena_new();
    Panel panel = panel_new(arena, arena_printf(arena, "Message %s of %s",
                                                format_count(arena, (double)message->position + 1),
                                                format_count(arena, (double)total)));
    FOR_EACH (const MessageHeader, header, message->headers)
        panel_text(&panel, header->name, STYLE_TEXT, header->value);
    message_add_body(&panel, message);
    print_panel(printer, &panel);
    arena_free(arena);
}

void browse_print_summary(Printer *printer, const BrowseSummary *summary)
{
    Arena *arena = arena_new();
    const MessageSource *source = summary->source;
    const char *shown = format_count(arena, (double)summary->shown);
    Panel panel = panel_new(arena, summary->name);
    if (summary->filtered)
        panel_printf(&panel, "shown", STYLE_TEXT, "%s that match%s, among %s%s", shown,
                     summary->shown == 1 ? "es" : "",
                     summary->examined < source->total
                         ? arena_printf(arena, "%s searched of ",
                                        format_count(arena, (double)summary->examined))
                         : "",
                     format_plural(arena, source->total, "message"));
    else
        panel_printf(&panel, "shown", STYLE_TEXT, "%s of %s", shown,
                     format_plural(arena, source->total, "message"));
    if (summary->stopped_early)
        panel_text(&panel, "", STYLE_FAINT, "--head N or --tail N shows more, and a pipe gets all");
    panel_text(&panel, "source", STYLE_TEXT, source->text);
    panel_list(&panel, "note", source->complete == YES ? STYLE_TEXT : STYLE_WARNING,
               source->caveats);
    if (summary->unreadable)
        panel_printf(&panel, "unread", STYLE_WARNING,
                     "%s could not be read in full; a consumer may have taken them meanwhile",
                     format_plural(arena, summary->unreadable, "message"));
    print_panel(printer, &panel);
    arena_free(arena);
}

void browse_put_summary(JsonOut *json, const BrowseSummary *summary)
{
    const MessageSource *source = summary->source;
    json_put_text(json, "name", summary->name);
    json_put_text(json, "method", source->method);
    json_put_text(json, "source", source->text);
    json_put_number(json, "total", source->total);
    json_put_number(json, "depth", source->depth);
    json_put_number(json, "examined", summary->examined);
    json_put_number(json, "unreadable", summary->unreadable);
    json_put_flag(json, "complete", summary->unreadable ? NO : source->complete);
    json_put_texts(json, "caveats", source->caveats);
}

/* find */

static Style style_of_state(CopyState state)
{
    return state == COPY_ACKNOWLEDGED ? STYLE_GOOD
           : state == COPY_UNKNOWN    ? STYLE_UNKNOWN
           : state == COPY_PENDING || state == COPY_MOVED || state == COPY_RETRIED ||
                   state == COPY_FILTERED || state == COPY_PUBLISHED
               ? STYLE_ACCENT
               : STYLE_WARNING;
}

static const char *describe_arrival(Arena *arena, const MessageCopy *copy)
{
    if (!known(copy->arrived_at))
        return "earlier, in a journal file that has been deleted";
    const char *date = format_date(arena, copy->arrived_at);
    if (copy->origin)
        return arena_printf(arena, "%s, from %s", date, copy->origin);
    return copy->previous_id ? arena_printf(arena, "%s, sent again by amqtop", date) : date;
}

static const char *describe_departure(Arena *arena, const MessageCopy *copy)
{
    if (!known(copy->left_before))
        return NULL;
    const char *before = format_date(arena, copy->left_before);
    const char *after = known(copy->left_after) ? format_date(arena, copy->left_after) : NULL;
    if (!after || str_equal(after, before))
        return arena_printf(arena, "%s %s", after ? "about" : "before", before);
    return arena_printf(arena, "between %s and %s", after, before);
}

static const char *move_command(Arena *arena, const char *command, const MessageCopy *copy)
{
    return arena_printf(arena, "`%s move %s --id %s --to QUEUE`", command,
                        str_readable_word(arena, queue_in_address(copy->destination)),
                        str_readable_word(arena, copy->id));
}

static void add_copy(Panel *panel, const TracedMessage *traced, const MessageCopy *copy,
                     const char *command)
{
    Arena *arena = panel->arena;
    panel_heading(panel, copy->subscription ? arena_printf(arena, "%s, for %s", copy->destination,
                                                           copy->subscription)
                                            : copy->destination);
    panel_optional(panel, "id", STYLE_TEXT, str_equal(copy->id, traced->id) ? NULL : copy->id);
    panel_text(panel, "arrived", STYLE_TEXT, describe_arrival(arena, copy));
    panel_optional(panel, "cause", STYLE_TEXT, copy->cause);
    if (copy->rollbacks)
        panel_printf(panel, "rolled back", STYLE_TEXT, "%s by a consumer",
                     format_plural(arena, copy->rollbacks, "time"));
    panel_text(panel, copy_state_name(copy->state), style_of_state(copy->state), copy->text);
    panel_optional(panel, "left", STYLE_TEXT, describe_departure(arena, copy));
    if (command && copy->state == COPY_PENDING && queue_in_address(copy->destination))
        panel_text(panel, "to move it", STYLE_FAINT, move_command(arena, command, copy));
}

static void print_traced(Printer *printer, const TracedMessage *traced, const char *command)
{
    Arena *arena = arena_new();
    Panel panel = panel_new(arena, traced->id);
    const Message *message = traced->message;
    if (message && known(message->sent_at))
        panel_text(&panel, "sent", STYLE_TEXT, format_date(arena, message->sent_at));
    panel_optional(&panel, "body", STYLE_TEXT, message ? message_body_start(arena, message) : NULL);
    FOR_EACH (const MessageCopy, copy, traced->copies)
        add_copy(&panel, traced, copy, command);
    print_panel(printer, &panel);
    arena_free(arena);
}

static const char *describe_span(Arena *arena, JournalSpan span)
{
    const char *oldest = known(span.oldest) ? format_date(arena, span.oldest) : NULL;
    if (span.never_cleaned)
        return oldest ? arena_printf(arena,
                                     "everything since the store was made; its first message "
                                     "arrived at %s",
                                     oldest)
                      : "everything since the store was made; it has had no message";
    const char *since = format_date(arena, span.complete_since);
    if (!oldest || span.oldest >= span.complete_since)
        return arena_printf(arena, "everything since %s; earlier files have been deleted", since);
    return arena_printf(arena,
                        "everything since %s, and parts back to %s; the other files have been "
                        "deleted",
                        since, oldest);
}

void trace_print_text(FILE *out, const Trace *trace, const char *command)
{
    Printer printer = printer_for(out);
    FOR_EACH (const TracedMessage, traced, trace->messages)
        print_traced(&printer, traced, command);
    Arena *arena = arena_new();
    Number found = (Number)trace->messages.count;
    Panel panel = panel_new(arena, "Journals");
    if (!found)
        panel_printf(&panel, "found", STYLE_WARNING,
                     "nothing for \"%s\". That does not show that it was never sent", trace->query);
    else if (trace->more_matches)
        panel_printf(&panel, "found", STYLE_WARNING,
                     "the first %s, and %s more records that match; search for a longer text",
                     format_plural(arena, found, "message"),
                     format_count(arena, (double)trace->more_matches));
    else
        panel_text(&panel, "found", STYLE_TEXT, format_plural(arena, found, "message"));
    panel_text(&panel, "searched", STYLE_TEXT,
               trace->stores.count == 1
                   ? trace->stores.items[0].path
                   : format_plural(arena, (Number)trace->stores.count, "store"));
    panel_text(&panel, "they cover", STYLE_TEXT, describe_span(arena, trace->span));
    panel_list(&panel, "note", STYLE_TEXT, trace->caveats);
    print_panel(&printer, &panel);
    arena_free(arena);
}

static void put_copy(JsonOut *json, const MessageCopy *copy)
{
    json_begin_object(json, NULL);
    json_put_text(json, "id", copy->id);
    json_put_text(json, "destination", copy->destination);
    json_put_text(json, "queue", queue_in_address(copy->destination));
    json_put_text(json, "subscription", copy->subscription);
    json_put_text(json, "store", copy->store);
    json_put_time(json, "arrived_at", copy->arrived_at);
    json_put_text(json, "origin", copy->origin);
    json_put_text(json, "previous_id", copy->previous_id);
    json_put_text(json, "cause", copy->cause);
    json_put_text(json, "state", copy_state_name(copy->state));
    json_put_text(json, "text", copy->text);
    json_put_text(json, "went_to", copy->went_to);
    json_put_text(json, "consumer", copy->consumer);
    json_put_time(json, "left_after", copy->left_after);
    json_put_time(json, "left_before", copy->left_before);
    json_put_number(json, "rollbacks", copy->rollbacks);
    json_end_object(json);
}

static void put_traced(JsonOut *json, const TracedMessage *traced)
{
    json_begin_object(json, NULL);
    json_put_text(json, "id", traced->id);
    json_put_time(json, "sent_at", traced->message ? traced->message->sent_at : UNKNOWN);
    json_begin_array(json, "copies");
    FOR_EACH (const MessageCopy, copy, traced->copies)
        put_copy(json, copy);
    json_end_array(json);
    json_end_object(json);
}

static void put_span(JsonOut *json, const JournalSpan *span)
{
    json_put_time(json, "oldest", span->oldest);
    json_put_time(json, "complete_since", span->complete_since);
    json_put_flag(json, "never_cleaned", tristate(span->never_cleaned));
}

void trace_print_json(FILE *out, const Trace *trace)
{
    JsonOut json = json_document_begin(4);
    json_put_text(&json, "query", trace->query);
    json_begin_array(&json, "messages");
    FOR_EACH (const TracedMessage, traced, trace->messages)
        put_traced(&json, traced);
    json_end_array(&json);
    json_put_number(&json, "more_matches", trace->more_matches);
    put_span(&json, &trace->span);
    json_begin_array(&json, "stores");
    FOR_EACH (const JournalSpan, span, trace->stores) {
        json_begin_object(&json, NULL);
        json_put_text(&json, "path", span->path);
        put_span(&json, span);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_texts(&json, "caveats", trace->caveats);
    json_document_print(out, &json);
}
