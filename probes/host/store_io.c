#include "probes/host/store_io.h"

#include <math.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

enum { SECTOR = 512 };

static void skip_words(char **rest, int count)
{
    while (count--)
        take_word(rest);
}

static IoTotals take_disk_totals(char **rest)
{
    IoTotals totals = {.requests = take_number(rest)};
    skip_words(rest, 1); /* merged requests */
    totals.bytes = number_multiply(take_number(rest), SECTOR);
    totals.spent = take_number(rest);
    return totals;
}

void store_io_read_disk(ProcessTable *table, char *line)
{
    skip_words(&line, 2); /* the device's numbers */
    table->io.source = arena_strdup(shared_arena(table), take_word(&line));
    table->reads = take_disk_totals(&line);
    table->writes = take_disk_totals(&line);
}

void store_io_read_nfs(ProcessTable *table, const char *source)
{
    table->io.source = arena_printf(shared_arena(table), "nfs %s", source);
    table->reads = table->writes = (IoTotals){UNKNOWN, UNKNOWN, UNKNOWN};
}

void store_io_read_nfs_operation(ProcessTable *table, char *line)
{
    const char *name = take_word(&line);
    Number requests = take_number(&line);
    skip_words(&line, 2); /* transmissions and timeouts */
    Number sent = take_number(&line), received = take_number(&line);
    skip_words(&line, 2); /* the time queued and the round trip, which the next includes */
    Millis spent = take_number(&line);
    if (str_equal(name, "READ:"))
        table->reads = (IoTotals){requests, received, spent};
    else if (str_equal(name, "WRITE:"))
        table->writes = (IoTotals){requests, sent, spent};
    else /* A write is not safe until its COMMIT, which is listed after it. */
        table->writes.spent = number_add(table->writes.spent, spent);
}

static double latency(IoTotals from, IoTotals to)
{
    if (from.requests < 0 || from.spent < 0 || to.requests <= from.requests ||
        to.spent < from.spent)
        return NAN;
    return (double)(to.spent - from.spent) / (double)(to.requests - from.requests);
}

void store_io_compare(ProcessTable *table, const ProcessTable *previous)
{
    StoreIo *io = &table->io;
    io->read_ms = io->write_ms = NAN;
    if (!io->source || !previous || !str_equal(io->source, previous->io.source))
        return;
    Arena *arena = shared_arena(table);
    Millis elapsed = table->reading.answered - previous->reading.answered;
    io->read_ms = latency(previous->reads, table->reads);
    io->write_ms = latency(previous->writes, table->writes);
    io->read_rate = trend_of_counter(arena, previous->io.read_rate, previous->reads.bytes,
                                     table->reads.bytes, elapsed);
    io->write_rate = trend_of_counter(arena, previous->io.write_rate, previous->writes.bytes,
                                      table->writes.bytes, elapsed);
}
