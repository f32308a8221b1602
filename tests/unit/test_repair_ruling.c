#include "actions/repair/repair_counters.h"
#include "actions/repair/repair_report.h"
#include "actions/repair/repair_witnesses.h"
#include "probes/base/json.h"
#include "tests/unit/unit.h"

enum { SPLIT = 10 * HOUR, BEFORE = HOUR, AFTER = SPLIT + SECOND };

/* One store of three files, each seen by every source. */
typedef struct {
    Docket *docket;
    Volume *volume;
    Lane *queue, *topic;
    Ruling ruling;
} Scene;

static Scene scene_new(bool contested)
{
    Scene scene = {.docket = docket_new()};
    scene.docket->contested = contested;
    scene.docket->split_at = contested ? SPLIT : UNKNOWN;
    scene.volume = docket_volume(scene.docket, ".");
    scene.queue = docket_lane(scene.docket, DESTINATION_QUEUE, "orders");
    scene.topic = docket_lane(scene.docket, DESTINATION_TOPIC, "prices");
    scene.queue->volume = scene.topic->volume = scene.volume;
    return scene;
}

static void on_disk(Scene *scene, unsigned found_in, uint32_t file, const char *id, Mention mention)
{
    Witness witness = {.file.id = file, .volume = scene->volume, .found_in = found_in};
    mention.witness = docket_witness(scene->docket, witness);
    mention.lane = mention.lane ? mention.lane : scene->queue;
    mention.sent_at = mention.sent_at ? mention.sent_at : BEFORE;
    docket_mention(scene->docket, id, mention);
}

static void stored(Scene *scene, const char *id, Mention mention)
{
    on_disk(scene, IN_STORE, 1, id, mention);
}

static void held(Scene *scene, unsigned found_in, const char *id, WallTime sent_at)
{
    const Witness *witness = docket_witness(scene->docket, (Witness){.found_in = found_in});
    docket_mention(
        scene->docket, id,
        (Mention){
            .lane = scene->queue, .witness = witness, .sent_at = sent_at, .kind = MENTION_HELD});
}

static void damage(Scene *scene, uint32_t file, uint32_t offset)
{
    docket_break(scene->docket, scene->volume,
                 (Break){BREAK_DAMAGE, journal_pos(file, offset), 5, "torn", IN_STORE, false});
}

static Deal *deal(Scene *scene, const char *name, DealEnding ending, uint32_t offset)
{
    Deal *made = docket_deal(scene->docket, name);
    docket_end_deal(made, ending, scene->volume, journal_pos(1, offset));
    return made;
}

static Durable *durable(Scene *scene, const char *key, uint32_t offset)
{
    Durable *made = docket_durable(scene->docket, scene->topic, key);
    if (offset)
        *ARRAY_PUSH(scene->docket->arena, made->subscribed) = journal_pos(1, offset);
    return made;
}

/* The ids in their new order, each with `?` if it is in doubt and `>KEY` for each taker. */
static void assert_delivers(Scene *scene, const char *expected)
{
    scene->ruling = ruling_make(scene->docket);
    Buf text = {0};
    FOR_EACH (const Parcel, parcel, scene->ruling.parcels) {
        buf_printf(&text, "%s%s%s", text.length ? " " : "", mention_id(test_arena(), parcel->copy),
                   parcel->doubtful ? "?" : "");
        FOR_EACH (Durable *const, taker, parcel->owed_to)
            buf_printf(&text, ">%s", (*taker)->key);
    }
    assert_string_equal(buf_finish(&text, test_arena()), expected);
}

/* The rule */

enum { MESSAGES = 60, PRODUCERS = 3 };

/* Puts a message in some of the sources, and says whether the rule delivers it. */
static bool scatter(Scene *scene, Random *random, const char *id, uint32_t offset)
{
    static const unsigned DISKS[] = {IN_STORE, IN_FIRST_COPY, IN_LATER_COPY, IN_LAST_COPY};
    WallTime sent_at = AFTER + (WallTime)random_below(random, 1000);
    bool exists = false, acked = false;
    for (size_t i = 0; i < COUNT_OF(DISKS); i++) {
        bool has_add = !random_below(random, 3), has_ack = !random_below(random, 12);
        if (has_add)
            on_disk(scene, DISKS[i], 1, id, (Mention){.offset = offset, .sent_at = sent_at});
        if (has_ack)
            on_disk(scene, DISKS[i], 1, id,
                    (Mention){.kind = MENTION_ACK,
                              .offset = offset + 1 + (uint32_t)random_below(random, 999)});
        exists |= has_add;
        acked |= has_ack;
    }
    bool survivor = !random_below(random, 3), loser = !random_below(random, 3),
         fresh = !random_below(random, 3);
    if (survivor)
        held(scene, IN_EXPORT | IN_SURVIVOR, id, sent_at);
    if (loser)
        held(scene, IN_EXPORT, id, sent_at);
    if (fresh)
        held(scene, IN_FRESH, id, sent_at);
    bool complete = !scene->queue->partial_in;
    return (exists || survivor || loser || fresh) && !acked && !(survivor && complete && !fresh);
}

static void check_order(Parcels parcels)
{
    Number last[PRODUCERS] = {0};
    FOR_EACH (const Parcel, parcel, parcels) {
        Number *before = &last[parcel->copy->producer[0] - 'a'];
        assert_true(parcel->copy->sequence > *before);
        *before = parcel->copy->sequence;
    }
}

static void delivers_what_the_rule_says_once_and_in_each_producers_order(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Random random = {seed};
        Scene scene = scene_new(true);
        scene.docket->browsed = true;
        scene.queue->partial_in = seed % 2 ? IN_FRESH : 0;
        bool owed[MESSAGES + 1];
        for (uint32_t number = 1; number <= MESSAGES; number++) {
            const char *id = arena_printf(scene.docket->arena, "%c:%u",
                                          (int)('a' + random_below(&random, PRODUCERS)), number);
            owed[number] = scatter(&scene, &random, id, number * 10);
        }
        Ruling ruling = ruling_make(scene.docket);
        FOR_EACH (const Parcel, parcel, ruling.parcels) {
            assert_true(owed[parcel->copy->sequence]);
            owed[parcel->copy->sequence] = false;
        }
        for (size_t number = 1; number <= MESSAGES; number++)
            assert_false(owed[number]);
        assert_int_equal(lane_delivers(scene.queue), ruling.parcels.count);
        check_order(ruling.parcels);
        docket_free(scene.docket);
    }
}

static void a_rescued_message_goes_in_by_its_time_and_the_rest_keep_their_order(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:2", (Mention){.offset = 10, .sent_at = 500});
    stored(&scene, "a:1", (Mention){.offset = 20, .sent_at = 100});
    stored(&scene, "b:1", (Mention){.offset = 30, .sent_at = 900});
    held(&scene, IN_FRESH, "c:1", 700);
    assert_delivers(&scene, "a:2 a:1 c:1 b:1");
    docket_free(scene.docket);
}

static void a_message_that_is_added_again_outlives_its_ack(void **state)
{
    (void)state;
    for (int contested = 0; contested <= 1; contested++) {
        Scene scene = scene_new(contested);
        for (int i = 1; i <= 3; i++) {
            const char *id = arena_printf(test_arena(), "a:%d", i);
            stored(&scene, id, (Mention){.offset = 10, .broker_sequence = 1});
            stored(&scene, id, (Mention){.offset = 20, .kind = MENTION_ACK, .broker_sequence = 1});
        }
        /* A broker numbers from 1 again when it starts. */
        stored(&scene, "a:2", (Mention){.offset = 30, .sent_at = BEFORE + 1, .broker_sequence = 1});
        stored(&scene, "a:3", (Mention){.offset = 30, .sent_at = BEFORE + 1, .broker_sequence = 2});
        stored(&scene, "a:3", (Mention){.offset = 40, .kind = MENTION_ACK, .broker_sequence = 2});
        assert_delivers(&scene, contested ? "a:2?" : "a:2");
        FOR_EACH (const Parcel, parcel, scene.ruling.parcels)
            assert_int_equal(parcel->copy->offset, 30);
        docket_free(scene.docket);
    }
}

static void one_brokers_ack_spares_what_the_other_added_again(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    stored(&scene, "a:1", (Mention){.offset = 10, .broker_sequence = 1});
    stored(&scene, "a:1", (Mention){.offset = 20, .sent_at = AFTER, .broker_sequence = 7});
    stored(&scene, "a:1", (Mention){.offset = 30, .kind = MENTION_ACK, .broker_sequence = 1});
    assert_delivers(&scene, "a:1?");
    FOR_EACH (const Parcel, parcel, scene.ruling.parcels)
        assert_int_equal(parcel->copy->offset, 20);
    docket_free(scene.docket);
}

static void a_compactions_copy_of_an_ack_spares_a_later_add(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:1", (Mention){.offset = 10});
    stored(&scene, "a:1", (Mention){.offset = 20, .kind = MENTION_ACK});
    stored(&scene, "a:1", (Mention){.offset = 30, .sent_at = BEFORE + 1});
    Witness copies = {.file.id = 2, .volume = scene.volume, .found_in = IN_STORE, .rewrites = 1};
    docket_mention(scene.docket, "a:1",
                   (Mention){.lane = scene.queue,
                             .witness = docket_witness(scene.docket, copies),
                             .kind = MENTION_ACK,
                             .copied = true});
    assert_delivers(&scene, "a:1");
    docket_free(scene.docket);
}

static void deleting_a_queue_spares_what_only_the_other_broker_had(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    stored(&scene, "old:1", (Mention){.offset = 10});
    on_disk(&scene, IN_FIRST_COPY, 1, "loser:1", (Mention){.offset = 20, .sent_at = AFTER});
    stored(&scene, "survivor:1", (Mention){.offset = 30, .sent_at = AFTER});
    scene.queue->removed = journal_pos(1, 40);
    assert_delivers(&scene, "loser:1?");
    docket_free(scene.docket);
}

static void an_exported_message_outlives_a_deletion_unless_a_whole_browse_lacks_it(void **state)
{
    (void)state;
    for (int partial = 0; partial <= 1; partial++) {
        Scene scene = scene_new(true);
        scene.docket->exported = scene.docket->browsed = true;
        scene.queue->listed_in = IN_EXPORT | IN_FRESH;
        scene.queue->partial_in = partial ? IN_FRESH : 0;
        stored(&scene, "a:1", (Mention){.offset = 10});
        stored(&scene, "a:2", (Mention){.offset = 20});
        held(&scene, IN_EXPORT | IN_SURVIVOR, "a:1", BEFORE);
        held(&scene, IN_EXPORT, "a:2", BEFORE);
        scene.queue->removed = journal_pos(1, 40);
        assert_delivers(&scene, partial ? "a:1? a:2?" : "");
        docket_free(scene.docket);
    }
}

static void nothing_is_in_doubt_on_a_queue_that_nobody_consumed_from(void **state)
{
    (void)state;
    for (int consumed = 0; consumed <= 1; consumed++) {
        Scene scene = scene_new(true);
        scene.docket->exported = scene.docket->browsed = true;
        scene.queue->listed_in = IN_EXPORT | IN_FRESH;
        scene.queue->counted[SIDE_SURVIVOR].consumed = NO;
        scene.queue->counted[SIDE_LOSER].consumed = tristate(consumed);
        on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, "a:1", (Mention){.offset = 10});
        stored(&scene, "a:2", (Mention){.offset = 20});
        held(&scene, IN_FRESH, "a:1", BEFORE);
        held(&scene, IN_FRESH, "a:2", BEFORE);
        assert_delivers(&scene, consumed ? "a:1? a:2" : "a:1 a:2");
        docket_free(scene.docket);
    }
}

/* Transactions */

static void interleaved_transactions_end_each_in_its_own_way(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    Deal *late = deal(&scene, "late", ENDING_COMMITTED, 90),
         *early = deal(&scene, "early", ENDING_COMMITTED, 80);
    Deal *undone = deal(&scene, "undone", ENDING_ROLLED_BACK, 85),
         *open = deal(&scene, "open", ENDING_UNSEEN, 0);
    stored(&scene, "x:1", (Mention){.offset = 1});
    stored(&scene, "x:2", (Mention){.offset = 2});
    stored(&scene, "a:1", (Mention){.offset = 10, .deal = late});
    stored(&scene, "b:1", (Mention){.offset = 20, .deal = early});
    stored(&scene, "c:1", (Mention){.offset = 30, .deal = undone});
    stored(&scene, "d:1", (Mention){.offset = 40, .deal = open});
    stored(&scene, "a:2", (Mention){.offset = 50, .deal = late});
    stored(&scene, "x:1", (Mention){.offset = 60, .deal = undone, .kind = MENTION_ACK});
    stored(&scene, "x:2", (Mention){.offset = 70, .deal = early, .kind = MENTION_ACK});
    assert_delivers(&scene, "x:1 b:1 a:1 a:2");
    assert_int_equal(scene.queue->counts.uncommitted, 2);
    docket_free(scene.docket);
}

static void one_message_in_memory_proves_a_lost_commit(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    Deal *proved = deal(&scene, "proved", ENDING_UNSEEN, 0);
    stored(&scene, "x:1", (Mention){.offset = 1});
    stored(&scene, "a:1", (Mention){.offset = 10, .deal = proved});
    stored(&scene, "a:2", (Mention){.offset = 20, .deal = proved});
    stored(&scene, "x:1", (Mention){.offset = 30, .deal = proved, .kind = MENTION_ACK});
    held(&scene, IN_EXPORT, "a:2", BEFORE);
    assert_delivers(&scene, "a:1? a:2?");
    assert_false(proved->may_have_committed);
    docket_free(scene.docket);
}

static void a_transaction_with_no_end_is_delivered_only_if_damage_may_hide_its_commit(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    Deal *cleaned = deal(&scene, "its rollback was cleaned up", ENDING_UNSEEN, 0);
    Deal *torn = deal(&scene, "torn", ENDING_UNSEEN, 0),
         *open = deal(&scene, "open", ENDING_UNSEEN, 0);
    stored(&scene, "a:1", (Mention){.offset = 10, .deal = cleaned});
    on_disk(&scene, IN_STORE, 3, "b:1", (Mention){.offset = 10, .deal = torn});
    damage(&scene, 3, 20);
    on_disk(&scene, IN_STORE, 3, "c:1", (Mention){.offset = 30, .deal = open});
    assert_delivers(&scene, "b:1?");
    assert_string_equal(deal_note(torn)->key, "unconfirmed");
    docket_free(scene.docket);
}

static void two_complete_exports_disprove_a_commit(void **state)
{
    (void)state;
    for (int complete = 0; complete <= 1; complete++) {
        Scene scene = scene_new(true);
        scene.docket->exported = true;
        scene.queue->partial_in = complete ? 0 : IN_EXPORT;
        on_disk(&scene, IN_FIRST_COPY, 1, "a:1",
                (Mention){.offset = 10, .deal = deal(&scene, "open", ENDING_UNSEEN, 0)});
        damage(&scene, 1, 20);
        assert_delivers(&scene, complete ? "" : "a:1?");
        docket_free(scene.docket);
    }
}

static void an_uncommitted_ack_hides_a_message_from_the_browse_and_loses_nothing(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    scene.docket->browsed = true;
    held(&scene, IN_EXPORT | IN_SURVIVOR, "a:1", BEFORE);
    held(&scene, IN_EXPORT | IN_SURVIVOR, "a:2", BEFORE);
    stored(&scene, "a:2",
           (Mention){.offset = 10,
                     .kind = MENTION_ACK,
                     .deal = deal(&scene, "undone", ENDING_ROLLED_BACK, 20)});
    assert_delivers(&scene, "a:2?");
    docket_free(scene.docket);
}

static void prepared_xa_stays_prepared(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    Deal *xa = deal(&scene, "xa", ENDING_PREPARED, 40),
         *local = deal(&scene, "local", ENDING_PREPARED, 60);
    xa->prepare = (ByteSpan){(const unsigned char *)"record", 6};
    stored(&scene, "x:1", (Mention){.offset = 1});
    stored(&scene, "a:1", (Mention){.offset = 10, .deal = xa});
    on_disk(&scene, IN_LAST_COPY, 1, "a:1", (Mention){.offset = 10, .deal = xa});
    stored(&scene, "x:1", (Mention){.offset = 20, .deal = xa, .kind = MENTION_ACK});
    stored(&scene, "b:1", (Mention){.offset = 50, .deal = local});
    assert_delivers(&scene, "x:1");
    assert_int_equal(scene.ruling.prepared.count, 2);
    docket_free(scene.docket);
}

/* Topics */

static void a_topics_message_goes_to_the_subscriptions_that_lack_it(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    Durable *first = durable(&scene, "first", 1), *gone = durable(&scene, "gone", 2);
    durable(&scene, "second", 25);
    gone->unsubscribed = journal_pos(1, 99);
    for (uint32_t i = 1; i <= 4; i++)
        stored(&scene, arena_printf(test_arena(), "a:%u", i),
               (Mention){.lane = scene.topic, .offset = i * 10});
    stored(&scene, "a:1",
           (Mention){.lane = scene.topic, .offset = 50, .kind = MENTION_ACK, .durable = first});
    stored(&scene, "a:3",
           (Mention){.lane = scene.topic, .offset = 60, .kind = MENTION_ACK, .durable = first});
    assert_delivers(&scene, "a:2>first a:3>second a:4>first>second");
    assert_false(gone->lives);
    docket_free(scene.docket);
}

static void a_subscription_whose_record_was_overwritten_is_made_anew(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    scene.docket->durables_listed = true;
    durable(&scene, "listed", 0)->listed_in = IN_EXPORT;
    durable(&scene, "removed since", 1)->listed_in = IN_EXPORT | IN_SURVIVOR;
    Durable *acking = durable(&scene, "acking", 0), *ancient = durable(&scene, "ancient", 0);
    stored(&scene, "a:1", (Mention){.lane = scene.topic, .offset = 10});
    stored(&scene, "a:1",
           (Mention){.lane = scene.topic, .offset = 15, .kind = MENTION_ACK, .durable = ancient});
    damage(&scene, 1, 20);
    stored(&scene, "a:2", (Mention){.lane = scene.topic, .offset = 30, .sent_at = AFTER});
    stored(&scene, "a:3", (Mention){.lane = scene.topic, .offset = 40, .sent_at = AFTER});
    stored(&scene, "a:2",
           (Mention){.lane = scene.topic, .offset = 50, .kind = MENTION_ACK, .durable = acking});
    assert_delivers(&scene, "a:2?>listed a:3?>listed>acking");
    assert_true(acking->recreated);
    docket_free(scene.docket);
}

static void a_subscription_that_both_brokers_had_may_be_older_than_its_record(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    durable(&scene, "both", 40)->exports_listing = 2;
    durable(&scene, "one", 40)->exports_listing = 1;
    stored(&scene, "a:1", (Mention){.lane = scene.topic, .offset = 10});
    damage(&scene, 1, 20);
    stored(&scene, "a:2", (Mention){.lane = scene.topic, .offset = 30});
    stored(&scene, "a:3", (Mention){.lane = scene.topic, .offset = 50});
    assert_delivers(&scene, "a:2?>both a:3?>both>one");
    docket_free(scene.docket);
}

/* Losses and the report */

static void gaps_count_as_losses_only_across_damage(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:5", (Mention){.offset = 10});
    stored(&scene, "a:7", (Mention){.offset = 20});
    damage(&scene, 1, 30);
    stored(&scene, "a:8", (Mention){.offset = 30, .kind = MENTION_TORN});
    stored(&scene, "a:12", (Mention){.offset = 40});
    on_disk(&scene, IN_STORE, 5, "a:900", (Mention){.offset = 10});
    assert_delivers(&scene, "a:5? a:7? a:12 a:900");
    assert_int_equal(scene.queue->counts.lost, 1);
    assert_int_equal(scene.queue->counts.missing, 3);
    docket_free(scene.docket);
}

static void the_losers_depth_shows_losses_that_left_no_gap(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    scene.queue->loser_depth = 10;
    held(&scene, IN_EXPORT | IN_SURVIVOR, "both:1", BEFORE);
    held(&scene, IN_EXPORT | IN_SURVIVOR, "survivor:1", AFTER);
    on_disk(&scene, IN_FIRST_COPY, 1, "loser:1", (Mention){.offset = 10, .sent_at = AFTER + 1});
    assert_delivers(&scene, "both:1? survivor:1? loser:1?");
    assert_int_equal(scene.queue->counts.missing, 8);
    docket_free(scene.docket);
}

static void a_gap_has_a_destination_only_if_its_producer_has_one(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    Lane *other = docket_lane(scene.docket, DESTINATION_QUEUE, "invoices");
    other->volume = scene.volume;
    stored(&scene, "a:1", (Mention){.offset = 10, .lane = other});
    damage(&scene, 1, 20);
    stored(&scene, "a:3", (Mention){.offset = 40});
    assert_delivers(&scene, "a:1? a:3");
    assert_int_equal(scene.ruling.losses.count, 1);
    FOR_EACH (const Loss, loss, scene.ruling.losses)
        assert_null(loss->lane);
    assert_int_equal(scene.ruling.missing_elsewhere, 1);
    assert_int_equal(scene.queue->counts.missing + other->counts.missing, 0);
    docket_free(scene.docket);
}

/* One broker of a split-brain that is played out here, so that the true loss is known. */
typedef struct {
    Number queue[3 * MESSAGES], head, tail; /* the numbers of its messages */
    DestinationCounters counters;
    BrokerCounters reading;
    ContainedProcess contender;
} Player;

typedef struct {
    bool consumed, has_add, has_ack, in_memory;
    WallTime sent_at;
} Played;

static const char *id_of(Number number)
{
    return arena_printf(test_arena(), "p%d:1", (int)number);
}

static void read_counters(Player *player, WallTime opened_at)
{
    player->counters.name = "orders";
    player->counters.depth = player->tail - player->head;
    player->reading = (BrokerCounters){.read_at = AFTER + HOUR,
                                       .opened_at = opened_at,
                                       .connectors_stopped = true,
                                       .destinations = {&player->counters, 1},
                                       .has_durables = true};
    player->contender =
        (ContainedProcess){.opened_at = opened_at,
                           .memory = {.began_at = UNKNOWN, .counters = player->reading},
                           .counters = {&player->reading, 1}};
}

/* Gives how many messages there were. */
static Number play_split_brain(Random *random, Player players[SIDES], Played *outcomes)
{
    Number count = (Number)random_below(random, MESSAGES);
    for (Number number = 0; number < count; number++) {
        outcomes[number] = (Played){.has_add = true, .sent_at = BEFORE + number};
        for (Side side = 0; side < SIDES; side++)
            players[side].queue[players[side].tail++] = number;
    }
    size_t appetite[SIDES] = {random_below(random, 3), random_below(random, 3)};
    for (int step = 0; step < 2 * MESSAGES; step++) {
        size_t side = random_below(random, SIDES);
        Player *player = &players[side];
        bool survives = random_below(random, 2);
        if (random_below(random, 4) >= appetite[side]) {
            outcomes[count] = (Played){.has_add = survives, .sent_at = AFTER + step * SECOND};
            player->queue[player->tail++] = count++;
            player->counters.enqueued++;
        } else if (player->head < player->tail) {
            Played *taken = &outcomes[player->queue[player->head++]];
            taken->consumed = true;
            taken->has_ack |= survives;
            player->counters.dequeued++;
        }
    }
    return count;
}

static void the_bounds_hold_and_each_duplicate_is_flagged(void **state)
{
    (void)state;
    Number exact = 0, cleared = 0;
    for (uint64_t seed = 1; seed <= 500; seed++) {
        Random random = {seed};
        Scene scene = scene_new(true);
        Player players[SIDES] = {0};
        Played outcomes[3 * MESSAGES];
        Number count = play_split_brain(&random, players, outcomes), lost = 0;
        for (Side side = 0; side < SIDES; side++) {
            Player *player = &players[side];
            Number end = player->head + (Number)random_below(&random, 2 * MESSAGES);
            for (Number at = player->head; at < player->tail && at < end; at++) {
                Number number = player->queue[at];
                outcomes[number].in_memory = true;
                held(&scene, IN_EXPORT | (side == SIDE_LOSER ? IN_LOSER : IN_SURVIVOR),
                     id_of(number), outcomes[number].sent_at);
            }
            read_counters(player, (side == SIDE_LOSER) == seed % 2 ? SPLIT : BEFORE);
        }
        for (Number number = 0; number < count; number++) {
            const Played *outcome = &outcomes[number];
            Mention add = {.offset = (uint32_t)number + 1, .sent_at = outcome->sent_at};
            if (outcome->has_add)
                on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, id_of(number), add);
            if (outcome->has_ack)
                on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, id_of(number),
                        (Mention){.offset = 999, .kind = MENTION_ACK});
            lost += !outcome->consumed && !outcome->has_add && !outcome->in_memory;
        }
        ContainRecord contained = {.survivor = players[SIDE_SURVIVOR].contender,
                                   .loser = players[SIDE_LOSER].contender};
        scene.docket->exported = true;
        docket_note_counters(scene.docket, &contained, &contained.survivor);
        Ruling ruling = ruling_make(scene.docket);
        assert_true(known(ruling.lost.at_most));
        assert_in_range(lost, ruling.lost.at_least, ruling.lost.at_most);
        exact += lost && ruling.lost.at_least == ruling.lost.at_most;
        FOR_EACH (const Parcel, parcel, ruling.parcels) {
            const Played *outcome = &outcomes[number_parse(parcel->copy->producer + 1, 10)];
            assert_true(parcel->doubtful || !outcome->consumed);
            assert_false(parcel->consumers_unknown);
            cleared += !parcel->doubtful && scene.queue->has_acks;
        }
        docket_free(scene.docket);
    }
    assert_true(exact > 10 && cleared > 1000);
}

/* The loser died unseen, and every ack that it wrote was overwritten. */
static void each_duplicate_of_a_dead_broker_is_listed(void **state)
{
    (void)state;
    Number without_evidence = 0, cleared = 0;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Random random = {seed};
        Scene scene = scene_new(true);
        Player players[SIDES] = {0}, *survivor = &players[SIDE_SURVIVOR];
        Played outcomes[3 * MESSAGES];
        Number count = play_split_brain(&random, players, outcomes);
        for (Number at = survivor->head; at < survivor->tail; at++)
            held(&scene, IN_EXPORT | IN_SURVIVOR, id_of(survivor->queue[at]),
                 outcomes[survivor->queue[at]].sent_at);
        for (Number number = 0; number < count; number++)
            if (outcomes[number].has_add)
                on_disk(
                    &scene, IN_STORE | IN_LATER_COPY, 1, id_of(number),
                    (Mention){.offset = (uint32_t)number + 1, .sent_at = outcomes[number].sent_at});
        read_counters(survivor, BEFORE);
        ContainRecord contained = {
            .survivor = survivor->contender,
            .loser = {.opened_at = SPLIT, .memory.counters.read_at = UNKNOWN}};
        scene.docket->exported = true;
        docket_note_counters(scene.docket, &contained, &contained.survivor);
        Ruling ruling = ruling_make(scene.docket);
        FOR_EACH (const Parcel, parcel, ruling.parcels) {
            bool consumed = outcomes[number_parse(parcel->copy->producer + 1, 10)].consumed;
            assert_true(parcel->doubtful || parcel->consumers_unknown || !consumed);
            without_evidence += consumed && !parcel->doubtful;
            cleared += !parcel->doubtful && !parcel->consumers_unknown;
        }
        docket_free(scene.docket);
    }
    assert_true(without_evidence > 100 && cleared > 100);
}

static bool is_bounded(const char *loser_id, WallTime loser_opened_at)
{
    Scene scene = scene_new(true);
    Player survivor = {0}, loser = {0};
    read_counters(&survivor, BEFORE);
    read_counters(&loser, loser_opened_at);
    loser.reading.broker_id = loser.contender.memory.counters.broker_id = loser_id;
    ContainRecord contained = {
        .survivor = survivor.contender, .loser = loser.contender, .overlap_began_at = SPLIT};
    docket_note_counters(scene.docket, &contained, &contained.survivor);
    bool bounded = known(ruling_make(scene.docket).lost.at_most);
    docket_free(scene.docket);
    return bounded;
}

static void the_counters_of_a_quick_restart_bound_nothing(void **state)
{
    (void)state;
    assert_true(is_bounded("ID:host-1-2-0:1", SPLIT));
    assert_false(is_bounded("ID:host-1-2-0:2", SPLIT + SECOND));
    assert_true(is_bounded("ID:host-1-2-0:2", SPLIT - MINUTE));
}

static void a_transaction_beside_a_gap_may_be_partial(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    Deal *deals[4];
    for (uint32_t i = 0; i < 8; i++) {
        Deal *sent_in = deals[i / 2] = deal(&scene, arena_printf(test_arena(), "TX:c:%u", i / 2),
                                            ENDING_COMMITTED, i * 10 + 15);
        Mention add = {
            .offset = i * 10 + 1, .deal = sent_in, .sent_in = sent_in, .sent_at = AFTER + i};
        if (i != 4)
            stored(&scene, arena_printf(test_arena(), "c:1:1:%u", i + 1), add);
    }
    scene.ruling = ruling_make(scene.docket);
    assert_string_equal(deal_note(deals[2])->key, "maybe-partial");
    assert_null(deal_note(deals[0]));
    assert_null(deal_note(deals[3]));
    docket_free(scene.docket);
}

/* Witnesses */

static void a_browsed_message_is_left_out_only_if_a_broker_consumed_it(void **state)
{
    (void)state;
    for (Number dequeued = 0; dequeued <= 1; dequeued++) {
        Scene scene = scene_new(true);
        held(&scene, IN_FRESH, "a:1", BEFORE);
        on_disk(&scene, IN_STORE | IN_LAST_COPY, 1, "a:1",
                (Mention){.offset = 10, .kind = MENTION_ACK});
        scene.queue->counted[SIDE_SURVIVOR].dequeued_since = dequeued;
        scene.queue->counted[SIDE_LOSER].consumed = NO;
        assert_delivers(&scene, "");
        Strings shortfalls = {0};
        compare_with_survivor(test_arena(), scene.docket, &shortfalls);
        assert_int_equal(shortfalls.count, !dequeued);
        docket_free(scene.docket);
    }
}

static void a_scan_that_finds_more_is_a_shortfall(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:1", (Mention){.offset = 10});
    assert_delivers(&scene, "a:1");
    for (Number pending = 0; pending <= 2; pending++)
        for (int exact = 0; exact <= 1; exact++) {
            Tenant tenant = {TENANT_QUEUE, "queue://orders", .pending = pending};
            StoreScan scan = {.path = "/store", .tenants = {&tenant, 1}};
            Strings shortfalls = {0};
            compare_with_scan(test_arena(), scene.docket, scene.volume, &scan, exact, &shortfalls);
            assert_int_equal(shortfalls.count, pending > 1 || (exact && pending < 1));
        }
    docket_free(scene.docket);
}

static void any_id_comes_back_whole_and_stays_text_in_a_report(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        static const char *const ENDS[] = {
            "", ":7", ":007", ":-1", ":", ":0", ":99999999999999999999"};
        Random random = {seed};
        Scene scene = scene_new(true);
        Arena *arena = scene.docket->arena;
        scene.queue = docket_lane(scene.docket, DESTINATION_QUEUE, random_text(&random, arena, 6));
        const char *id = arena_printf(arena, "%s%s", random_text(&random, arena, 6),
                                      ENDS[seed % COUNT_OF(ENDS)]);
        held(&scene, IN_EXPORT, id, AFTER);
        assert_delivers(&scene, arena_printf(arena, "%s?", id));

        RepairReport report = {"prod", .docket = scene.docket, .ruling = &scene.ruling};
        cJSON *json =
            json_parse(json_span(buf_finish((Buf[]){repair_report_json(&report)}, arena)));
        assert_int_equal(cJSON_GetArraySize(json_get(json, "resent")), 1);
        cJSON_Delete(json);
        for (const char *at = buf_finish((Buf[]){repair_report_markdown(&report)}, arena); *at;
             at++)
            assert_true(*at == '\n' || (unsigned char)*at >= ' ');
        docket_free(scene.docket);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delivers_what_the_rule_says_once_and_in_each_producers_order),
        cmocka_unit_test(a_rescued_message_goes_in_by_its_time_and_the_rest_keep_their_order),
        cmocka_unit_test(a_message_that_is_added_again_outlives_its_ack),
        cmocka_unit_test(one_brokers_ack_spares_what_the_other_added_again),
        cmocka_unit_test(a_compactions_copy_of_an_ack_spares_a_later_add),
        cmocka_unit_test(deleting_a_queue_spares_what_only_the_other_broker_had),
        cmocka_unit_test(an_exported_message_outlives_a_deletion_unless_a_whole_browse_lacks_it),
        cmocka_unit_test(nothing_is_in_doubt_on_a_queue_that_nobody_consumed_from),
        cmocka_unit_test(interleaved_transactions_end_each_in_its_own_way),
        cmocka_unit_test(one_message_in_memory_proves_a_lost_commit),
        cmocka_unit_test(a_transaction_with_no_end_is_delivered_only_if_damage_may_hide_its_commit),
        cmocka_unit_test(two_complete_exports_disprove_a_commit),
        cmocka_unit_test(an_uncommitted_ack_hides_a_message_from_the_browse_and_loses_nothing),
        cmocka_unit_test(prepared_xa_stays_prepared),
        cmocka_unit_test(a_topics_message_goes_to_the_subscriptions_that_lack_it),
        cmocka_unit_test(a_subscription_whose_record_was_overwritten_is_made_anew),
        cmocka_unit_test(a_subscription_that_both_brokers_had_may_be_older_than_its_record),
        cmocka_unit_test(gaps_count_as_losses_only_across_damage),
        cmocka_unit_test(the_losers_depth_shows_losses_that_left_no_gap),
        cmocka_unit_test(a_gap_has_a_destination_only_if_its_producer_has_one),
        cmocka_unit_test(the_bounds_hold_and_each_duplicate_is_flagged),
        cmocka_unit_test(each_duplicate_of_a_dead_broker_is_listed),
        cmocka_unit_test(the_counters_of_a_quick_restart_bound_nothing),
        cmocka_unit_test(a_transaction_beside_a_gap_may_be_partial),
        cmocka_unit_test(a_browsed_message_is_left_out_only_if_a_broker_consumed_it),
        cmocka_unit_test(a_scan_that_finds_more_is_a_shortfall),
        cmocka_unit_test(any_id_comes_back_whole_and_stays_text_in_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
