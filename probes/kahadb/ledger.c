#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/kahadb/holders.h"
#include "probes/kahadb/ledger_inside.h"
#include "probes/kahadb/rebuild_changes.h"
#include "probes/kahadb/reconcile.h"

typedef struct {
    Ledger *ledger;
    const KahaStore *store;
    LedgerOptions options;
    Error *error;

    KahaIndex opened;
    KahaIndex *index; /* NULL if it is of no use */
    RebuildChanges rebuild;
    MissingFiles missing;
} Scanner;

static bool is_tx_store(const KahaStore *store)
{
    return str_equal(path_name(store->path), "txStore");
}

/* A broken link or a cancel ends the scan; a file that is missing or makes no sense need not. */
static bool is_about_the_file(const Error *error)
{
    return error->kind == ERROR_NOT_FOUND || error->kind == ERROR_MALFORMED ||
           error->kind == ERROR_FORBIDDEN;
}

static bool do_without_index(Scanner *scanner)
{
    StoreScan *scan = scanner->ledger->scan;
    if (!is_about_the_file(scanner->error))
        return false;
    scan->index_problem = scanner->error->kind == ERROR_NOT_FOUND
                              ? "the store has no db.data"
                              : arena_strdup(shared_arena(scan), scanner->error->text);
    *scanner->error = (Error){0};
    return true;
}

/* Before the journals, so that they are at least as new. */
static bool open_index(Scanner *scanner)
{
    if (is_tx_store(scanner->store))
        return true;
    bool opened = index_open(&scanner->opened, scanner->ledger->shelf.source,
                             scanner->ledger->index_directory, scanner->error);
    scanner->ledger->scan->openwire_version = scanner->opened.openwire_version;
    if (!opened)
        return do_without_index(scanner);
    if (scanner->opened.checkpoint)
        scanner->index = &scanner->opened;
    else
        scanner->ledger->scan->index_problem = "the index has had no checkpoint yet";
    return true;
}

static bool decide(const Ledger *ledger, Replay *replay, Error *error)
{
    if (!ledger->tx_store || !replay_awaits_decision(replay))
        return true;
    Shelf shelf;
    bool done = shelf_open(&shelf, ledger->shelf.source, ledger->pair, ledger->tx_store, error) &&
                shelf_read(&shelf, error) && replay_decide(replay, &shelf, error);
    shelf_close(&shelf);
    if (done || !is_about_the_file(error))
        return done;
    *error = (Error){0};
    return true;
}

bool ledger_rehearse_rebuild(const Ledger *ledger, Replay *replay, Error *error)
{
    return replay_run(replay, &ledger->shelf, NULL, REPLAY_REBUILD, error) &&
           decide(ledger, replay, error);
}

static bool note_rebuild(Scanner *scanner)
{
    Replay replay;
    bool done = ledger_rehearse_rebuild(scanner->ledger, &replay, scanner->error);
    rebuild_note_replayed(&scanner->rebuild, scanner->ledger->shelf.arena, &replay.books);
    replay_free(&replay);
    return done;
}

/* The mark is in the folder that has the lock: the store's own, or with mKahaDB the one above. */
static bool is_marked_contested(const Scanner *scanner)
{
    Shelf *shelf = &scanner->ledger->shelf;
    const char *mark =
        path_resolve(shelf->arena, shelf->directory,
                     scanner->store->tx_store ? "../.amqtop/contested" : ".amqtop/contested");
    Buf start = {0};
    Error absent;
    bool marked = kaha_read(shelf->source, mark, 0, 1, &start, &absent);
    buf_free(&start);
    return marked;
}

static bool consult_index(Scanner *scanner)
{
    Ledger *ledger = scanner->ledger;
    const StoreScan *scan = ledger->scan;
    bool believed = !scanner->options.contested && !scan->damage.count &&
                    !scan->two_writers.count && !is_marked_contested(scanner);
    Reconciliation work = {&ledger->replay, &ledger->shelf,   scanner->index, scan,
                           believed,        &scanner->missing};
    if (!reconcile(&work, scanner->error))
        return do_without_index(scanner);
    ledger->index_believed = believed;
    return true;
}

static bool keep_books(Scanner *scanner)
{
    Replay *replay = &scanner->ledger->replay;
    Shelf *shelf = &scanner->ledger->shelf;
    if (is_tx_store(scanner->store))
        return replay_run(replay, shelf, NULL, REPLAY_TX_STORE, scanner->error);
    bool once = replay_modes_agree(shelf, scanner->index);
    if ((!once && !note_rebuild(scanner)) ||
        !replay_run(replay, shelf, scanner->index, REPLAY_HISTORY, scanner->error) ||
        !decide(scanner->ledger, replay, scanner->error))
        return false;
    if (once)
        rebuild_note_replayed(&scanner->rebuild, shelf->arena, &replay->books);
    return !scanner->index || consult_index(scanner);
}

static void note_ack_files(Scanner *scanner, const Digest *digest)
{
    Shelf *shelf = &scanner->ledger->shelf;
    const AckLink *links = DIGEST_ITEMS(digest, DIGEST_ACK_MAP, AckLink);
    for (size_t i = 0; i < DIGEST_COUNT(digest, DIGEST_ACK_MAP, AckLink); i++)
        if (!shelf_saw(shelf, links[i].to))
            *ARRAY_PUSH(shelf->arena, scanner->missing) = (MissingFile){.id = links[i].to};
}

static bool survey(Scanner *scanner)
{
    Ledger *ledger = scanner->ledger;
    Shelf *shelf = &ledger->shelf;
    const Volume *map = shelf_ack_map(shelf);
    Digest spare = {0};
    const Digest *digest =
        map && map->facts.ack_map_read ? shelf_digest(shelf, map, &spare, scanner->error) : &spare;
    if (digest) {
        ledger->estate = estate_survey(shelf->arena, &ledger->replay, shelf,
                                       bytes_of(&digest->parts[DIGEST_ACK_MAP]));
        if (soundness_trusts_ack_map(shelf, scanner->index))
            note_ack_files(scanner, digest);
    }
    digest_free(&spare);
    return digest != NULL;
}

static void report(Scanner *scanner, bool quiet)
{
    Ledger *ledger = scanner->ledger;
    StoreScan *scan = ledger->scan;
    soundness_add_missing(scan, &ledger->shelf, scanner->missing);
    soundness_assess_version(scan, &ledger->replay.books);
    scan->rebuild_known = quiet && scanner->index && !scan->index_problem;
    rebuild_note_present(&scanner->rebuild, ledger->shelf.arena, &ledger->replay.books);
    rebuild_report(scanner->rebuild, scan);
    ledger->settled = cleanup_settle(&ledger->estate, (Supposition){NOWHERE, NULL});
    holders_report(scan, &ledger->replay, &ledger->estate, &ledger->settled);
}

static bool scan_store(Scanner *scanner, KahaSource *source)
{
    Ledger *ledger = scanner->ledger;
    Shelf *shelf = &ledger->shelf;
    kaha_set_progress(source, 0, 0);
    if (!shelf_open(shelf, source, scanner->options.pair, ledger->scan->path, scanner->error))
        return false;
    const KahaStore *store = scanner->store;
    ledger->pair = arena_strdup(shelf->arena, scanner->options.pair);
    ledger->tx_store = arena_strdup(shelf->arena, store->tx_store);
    ledger->index_directory =
        arena_strdup(shelf->arena, store->index_directory ? store->index_directory : store->path);
    if (!open_index(scanner) || !shelf_read(shelf, scanner->error))
        return false;
    soundness_assess(ledger->scan, shelf, scanner->index);
    bool quiet = false;
    if (!keep_books(scanner) || !survey(scanner) || !shelf_check(shelf, &quiet, scanner->error))
        return false;
    report(scanner, quiet);
    return true;
}

Ledger *ledger_scan(KahaSource *source, const KahaStore *store, LedgerOptions options, Error *error)
{
    Ledger *ledger = xcalloc(1, sizeof *ledger);
    StoreScan *scan = ledger->scan = SHARED_NEW(StoreScan);
    scan->directory = arena_strdup(shared_arena(scan), store->directory);
    scan->path = arena_strdup(shared_arena(scan), store->path);
    scan->openwire_version = UNKNOWN;
    Number read_before = kaha_bytes_read(source);
    Scanner scanner = {ledger, store, options, .error = error};
    bool done = scan_store(&scanner, source);
    index_close(&scanner.opened);
    kaha_set_progress(source, 0, 0);
    scan->bytes_read = kaha_bytes_read(source) - read_before;
    scan->scanned_at = clock_wall();
    if (done)
        return ledger;
    ledger_free(ledger);
    return NULL;
}

void ledger_free(Ledger *ledger)
{
    if (!ledger)
        return;
    aftermath_free(&ledger->settled);
    replay_free(&ledger->replay);
    shelf_close(&ledger->shelf);
    shared_release(ledger->scan);
    free(ledger);
}

const StoreScan *ledger_result(const Ledger *ledger)
{
    return ledger->scan;
}

void ledger_rest(Ledger *ledger)
{
    kaha_source_rest(ledger->shelf.source);
}
