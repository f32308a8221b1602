#include "probes/model/transactions.h"

#include "probes/base/format.h"
#include "probes/base/str.h"

void transaction_works_add(Arena *arena, TransactionWorks *works, TransactionWork work)
{
    FOR_EACH (TransactionWork, each, *works)
        if (str_equal(each->destination, work.destination)) {
            each->sends = number_add(each->sends, work.sends);
            each->acks = number_add(each->acks, work.acks);
            return;
        }
    *ARRAY_PUSH(arena, *works) = work;
}

TransactionWork transaction_works_sum(TransactionWorks works, const char *destination)
{
    TransactionWork sum = {.destination = destination};
    FOR_EACH (const TransactionWork, each, works)
        if (!destination || str_equal(each->destination, destination)) {
            sum.sends = number_add(sum.sends, each->sends);
            sum.acks = number_add(sum.acks, each->acks);
        }
    return sum;
}

const char *transaction_work_text(Arena *arena, TransactionWork work)
{
    const char *sends = format_plural(arena, work.sends, "send");
    const char *acks = format_plural(arena, work.acks, "ack");
    return !work.acks ? sends : !work.sends ? acks : arena_printf(arena, "%s, %s", sends, acks);
}

void transaction_works_put(JsonOut *out, const char *key, TransactionWorks works)
{
    json_begin_array(out, key);
    FOR_EACH (const TransactionWork, work, works) {
        json_begin_object(out, NULL);
        json_put_text(out, "destination", work->destination);
        json_put_number(out, "sends", work->sends);
        json_put_number(out, "acks", work->acks);
        json_end_object(out);
    }
    json_end_array(out);
}
