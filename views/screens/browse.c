/* The views that browse a queue: its messages grouped by origin and cause, then one group. */
#include "probes/base/str.h"
#include "probes/model/message.h"
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

static const char *sample_warning(Arena *arena, const Browse *browse)
{
    const char *shown = format_count(arena, (double)browse->messages.count);
    if (!known(browse->depth))
        return arena_printf(arena, "Perhaps only a sample: the first %s; the depth is not known",
                            shown);
    if (browse->depth <= (Number)browse->messages.count)
        return NULL;
    return arena_printf(arena, "Only a sample: the first %s of %s, which is all that JMX shows",
                        shown, format_plural(arena, browse->depth, "message"));
}

static void page(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    const Browse *browse = context->job_value;
    if (!browse || browse->reading.error.kind) {
        page_note(context, page, browse ? STYLE_CRITICAL : STYLE_LABEL,
                  browse ? browse->reading.error.text : "Reading the messages...");
        return;
    }
    const char *warning = sample_warning(arena, browse);
    if (warning)
        page_note(context, page, STYLE_WARNING, warning);
    else
        page->empty = "There are no such messages.";
    if (browse->caveat)
        page_note(context, page, STYLE_WARNING, browse->caveat);
    line_printf(arena, &page->summary, STYLE_LABEL, "read from %s %s ago",
                context->live->brokers[context->subject.broker].name,
                format_duration(arena, (double)(context->live->at - browse->reading.answered)));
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

/* A group or a message, with the broker that it was read from. */
typedef struct {
    size_t broker;
    const MessageGroup *group;
    const Message *message;
} BrowseRow;

static const Message *message_of(ViewRow row)
{
    return ((const BrowseRow *)row.item)->message;
}

static const MessageGroup *group_of(ViewRow row)
{
    return ((const BrowseRow *)row.item)->group;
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

static Cell message_body(ViewRow row)
{
    return message_of(row)->body ? cell_text(message_of(row)->body, STYLE_TEXT) : cell_none();
}

static const Column MESSAGE_COLUMNS[] = {
    {"ID", COLUMN_NAME, 30, 0, message_id, NULL, "The JMS message id"},
    {"AGE", COLUMN_FIGURE, 8, 0, message_age, format_duration, "Time since the message was sent"},
    {"TYPE", COLUMN_TEXT, 8, 1, message_kind, NULL, "The kind of body"},
    {"BODY", COLUMN_TEXT, 24, 0, message_body, NULL, "The start of the body"},
};

static TableRows message_rows(const ViewContext *context)
{
    TableRows rows = {0};
    const Browse *browse = context->job_value;
    if (!browse)
        return rows;
    RowId subject = context->subject;
    FOR_EACH (const MessageGroup, group, browse->groups)
        if (str_equal(group->origin, subject.name) && str_equal(group->cause, subject.qualifier))
            FOR_EACH (const Message *const, message, group->messages)
                ROWS_ADD_COPY(context->arena, rows, ((BrowseRow){subject.broker, group, *message}));
    return rows;
}

static RowId message_row_id(const void *row)
{
    const BrowseRow *self = row;
    return (RowId){.name = self->message->id ? self->message->id : "?", .broker = self->broker};
}

static void message_detail(ViewRow row, Panel *panel)
{
    const Message *message = message_of(row);
    add_time(row.context, panel, "sent", message->sent_at);
    panel_text(panel, "origin", STYLE_TEXT, group_of(row)->origin);
    panel_text(panel, "cause", STYLE_WARNING,
               message->cause ? message->cause : group_of(row)->cause);
    panel_heading(panel, arena_printf(row.context->arena, "Body (%s%s)", message->body_kind,
                                      message->body_cut ? ", truncated" : ""));
    if (message->body)
        panel_paragraphs(panel, STYLE_TEXT, message->body);
    else
        panel_paragraphs(panel, STYLE_UNKNOWN, "JMX does not show this body.");
    panel_heading(panel, "Headers");
    FOR_EACH (const MessageHeader, header, message->headers)
        panel_text(panel, header->name, STYLE_TEXT, header->value);
}

const View VIEW_MESSAGES = {
    .name = "Messages",
    .help = "The messages of one origin and cause. Enter shows the body and the headers.",
    .page = page,
    VIEW_COLUMNS(MESSAGE_COLUMNS),
    .sort = 1,
    .rows = message_rows,
    .row_id = message_row_id,
    .detail = message_detail,
};

static Cell group_origin(ViewRow row)
{
    return cell_text(group_of(row)->origin, STYLE_TEXT);
}

static Cell group_size(ViewRow row)
{
    return cell_count((Number)group_of(row)->messages.count);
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
    {"ORIGIN", COLUMN_NAME, 24, 0, group_origin, NULL, "Where the messages were first sent"},
    {"COUNT", COLUMN_FIGURE, 6, 0, group_size, format_count,
     "Messages in the group, among those that were browsed"},
    {"OLDEST", COLUMN_FIGURE, 8, 1, group_oldest, format_duration,
     "The age of the group's oldest message"},
    {"NEWEST", COLUMN_FIGURE, 8, 2, group_newest, format_duration,
     "The age of the group's newest message"},
    {"CAUSE", COLUMN_TEXT, 36, 0, group_cause, NULL,
     "Why delivery failed, with ids and numbers left out"},
};

static TableRows group_rows(const ViewContext *context)
{
    TableRows rows = {0};
    const Browse *browse = context->job_value;
    if (!browse)
        return rows;
    FOR_EACH (const MessageGroup, group, browse->groups)
        ROWS_ADD_COPY(context->arena, rows, ((BrowseRow){context->subject.broker, group, NULL}));
    return rows;
}

static RowId group_row_id(const void *row)
{
    const BrowseRow *self = row;
    return (RowId){self->group->origin, self->group->cause, .broker = self->broker};
}

static void group_detail(ViewRow row, Panel *panel)
{
    const MessageGroup *group = group_of(row);
    panel_text(panel, "origin", STYLE_TEXT, group->origin);
    panel_text(panel, "cause", STYLE_WARNING, group->cause);
    panel_count(panel, "messages", (Number)group->messages.count);
    add_time(row.context, panel, "oldest", group->oldest);
    add_time(row.context, panel, "newest", group->newest);
}

static JobRequest job(const ViewContext *context)
{
    return (JobRequest){&JOB_BROWSE, context->subject.broker, .subject = context->subject.name};
}

static bool is_dlq(const Snapshot *snapshot, RowId subject)
{
    const DestinationRow *row = catalog_destination(snapshot->catalog, subject.broker,
                                                    (DestinationKind)subject.kind, subject.name);
    return !subject.qualifier && row && row->dlq;
}

const View VIEW_CAUSES = {
    .name = "Causes",
    .help = "The queue's messages by origin and cause. Browsing consumes nothing; r reads again.",
    .page = page,
    VIEW_COLUMNS(GROUP_COLUMNS),
    .sort = 1,
    .rows = group_rows,
    .row_id = group_row_id,
    .detail = group_detail,
    .job = job,
    .keeps_job = true,
    .applies = is_dlq,
    .children = VIEWS(&VIEW_MESSAGES),
};
