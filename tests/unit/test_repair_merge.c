#include "actions/repair/counters.h"
#include "actions/repair/cross_check.h"
#include "actions/repair/markdown.h"
#include "actions/repair/merge.h"
#include "probes/base/json.h"
#include "tests/unit/unit.h"

enum { SPLIT = 10 * HOUR, BEFORE = HOUR, AFTER = SPLIT + SECOND };

/* One store of three files, each seen by every source. */
typedef struct {
    RecordIndex *index;
    RepairStore *store;
    RepairDestination *queue, *topic;
    MergeResult merge;
} Scene;

static Scene scene_new(bool contested)
{
    Scene scene = {.index = record_index_new()};
    scene.index->contested = contested;
    scene.index->split_at = contested ? SPLIT : UNKNOWN;
    scene.store = record_index_store(scene.index, ".");
    scene.queue = record_index_destination(scene.index, DESTINATION_QUEUE, "orders");
    scene.topic = record_index_destination(scene.index, DESTINATION_TOPIC, "prices");
    scene.queue->store = scene.topic->store = scene.store;
    return scene;
}

static void on_disk(Scene *scene, unsigned found_in, uint32_t file, const char *id, MessageRef ref)
{
    RepairSource source = {.file.id = file, .store = scene->store, .found_in = found_in};
    ref.source = record_index_add_source(scene->index, source);
    ref.destination = ref.destination ? ref.destination : scene->queue;
    ref.sent_at = ref.sent_at ? ref.sent_at : BEFORE;
    record_index_add_ref(scene->index, id, ref);
}

static void stored(Scene *scene, const char *id, MessageRef ref)
{
    on_disk(scene, IN_STORE, 1, id, ref);
}

static void held(Scene *scene, unsigned found_in, const char *id, WallTime sent_at)
{
    const RepairSource *source =
        record_index_add_source(scene->index, (RepairSource){.found_in = found_in});
    record_index_add_ref(scene->index, id,
                         (MessageRef){.destination = scene->queue,
                                      .source = source,
                                      .sent_at = sent_at,
                                      .kind = REF_IN_MEMORY});
}

static void damage(Scene *scene, uint32_t file, uint32_t offset)
{
    record_index_add_gap(
        scene->index, scene->store,
        (JournalGap){GAP_DAMAGE, journal_pos(file, offset), 5, "torn", IN_STORE, false});
}

static RepairTransaction *tx(Scene *scene, const char *name, TransactionOutcome outcome,
                             uint32_t offset)
{
    RepairTransaction *made = record_index_transaction(scene->index, name);
    transaction_set_outcome(made, outcome, scene->store, journal_pos(1, offset));
    return made;
}

static RepairDurable *durable(Scene *scene, const char *key, uint32_t offset)
{
    RepairDurable *made = record_index_durable(scene->index, scene->topic, key);
    if (offset)
        *ARRAY_PUSH(scene->index->arena, made->subscribed) = journal_pos(1, offset);
    return made;
}

/* The ids in their new order, each with `?` if it is in doubt and `>KEY` for each taker. */
static void assert_delivers(Scene *scene, const char *expected)
{
    scene->merge = merge_sources(scene->index);
    Buf text = {0};
    FOR_EACH (const KeptMessage, message, scene->merge.messages) {
        buf_printf(&text, "%s%s%s", text.length ? " " : "", ref_id(test_arena(), message->ref),
                   message->maybe_duplicate ? "?" : "");
        FOR_EACH (RepairDurable *const, taker, message->pending_for)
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
            on_disk(scene, DISKS[i], 1, id, (MessageRef){.offset = offset, .sent_at = sent_at});
        if (has_ack)
            on_disk(scene, DISKS[i], 1, id,
                    (MessageRef){.kind = REF_ACK,
                                 .offset = offset + 1 + (uint32_t)random_below(random, 999)});
        exists |= has_add;
        acked |= has_ack;
    }
    bool survivor = !random_below(random, 3), loser = !random_below(random, 3),
         fresh = !random_below(random, 3);
    if (survivor)
        held(scene, IN_EXPORT | IN_SURVIVOR_EXPORT, id, sent_at);
    if (loser)
        held(scene, IN_EXPORT, id, sent_at);
    if (fresh)
        held(scene, IN_BROWSE, id, sent_at);
    bool complete = !scene->queue->partial_in;
    return (exists || survivor || loser || fresh) && !acked && !(survivor && complete && !fresh);
}

static void check_order(KeptMessages messages)
{
    Number last[PRODUCERS] = {0};
    FOR_EACH (const KeptMessage, message, messages) {
        Number *before = &last[message->ref->producer[0] - 'a'];
        assert_true(message->ref->sequence > *before);
        *before = message->ref->sequence;
    }
}

static void delivers_what_the_rule_says_once_and_in_each_producers_order(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Random random = {seed};
        Scene scene = scene_new(true);
        scene.index->browsed = true;
        scene.queue->partial_in = seed % 2 ? IN_BROWSE : 0;
        bool owed[MESSAGES + 1];
        for (uint32_t number = 1; number <= MESSAGES; number++) {
            const char *id = arena_printf(scene.index->arena, "%c:%u",
                                          (int)('a' + random_below(&random, PRODUCERS)), number);
            owed[number] = scatter(&scene, &random, id, number * 10);
        }
        MergeResult merge = merge_sources(scene.index);
        FOR_EACH (const KeptMessage, message, merge.messages) {
            assert_true(owed[message->ref->sequence]);
            owed[message->ref->sequence] = false;
        }
        for (size_t number = 1; number <= MESSAGES; number++)
            assert_false(owed[number]);
        assert_int_equal(messages_to_deliver(scene.queue), merge.messages.count);
        check_order(merge.messages);
        record_index_free(scene.index);
    }
}

static void a_rescued_message_goes_in_by_its_time_and_the_rest_keep_their_order(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:2", (MessageRef){.offset = 10, .sent_at = 500});
    stored(&scene, "a:1", (MessageRef){.offset = 20, .sent_at = 100});
    stored(&scene, "b:1", (MessageRef){.offset = 30, .sent_at = 900});
    held(&scene, IN_BROWSE, "c:1", 700);
    assert_delivers(&scene, "a:2 a:1 c:1 b:1");
    record_index_free(scene.index);
}

static void a_message_that_is_added_again_outlives_its_ack(void **state)
{
    (void)state;
    for (int contested = 0; contested <= 1; contested++) {
        Scene scene = scene_new(contested);
        for (int i = 1; i <= 3; i++) {
            const char *id = arena_printf(test_arena(), "a:%d", i);
            stored(&scene, id, (MessageRef){.offset = 10, .broker_sequence = 1});
            stored(&scene, id, (MessageRef){.offset = 20, .kind = REF_ACK, .broker_sequence = 1});
        }
        /* A broker numbers from 1 again when it starts. */
        stored(&scene, "a:2",
               (MessageRef){.offset = 30, .sent_at = BEFORE + 1, .broker_sequence = 1});
        stored(&scene, "a:3",
               (MessageRef){.offset = 30, .sent_at = BEFORE + 1, .broker_sequence = 2});
        stored(&scene, "a:3", (MessageRef){.offset = 40, .kind = REF_ACK, .broker_sequence = 2});
        assert_delivers(&scene, contested ? "a:2?" : "a:2");
        FOR_EACH (const KeptMessage, message, scene.merge.messages)
            assert_int_equal(message->ref->offset, 30);
        record_index_free(scene.index);
    }
}

static void one_brokers_ack_spares_what_the_other_added_again(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    stored(&scene, "a:1", (MessageRef){.offset = 10, .broker_sequence = 1});
    stored(&scene, "a:1", (MessageRef){.offset = 20, .sent_at = AFTER, .broker_sequence = 7});
    stored(&scene, "a:1", (MessageRef){.offset = 30, .kind = REF_ACK, .broker_sequence = 1});
    assert_delivers(&scene, "a:1?");
    FOR_EACH (const KeptMessage, message, scene.merge.messages)
        assert_int_equal(message->ref->offset, 20);
    record_index_free(scene.index);
}

static void a_compactions_copy_of_an_ack_spares_a_later_add(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:1", (MessageRef){.offset = 10});
    stored(&scene, "a:1", (MessageRef){.offset = 20, .kind = REF_ACK});
    stored(&scene, "a:1", (MessageRef){.offset = 30, .sent_at = BEFORE + 1});
    RepairSource copies = {.file.id = 2, .store = scene.store, .found_in = IN_STORE, .rewrites = 1};
    record_index_add_ref(scene.index, "a:1",
                         (MessageRef){.destination = scene.queue,
                                      .source = record_index_add_source(scene.index, copies),
                                      .kind = REF_ACK,
                                      .copied = true});
    assert_delivers(&scene, "a:1");
    record_index_free(scene.index);
}

static void deleting_a_queue_spares_what_only_the_other_broker_had(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    stored(&scene, "old:1", (MessageRef){.offset = 10});
    on_disk(&scene, IN_FIRST_COPY, 1, "loser:1", (MessageRef){.offset = 20, .sent_at = AFTER});
    stored(&scene, "survivor:1", (MessageRef){.offset = 30, .sent_at = AFTER});
    scene.queue->removed = journal_pos(1, 40);
    assert_delivers(&scene, "loser:1?");
    record_index_free(scene.index);
}

static void an_exported_message_outlives_a_deletion_unless_a_whole_browse_lacks_it(void **state)
{
    (void)state;
    for (int partial = 0; partial <= 1; partial++) {
        Scene scene = scene_new(true);
        scene.index->exported = scene.index->browsed = true;
        scene.queue->listed_in = IN_EXPORT | IN_BROWSE;
        scene.queue->partial_in = partial ? IN_BROWSE : 0;
        stored(&scene, "a:1", (MessageRef){.offset = 10});
        stored(&scene, "a:2", (MessageRef){.offset = 20});
        held(&scene, IN_EXPORT | IN_SURVIVOR_EXPORT, "a:1", BEFORE);
        held(&scene, IN_EXPORT, "a:2", BEFORE);
        scene.queue->removed = journal_pos(1, 40);
        assert_delivers(&scene, partial ? "a:1? a:2?" : "");
        record_index_free(scene.index);
    }
}

static void nothing_is_in_doubt_on_a_queue_that_nobody_consumed_from(void **state)
{
    (void)state;
    for (int consumed = 0; consumed <= 1; consumed++) {
        Scene scene = scene_new(true);
        scene.index->exported = scene.index->browsed = true;
        scene.queue->listed_in = IN_EXPORT | IN_BROWSE;
        scene.queue->counted[SIDE_SURVIVOR].consumed = NO;
        scene.queue->counted[SIDE_LOSER].consumed = tristate(consumed);
        on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, "a:1", (MessageRef){.offset = 10});
        stored(&scene, "a:2", (MessageRef){.offset = 20});
        held(&scene, IN_BROWSE, "a:1", BEFORE);
        held(&scene, IN_BROWSE, "a:2", BEFORE);
        assert_delivers(&scene, consumed ? "a:1? a:2" : "a:1 a:2");
        record_index_free(scene.index);
    }
}

/* Transactions */

static void interleaved_transactions_end_each_in_its_own_way(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    RepairTransaction *late = tx(&scene, "late", TX_COMMITTED, 90),
                      *early = tx(&scene, "early", TX_COMMITTED, 80);
    RepairTransaction *undone = tx(&scene, "undone", TX_ROLLED_BACK, 85),
                      *open = tx(&scene, "open", TX_OUTCOME_UNKNOWN, 0);
    stored(&scene, "x:1", (MessageRef){.offset = 1});
    stored(&scene, "x:2", (MessageRef){.offset = 2});
    stored(&scene, "a:1", (MessageRef){.offset = 10, .tx = late});
    stored(&scene, "b:1", (MessageRef){.offset = 20, .tx = early});
    stored(&scene, "c:1", (MessageRef){.offset = 30, .tx = undone});
    stored(&scene, "d:1", (MessageRef){.offset = 40, .tx = open});
    stored(&scene, "a:2", (MessageRef){.offset = 50, .tx = late});
    stored(&scene, "x:1", (MessageRef){.offset = 60, .tx = undone, .kind = REF_ACK});
    stored(&scene, "x:2", (MessageRef){.offset = 70, .tx = early, .kind = REF_ACK});
    assert_delivers(&scene, "x:1 b:1 a:1 a:2");
    assert_int_equal(scene.queue->counts.uncommitted, 2);
    record_index_free(scene.index);
}

static void one_message_in_memory_proves_a_lost_commit(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    RepairTransaction *proved = tx(&scene, "proved", TX_OUTCOME_UNKNOWN, 0);
    stored(&scene, "x:1", (MessageRef){.offset = 1});
    stored(&scene, "a:1", (MessageRef){.offset = 10, .tx = proved});
    stored(&scene, "a:2", (MessageRef){.offset = 20, .tx = proved});
    stored(&scene, "x:1", (MessageRef){.offset = 30, .tx = proved, .kind = REF_ACK});
    held(&scene, IN_EXPORT, "a:2", BEFORE);
    assert_delivers(&scene, "a:1? a:2?");
    assert_false(proved->may_have_committed);
    record_index_free(scene.index);
}

static void a_transaction_with_no_end_is_delivered_only_if_damage_may_hide_its_commit(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    RepairTransaction *cleaned = tx(&scene, "its rollback was cleaned up", TX_OUTCOME_UNKNOWN, 0);
    RepairTransaction *torn = tx(&scene, "torn", TX_OUTCOME_UNKNOWN, 0),
                      *open = tx(&scene, "open", TX_OUTCOME_UNKNOWN, 0);
    stored(&scene, "a:1", (MessageRef){.offset = 10, .tx = cleaned});
    on_disk(&scene, IN_STORE, 3, "b:1", (MessageRef){.offset = 10, .tx = torn});
    damage(&scene, 3, 20);
    on_disk(&scene, IN_STORE, 3, "c:1", (MessageRef){.offset = 30, .tx = open});
    assert_delivers(&scene, "b:1?");
    assert_string_equal(transaction_note(torn)->key, "unconfirmed");
    record_index_free(scene.index);
}

static void two_complete_exports_disprove_a_commit(void **state)
{
    (void)state;
    for (int complete = 0; complete <= 1; complete++) {
        Scene scene = scene_new(true);
        scene.index->exported = true;
        scene.queue->partial_in = complete ? 0 : IN_EXPORT;
        on_disk(&scene, IN_FIRST_COPY, 1, "a:1",
                (MessageRef){.offset = 10, .tx = tx(&scene, "open", TX_OUTCOME_UNKNOWN, 0)});
        damage(&scene, 1, 20);
        assert_delivers(&scene, complete ? "" : "a:1?");
        record_index_free(scene.index);
    }
}

static void an_uncommitted_ack_hides_a_message_from_the_browse_and_loses_nothing(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    scene.index->browsed = true;
    held(&scene, IN_EXPORT | IN_SURVIVOR_EXPORT, "a:1", BEFORE);
    held(&scene, IN_EXPORT | IN_SURVIVOR_EXPORT, "a:2", BEFORE);
    stored(&scene, "a:2",
           (MessageRef){
               .offset = 10, .kind = REF_ACK, .tx = tx(&scene, "undone", TX_ROLLED_BACK, 20)});
    assert_delivers(&scene, "a:2?");
    record_index_free(scene.index);
}

static void prepared_xa_stays_prepared(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    RepairTransaction *xa = tx(&scene, "xa", TX_PREPARED, 40),
                      *local = tx(&scene, "local", TX_PREPARED, 60);
    xa->prepare = (ByteSpan){(const unsigned char *)"record", 6};
    stored(&scene, "x:1", (MessageRef){.offset = 1});
    stored(&scene, "a:1", (MessageRef){.offset = 10, .tx = xa});
    on_disk(&scene, IN_LAST_COPY, 1, "a:1", (MessageRef){.offset = 10, .tx = xa});
    stored(&scene, "x:1", (MessageRef){.offset = 20, .tx = xa, .kind = REF_ACK});
    stored(&scene, "b:1", (MessageRef){.offset = 50, .tx = local});
    assert_delivers(&scene, "x:1");
    assert_int_equal(scene.merge.prepared.count, 2);
    record_index_free(scene.index);
}

/* Topics */

static void a_topics_message_goes_to_the_subscriptions_that_lack_it(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    RepairDurable *first = durable(&scene, "first", 1), *gone = durable(&scene, "gone", 2);
    durable(&scene, "second", 25);
    gone->unsubscribed = journal_pos(1, 99);
    for (uint32_t i = 1; i <= 4; i++)
        stored(&scene, arena_printf(test_arena(), "a:%u", i),
               (MessageRef){.destination = scene.topic, .offset = i * 10});
    stored(
        &scene, "a:1",
        (MessageRef){.destination = scene.topic, .offset = 50, .kind = REF_ACK, .durable = first});
    stored(
        &scene, "a:3",
        (MessageRef){.destination = scene.topic, .offset = 60, .kind = REF_ACK, .durable = first});
    assert_delivers(&scene, "a:2>first a:3>second a:4>first>second");
    assert_false(gone->is_kept);
    record_index_free(scene.index);
}

static void a_subscription_whose_record_was_overwritten_is_made_anew(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    scene.index->durables_listed = true;
    durable(&scene, "listed", 0)->listed_in = IN_EXPORT;
    durable(&scene, "removed since", 1)->listed_in = IN_EXPORT | IN_SURVIVOR_EXPORT;
    RepairDurable *acking = durable(&scene, "acking", 0), *ancient = durable(&scene, "ancient", 0);
    stored(&scene, "a:1", (MessageRef){.destination = scene.topic, .offset = 10});
    stored(&scene, "a:1",
           (MessageRef){
               .destination = scene.topic, .offset = 15, .kind = REF_ACK, .durable = ancient});
    damage(&scene, 1, 20);
    stored(&scene, "a:2", (MessageRef){.destination = scene.topic, .offset = 30, .sent_at = AFTER});
    stored(&scene, "a:3", (MessageRef){.destination = scene.topic, .offset = 40, .sent_at = AFTER});
    stored(
        &scene, "a:2",
        (MessageRef){.destination = scene.topic, .offset = 50, .kind = REF_ACK, .durable = acking});
    assert_delivers(&scene, "a:2?>listed a:3?>listed>acking");
    assert_true(acking->recreated);
    record_index_free(scene.index);
}

static void a_subscription_that_both_brokers_had_may_be_older_than_its_record(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    durable(&scene, "both", 40)->exports_listing = 2;
    durable(&scene, "one", 40)->exports_listing = 1;
    stored(&scene, "a:1", (MessageRef){.destination = scene.topic, .offset = 10});
    damage(&scene, 1, 20);
    stored(&scene, "a:2", (MessageRef){.destination = scene.topic, .offset = 30});
    stored(&scene, "a:3", (MessageRef){.destination = scene.topic, .offset = 50});
    assert_delivers(&scene, "a:2?>both a:3?>both>one");
    record_index_free(scene.index);
}

/* Losses and the report */

static void gaps_count_as_losses_only_across_damage(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:5", (MessageRef){.offset = 10});
    stored(&scene, "a:7", (MessageRef){.offset = 20});
    damage(&scene, 1, 30);
    stored(&scene, "a:8", (MessageRef){.offset = 30, .kind = REF_DAMAGED_ADD});
    stored(&scene, "a:12", (MessageRef){.offset = 40});
    on_disk(&scene, IN_STORE, 5, "a:900", (MessageRef){.offset = 10});
    assert_delivers(&scene, "a:5? a:7? a:12 a:900");
    assert_int_equal(scene.queue->counts.lost_known, 1);
    assert_int_equal(scene.queue->counts.lost_estimated, 3);
    record_index_free(scene.index);
}

static void the_losers_depth_shows_losses_that_left_no_gap(void **state)
{
    (void)state;
    Scene scene = scene_new(true);
    scene.queue->loser_depth = 10;
    held(&scene, IN_EXPORT | IN_SURVIVOR_EXPORT, "both:1", BEFORE);
    held(&scene, IN_EXPORT | IN_SURVIVOR_EXPORT, "survivor:1", AFTER);
    on_disk(&scene, IN_FIRST_COPY, 1, "loser:1", (MessageRef){.offset = 10, .sent_at = AFTER + 1});
    assert_delivers(&scene, "both:1? survivor:1? loser:1?");
    assert_int_equal(scene.queue->counts.lost_estimated, 8);
    record_index_free(scene.index);
}

static void a_gap_has_a_destination_only_if_its_producer_has_one(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    RepairDestination *other = record_index_destination(scene.index, DESTINATION_QUEUE, "invoices");
    other->store = scene.store;
    stored(&scene, "a:1", (MessageRef){.offset = 10, .destination = other});
    damage(&scene, 1, 20);
    stored(&scene, "a:3", (MessageRef){.offset = 40});
    assert_delivers(&scene, "a:1? a:3");
    assert_int_equal(scene.merge.losses.count, 1);
    FOR_EACH (const Loss, loss, scene.merge.losses)
        assert_null(loss->destination);
    assert_int_equal(scene.merge.lost_unattributed, 1);
    assert_int_equal(scene.queue->counts.lost_estimated + other->counts.lost_estimated, 0);
    record_index_free(scene.index);
}

/* One broker of a split-brain that is played out here, so that the true loss is known. */
typedef struct {
    Number queue[3 * MESSAGES], head, tail; /* the numbers of its messages */
    DestinationCounters counters;
    BrokerCounters reading;
    ContainedProcess process;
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
    player->process =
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
        for (SplitSide side = 0; side < SIDES; side++)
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
        for (SplitSide side = 0; side < SIDES; side++) {
            Player *player = &players[side];
            Number end = player->head + (Number)random_below(&random, 2 * MESSAGES);
            for (Number at = player->head; at < player->tail && at < end; at++) {
                Number number = player->queue[at];
                outcomes[number].in_memory = true;
                held(&scene,
                     IN_EXPORT | (side == SIDE_LOSER ? IN_LOSER_EXPORT : IN_SURVIVOR_EXPORT),
                     id_of(number), outcomes[number].sent_at);
            }
            read_counters(player, (side == SIDE_LOSER) == seed % 2 ? SPLIT : BEFORE);
        }
        for (Number number = 0; number < count; number++) {
            const Played *outcome = &outcomes[number];
            MessageRef add = {.offset = (uint32_t)number + 1, .sent_at = outcome->sent_at};
            if (outcome->has_add)
                on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, id_of(number), add);
            if (outcome->has_ack)
                on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, id_of(number),
                        (MessageRef){.offset = 999, .kind = REF_ACK});
            lost += !outcome->consumed && !outcome->has_add && !outcome->in_memory;
        }
        ContainRecord contained = {.survivor = players[SIDE_SURVIVOR].process,
                                   .loser = players[SIDE_LOSER].process};
        scene.index->exported = true;
        repair_apply_counters(scene.index, &contained, &contained.survivor);
        MergeResult merge = merge_sources(scene.index);
        assert_true(known(merge.lost.at_most));
        assert_in_range(lost, merge.lost.at_least, merge.lost.at_most);
        exact += lost && merge.lost.at_least == merge.lost.at_most;
        FOR_EACH (const KeptMessage, message, merge.messages) {
            const Played *outcome = &outcomes[number_parse(message->ref->producer + 1, 10)];
            assert_true(message->maybe_duplicate || !outcome->consumed);
            assert_false(message->consumers_unknown);
            cleared += !message->maybe_duplicate && scene.queue->has_acks;
        }
        record_index_free(scene.index);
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
            held(&scene, IN_EXPORT | IN_SURVIVOR_EXPORT, id_of(survivor->queue[at]),
                 outcomes[survivor->queue[at]].sent_at);
        for (Number number = 0; number < count; number++)
            if (outcomes[number].has_add)
                on_disk(&scene, IN_STORE | IN_LATER_COPY, 1, id_of(number),
                        (MessageRef){.offset = (uint32_t)number + 1,
                                     .sent_at = outcomes[number].sent_at});
        read_counters(survivor, BEFORE);
        ContainRecord contained = {
            .survivor = survivor->process,
            .loser = {.opened_at = SPLIT, .memory.counters.read_at = UNKNOWN}};
        scene.index->exported = true;
        repair_apply_counters(scene.index, &contained, &contained.survivor);
        MergeResult merge = merge_sources(scene.index);
        FOR_EACH (const KeptMessage, message, merge.messages) {
            bool consumed = outcomes[number_parse(message->ref->producer + 1, 10)].consumed;
            assert_true(message->maybe_duplicate || message->consumers_unknown || !consumed);
            without_evidence += consumed && !message->maybe_duplicate;
            cleared += !message->maybe_duplicate && !message->consumers_unknown;
        }
        record_index_free(scene.index);
    }
    assert_true(without_evidence > 100 && cleared > 100);
}

static bool is_bounded(const char *loser_id, WallTime loser_opened_at)
{
    Scene scene = scene_new(true);
    Player survivor = {0}, loser = {0};
    read_counters(&survivor, BEFORE);
    read_counters(&loser, loser_opened_at);
    loser.reading.broker_id = loser.process.memory.counters.broker_id = loser_id;
    ContainRecord contained = {
        .survivor = survivor.process, .loser = loser.process, .overlap_began_at = SPLIT};
    repair_apply_counters(scene.index, &contained, &contained.survivor);
    bool bounded = known(merge_sources(scene.index).lost.at_most);
    record_index_free(scene.index);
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
    RepairTransaction *transactions[4];
    for (uint32_t i = 0; i < 8; i++) {
        RepairTransaction *sent_in = transactions[i / 2] =
            tx(&scene, arena_printf(test_arena(), "TX:c:%u", i / 2), TX_COMMITTED, i * 10 + 15);
        MessageRef add = {
            .offset = i * 10 + 1, .tx = sent_in, .sent_in = sent_in, .sent_at = AFTER + i};
        if (i != 4)
            stored(&scene, arena_printf(test_arena(), "c:1:1:%u", i + 1), add);
    }
    scene.merge = merge_sources(scene.index);
    assert_string_equal(transaction_note(transactions[2])->key, "maybe-partial");
    assert_null(transaction_note(transactions[0]));
    assert_null(transaction_note(transactions[3]));
    record_index_free(scene.index);
}

/* Witnesses */

static void a_browsed_message_is_left_out_only_if_a_broker_consumed_it(void **state)
{
    (void)state;
    for (Number dequeued = 0; dequeued <= 1; dequeued++) {
        Scene scene = scene_new(true);
        held(&scene, IN_BROWSE, "a:1", BEFORE);
        on_disk(&scene, IN_STORE | IN_LAST_COPY, 1, "a:1",
                (MessageRef){.offset = 10, .kind = REF_ACK});
        scene.queue->counted[SIDE_SURVIVOR].dequeued_since = dequeued;
        scene.queue->counted[SIDE_LOSER].consumed = NO;
        assert_delivers(&scene, "");
        Strings shortfalls = {0};
        compare_with_survivor(test_arena(), scene.index, &shortfalls);
        assert_int_equal(shortfalls.count, !dequeued);
        record_index_free(scene.index);
    }
}

static void a_scan_that_finds_more_is_a_shortfall(void **state)
{
    (void)state;
    Scene scene = scene_new(false);
    stored(&scene, "a:1", (MessageRef){.offset = 10});
    assert_delivers(&scene, "a:1");
    for (Number pending = 0; pending <= 2; pending++)
        for (int exact = 0; exact <= 1; exact++) {
            ScannedDestination destination = {SCANNED_QUEUE, "queue://orders", .pending = pending};
            StoreScan scan = {.path = "/store", .destinations = {&destination, 1}};
            Strings shortfalls = {0};
            compare_with_scan(test_arena(), scene.index, scene.store, &scan, exact, &shortfalls);
            assert_int_equal(shortfalls.count, pending > 1 || (exact && pending < 1));
        }
    record_index_free(scene.index);
}

static void any_id_comes_back_whole_and_stays_text_in_a_report(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        static const char *const ENDS[] = {
            "", ":7", ":007", ":-1", ":", ":0", ":99999999999999999999"};
        Random random = {seed};
        Scene scene = scene_new(true);
        Arena *arena = scene.index->arena;
        scene.queue = record_index_destination(scene.index, DESTINATION_QUEUE,
                                               random_text(&random, arena, 6));
        const char *id = arena_printf(arena, "%s%s", random_text(&random, arena, 6),
                                      ENDS[seed % COUNT_OF(ENDS)]);
        held(&scene, IN_EXPORT, id, AFTER);
        assert_delivers(&scene, arena_printf(arena, "%s?", id));

        RepairReport report = {"prod", .index = scene.index, .merge = &scene.merge};
        cJSON *json =
            json_parse(json_span(buf_finish((Buf[]){repair_report_json(&report)}, arena)));
        assert_int_equal(cJSON_GetArraySize(json_get(json, "resent")), 1);
        cJSON_Delete(json);
        for (const char *at = buf_finish((Buf[]){repair_report_markdown(&report)}, arena); *at;
             at++)
            assert_true(*at == '\n' || (unsigned char)*at >= ' ');
        record_index_free(scene.index);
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
