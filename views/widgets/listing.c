#include "views/widgets/listing.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "views/widgets/text.h"

static Cell broker_name(ViewRow row)
{
    size_t broker = row.context->view->row_id(row.item).broker;
    return cell_text(row.context->snapshot->brokers[broker].name, STYLE_ACCENT);
}

static const Column BROKER = {"BROKER", COLUMN_NAME, 10, .cell = broker_name};

bool listing_is_descending(const Listing *listing)
{
    return listing->ascends == listing->order.reversed;
}

static void measure(Arena *arena, ListedColumn *listed, const char *text)
{
    size_t plain = text_plain_length(text);
    int width = text[plain] ? text_width(text_clean(arena, text)) : (int)plain;
    if (width > listed->longest)
        listed->longest = width;
}

/* Also measures the row's texts, even if the row is filtered out, so that column widths stay the
 * same while a filter is typed. */
static bool passes_filter(Listing *listing, ViewRow row)
{
    bool passes = !*listing->order.filter;
    FOR_EACH (ListedColumn, listed, listing->columns) {
        const char *text =
            column_is_textual(listed->column) ? listed->column->cell(row).text : NULL;
        if (text) {
            measure(row.context->arena, listed, text);
            passes = passes || strcasestr(text, listing->order.filter);
        }
    }
    return passes;
}

static void list_columns(Listing *listing, const View *view, bool both_brokers)
{
    for (size_t i = 0; i < view->column_count; i++) {
        ARRAY_PUSH(listing->arena, listing->columns)->column = &view->columns[i];
        if (i == 0 && both_brokers)
            ARRAY_PUSH(listing->arena, listing->columns)->column = &BROKER;
    }
}

static void list_rows(Listing *listing, ViewContext context, bool both_brokers)
{
    context.arena = listing->arena;
    TableRows all = context.view->rows(&context);
    listing->unfiltered = all.count;
    listing->rows.items = all.items;
    context.arena = arena_new();
    for (size_t i = 0; i < all.count; i++)
        if (passes_filter(listing, (ViewRow){&context, all.items[i]}))
            all.items[listing->rows.count++] = all.items[i];
    sort_rows(&context, listing->rows, listing->order.sort, listing_is_descending(listing),
              both_brokers && listing->order.sort != &BROKER);
    arena_free(context.arena);
}

static bool lists_both_brokers(const ViewContext *context)
{
    return context->view->per_broker && context->snapshot->catalog->both_brokers;
}

/* Returns a listing that has no rows yet, and borrows everything. */
static Listing wanted_listing(const ViewContext *context, ListingOrder order)
{
    const View *view = context->view;
    if (!order.sort || (order.sort == &BROKER && !lists_both_brokers(context)))
        order.sort = &view->columns[view->sort];
    return (Listing){
        .order = {order.sort, order.reversed, order.filter ? order.filter : ""},
        .source = view->source ? view->source(context->snapshot) : context->snapshot->catalog,
        .job_value = context->job_value,
        .job_done = context->job_done,
        .toggled = context->toggled,
        .ascends = column_is_textual(order.sort) ||
                   (view->ascending && order.sort == &view->columns[view->sort]),
    };
}

RowsState listing_state(const Listing *listing, const ViewContext *context, ListingOrder order)
{
    Listing wanted = wanted_listing(context, order);
    if (listing->toggled != wanted.toggled || listing->order.sort != wanted.order.sort ||
        listing->order.reversed != wanted.order.reversed ||
        !str_equal(listing->order.filter, wanted.order.filter))
        return ROWS_REORDERED;
    bool same_source = listing->source == wanted.source && listing->job_value == wanted.job_value &&
                       listing->job_done == wanted.job_done;
    return same_source ? ROWS_CURRENT : ROWS_OUTDATED;
}

bool listing_update(Listing *listing, const ViewContext *context, ListingOrder order)
{
    if (listing_state(listing, context, order) == ROWS_CURRENT)
        return false;
    Listing fresh = wanted_listing(context, order);
    fresh.arena = arena_new();
    fresh.order.filter = arena_strdup(fresh.arena, fresh.order.filter);
    shared_retain(fresh.source);
    shared_retain(fresh.job_value);
    list_columns(&fresh, context->view, lists_both_brokers(context));
    list_rows(&fresh, *context, lists_both_brokers(context));
    listing_free(listing);
    *listing = fresh;
    return true;
}

void listing_free(Listing *listing)
{
    shared_release(listing->source);
    shared_release(listing->job_value);
    arena_free(listing->arena);
    *listing = (Listing){0};
}

const Column *listing_next_sort(const Listing *listing, int step)
{
    const ListedColumn *columns = listing->columns.items;
    size_t count = listing->columns.count, at = 0;
    while (columns[at].column != listing->order.sort)
        at++;
    do
        at = (step > 0 ? at + 1 : at + count - 1) % count;
    while (columns[at].column->kind == COLUMN_SPARKLINE);
    return columns[at].column;
}

bool listing_find(const Listing *listing, const View *view, RowId wanted, size_t *index)
{
    bool found = false;
    size_t start = MIN(*index, listing->rows.count);
    for (size_t step = 0; step < 2 * listing->rows.count; step++) {
        size_t i = step % 2 ? start - 1 - step / 2 : start + step / 2;
        if (i >= listing->rows.count)
            continue;
        RowId row_id = view->row_id(listing->rows.items[i]);
        if (row_id_compare_objects(row_id, wanted) != 0)
            continue;
        *index = i;
        found = true;
        if (row_id.broker == wanted.broker)
            break;
    }
    return found;
}
