#include "views/output/transactions_print.h"

#include "views/output/print.h"
#include "views/screens/tabs.h"

/* A table clips a long XID, so each transaction also gets a paragraph with the whole of it. */
void transactions_print_text(FILE *out, const Snapshot *snapshot, const PreparedTransactions *list)
{
    Printer printer = printer_for(out);
    ViewContext context = {arena_new(),      &VIEW_TRANSACTIONS, .snapshot = snapshot,
                           .live = snapshot, .job_value = list,  .job_done = true};
    print_table(&printer, &context, SIZE_MAX);
    FOR_EACH (const PreparedTransaction, each, list->transactions) {
        Panel panel = view_detail(&context, each);
        print_panel(&printer, &panel);
    }
    arena_free(context.arena);
}

static void put_transaction(JsonOut *json, const PreparedTransaction *transaction, WallTime now)
{
    bool has_works = transaction->works.count > 0;
    TransactionWork total = transaction_works_sum(transaction->works, NULL);
    WallTime sent_at = transaction->first_sent_at;
    json_begin_object(json, NULL);
    json_put_text(json, "xid", transaction->xid);
    json_put_text(json, "broker_xid", transaction->broker_xid);
    json_put_flag(json, "prepared", transaction->prepared);
    json_put_flag(json, "recovered", tristate(transaction->recovered));
    json_put_time(json, "first_sent_at", sent_at);
    json_put_time(json, "not_before", transaction->not_before);
    json_put_number(json, "age_ms", !known(sent_at) ? UNKNOWN : now > sent_at ? now - sent_at : 0);
    json_put_number(json, "sends", has_works ? total.sends : UNKNOWN);
    json_put_number(json, "acks", has_works ? total.acks : UNKNOWN);
    transaction_works_put(json, "destinations", transaction->works);
    json_end_object(json);
}

void transactions_print_json(FILE *out, const Snapshot *snapshot, const PreparedTransactions *list)
{
    JsonOut json = json_document_begin(2);
    json_put_text(&json, "pair", snapshot->pair);
    json_put_text(&json, "error", list->error.kind ? list->error.text : NULL);
    json_put_text(&json, "caveat", list->caveat);
    if (list->error.kind) {
        json_put_null(&json, "transactions");
    } else {
        json_begin_array(&json, "transactions");
        FOR_EACH (const PreparedTransaction, each, list->transactions)
            put_transaction(&json, each, snapshot->wall_at);
        json_end_array(&json);
    }
    json_document_print(out, &json);
}
