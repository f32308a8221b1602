#include "probes/history/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/wait.h"

enum {
    APPLICATION_ID = 0x616d7174, /* "amqt" */
    VERSION = 1,
    BUSY_TIMEOUT = 2 * SECOND, /* how long to wait for another writer */
    RETRY_INTERVAL = 10,
    MAX_VALUE_BYTES = 8 << 20,
};

static const Number MAX_NUMBER = (Number)1 << 60;

/* A file is limited to 36,000 pages of 4 KiB. secure_delete is off, because zeroing deleted pages
 * would fill the rollback journal. */
static const char SETTINGS[] = "PRAGMA page_size = 4096; PRAGMA max_page_count = 36000;"
                               "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
                               "PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY";

static const char SCHEMA[] =
    "CREATE TABLE records (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL,"
    " verdict TEXT, standing TEXT, changed INTEGER, listed INTEGER, broker_id TEXT,"
    " journal_bytes INTEGER, size INTEGER, body BLOB);"
    "CREATE INDEX records_by_time ON records"
    " (at, verdict, standing, changed, listed, broker_id, journal_bytes, size);"
    "CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL,"
    " kind TEXT NOT NULL, source TEXT, broker TEXT, text TEXT, cause TEXT, state TEXT,"
    " file INTEGER, position INTEGER, count INTEGER, took INTEGER);"
    "CREATE INDEX events_by_kind ON events (kind, at);"
    "CREATE TABLE reviews (name TEXT PRIMARY KEY, at INTEGER, body BLOB);"
    "CREATE TABLE texts (name TEXT PRIMARY KEY, body TEXT)";

static const struct {
    int status;
    ErrorKind kind;
    const char *text;
} FAILURES[] = {
    {SQLITE_FULL, ERROR_FAILED, "the disk is full; free some space or set XDG_STATE_HOME"},
    {SQLITE_BUSY, ERROR_TIMEOUT, "another program keeps it locked; end that program"},
    {SQLITE_READONLY, ERROR_FORBIDDEN,
     "it is read-only; fix its permissions or set XDG_STATE_HOME"},
    {SQLITE_NOTADB, ERROR_MALFORMED, "it is damaged, or is not amqtop's"},
    {SQLITE_CORRUPT, ERROR_MALFORMED, "it is damaged"},
    {SQLITE_ERROR, ERROR_MALFORMED, "its tables are damaged"},
    {SQLITE_TOOBIG, ERROR_TOO_LARGE, "a record is larger than 8 MiB"},
};

static bool check(Database *db, int status)
{
    if (db->error.kind || status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return !db->error.kind;
    for (size_t i = 0; i < COUNT_OF(FAILURES); i++)
        if (FAILURES[i].status == status)
            return FAIL(&db->error, FAILURES[i].kind, "%s", FAILURES[i].text);
    int cause = sqlite3_system_errno(db->handle);
    return FAIL(&db->error, ERROR_FAILED,
                "%s; check the free space and the permissions in its directory",
                cause ? strerror(cause) : sqlite3_errstr(status));
}

static bool run_script(Database *db, const char *sql)
{
    return !db->error.kind && check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static bool connect_to(Database *db, const char *name, int flags)
{
    if (!check(db, sqlite3_open_v2(name, &db->handle, flags, NULL)))
        return false;
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT);
    sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    return run_script(db, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
}

static bool is_empty(Database *db)
{
    return db_run(db, "SELECT count(*) FROM sqlite_schema") == 0;
}

static bool check_format(Database *db)
{
    Number application = db_run(db, "PRAGMA application_id");
    Number version = db_run(db, "PRAGMA user_version");
    if (!check(db, application == APPLICATION_ID ? SQLITE_OK : SQLITE_NOTADB))
        return false;
    return version <= VERSION ||
           FAIL(&db->error, ERROR_FAILED, "a later release of amqtop wrote it; use that release");
}

/* A write-ahead log relies on shared memory, which two machines with one home directory on NFS do
 * not have. A rollback journal needs only file locks. The pragma also converts a file of amqtop
 * 0.2, and merges its log. It is retried, because SQLite does not wait when two programs convert a
 * file at once. */
static bool use_rollback_journal(Database *db)
{
    Deadline deadline = deadline_in(BUSY_TIMEOUT, NULL);
    int status = SQLITE_OK;
    while ((status = sqlite3_exec(db->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL)) ==
               SQLITE_BUSY &&
           deadline_left(deadline))
        wait_for(-1, 0, deadline_in(RETRY_INTERVAL, NULL));
    return check(db, status);
}

static bool create_tables(Database *db)
{
    db_begin(db);
    if (is_empty(db)) {
        char *script = xasprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", SCHEMA,
                                 APPLICATION_ID, VERSION);
        run_script(db, script);
        free(script);
    }
    return db_commit(db);
}

/* SQLite would create the file readable by others. Its side files inherit this file's mode. */
static bool make_private_file(Database *db)
{
    int fd = open(db->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        close(fd);
    return fd >= 0 || errno == EEXIST ||
           FAIL(&db->error, ERROR_FAILED, "%s; fix its directory or set XDG_STATE_HOME",
                strerror(errno));
}

bool db_open_to_write(Database *db, const char *path)
{
    *db = (Database){.path = path};
    if ((path && !make_private_file(db)) ||
        !connect_to(db, path ? path : ":memory:", SQLITE_OPEN_READWRITE))
        return false;
    bool empty = is_empty(db);
    return (empty || check_format(db)) && run_script(db, SETTINGS) && use_rollback_journal(db) &&
           (!empty || (create_tables(db) && check_format(db)));
}

bool db_open_to_read(Database *db, const char *path)
{
    *db = (Database){.path = path};
    /* A writer that was killed leaves a rollback journal, which the next reader needs write access
     * to apply. */
    char *journal = xasprintf("%s-journal", path);
    int flags = access(journal, F_OK) == 0 ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    free(journal);
    return connect_to(db, path, flags) && check_format(db);
}

bool db_copy(const char *from, const char *to)
{
    bool copied = false;
    char *temporary = xasprintf("%s.XXXXXX", to);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd >= 0) {
        close(fd);
        Database db;
        if (db_open_to_read(&db, from))
            RUN(&db, "VACUUM INTO ?", db_text(temporary));
        /* Unlike rename(), link() does not replace a copy that another amqtop made first. */
        copied = !db.error.kind && link(temporary, to) == 0;
        db_close(&db);
        unlink(temporary);
    }
    free(temporary);
    return copied;
}

void db_close(Database *db)
{
    sqlite3_close(db->handle);
    db->handle = NULL;
}

void db_begin(Database *db)
{
    run_script(db, "BEGIN IMMEDIATE");
}

bool db_commit(Database *db)
{
    if (run_script(db, "COMMIT")) {
        sqlite3_db_release_memory(db->handle); /* the pages that were written are seldom read */
        return true;
    }
    if (db->handle)
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

DbParam db_number(Number number)
{
    return (DbParam){.is_number = known(number), .number = number};
}

DbParam db_text(const char *text)
{
    return (DbParam){.text = text};
}

DbParam db_bytes(ByteSpan bytes)
{
    return (DbParam){.bytes = bytes};
}

static int bind(sqlite3_stmt *statement, int position, DbParam value)
{
    if (value.is_number)
        return sqlite3_bind_int64(statement, position, value.number);
    if (value.bytes.data)
        return sqlite3_bind_blob64(statement, position, value.bytes.data, value.bytes.length, NULL);
    return sqlite3_bind_text(statement, position, value.text, -1, NULL);
}

Query db_query(Database *db, const char *sql, const DbParam *values, size_t count)
{
    Query query = {db, NULL};
    if (!db->error.kind)
        check(db, sqlite3_prepare_v2(db->handle, sql, -1, &query.statement, NULL));
    for (size_t i = 0; i < count && !db->error.kind; i++)
        check(db, bind(query.statement, (int)i + 1, values[i]));
    return query;
}

bool query_next(Query *query)
{
    int status = query->db->error.kind ? SQLITE_DONE : sqlite3_step(query->statement);
    if (status == SQLITE_ROW)
        return true;
    check(query->db, status);
    sqlite3_finalize(query->statement);
    return false;
}

Number query_finish(Query query)
{
    Number last = UNKNOWN;
    while (query_next(&query))
        last = query_number(&query, 0);
    return last;
}

Number db_run(Database *db, const char *sql)
{
    return query_finish(db_query(db, sql, NULL, 0));
}

Number query_number(const Query *query, int column)
{
    if (sqlite3_column_type(query->statement, column) != SQLITE_INTEGER)
        return UNKNOWN;
    Number number = sqlite3_column_int64(query->statement, column);
    return number >= -MAX_NUMBER && number <= MAX_NUMBER ? number : UNKNOWN;
}

const char *query_text(const Query *query, int column)
{
    return (const char *)sqlite3_column_text(query->statement, column);
}

ByteSpan query_bytes(const Query *query, int column)
{
    const void *data = sqlite3_column_blob(query->statement, column);
    return (ByteSpan){data, (size_t)sqlite3_column_bytes(query->statement, column)};
}
