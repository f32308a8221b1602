#include "tests/unit/merge_fixture.h"

MergeFixture merge_fixture_new(bool contested)
{
    MergeFixture it = {.index = record_index_new()};
    it.index->contested = contested;
    it.index->split_at = contested ? SPLIT : UNKNOWN;
    it.store = record_index_store(it.index, ".");
    it.queue = record_index_destination(it.index, DESTINATION_QUEUE, "orders");
    it.topic = record_index_destination(it.index, DESTINATION_TOPIC, "prices");
    it.queue->store = it.topic->store = it.store;
    return it;
}

void add_on_disk(MergeFixture *it, unsigned found_in, uint32_t file, const char *id, MessageRef ref)
{
    RepairSource source = {
        .file.id = file, .store = it->store, .found_in = found_in, .last_file = file};
    ref.source = record_index_add_source(it->index, source);
    ref.destination = ref.destination ? ref.destination : it->queue;
    ref.sent_at = ref.sent_at ? ref.sent_at : BEFORE;
    record_index_add_ref(it->index, id, ref);
}

void add_stored(MergeFixture *it, const char *id, MessageRef ref)
{
    add_on_disk(it, IN_STORE, 1, id, ref);
}

void add_in_memory(MergeFixture *it, unsigned found_in, const char *id, WallTime sent_at)
{
    const RepairSource *source =
        record_index_add_source(it->index, (RepairSource){.found_in = found_in});
    record_index_add_ref(
        it->index, id,
        (MessageRef){
            .destination = it->queue, .source = source, .sent_at = sent_at, .kind = REF_IN_MEMORY});
}

void add_damage(MergeFixture *it, uint32_t file, uint32_t offset)
{
    record_index_add_gap(
        it->index, it->store,
        (JournalGap){GAP_DAMAGE, journal_pos(file, offset), 5, "damaged", IN_STORE, false});
}

RepairTransaction *add_transaction(MergeFixture *it, const char *name, TransactionOutcome outcome,
                                   uint32_t offset)
{
    RepairTransaction *made = record_index_transaction(it->index, name);
    transaction_set_outcome(made, outcome, it->store, journal_pos(1, offset));
    return made;
}

RepairDurable *add_durable(MergeFixture *it, const char *key, uint32_t offset)
{
    RepairDurable *made = record_index_durable(it->index, it->topic, key);
    if (offset)
        *ARRAY_PUSH(it->index->arena, made->subscribed) = journal_pos(1, offset);
    return made;
}

void assert_delivers(MergeFixture *it, const char *expected)
{
    it->merge = merge_sources(it->index);
    Buf text = {0};
    FOR_EACH (const KeptMessage, message, it->merge.messages) {
        buf_printf(&text, "%s%s%s", text.length ? " " : "", ref_id(test_arena(), message->ref),
                   message->maybe_duplicate ? "?" : "");
        FOR_EACH (RepairDurable *const, durable, message->pending_for)
            buf_printf(&text, ">%s", (*durable)->key);
    }
    assert_string_equal(buf_finish(&text, test_arena()), expected);
}
