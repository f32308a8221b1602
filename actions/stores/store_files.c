#include "actions/stores/store_files.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "actions/brokers/control.h"
#include "actions/common/journals.h"
#include "actions/common/script.h"
#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/checks/stores.h"
#include "probes/host/journal_list.h"

static const char CHILDREN_TEXT[] = {
#include "actions/stores/store_children.sh.inc"
};
static const Script CHILDREN = {"store_children", CHILDREN_TEXT, 8 << 20};

typedef struct {
    Task *task;
    StoreFiles *files;
    const Installation *installation; /* may be NULL */
    const BrokerXml *xml;
    const char *prefix;       /* goes before every path that the broker knows */
    Strings parents;          /* the store directory, then the others that contain child stores */
    StoreListing directories; /* Only the paths are filled in. */
} Finder;

static int host_score(const Task *task, size_t broker)
{
    const ProcessTable *host = task_host(task, broker);
    const StoreSample *sample = task->now.observed[broker].store;
    if (!host || !host->store)
        return 0;
    bool responds = !pair_state_store_lags(&task->now, broker) && sample->directory_exists == YES;
    return 1 + 2 * responds + task_broker(task, broker)->has_store_open;
}

size_t store_files_host(Task *task)
{
    size_t peer = PEER_OF(task->pair, 0);
    size_t best = peer != NO_BROKER && host_score(task, peer) > host_score(task, 0) ? peer : 0;
    if (host_score(task, best))
        return best;
    const ListState *stores = &task->now.snapshot->catalog->stores_state;
    if (stores->absent)
        error_set(&task->error, ERROR_FAILED, "%s", stores->note);
    else if (task_host_is_gone(task, best))
        error_set(&task->error, ERROR_FAILED,
                  "the container of %s is down, so the store cannot be reached through "
                  "it; " USE_CONTAINERS_HOST,
                  task_broker_name(task, best));
    else
        error_set(&task->error, ERROR_FAILED,
                  "the store was not found on any host that is reachable; set `store` in the "
                  "config");
    return NO_BROKER;
}

static bool is_kahadb(Task *task)
{
    size_t broker = store_files_host(task);
    if (broker == NO_BROKER)
        return false;
    Adapter adapter = task_installation(task, broker)->xml.adapter;
    return (adapter != ADAPTER_JDBC && adapter != ADAPTER_MEMORY) ||
           TASK_FAIL(task, "%s keeps its messages in %s, so it has no KahaDB files",
                     task_broker_name(task, broker),
                     adapter == ADAPTER_JDBC ? "a database" : "memory");
}

const Guard GUARD_KAHADB = {"kahadb", GUARD_ABILITY, is_kahadb, false};

static void read_child(Finder *finder, char *rest)
{
    Arena *arena = finder->task->arena;
    Number parent = take_number(&rest);
    if (parent >= 0 && (size_t)parent < finder->parents.count)
        ARRAY_PUSH(arena, finder->directories.directories)->path =
            path_resolve(arena, finder->parents.items[parent], rest);
}

static bool find_directories(Finder *finder, const ProcessTable *host)
{
    Task *task = finder->task;
    Arena *arena = task->arena;
    *ARRAY_PUSH(arena, finder->parents) = finder->directories.path;
    FOR_EACH (const StoreFilter, filter, finder->xml->filters)
        strings_add_once(arena, &finder->parents, filter->parent);

    const char *pid = number_argument(arena, host->own ? host->own->pid : UNKNOWN);
    Strings arguments = ARGUMENTS(pid);
    FOR_EACH (const char *, parent, finder->parents)
        *ARRAY_PUSH(arena, arguments) = *parent;
    char *output = script_run(
        task, (ScriptCall){finder->files->broker, &CHILDREN, arguments, .read_only = true});
    if (!output)
        return false;
    OutputWalk walk = output_walk(arena, output);
    while (output_next(&walk))
        if (output_is(&walk, "lock"))
            finder->files->locked_at = take_time(&walk.rest);
        else if (output_is(&walk, "child"))
            read_child(finder, walk.rest);
    finder->files->through_process = output_has_flag(&walk, "through-process");
    finder->prefix =
        finder->files->through_process ? arena_printf(arena, "/proc/%s/root", pid) : "";
    return true;
}

/* The filter that makes the broker open this child, or NULL. */
static const StoreFilter *filter_of(const Finder *finder, const Store *child)
{
    const StoreFilter *on_demand = NULL;
    FOR_EACH (const StoreFilter, filter, finder->xml->filters) {
        const char *name =
            path_below(child->path, filter->parent ? filter->parent : finder->directories.path);
        if (name && filter->per_destination)
            on_demand = filter;
        else if (str_equal(name, mkahadb_name(filter->kind, filter->pattern).text))
            return filter;
    }
    return on_demand;
}

static const char *index_directory(const Finder *finder, const Store *store,
                                   const StoreFilter *filter)
{
    if (store->kind == STORE_KAHADB && finder->xml->index)
        return finder->xml->index;
    if (!filter || !filter->index)
        return store->path;
    return filter->per_destination
               ? path_resolve(finder->task->arena, filter->index, store->directory)
               : filter->index;
}

/* mKahaDB may truncate a directory's name. The catalog then has the full filter, from the
 * destination inside. */
static const Store *best_named(const Task *task, const Store *store)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair) && !store->filter; i++) {
        const Store *watched = catalog_store(task->now.snapshot->catalog, i, store->directory);
        if (watched && watched->filter)
            return watched;
    }
    return store;
}

/* The journal settings of the store's own <kahaDB> element, or NULL. */
static const JournalFlags *flags_of(const BrokerXml *xml, const Store *store,
                                    const StoreFilter *filter)
{
    size_t position = filter ? (size_t)(filter - xml->filters.items) : 0;
    bool has_own = filter || store->kind == STORE_KAHADB;
    return has_own && position < xml->journals.count ? &xml->journals.items[position] : NULL;
}

static void add_part(Finder *finder, const Store *store)
{
    Arena *arena = finder->task->arena;
    bool child = store->kind != STORE_KAHADB && store->kind != STORE_TRANSACTIONS;
    const StoreFilter *filter = child ? filter_of(finder, store) : NULL;
    const Store *named = best_named(finder->task, store);
    const JournalFlags *flags = flags_of(finder->xml, store, filter);
    const char *archive =
        flags && flags->archive ? flags->archive : path_resolve(arena, store->path, "data-archive");
    *ARRAY_PUSH(arena, finder->files->parts) = (StorePart){
        .kind = store->kind,
        .directory = arena_strdup(arena, store->directory),
        .filter = arena_strdup(arena, named->filter),
        .label = arena_strdup(arena, named->label),
        .path = arena_printf(arena, "%s%s", finder->prefix, store->path),
        .index_path =
            arena_printf(arena, "%s%s", finder->prefix, index_directory(finder, store, filter)),
        .archive_path = arena_printf(arena, "%s%s", finder->prefix, archive),
        .archives = flags && flags->archives != NO,
        .disused = child && !filter && finder->xml->filters.count,
        .index_bytes = UNKNOWN,
    };
}

/* Uses the same rules as the Stores screen, so that a store has the same name in both. */
static void name_directories(Finder *finder)
{
    Catalog *catalog = SHARED_NEW(Catalog);
    BrokerSources sources = {.listing = &finder->directories, .installation = finder->installation};
    stores_add(catalog, 0, sources, NULL);
    FOR_EACH (const Store, store, catalog->stores)
        if (store->kind != STORE_SCHEDULER)
            add_part(finder, store);
    shared_release(catalog);
    if (!finder->files->parts.count && finder->xml->adapter != ADAPTER_MKAHADB)
        add_part(finder, &(Store){STORE_KAHADB, .directory = ".", .path = finder->directories.path,
                                  .label = "KahaDB"});
}

static bool choose_part(Task *task, StoreFiles *files, const char *name)
{
    Strings names = {0};
    FOR_EACH (StorePart, part, files->parts) {
        if (str_equal(part->directory, name) || str_equal(part->filter, name)) {
            files->parts.items = part;
            files->parts.count = files->parts.capacity = 1;
            return true;
        }
        if (part->kind != STORE_TRANSACTIONS && names.count < 8)
            *ARRAY_PUSH(task->arena, names) = part->filter ? part->filter : part->directory;
    }
    return TASK_FAIL(task, "%s has no store '%s'; name a directory or a filter, such as: %s",
                     files->root, name, str_join(task->arena, names, "  "));
}

static bool check_listed(Task *task, size_t broker, const ListedDirectory *listed)
{
    if (listed->status == LISTING_OK)
        return true;
    const char *cause = "the host could not read it; check its mount";
    if (listed->unexamined)
        cause = arena_printf(task->arena,
                             "%s in it cannot be examined; check its mount, or where it links to",
                             listed->unexamined);
    else if (listed->status == LISTING_MISSING)
        cause = "it does not exist; check its mount";
    else if (listed->status != LISTING_FAILED)
        cause = "the broker's user may not read it; check its owner and mode";
    return TASK_FAIL(task, "on %s: cannot list %s: %s", task_broker_name(task, broker),
                     listed->path, cause);
}

/* An id with a sign or a space before it is ignored, as it is in store_backup.sh. */
static void add_journal(Arena *arena, StorePart *part, const ListedFile *file)
{
    Number id = journal_file_id(file->name), bytes = listed_file_used(file);
    if (!known(id) || !isdigit((unsigned char)file->name[strlen("db-")]))
        return;
    *ARRAY_PUSH(arena, part->journals) =
        (JournalEntry){id, file->length, bytes, listed_file_written_at(file)};
    part->journal_bytes = number_add(part->journal_bytes, bytes);
}

static void add_index_file(StorePart *part, const ListedFile *file)
{
    bool is_data = str_equal(file->name, "db.data");
    if (is_data)
        part->index_bytes = file->length;
    if (is_data || str_equal(file->name, "db.redo") || str_equal(file->name, "db.free"))
        part->index_files_bytes = number_add(part->index_files_bytes, listed_file_used(file));
}

static void add_files(Arena *arena, StorePart *part, const ListedDirectory *listed)
{
    FOR_EACH (const ListedFile, file, listed->files) {
        if (str_equal(listed->path, part->path))
            add_journal(arena, part, file);
        if (str_equal(listed->path, part->index_path))
            add_index_file(part, file);
        if (str_ends(file->name, ".tmp")) {
            part->temp_bytes = number_add(part->temp_bytes, listed_file_used(file));
            part->temp_files++;
        }
    }
}

static int by_id(const void *a, const void *b)
{
    return ORDER(((const JournalEntry *)a)->id, ((const JournalEntry *)b)->id);
}

/* Lists `count` parts with one run of the script. */
static bool list_parts(Task *task, size_t broker, StorePart *parts, size_t count)
{
    Arena *arena = task->arena;
    Strings paths = {0};
    for (const StorePart *part = parts; part < parts + count; part++) {
        *ARRAY_PUSH(arena, paths) = part->path;
        if (!str_equal(part->index_path, part->path))
            *ARRAY_PUSH(arena, paths) = part->index_path;
    }
    Strings arguments = journal_list_arguments(arena, "", LISTING_EXACT, paths);
    char *output =
        script_run(task, (ScriptCall){broker, &JOURNAL_LIST_SCRIPT, arguments, .read_only = true});
    if (!output)
        return false;

    const ListedDirectory *next = journal_list_parse(arena, paths, output).items;
    for (StorePart *part = parts; part < parts + count; part++) {
        if (!check_listed(task, broker, next))
            return false;
        add_files(arena, part, next++);
        SORT(part->journals, by_id);
        if (str_equal(part->index_path, part->path))
            continue;
        /* An indexDirectory does not exist until a broker has opened the store on that host. */
        if (next->status != LISTING_MISSING && !check_listed(task, broker, next))
            return false;
        add_files(arena, part, next++);
    }
    return true;
}

static bool list_files(Task *task, StoreFiles *files)
{
    for (size_t first = 0; first < files->parts.count; first += PARTS_IN_A_CALL)
        if (!list_parts(task, files->broker, files->parts.items + first,
                        MIN(files->parts.count - first, PARTS_IN_A_CALL)))
            return false;
    return true;
}

bool store_files_find(Task *task, size_t broker, const char *name, StoreFiles *files)
{
    const ProcessTable *host = task_host(task, broker);
    const char *root = task_store_path(task, broker);
    if (!host || !root)
        return TASK_FAIL(task, "the store is not accessible from %s; `amqtop doctor` shows why",
                         task_broker_name(task, broker));
    *files = (StoreFiles){broker, .locked_at = UNKNOWN};
    Finder finder = {task, files, host->installation, &task_installation(task, broker)->xml,
                     .directories.path = root};
    if (!find_directories(&finder, host))
        return false;
    files->root = arena_printf(task->arena, "%s%s", finder.prefix, root);
    name_directories(&finder);
    return (!name || choose_part(task, files, name)) && list_files(task, files);
}

/* An indexDirectory inside the store directory is shared like the rest of the store. */
static const char *index_outside_store(Task *task, size_t broker)
{
    const BrokerXml *xml = &task_installation(task, broker)->xml;
    const char *root = task_store_path(task, broker);
    if (xml->index && !(root && path_below(xml->index, root)))
        return xml->index;
    FOR_EACH (const StoreFilter, filter, xml->filters)
        if (filter->index && !(root && path_below(filter->index, root)))
            return filter->index;
    return NULL;
}

static bool names_an_archive(const Task *task, size_t broker)
{
    FOR_EACH (const JournalFlags, flags, task_installation(task, broker)->xml.journals)
        if (flags->archive)
            return true;
    return false;
}

static bool has_directory(const StoreFiles *files, const char *directory)
{
    FOR_EACH (const StorePart, part, files->parts)
        if (str_equal(part->directory, directory))
            return true;
    return false;
}

bool store_files_of_other_host(Task *task, const StoreFiles *files, StoreFiles *other)
{
    size_t broker = PEER_OF(task->pair, files->broker);
    *other = (StoreFiles){.broker = broker};
    if (broker == NO_BROKER || control_is_fenced(task, broker))
        return true;
    if (!task_require_host(task, broker))
        return false;
    if (!index_outside_store(task, broker) && !names_an_archive(task, broker))
        return true;
    if (!store_files_find(task, broker, NULL, other))
        return false;
    size_t kept = 0;
    FOR_EACH (const StorePart, part, other->parts)
        if (has_directory(files, part->directory))
            other->parts.items[kept++] = *part;
    other->parts.count = kept;
    return true;
}

static bool reaches_every_index(Task *task)
{
    for (size_t broker = 0; broker < BROKER_COUNT(task->pair); broker++) {
        const char *index = index_outside_store(task, broker);
        const Broker *peer = snapshot_peer(task->now.snapshot, broker);
        if (index && !script_owner(task, broker, &(ExecUser){0}))
            return false;
        if (index && peer && !task_host(task, PEER_OF(task->pair, broker)))
            return TASK_FAIL(
                task,
                "the index is in %s (indexDirectory), and %s is unreachable. If that directory is "
                "on its own disk, it keeps an index that will not fit the store. Bring the host "
                "back, or use --override other-index and move db.data, db.redo and db.free away on "
                "that host before %s next starts",
                index, peer->name, peer->name);
    }
    return true;
}

const Guard GUARD_OTHER_INDEX = {"other-index", GUARD_ABILITY, reaches_every_index, true};

const char *store_part_path_in(Arena *arena, const StorePart *part, const char *directory)
{
    return path_resolve(arena, directory, part->directory);
}

StoreScanner *store_open_scanner(Task *task, const StoreFiles *files, const StorePart *part,
                                 bool distrust_index, Error *error)
{
    KahaSource *source = journals_source(task, files->broker, error);
    if (!source)
        return NULL;
    KahaStore store = {
        part->directory, part->path, part->index_path,
        part->kind == STORE_KAHADB ? NULL : path_resolve(task->arena, files->root, "txStore")};
    StoreScannerOptions options = {task->pair->name,
                                   distrust_index || task->now.snapshot->contested == YES};
    StoreScanner *scanner = store_scanner_open(source, &store, options, error);
    kaha_source_disconnect(source);
    if (!scanner)
        return NULL;
    task_adopt(task, shared_retain(store_scanner_result(scanner)));
    return scanner;
}

const StoreScan *store_scan(Task *task, const StoreFiles *files, const StorePart *part,
                            Error *error)
{
    StoreScanner *scanner = store_open_scanner(task, files, part, false, error);
    const StoreScan *scan = scanner ? store_scanner_result(scanner) : NULL;
    store_scanner_free(scanner);
    return scan;
}
