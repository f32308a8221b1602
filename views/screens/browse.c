#include "views/screens/browse.h"

#include "probes/base/str.h"
#include "views/screens/message.h"
#include "views/widgets/figures.h"

enum { PROGRESS_WIDTH = 12 };

static const View VIEW_GROUP;

void browse_note_progress(const ViewContext *context, Page *page, const char *activity,
                          ReadProgress progress)
{
    Arena *arena = context->arena;
    Line line = line_format(arena, STYLE_ACCENT, "%s; Esc cancels. ", activity);
    if (progress.unit && progress.total > 0) {
        double fraction = (double)progress.done / (double)progress.total;
        line_append(arena, &line,
                    chart_progress_bar(arena, fraction, STYLE_ACCENT, PROGRESS_WIDTH));
        line_printf(arena, &line, STYLE_LABEL, " %s of %s %s",
                    format_count(arena, (double)progress.done),
                    format_count(arena, (double)progress.total), progress.unit);
    }
    lines_add(arena, &page->notes, line);
}

/* A note about the source shares a few lines with the others, so the source and all its caveats are
 * one note. The details of a row show it in full. */
static void note_source(const ViewContext *context, Page *page, const MessageSource *source)
{
    Arena *arena = context->arena;
    Line line = {0};
    if (source->lacks_newest)
        line_printf(arena, &line, STYLE_WARNING, "Only the oldest %s of %s. ",
                    format_count(arena, (double)source->total),
                    format_count(arena, figure_of(source->depth)));
    line_printf(arena, &line, STYLE_LABEL, "From %s.", source->text);
    FOR_EACH (const char *const, caveat, source->caveats)
        line_printf(arena, &line, source->complete == YES ? STYLE_LABEL : STYLE_WARNING, " %s%s",
                    *caveat, str_ends(*caveat, ".") ? "" : ".");
    lines_add(arena, &page->notes, line);
}

static const char *activity_of(const ViewContext *context, const MessagePage *list)
{
    if (!list || !list->source)
        return "Reading the messages";
    return context->search ? "Searching" : "Counting";
}

static const char *empty_text(const ViewContext *context, const MessagePage *list)
{
    const char *read = format_plural(context->arena, list->source->total - list->unread, "message");
    if (context->search)
        return arena_printf(context->arena, "No match%s among the %s that could be read.",
                            context->view == &VIEW_GROUP ? " with this cause" : "", read);
    if (list->source->complete != YES)
        return "This source has no such messages.";
    return context->view == &VIEW_GROUP ? "No message has this cause." : "There are no messages.";
}

static void page(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    const MessagePage *list = context->job_value;
    if (list && list->error.kind)
        page_note(context, page, STYLE_CRITICAL, list->error.text);
    else if (!list || !list->complete)
        browse_note_progress(context, page, activity_of(context, list),
                             list ? list->progress : (ReadProgress){0});
    else
        page->empty = empty_text(context, list);
    if (!list || !list->source)
        return;
    note_source(context, page, list->source);
    if (list->unread)
        page_note(context, page, STYLE_WARNING,
                  arena_printf(arena, "%s could not be read, and may have been consumed",
                               format_plural(arena, list->unread, "message")));
    if (list->ungrouped)
        page_note(context, page, STYLE_WARNING,
                  arena_printf(arena, "Too many causes: %s are in no group. Tab lists them all",
                               format_plural(arena, list->ungrouped, "message")));
    Millis age = context->live->at - list->listed_at;
    line_printf(arena, &page->summary, STYLE_LABEL, "read %s ago",
                format_duration(arena, age > 0 ? (double)age : 0));
}

static void add_time(const ViewContext *context, Panel *panel, const char *label, WallTime time)
{
    Arena *arena = context->arena;
    Field *field =
        panel_text(panel, label, STYLE_TEXT, known(time) ? format_date(arena, time) : NULL);
    if (known(time))
        line_printf(arena, &field->value, STYLE_LABEL, ", %s ago",
                    format_duration(arena, figures_age(context, time)));
}

/* The queue or the durable subscription whose messages the view shows. */
static RowId holder_of(const ViewContext *context)
{
    return context->view == &VIEW_GROUP ? context->outer_subject : context->subject;
}

static bool has_messages(const Snapshot *snapshot, RowId subject)
{
    (void)snapshot;
    return subject.qualifier || subject.kind == DESTINATION_QUEUE;
}

static bool is_dlq(const Snapshot *snapshot, RowId subject)
{
    const DestinationRow *row = catalog_destination(snapshot->catalog, subject.broker,
                                                    (DestinationKind)subject.kind, subject.name);
    return !subject.qualifier && row && row->dlq;
}

/* The Messages view. Each row is a Message. */

static const Message *message_of(ViewRow row)
{
    return row.item;
}

static Cell message_number(ViewRow row)
{
    return cell_figure((double)message_of(row)->position + 1, STYLE_LABEL);
}

static Cell message_id(ViewRow row)
{
    return cell_text(message_of(row)->id, STYLE_TEXT);
}

static Cell message_age(ViewRow row)
{
    return cell_figure(figures_age(row.context, message_of(row)->sent_at), STYLE_TEXT);
}

static Cell message_kind(ViewRow row)
{
    return cell_text(message_of(row)->body_kind, STYLE_LABEL);
}

static Cell message_size(ViewRow row)
{
    return cell_count(message_of(row)->size);
}

static Cell message_correlation(ViewRow row)
{
    FOR_EACH (const MessageHeader, header, message_of(row)->headers)
        if (str_equal(header->name, "JMSCorrelationID"))
            return cell_text(header->value, STYLE_TEXT);
    return cell_none();
}

static Cell message_body(ViewRow row)
{
    if (!message_of(row)->id)
        return cell_text("gone since the list was read", STYLE_WARNING);
    const char *start = message_body_start(row.context->arena, message_of(row));
    return start ? cell_text(start, STYLE_TEXT) : cell_none();
}

static const Column MESSAGE_COLUMNS[] = {
    {"#", COLUMN_FIGURE, 9, 0, message_number, format_count,
     "The message's place in the order of arrival"},
    {"ID", COLUMN_ID, 24, 0, message_id, NULL, "The JMS message id"},
    {"AGE", COLUMN_FIGURE, 8, 0, message_age, format_duration, "Time since the message was sent"},
    {"TYPE", COLUMN_TEXT, 6, 3, message_kind, NULL, "The kind of body"},
    {"SIZE", COLUMN_FIGURE, 9, 2, message_size, format_bytes,
     "The size of the body, as the broker holds it"},
    {"CORRELATION", COLUMN_ID, 14, 1, message_correlation, NULL, "The JMS correlation id"},
    {"BODY", COLUMN_TEXT, 24, 0, message_body, NULL, "The start of the body"},
};

static TableRows message_rows(const ViewContext *context)
{
    TableRows rows = {0};
    const MessagePage *list = context->job_value;
    for (size_t i = 0; list && i < list->messages.count; i++)
        *ARRAY_PUSH(context->arena, rows) = list->messages.items[i];
    return rows;
}

/* Messages that have gone have no id, and differ only in their positions. */
static RowId message_row_id(const void *row)
{
    const Message *message = row;
    return message->id ? (RowId){.name = message->id} : (RowId){"", .kind = (int)message->position};
}

static RowWindow message_window(const ViewContext *context)
{
    const MessagePage *list = context->job_value;
    return list ? (RowWindow){list->first, list->total} : (RowWindow){0, UNKNOWN};
}

static void message_detail(ViewRow row, Panel *panel)
{
    const Message *message = message_of(row);
    if (!message->id) {
        panel_paragraphs(panel, STYLE_WARNING,
                         "This message could not be read. It has probably been consumed since the "
                         "list was read; r reads the list again.");
        return;
    }
    add_time(row.context, panel, "sent", message->sent_at);
    panel_optional(panel, "origin", STYLE_TEXT, message->origin);
    panel_optional(panel, "cause", STYLE_WARNING, message->cause);
    message_add_body(panel, message);
    if (message->body_cut && message->body_length)
        panel_paragraphs(panel, STYLE_LABEL,
                         "`amqtop browse` with --grep and --json prints it all.");
    message_add_headers(panel, message);
}

/* No action takes a single message of a durable subscription. */
static Target message_target(const ViewContext *context, RowId row)
{
    RowId holder = holder_of(context);
    if (holder.qualifier || !*row.name)
        return (Target){0};
    return (Target){is_dlq(context->snapshot, holder) ? OPERAND_DLQ : OPERAND_QUEUE, holder.name,
                    .message_id = row.name};
}

static JobRequest message_job(const ViewContext *context)
{
    RowId holder = holder_of(context),
          group = context->view == &VIEW_GROUP ? context->subject : (RowId){0};
    return (JobRequest){&JOB_MESSAGES,
                        holder.broker,
                        holder.name,
                        holder.qualifier,
                        .origin = group.name,
                        .cause = group.qualifier,
                        .search = context->search};
}

#define MESSAGE_TABLE                                                                            \
    .page = page, VIEW_COLUMNS(MESSAGE_COLUMNS), .rows = message_rows, .row_id = message_row_id, \
    .detail = message_detail, .source = view_no_source, .job = message_job,                      \
    .target = message_target, .window = message_window, .searches = true, .ascending = true

const View VIEW_MESSAGES = {
    .name = "Messages",
    .help = "The messages of a queue or a durable subscription, oldest first. G goes to the "
            "newest. / searches the headers, properties and bodies of them all. Enter shows one "
            "message. Browsing consumes nothing; r reads the list again.",
    MESSAGE_TABLE,
    .applies = has_messages,
    .keeps_job = true,
};

static const View VIEW_GROUP = {
    .name = "Dead letters",
    .help = "The messages of one origin and cause, oldest first. The keys are those of Messages.",
    MESSAGE_TABLE,
};

/* The Causes view. Each row is a DlqGroup. */

static const DlqGroup *group_of(ViewRow row)
{
    return row.item;
}

static Cell group_origin(ViewRow row)
{
    return cell_text(group_of(row)->origin, STYLE_TEXT);
}

static Cell group_size(ViewRow row)
{
    return cell_count(group_of(row)->count);
}

static Cell group_oldest(ViewRow row)
{
    return cell_figure(figures_age(row.context, group_of(row)->oldest), STYLE_TEXT);
}

static Cell group_newest(ViewRow row)
{
    return cell_figure(figures_age(row.context, group_of(row)->newest), STYLE_TEXT);
}

static Cell group_cause(ViewRow row)
{
    return cell_text(group_of(row)->cause, STYLE_TEXT);
}

static const Column GROUP_COLUMNS[] = {
    {"ORIGIN", COLUMN_NAME, 20, 0, group_origin, NULL, "Where the messages were first sent"},
    {"COUNT", COLUMN_FIGURE, 7, 0, group_size, format_count,
     "All messages in the group, even during a search"},
    {"OLDEST", COLUMN_FIGURE, 8, 2, group_oldest, format_duration,
     "The age of the group's oldest message"},
    {"NEWEST", COLUMN_FIGURE, 8, 1, group_newest, format_duration,
     "The age of the group's newest message"},
    {"CAUSE", COLUMN_TEXT, 28, 0, group_cause, NULL,
     "Why delivery failed, with ids and numbers left out"},
};

static TableRows group_rows(const ViewContext *context)
{
    TableRows rows = {0};
    const MessagePage *list = context->job_value;
    for (size_t i = 0; list && i < list->groups.count; i++)
        if (!context->search || list->groups.items[i].matches)
            *ARRAY_PUSH(context->arena, rows) = &list->groups.items[i];
    return rows;
}

static RowId group_row_id(const void *row)
{
    const DlqGroup *group = row;
    return (RowId){group->origin, .qualifier = group->cause};
}

static void group_detail(ViewRow row, Panel *panel)
{
    const DlqGroup *group = group_of(row);
    panel_text(panel, "origin", STYLE_TEXT, group->origin);
    panel_text(panel, "cause", STYLE_WARNING, group->cause);
    panel_count(panel, "messages", group->count);
    if (row.context->search)
        panel_count(panel, "matches", group->matches);
    add_time(row.context, panel, "oldest", group->oldest);
    add_time(row.context, panel, "newest", group->newest);
}

static Target group_target(const ViewContext *context, RowId row)
{
    return (Target){OPERAND_DLQ, context->subject.name, .origin = row.name, .cause = row.qualifier};
}

static JobRequest group_job(const ViewContext *context)
{
    return (JobRequest){&JOB_DLQ_GROUPS, context->subject.broker, context->subject.name,
                        .search = context->search};
}

const View VIEW_CAUSES = {
    .name = "Causes",
    .help = "All of a DLQ's messages, by origin and cause. / keeps the groups that have a message "
            "with the typed text, and Enter then lists those messages. r counts again.",
    .page = page,
    VIEW_COLUMNS(GROUP_COLUMNS),
    .sort = 1,
    .rows = group_rows,
    .row_id = group_row_id,
    .detail = group_detail,
    .source = view_no_source,
    .job = group_job,
    .target = group_target,
    .children = VIEWS(&VIEW_GROUP),
    .applies = is_dlq,
    .keeps_job = true,
    .searches = true,
};
