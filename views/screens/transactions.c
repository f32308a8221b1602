/* The Transactions view: prepared XA transactions, and what each holds. */
#include <math.h>

#include "probes/base/str.h"
#include "probes/model/transactions.h"
#include "probes/watch/job.h"
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

static const PreparedTransaction *transaction_of(ViewRow row)
{
    return row.item;
}

static Cell xid(ViewRow row)
{
    return cell_text(transaction_of(row)->xid, STYLE_TEXT);
}

static Cell state(ViewRow row)
{
    const PreparedTransaction *self = transaction_of(row);
    return cell_text(self->recovered         ? "recovered"
                     : self->prepared == YES ? "prepared"
                                             : NULL,
                     STYLE_WARNING);
}

static Cell age(ViewRow row)
{
    const PreparedTransaction *self = transaction_of(row);
    bool exact = known(self->first_sent_at);
    Cell cell = cell_figure(
        figures_age(row.context, exact ? self->first_sent_at : self->not_before), STYLE_TEXT);
    if (!exact && !isnan(cell.figure))
        cell.text = arena_printf(row.context->arena, "<%s",
                                 format_duration(row.context->arena, cell.figure));
    return cell;
}

static TransactionWork total(ViewRow row)
{
    TransactionWorks works = transaction_of(row)->works;
    return works.count ? transaction_works_sum(works, NULL)
                       : (TransactionWork){NULL, UNKNOWN, UNKNOWN};
}

static Cell sends(ViewRow row)
{
    return cell_count(total(row).sends);
}

static Cell acks(ViewRow row)
{
    return cell_count(total(row).acks);
}

static Cell destinations(ViewRow row)
{
    Arena *arena = row.context->arena;
    Strings names = {0};
    FOR_EACH (const TransactionWork, work, transaction_of(row)->works) {
        const char *queue = str_after(work->destination, "queue://");
        *ARRAY_PUSH(arena, names) = queue ? queue : work->destination;
    }
    return cell_text(names.count ? str_join(arena, names, ", ") : NULL, STYLE_LABEL);
}

static const Column COLUMNS[] = {
    {"XID", COLUMN_NAME, 24, 0, xid, NULL, "The transaction's id, as resolve takes it"},
    {"STATE", COLUMN_TEXT, 9, 2, state, NULL,
     "Prepared; or recovered, if it was prepared before the broker's start"},
    {"AGE", COLUMN_FIGURE, 8, 0, age, format_duration,
     "Since its first send; with only acks, at most the age of the newest of their messages"},
    {"SENDS", COLUMN_FIGURE, 6, 0, sends, format_count,
     "Persistent messages that a commit delivers and a rollback destroys"},
    {"ACKS", COLUMN_FIGURE, 6, 0, acks, format_count,
     "Persistent messages that a commit removes and a rollback delivers again"},
    {"DESTINATIONS", COLUMN_TEXT, 14, 1, destinations, NULL, "Where it sends and acknowledges"},
};

static TableRows rows(const ViewContext *context)
{
    const PreparedTransactions *list = context->job_value;
    TableRows found = {0};
    if (list)
        FOR_EACH (const PreparedTransaction, each, list->transactions)
            *ARRAY_PUSH(context->arena, found) = each;
    return found;
}

static RowId row_id(const void *row)
{
    return (RowId){.name = ((const PreparedTransaction *)row)->xid};
}

static void detail(ViewRow row, Panel *panel)
{
    const PreparedTransaction *self = transaction_of(row);
    Arena *arena = row.context->arena;
    if (!str_equal(self->xid, self->broker_xid))
        panel_text(panel, "in the log", STYLE_TEXT, self->broker_xid);
    panel_text(panel, "state", STYLE_WARNING,
               self->recovered         ? "prepared before the broker's start"
               : self->prepared == YES ? "prepared"
                                       : "open or prepared");
    if (known(self->first_sent_at))
        panel_text(panel, "first send", STYLE_TEXT, format_date(arena, self->first_sent_at));
    else if (known(self->not_before))
        panel_text(panel, "not before", STYLE_TEXT, format_date(arena, self->not_before));
    Strings works = {0};
    FOR_EACH (const TransactionWork, work, self->works)
        *ARRAY_PUSH(arena, works) =
            arena_printf(arena, "%s: %s", work->destination, transaction_work_text(arena, *work));
    panel_list(panel, "holds", STYLE_TEXT, works);
}

static void page(const ViewContext *context, Page *page)
{
    const PreparedTransactions *list = context->job_value;
    if (!list)
        page_note(context, page, STYLE_FAINT, "Reading the journals.");
    else if (list->error.kind)
        page_note(context, page, STYLE_UNKNOWN, list->error.text);
    else if (list->caveat)
        page_note(context, page, STYLE_WARNING, list->caveat);
    else
        page->empty = "No XA transaction is prepared.";
}

static JobRequest job(const ViewContext *context)
{
    return (JobRequest){.kind = context->snapshot->settled ? &JOB_TRANSACTIONS : NULL};
}

static Target target(const ViewContext *context, RowId row)
{
    (void)context;
    return (Target){OPERAND_TRANSACTION, .name = row.name};
}

const View VIEW_TRANSACTIONS = {
    .name = "Transactions",
    .help = "Prepared XA transactions, which await their transaction manager; the oldest first.",
    .page = page,
    .title = "Prepared XA transactions",
    VIEW_COLUMNS(COLUMNS),
    .sort = 2,
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
    .job = job,
    .target = target,
};
