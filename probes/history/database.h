/* A thin layer over SQLite, for a history file or a bundle. After the first failure every call does
 * nothing, so a caller checks `error` once, at the end. Only one thread at a time may use a
 * Database. */
#ifndef AMQTOP_HISTORY_DATABASE_H
#define AMQTOP_HISTORY_DATABASE_H

#include <sqlite3.h>

#include "probes/base/error.h"
#include "probes/history/snapshot_codec.h"

typedef struct {
    sqlite3 *handle;
    const char *path; /* borrowed; NULL for a database in memory */
    Error error;      /* the text omits the path; ERROR_MALFORMED means a damaged file */
} Database;

/* The caller closes `db` even if opening fails. */
bool db_open_to_write(Database *db, const char *path); /* creates it if need be; NULL for memory */
bool db_open_to_read(Database *db, const char *path);  /* trusts nothing in the file */
void db_close(Database *db);

/* Atomically makes a private copy of an intact database, unless `to` exists. */
bool db_copy(const char *from, const char *to);

/* A write transaction. If anything has failed, db_commit() rolls back and returns false. */
void db_begin(Database *db);
bool db_commit(Database *db);

/* A parameter of a statement. At most one value is set, and none means SQL's NULL. */
typedef struct {
    const char *text;
    ByteSpan bytes;
    bool is_number;
    Number number;
} DbParam;

DbParam db_number(Number number); /* UNKNOWN is NULL */
DbParam db_text(const char *text);
DbParam db_bytes(ByteSpan bytes);

typedef struct {
    Database *db;
    sqlite3_stmt *statement;
} Query;

/* Usage: `for (Query row = QUERY(db, sql, values...); query_next(&row);)`. The loop must run to its
 * end, which frees the statement. The values are borrowed until then. */
#define PARAMS(...) (const DbParam[]){__VA_ARGS__}, COUNT_OF(((const DbParam[]){__VA_ARGS__}))
#define QUERY(db, sql, ...) db_query((db), (sql), PARAMS(__VA_ARGS__))
Query db_query(Database *db, const char *sql, const DbParam *values, size_t count);
bool query_next(Query *query);

/* Runs the query to its end, and returns the first column of its last row, or UNKNOWN. */
Number query_finish(Query query);
#define RUN(db, sql, ...) query_finish(QUERY((db), (sql), __VA_ARGS__))
Number db_run(Database *db, const char *sql);

/* These read a column of the current row. Text and bytes are borrowed until the next row. SQL's
 * NULL reads as UNKNOWN, NULL or no bytes. */
Number query_number(const Query *query, int column);
const char *query_text(const Query *query, int column);
ByteSpan query_bytes(const Query *query, int column);

#endif
