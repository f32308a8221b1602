/* An SQLite file of history, or a bundle. After its first failure every call does nothing, so a
 * caller looks at `error` once, at the end. One thread at a time. */
#ifndef AMQTOP_HISTORY_DATABASE_H
#define AMQTOP_HISTORY_DATABASE_H

#include <sqlite3.h>

#include "probes/base/error.h"
#include "probes/history/snapshot_codec.h"

typedef struct {
    sqlite3 *handle;
    const char *path; /* borrowed; NULL in memory */
    Error error;      /* the cause and the mend, without the path; ERROR_MALFORMED is damage */
} Database;

/* Each leaves `db` to be closed, even if it fails. */
bool db_open_to_write(Database *db, const char *path); /* made if need be; NULL for memory */
bool db_open_to_read(Database *db, const char *path);  /* trusts nothing in the file */
void db_close(Database *db);

/* Makes a private copy of a sound file, in one step, unless `to` exists. */
bool db_copy(const char *from, const char *to);

/* A transaction that writes. db_commit() is false if anything has failed, and then undoes it. */
void db_begin(Database *db);
bool db_commit(Database *db);

/* A parameter: at most one member is set, and none for NULL. */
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

/* `for (Query rows = QUERY(db, sql, values...); query_next(&rows);)`, always to its end. The values
 * are borrowed until then. */
#define PARAMS(...) (const DbParam[]){__VA_ARGS__}, COUNT_OF(((const DbParam[]){__VA_ARGS__}))
#define QUERY(db, sql, ...) db_query((db), (sql), PARAMS(__VA_ARGS__))
Query db_query(Database *db, const char *sql, const DbParam *values, size_t count);
bool query_next(Query *query);

/* Runs it to its end, and gives the first column of its last row, or UNKNOWN. */
Number query_finish(Query query);
#define RUN(db, sql, ...) query_finish(QUERY((db), (sql), __VA_ARGS__))
Number db_run(Database *db, const char *sql);

/* Of the current row, and borrowed until the next. NULL gives UNKNOWN, NULL and no bytes. */
Number query_number(const Query *query, int column);
const char *query_text(const Query *query, int column);
ByteSpan query_bytes(const Query *query, int column);

#endif
