#include "probes/kahadb/estate.h"

#include <string.h>

#include "probes/base/str.h"

enum {
    FIRST_BUCKETS = 16, /* of a Java HashMap, which doubles when three quarters full */
    ACK_BYTES = 118,    /* an ack's record and its share of a batch's head, but for the names */
};

typedef struct {
    Spot order;
    const Home *home;
} RankedHome;

typedef struct {
    const char *name;
    size_t tenant;
} NamedTenant;

size_t estate_file(const Estate *estate, Spot spot)
{
    const Volume *volume = shelf_volume(estate->shelf, spot_file(spot));
    return volume ? (size_t)(volume - estate->shelf->volumes.items) : NOWHERE;
}

size_t estate_tenant(const Estate *estate, const char *name)
{
    FOR_EACH (const Tenant, tenant, estate->tenants)
        if (str_equal(tenant->name, name))
            return (size_t)(tenant - estate->tenants.items);
    return NOWHERE;
}

bool claimant_is(const Claimant *claimant, size_t tenant)
{
    return tenant != NOWHERE && (claimant->tenant == tenant || claimant->topic == tenant);
}

static const char *bare_name(const Home *home)
{
    return strstr(home->name, "://") + strlen("://");
}

/* The destination's name is in it twice, and the message's id three times. */
Number claimant_ack_bytes(const Claimant *claimant)
{
    const Home *home = claimant->home;
    Number id = home->members.count ? home->id_bytes / (Number)home->members.count : 0;
    size_t key = claimant->seat ? strlen(claimant->seat->key) : 0;
    return ACK_BYTES + (Number)(2 * strlen(bare_name(home)) + key) + 3 * id;
}

/* The broker keeps its destinations in a HashMap by "TYPE:NAME", and their order decides whether a
 * subscription's record is moved. */
static uint32_t bucket_of(const Home *home, size_t buckets)
{
    uint32_t hash = (home->is_topic ? '1' : '0') * 31U + ':';
    for (const char *at = bare_name(home); *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return (hash ^ hash >> 16) & (uint32_t)(buckets - 1);
}

static size_t add_tenant(Estate *estate, Arena *arena, Tenant tenant)
{
    tenant.oldest = UNKNOWN;
    *ARRAY_PUSH(arena, estate->tenants) = tenant;
    return estate->tenants.count - 1;
}

/* A subscription to a wildcard has a seat on each topic, and is one tenant. */
static size_t tenant_of_seat(Estate *estate, Arena *arena, NameTree *subscriptions,
                             const Seat *seat)
{
    NamedTenant *named = name_tree_find(subscriptions, seat->key);
    if (!named) {
        named = ARENA_NEW(arena, NamedTenant);
        Tenant tenant = {TENANT_SUBSCRIPTION, seat->key, .topic = seat->home->name};
        *named = (NamedTenant){seat->key, add_tenant(estate, arena, tenant)};
        name_tree_add(subscriptions, named);
    }
    return named->tenant;
}

static void add_claimants(Estate *estate, Arena *arena, NameTree *subscriptions, const Home *home,
                          size_t rank)
{
    Claimant claimant = {home, NULL, NOWHERE, NOWHERE, rank, NOWHERE};
    if (!home->is_topic) {
        claimant.tenant = add_tenant(estate, arena, (Tenant){TENANT_QUEUE, .name = home->name});
        *ARRAY_PUSH(arena, estate->claimants) = claimant;
        return;
    }
    FOR_EACH (Seat *const, seat, home->seats) {
        if (!(*seat)->active)
            continue;
        if (claimant.topic == NOWHERE)
            claimant.topic = add_tenant(estate, arena, (Tenant){TENANT_TOPIC, .name = home->name});
        claimant.seat = *seat;
        claimant.tenant = tenant_of_seat(estate, arena, subscriptions, *seat);
        claimant.record_file = estate_file(estate, (*seat)->record);
        *ARRAY_PUSH(arena, estate->claimants) = claimant;
    }
}

static void find_claimants(Estate *estate, Arena *arena)
{
    ARRAY(RankedHome) ranked = {0};
    FOR_EACH (Home *const, home, estate->books->homes)
        if ((*home)->exists || (*home)->pending)
            ARRAY_PUSH(arena, ranked)->home = *home;
    size_t buckets = FIRST_BUCKETS;
    while (ranked.count > buckets / 4 * 3)
        buckets *= 2;
    FOR_EACH (RankedHome, one, ranked)
        one->order = spot_at(bucket_of(one->home, buckets), one->home->number);
    SORT(ranked, spot_compare);
    NameTree subscriptions = {0};
    for (size_t rank = 0; rank < ranked.count; rank++)
        add_claimants(estate, arena, &subscriptions, ranked.items[rank].home, rank);
    name_tree_clear(&subscriptions);
}

static void keep_older(WallTime *oldest, WallTime time)
{
    if (known(time) && (!known(*oldest) || time < *oldest))
        *oldest = time;
}

static void count_message(Tenant *tenant, const Posting *posting)
{
    tenant->pending++;
    tenant->bytes += posting->size;
    keep_older(&tenant->oldest, posting->sent_at);
}

static void add_stake(Estate *estate, Arena *arena, const Claimant *claimant,
                      const Posting *posting)
{
    Plot *plot = &estate->plots.items[estate_file(estate, posting->spot)];
    if (!plot->stakes.count || plot->stakes.items[plot->stakes.count - 1].claimant != claimant)
        *ARRAY_PUSH(arena, plot->stakes) = (Stake){claimant, 0, UNKNOWN};
    Stake *stake = &plot->stakes.items[plot->stakes.count - 1];
    stake->count++;
    keep_older(&stake->oldest, posting->sent_at);
}

static void survey_claimant(Estate *estate, Arena *arena, const Claimant *claimant)
{
    const Seat *seat = claimant->seat;
    Tenant *topic = seat ? &estate->tenants.items[claimant->topic] : NULL;
    bool counts_topic = topic && topic->pending < claimant->home->pending;
    if (!counts_topic && !(seat ? seat->pending : claimant->home->pending))
        return;
    FOR_EACH (const uint32_t, member, claimant->home->members) {
        const Posting *posting = &estate->books->postings.items[*member];
        if (counts_topic && posting->takers)
            count_message(topic, posting);
        if (seat ? seat_awaits(seat, posting) : posting->takers) {
            count_message(&estate->tenants.items[claimant->tenant], posting);
            add_stake(estate, arena, claimant, posting);
        }
    }
}

/* The broker keeps everything from the first operation of any to the last of any. A txStore has no
 * operations, and keeps only the files of its records. */
static void survey_transactions(Estate *estate, const Replay *replay)
{
    size_t next = 0;
    FOR_EACH (Unfinished *const, each, replay->unfinished) {
        size_t first = estate_file(estate, (*each)->first),
               last = estate_file(estate, (*each)->last);
        bool bridges = each > replay->unfinished.items && (*each)->operations.count;
        for (size_t file = bridges || first < next ? next : first; file <= last; next = ++file)
            estate->plots.items[file].transaction = *each;
    }
}

static void add_link(Estate *estate, Arena *arena, AckLink link)
{
    size_t from = estate_file(estate, spot_at(link.from, 0)),
           to = estate_file(estate, spot_at(link.to, 0));
    estate->has_acks |= from != NOWHERE;
    if (from != NOWHERE && to != NOWHERE && from != to)
        *ARRAY_PUSH(arena, estate->plots.items[from].acks_for) = to;
    if (from == estate->head)
        estate->ack_map_file = NOWHERE;
}

static int compare_links(const void *a, const void *b)
{
    const AckLink *left = a, *right = b;
    return ORDER(spot_at(left->from, left->to), spot_at(right->from, right->to));
}

static void survey_acks(Estate *estate, Arena *arena, const Replay *replay, ByteSpan ack_map)
{
    Buf all = {0};
    buf_add(&all, ack_map.data, ack_map.length);
    buf_add(&all, replay->links.items, replay->links.count * sizeof(AckLink));
    ARRAY(AckLink) links = {(void *)all.data, .count = all.length / sizeof(AckLink)};
    SORT(links, compare_links);
    FOR_EACH (const AckLink, link, links)
        if (link == links.items || compare_links(link - 1, link) != 0)
            add_link(estate, arena, *link);
    buf_free(&all);
}

/* The audit is written anew at the first checkpoint after a message, and the map at the first after
 * a file gets its first ack. */
static void survey_metadata(Estate *estate)
{
    for (size_t i = 0; i < estate->shelf->volumes.count; i++) {
        const DigestFacts *facts = &estate->shelf->volumes.items[i].facts;
        if (facts->last_audit || facts->last_add)
            estate->audit_file = facts->last_audit > facts->last_add ? i : NOWHERE;
        if (facts->last_ack_map)
            estate->ack_map_file = i;
    }
}

Estate estate_survey(Arena *arena, const Replay *replay, const Shelf *shelf, ByteSpan ack_map)
{
    Estate estate = {&replay->books, shelf, .head = shelf_head(shelf), .audit_file = NOWHERE,
                     .ack_map_file = NOWHERE};
    estate.plots.count = shelf->volumes.count;
    estate.plots.items = arena_alloc(arena, estate.plots.count, sizeof(Plot));
    find_claimants(&estate, arena);
    FOR_EACH (const Claimant, claimant, estate.claimants)
        survey_claimant(&estate, arena, claimant);
    survey_transactions(&estate, replay);
    survey_metadata(&estate);
    survey_acks(&estate, arena, replay, ack_map);
    return estate;
}
