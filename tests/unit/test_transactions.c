#include "actions/clients/transaction_manager.h"
#include "probes/base/str.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/loose.h"
#include "tests/unit/unit.h"

#define BYTES(text)                                     \
    {                                                   \
        (const unsigned char *)(text), sizeof(text) - 1 \
    }

static ByteSpan random_part(Random *random)
{
    size_t length = random_below(random, 65);
    unsigned char *bytes = arena_alloc(test_arena(), length + 1, 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (unsigned char)random_next(random);
    return (ByteSpan){bytes, length};
}

static Xid random_xid(Random *random)
{
    Xid xid = {.format = (int32_t)random_next(random)};
    xid.global = random_part(random);
    xid.branch = random_part(random);
    return xid;
}

static void assert_same_xid(const Xid *a, const Xid *b)
{
    assert_int_equal(a->format, b->format);
    assert_int_equal(a->global.length, b->global.length);
    assert_int_equal(a->branch.length, b->branch.length);
    assert_memory_equal(a->global.data, b->global.data, a->global.length);
    assert_memory_equal(a->branch.data, b->branch.data, a->branch.length);
}

static void an_xid_comes_back_from_its_text(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 500; seed++) {
        Random random = {seed};
        Xid xid = random_xid(&random), parsed;
        const char *text = xid_text(test_arena(), &xid);
        assert_true(xid_parse(test_arena(), text, &parsed));
        assert_same_xid(&xid, &parsed);
        assert_false(xid_parse(
            test_arena(), arena_strndup(test_arena(), text, random_below(&random, strlen(text))),
            &parsed));
    }
    Xid local = {XID_LOCAL_FORMAT, BYTES("ID:host-1-2-3:4"), BYTES("17")}, parsed;
    assert_string_equal(xid_text(test_arena(), &local), "TX:ID:host-1-2-3:4:17");
    assert_true(xid_parse(test_arena(), "TX:ID:host-1-2-3:4:17", &parsed));
    assert_same_xid(&local, &parsed);
}

/* test_client_actions.py compares these with what ActiveMQ's own class writes. */
static void the_broker_writes_bytes_without_padding_and_with_their_sign(void **state)
{
    (void)state;
    Xid plain = {7, BYTES("\x01\xff"), BYTES("b")};
    assert_string_equal(xid_broker_text(test_arena(), &plain),
                        "XID:[7,globalId=1ffffffff,branchId=62]");
    Xid jboss = {
        131077,
        BYTES("\0\0\0\0\0\0\0\0\0\0\xff\xff\x7f\0\0\x01\xff\xff\xff\xfe\0\0\0\x10\0\0\0\x0bnode"),
        BYTES("b")};
    assert_string_equal(xid_broker_text(test_arena(), &jboss),
                        "XID:[131077,globalId=0:ffff7f000001:-2:10:b,branchId=62]");
}

static void a_list_of_xids_is_read_whole_or_not_at_all(void **state)
{
    (void)state;
    Random random = {1};
    Xid sent[3];
    Buf array = {0};
    loose_add_flag(&array, true);
    loose_add_integer(&array, COUNT_OF(sent), 2);
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        sent[i] = random_xid(&random);
        loose_add_type(&array, TYPE_XA_TRANSACTION_ID);
        loose_add_integer(&array, sent[i].format, 4);
        loose_add_bytes(&array, sent[i].global);
        loose_add_bytes(&array, sent[i].branch);
    }
    Xids read;
    ByteSpan bytes = bytes_of(&array);
    for (size_t length = 0; length < bytes.length; length++)
        assert_false(codec_read_xids(test_arena(), (ByteSpan){bytes.data, length}, &read));
    assert_true(codec_read_xids(test_arena(), bytes, &read));
    assert_int_equal(read.count, COUNT_OF(sent));
    for (size_t i = 0; i < COUNT_OF(sent); i++)
        assert_same_xid(&sent[i], &read.items[i]);
    buf_free(&array);
}

static void a_manager_is_suspected_unless_every_connection_is_accounted_for(void **state)
{
    (void)state;
    static const char *WORKER = "ID:app-7-41234-1772442760000-3:1";
    static const struct {
        const char *client_id, *connection_id, *protocol;
        Number transactions;
        bool workers_known;
        const char *sign;
    } CASES[] = {
        {"ID:app-7-41234-1772442760000-2:9", NULL, "openwire", 0, true, "still connected"},
        {"billing", "ID:app-7-41234-1772442760000-5:2", "openwire", 0, true, "client billing"},
        {"billing", "ID:app-7-41234-1772442760001-3:1", "openwire", 1, true, NULL},
        {"ID:app-7-41235-1772442760000-3:1", NULL, "openwire", 1, true, NULL},
        {"billing", NULL, "openwire", 1, true, "unfinished transactions of client billing"},
        {"billing", NULL, NULL, UNKNOWN, true, "unfinished transactions"},
        {"billing", NULL, "openwire", 0, true, NULL},
        {"billing", "ID:app-7-41234-1772442760000-5:2", "stomp", 1, true, NULL},
        {"billing", "ID:app-7-41234-1772442760001-3:1", "openwire", 1, false, "unfinished"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ClientConnection connection = {{CASES[i].client_id, .protocol = CASES[i].protocol},
                                       .transactions = CASES[i].transactions};
        ConnectionId id = {CASES[i].client_id, CASES[i].connection_id};
        Clients clients = {.connections = {&connection, .count = 1}};
        Connections all = {&clients, {&id, .count = id.connection_id != NULL}};
        const char *sign = transaction_manager_sign(
            test_arena(), &all, (Strings){&WORKER, .count = CASES[i].workers_known});
        if (CASES[i].sign)
            assert_contains(sign, CASES[i].sign);
        else
            assert_null(sign);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_xid_comes_back_from_its_text),
        cmocka_unit_test(the_broker_writes_bytes_without_padding_and_with_their_sign),
        cmocka_unit_test(a_list_of_xids_is_read_whole_or_not_at_all),
        cmocka_unit_test(a_manager_is_suspected_unless_every_connection_is_accounted_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
