/* The things of a pair that have metrics, with their labels. Each row gives a few series, so each
 * list has a limit. Past it, the rows that matter most are kept. */
#ifndef AMQTOP_VIEWS_OUTPUT_METRIC_ROWS_H
#define AMQTOP_VIEWS_OUTPUT_METRIC_ROWS_H

#include "probes/model/snapshot.h"

/* With the type of each row's item. */
typedef enum {
    ROWS_PAIR,          /* Snapshot */
    ROWS_BROKERS,       /* Broker */
    ROWS_BROKER_STATS,  /* BrokerStats */
    ROWS_QUEUES,        /* Destination */
    ROWS_TOPICS,        /* Destination */
    ROWS_SUBSCRIPTIONS, /* Subscription */
    ROWS_STORES,        /* Store */
    ROWS_CLIENT_HOSTS,  /* RowTotals */
    ROWS_CONSUMERS,     /* RowTotals */
    ROWS_BRIDGES,       /* RowTotals */
    ROWS_FINDINGS,      /* RowTotals */
    ROW_LISTS,
} RowList;

/* For several things that have the same labels. */
typedef struct {
    Number count;   /* of bridges, only those that are up */
    Number unacked; /* of consumers */
} RowTotals;

enum { MAX_ROW_LABELS = 4 };

typedef struct {
    const char *labels[2 * MAX_ROW_LABELS + 1]; /* names and values in turn, and then NULL */
    const void *item;
    size_t broker;
    double weight; /* the heaviest rows are kept */
} MetricRow;

typedef struct {
    ARRAY(MetricRow) rows;
    const char *name; /* NULL if the list has no limit */
    size_t left_out;
} MetricRows;

/* The result belongs to the arena, and borrows from the snapshot. */
MetricRows metric_rows(Arena *arena, const Snapshot *snapshot, RowList list);

/* Whether the rows of clients are those of all clients, and not only of those that a check read. */
bool metric_rows_have_all_clients(const Snapshot *snapshot);

#endif
