/* The readers, on replies in the shapes that Jolokia 1.7.1 and 2.6.0 give for ActiveMQ 5.17.2. This
 * file stands in for link/http.c. In its JSON, ' is written for ". */
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/broker_stats.h"
#include "probes/jolokia/browse.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/jolokia_write.h"
#include "probes/jolokia/queue_stats.h"
#include "probes/link/http.h"
#include "probes/messages/describe.h"
#include "probes/messages/dlq_groups.h"
#include "probes/messages/preview.h"

/* clang-format off */
#define OK(value) "{'request':{'type':'read'},'value':" value ",'timestamp':1,'status':200}"
#define FAULT(status, type, words) "{'error_type':'" type "','error':'" words "','status':" #status "}"
#define NOT_FOUND(words) FAULT(404, "javax.management.InstanceNotFoundException", words)
#define NO_MATCH NOT_FOUND("No MBean with pattern x found for READ request")
#define DENIED FAULT(403, "java.lang.Exception", "Reading attribute is forbidden")
#define NOT_STARTED_1                                                       \
    "'ERROR: java.lang.IllegalStateException: Broker is not yet started. " \
    "(class javax.management.RuntimeMBeanException)'"
#define NOT_STARTED_2 "{'.error':true,'error':'Broker is not yet started.'}"

#define BROKER(name) "'org.apache.activemq:brokerName=" name ",type=Broker':{'BrokerVersion':'5.17.2'}"
#define FOUND "[" OK("{" BROKER("mq-a") "}") "," OK("[]") "]"
#define ACTIVE(id)                                                                              \
    "[" OK("{'Slave':false,'BrokerId':'" id "','UptimeMillis':5,'StoreLimit':2147483648,"        \
           "'TransportConnectors':{'o':'tcp:\\/\\/h:1'}}") "," OK("{'Name':'42@h','StartTime':9}") \
    "," OK("{'max':-1,'used':7}") "]"
#define STANDBY(failure) \
    "[" OK("{'Slave':true,'BrokerId':" failure ",'TotalEnqueueCount':" failure "}") "," DENIED "," DENIED "]"

#define STATE(id) OK("{'Slave':false,'BrokerId':'" id "','UptimeMillis':5,'StatisticsEnabled':true}")
#define QUEUE(name, depth, in) \
    "'d:destinationName=" name "':{'Name':'" name "','QueueSize':" #depth ",'EnqueueCount':" #in ",'DequeueCount':0}"
#define DURABLE(key, online) \
    "'d:k=" key "':{'ClientId':'c:1','SubscriptionName':'s','Active':" #online ",'PendingQueueSize':7}"
#define STORE "'d:s=1':{'Name':'KahaDBPersistenceAdapter[/k/#210,Index:/k/#210]','Size':9,'Data':'[1, 2, 7]','Transactions':'[]'}"
#define COLLECTOR(name, ms) "'j:name=" name "':{'Name':'" name "','CollectionTime':" #ms "}"
#define LISTS(queues, limit, after)                                                                  \
    "[" STATE("1") "," queues "," OK("{" QUEUE("ActiveMQ.Advisory.Queue.DLQ", 0, 50) "}") ","        \
    OK("{" DURABLE("1", false) "," DURABLE("2", true) "}") "," OK("['c']") "," OK("{" STORE "}") "," \
    NO_MATCH "," OK("{" COLLECTOR("ZGC Pauses", 7) "," COLLECTOR("ZGC Cycles", 900) "}") ","         \
    OK("{'config':{'maxCollectionSize':'" #limit "'}}") "," after "]"
#define QUEUE_COUNT(count) "[" OK("'{\\'count\\':" #count "}'") "]"

#define QUEUE_SIZE(name, bytes) OK("{'Name':'" name "','QueueSize':3,'StoreMessageSize':" #bytes "}")
#define DEAD_LETTER(time, cause, body)                                                               \
    "{'JMSMessageID':'ID:1','JMSTimestamp':'" time "','OriginalDestination':'queue://orders',"  \
    "'LongProperties':{'id':9007199254740993},'PropertiesText':'{a=1, id=9007199254740993}',"   \
    "'StringProperties':{'dlqDeliveryFailureCause':'" cause "'}" body "}"
#define DEAD_LETTERS                                                                               \
    DEAD_LETTER("1970-01-01T01:00:09+01:00", "other", ",'BodyLength':300,'BodyPreview':[0,-1]") "," \
    DEAD_LETTER("1970-01-01T00:00:05.250000000Z", "order 17 failed", ",'Text':'cut \\ud83d'") ","  \
    DEAD_LETTER("1970-01-01T00:00:07Z", "order 2300 failed", "")
/* clang-format on */

static struct {
    const char *const *replies; /* ends with NULL */
    Random *damage;
    const char *accepted; /* the accepted password, or NULL if none is needed */
    Buf sent;             /* the passwords, "-" for none */
    const char *const *answers;
    int questions;
    long status;      /* in place of 200 */
    bool once;        /* of the last request */
    size_t piece;     /* the bytes of a reply that arrive at a time; 0 for a few */
    size_t most_held; /* of any reply */
} agent;

#define REPLY_WITH(...) (agent.replies = (const char *const[]){__VA_ARGS__, NULL})

Http *http_new(const char *url, const TlsFiles *tls, Ssh *tunnel)
{
    (void)url, (void)tls, (void)tunnel;
    return NULL;
}

void http_free(Http *http)
{
    (void)http;
}

bool http_post(Http *http, const HttpRequest *request, HttpReply *reply, Deadline deadline,
               Error *error)
{
    (void)http, (void)deadline;
    buf_printf(&agent.sent, "%s ", request->password ? request->password : "-");
    reply->status = !agent.accepted || str_equal(request->password, agent.accepted) ? 200 : 401;
    if (reply->status == 401)
        return true;
    reply->status = agent.status ? agent.status : reply->status;
    agent.once = request->once;
    if (!*agent.replies)
        return FAIL(error, ERROR_CLOSED, "no more replies");
    Arena *arena = arena_new();
    char *text = arena_strdup(arena, *agent.replies++);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    bool damaged = agent.damage && random_below(agent.damage, 2);
    size_t piece = agent.piece ? agent.piece : 7;
    for (text = damaged ? random_damage(agent.damage, arena, text) : text; *text;) {
        size_t length = strnlen(text, piece);
        buf_add(&reply->body, text, length);
        text += length;
        agent.most_held = MAX(agent.most_held, reply->body.length);
        if (reply->status == 200)
            request->consume(request->context, &reply->body);
    }
    arena_free(arena);
    return true;
}

static char *answer(void *context, const char *prompt, bool secret, const Wakeup *cancel)
{
    (void)context, (void)prompt, (void)secret, (void)cancel;
    agent.questions++;
    return *agent.answers ? xstrdup(*agent.answers++) : NULL;
}

static BrokerConfig configs[PAIR_SIZE];
static BrokerLogin *login;
static Jolokia *agents[PAIR_SIZE];
static void *owner; /* keeps every value that a test reads alive */

static void connect_with(LoginConfig config, Asker asker)
{
    broker_login_free(login);
    configs[0].login = config;
    login = broker_login_new(&configs[0].login, asker);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        configs[i].name = i ? "mq-b" : "mq-a";
        configs[i].jolokia = "unused";
        jolokia_free(agents[i]);
        agents[i] = jolokia_new(&configs[i], login, NULL);
    }
    buf_free(&agent.sent);
}

static int set_up(void **state)
{
    (void)state;
    connect_with((LoginConfig){0}, (Asker){0});
    memset(&agent, 0, sizeof agent);
    shared_release(owner);
    owner = shared_new(1);
    return 0;
}

static const void *kept(const void *value)
{
    shared_keep(owner, value);
    shared_release(value);
    return value;
}

static const BrokerStats *stats_of(size_t broker, const BrokerStats *previous)
{
    return kept(jolokia_read_stats(agents[broker], previous, deadline_in(MINUTE, NULL)));
}

static const Inventory *inventory_after(const Inventory *previous)
{
    return kept(jolokia_read_inventory(agents[0], &(BrokerStats){.mbean = "b"}, DETAIL_FULL,
                                       previous, deadline_in(MINUTE, NULL)));
}

typedef struct {
    ARRAY(Message) messages;
    bool lacks_bodies;
    Error error;
} Browsed;

static bool add_preview(void *context, const cJSON *fields, Error *error)
{
    Browsed *browsed = context;
    Arena *arena = shared_arena(owner);
    JmsMessage message;
    if (!preview_read(arena, fields, &message))
        return FAIL(error, ERROR_MALFORMED, "incomplete");
    *ARRAY_PUSH(arena, browsed->messages) = message_describe(arena, &message, 0, 100);
    return true;
}

static Browsed browse_queue(void)
{
    Browsed browsed = {0};
    Destination queue = {.name = "a_b", .mbean = {"m"}};
    JmxBrowse browse = {&queue, .visit = add_preview, .context = &browsed};
    bool read = jolokia_browse(agents[0], &browse, deadline_in(MINUTE, NULL), &browsed.error);
    assert_int_equal(read, !browsed.error.kind);
    browsed.lacks_bodies = browse.lacks_bodies;
    return browsed;
}

static void an_active_broker_is_discovered_once(void **state)
{
    (void)state;
    REPLY_WITH(FOUND, ACTIVE("1"), ACTIVE("1"), ACTIVE("2"));
    const BrokerStats *first = stats_of(0, NULL), *second = stats_of(0, first);
    assert_true(first->product == PRODUCT_CLASSIC && first->slave == NO && first->store_open);
    assert_string_equal(first->name, "mq-a");
    assert_string_equal(first->transports.items[0], "tcp://h:1");
    assert_true(first->jvm_pid == 42 && first->store_limit == 2147483648 && first->heap_used == 7);
    assert_false(known(first->heap_max) || known(first->connections));
    assert_int_equal(second->active_since, first->reading.answered);

    BrokerStats long_ago = *second;
    long_ago.active_since = 1;
    assert_int_not_equal(stats_of(0, &long_ago)->active_since, 1);
}

static void a_standby_gives_what_it_can(void **state)
{
    (void)state;
    REPLY_WITH(FOUND, STANDBY(NOT_STARTED_1), "[" OK("[]") "]", STANDBY(NOT_STARTED_2),
               "[" OK("['s']") "]");
    const BrokerStats *stats = NULL;
    for (int version = 1; version <= 2; version++) {
        stats = stats_of(0, stats);
        assert_true(stats->slave == YES && !stats->broker_id && !stats->active_since);
        assert_false(known(stats->enqueued) || known(stats->heap_used) || known(stats->jvm_pid));
        assert_int_equal(stats->store_open, version == 2);
    }
}

static void other_jvms_are_told_apart(void **state)
{
    (void)state;
    REPLY_WITH("[" NO_MATCH "," OK("['a']") "]", "[" NOT_FOUND("b") "," DENIED "," DENIED "]",
               "[" NO_MATCH "," OK("[]") "]",
               "[" OK("{" BROKER("x") "," BROKER("mq-a") "}") "," OK("[]") "]",
               "[" OK("{" BROKER("x") "," BROKER("mq-a") "}") "," OK("[]") "]", ACTIVE("1"),
               "[" DENIED "," OK("[]") "]");
    assert_int_equal(stats_of(0, NULL)->product, PRODUCT_ARTEMIS);
    const BrokerStats *gone = stats_of(0, &(BrokerStats){.mbean = "b"});
    assert_true(gone->product == PRODUCT_NONE && !gone->reading.error.kind &&
                gone->slave == TRI_UNKNOWN);
    assert_contains(stats_of(1, NULL)->reading.error.text, "several brokers (x, mq-a)");
    assert_string_equal(stats_of(0, NULL)->name, "mq-a");
    assert_int_equal(stats_of(0, NULL)->reading.error.kind, ERROR_FORBIDDEN);
}

static void lists_are_sorted_and_trends_follow_the_name(void **state)
{
    (void)state;
    REPLY_WITH(LISTS(OK("{" QUEUE("z", 5, 10) "," QUEUE("DLQ.a", 1, 1) "}"), 0, STATE("1")),
               QUEUE_COUNT(2),
               LISTS(OK("{" QUEUE("new", 0, 100) "," QUEUE("z", 3005, 4010) "}"), 0, STATE("1")),
               LISTS(OK("{" QUEUE("z", 5, 10) "}"), 0, STATE("1")));
    Inventory first = *inventory_after(NULL);
    const Destination *rows = first.destinations.items;
    assert_true(first.destinations.count == 3 && !first.caveat && first.hidden_queues == 0);
    assert_true(rows[0].dlq_name && !rows[1].dlq_name && !rows[2].dlq_name && rows[2].advisory);
    assert_true(rows[1].depth == 5 && !known(rows[2].depth) && isnan(trend_latest(first.in)));
    assert_true(first.subscriptions.count == 1 && first.subscriptions.items[0].online == YES);
    assert_string_equal(first.stores.items[0].path, "/k/#210");
    assert_int_equal(first.stores.items[0].journal_files, 3);
    assert_true(first.gc_ms == 7 && first.has_transactions && !first.transactions.count);

    first.reading.asked -= 1000 * SECOND;
    const Inventory *second = inventory_after(&first);
    assert_float_equal(trend_latest(second->destinations.items[1].in), 4, 0.05);
    assert_float_equal(trend_latest(second->destinations.items[1].growth), 3, 0.05);
    assert_float_equal(trend_latest(second->in), 4.1, 0.05);

    first.broker_id = "before a restart";
    assert_true(isnan(trend_latest(inventory_after(&first)->destinations.items[0].in)));
}

static const Inventory *brief_after(const Inventory *previous)
{
    return kept(jolokia_read_inventory(agents[0], &(BrokerStats){.mbean = "b", .broker_id = "1"},
                                       DETAIL_BRIEF, previous, deadline_in(MINUTE, NULL)));
}

static void a_brief_read_copies_only_recent_values_of_the_same_queue(void **state)
{
    (void)state;
    const char *two = LISTS(OK("{" QUEUE("new", 0, 1) "," QUEUE("z", 6, 11) "}"), 0, STATE("1"));
    REPLY_WITH(LISTS(OK("{" QUEUE("z", 5, 10) "}"), 0, STATE("1")), QUEUE_COUNT(1), two, two, two,
               two);
    Inventory first = *brief_after(NULL);
    assert_int_equal(first.detail, DETAIL_FULL);
    first.destinations.items[0].expired = first.destinations.items[0].stored_bytes = 9;

    const Inventory *second = brief_after(&first);
    const Destination *rows = second->destinations.items;
    assert_int_equal(second->detail, DETAIL_BRIEF);
    assert_true(rows[1].depth == 6 && rows[1].expired == 9 && rows[1].stored_bytes == 9);
    assert_false(known(rows[0].expired) || known(rows[0].stored_bytes));
    assert_int_equal(brief_after(second)->detail, DETAIL_FULL);

    first.full_read_at -= MINUTE;
    assert_int_equal(brief_after(&first)->detail, DETAIL_FULL);
    first.full_read_at += MINUTE;
    first.broker_id = "before a restart";
    assert_int_equal(brief_after(&first)->detail, DETAIL_FULL);
}

static void a_short_list_never_passes_for_a_whole_one(void **state)
{
    (void)state;
    static const struct {
        const char *reply, *words;
        bool has_queues;
    } CASES[] = {
        {LISTS(NO_MATCH, 0, STATE("2")), "stopped or restarted", false},
        {LISTS(NO_MATCH, 0, NOT_FOUND("b")), "stopped or restarted", false},
        {LISTS(DENIED, 0, STATE("1")), "policy denies the queues", false},
        {LISTS(NOT_FOUND("one queue"), 0, STATE("1")), "could not read the queues", false},
        {LISTS(OK("{'d:a':'{Name=a}'}"), 0, STATE("1")), "left out part of the queues", false},
        {LISTS(OK("{" QUEUE("a", 1, 1) ",'d:b':'[Object limit exceeded]'}"), 0, STATE("1")),
         "left out part of the queues", true},
        {LISTS(OK("{" QUEUE("a", 1, 1) "," QUEUE("b", 1, 1) "," QUEUE("c", 1, 1) "}"), 3,
               STATE("1")),
         "left out part of the queues", true},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        REPLY_WITH(CASES[i].reply);
        const Inventory *inventory = inventory_after(NULL);
        assert_contains(inventory->caveat ? inventory->caveat : inventory->reading.error.text,
                        CASES[i].words);
        assert_int_equal(inventory->has_destinations, CASES[i].has_queues);
    }
    REPLY_WITH(LISTS(NO_MATCH, 0, STATE("1")), QUEUE_COUNT(0));
    const Inventory *empty = inventory_after(NULL);
    assert_true(empty->has_destinations && !empty->caveat);
}

enum { LONG_LIST = 1000 };

/* The queues q0000 to q0999, with `other` among them, in the place of the %s of `lists`. */
static const char *long_list_in(const char *lists, const char *other)
{
    Buf rows = {0};
    for (int i = LONG_LIST - 1; i >= 0; i--)
        buf_printf(
            &rows,
            "%s'd:destinationName=q%04d' : {'Name':'q%04d','QueueSize':%d,'EnqueueCount':1}%s",
            i == LONG_LIST / 2 ? other : "", i, i, i, i ? " ,\n" : "");
    const char *place = strstr(lists, "%s");
    return arena_printf(test_arena(), "%.*s%s%s", (int)(place - lists), lists,
                        buf_finish(&rows, test_arena()), place + 2);
}

static void a_long_list_is_read_as_it_arrives_however_it_is_cut(void **state)
{
    (void)state;
    const char *reply =
        long_list_in(LISTS(OK("{%s}"), 0, STATE("1")),
                     "'d:gone':{'Name':'ERROR: InstanceNotFoundException (class javax.x)'},"
                     "'d:odd':{'Name':'z},\\'\\ud83d','EnqueueCount':1,'Paused':NaN},");
    for (agent.piece = 1; agent.piece < 2 * strlen(reply); agent.piece += 1 + agent.piece) {
        REPLY_WITH(reply, QUEUE_COUNT(1001));
        const Inventory *inventory = inventory_after(NULL);
        const Destination *rows = inventory->destinations.items;
        assert_true(!inventory->caveat && inventory->destinations.count == LONG_LIST + 2);
        for (int i = 0; i < LONG_LIST; i++) {
            assert_string_equal(rows[i].name, arena_printf(test_arena(), "q%04d", i));
            assert_int_equal(rows[i].depth, i);
            assert_string_equal(destination_mbean(test_arena(), &rows[i]),
                                arena_printf(test_arena(), "d:destinationName=q%04d", i));
        }
        assert_string_equal(rows[LONG_LIST].name, "z},\"\ufffd");
        assert_string_equal(destination_mbean(test_arena(), &rows[LONG_LIST]), "d:odd");
        assert_ptr_equal(rows[1].mbean.before, rows[2].mbean.before);
        assert_true(inventory->subscriptions.count == 1 && inventory->stores.count == 1);
        assert_in_range(agent.most_held, 1, 3000 + 2 * agent.piece);
    }
}

static void rows_that_have_arrived_do_not_hide_a_fault(void **state)
{
    (void)state;
    static const struct {
        const char *lists, *other, *words;
        bool has_queues;
    } CASES[] = {
        {LISTS(OK("{%s}"), 0, STATE("2")), "", "stopped or restarted", false},
        {LISTS("{'value':{%s},'status':403}", 0, STATE("1")), "", "policy denies", false},
        {"[" STATE("1") ",{'value':{%s", "", "cut short", false},
        {LISTS(OK("{%s,}"), 0, STATE("1")), "", "is damaged", false},
        {LISTS(OK("{%s}"), 0, STATE("1")), "'d:a' 1,", "is damaged", false},
        {LISTS(OK("{%s}"), 0, STATE("1")), "'d:a':'[Object limit exceeded]',", "left out", true},
        {LISTS(OK("{%s}"), 1000, STATE("1")), "", "left out", true},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        REPLY_WITH(long_list_in(CASES[i].lists, CASES[i].other));
        const Inventory *inventory = inventory_after(NULL);
        assert_contains(inventory->caveat ? inventory->caveat : inventory->reading.error.text,
                        CASES[i].words);
        assert_int_equal(inventory->has_destinations, CASES[i].has_queues);
        assert_int_equal(inventory->destinations.count, CASES[i].has_queues ? LONG_LIST + 1 : 0);
    }
}

static void a_broker_without_statistics_has_no_counts(void **state)
{
    (void)state;
    const char *reply = long_list_in(LISTS(OK("{%s}"), 0, STATE("1")), "");
    const char *on = strstr(reply, "true");
    REPLY_WITH(arena_printf(test_arena(), "%.*sfalse%s", (int)(on - reply), reply, on + 4),
               QUEUE_COUNT(1000));
    const Inventory *inventory = inventory_after(NULL);
    assert_contains(inventory->caveat, "keeps no counts");
    assert_int_equal(inventory->destinations.count, LONG_LIST + 1);
    FOR_EACH (const Destination, row, inventory->destinations)
        assert_false(known(row->depth) || known(row->enqueued));
}

static void a_preview_has_what_jmx_shows(void **state)
{
    (void)state;
    REPLY_WITH("[" QUEUE_SIZE("a_b", 9) "]",
               "[" OK("[" DEAD_LETTERS "]") "," QUEUE_SIZE("a_b", 9) "]");
    const Message *messages = browse_queue().messages.items;
    assert_true(messages[0].sent_at == 9000 && str_equal(messages[0].origin, "queue://orders"));
    assert_int_equal(messages[0].body_length, 2);
    assert_memory_equal(messages[0].body, "\0\xff", 2);
    assert_string_equal(messages[1].body, "cut \ufffd");
    assert_string_equal(messages[1].cause, "order 17 failed");
    assert_null(messages[2].body);
    assert_string_equal(messages[0].headers.items[messages[0].headers.count - 1].value,
                        "9007199254740993");
}

static void a_browse_checks_the_name_and_the_size(void **state)
{
    (void)state;
    REPLY_WITH("[" QUEUE_SIZE("a:b", 9) "]", "[" QUEUE_SIZE("a_b", 90000000) "]",
               "[" OK("{'ID:1':" DEAD_LETTER("", "x", "") "}") "," QUEUE_SIZE("a_b", 9) "]");
    assert_contains(browse_queue().error.text, "now belongs to a:b");
    Browsed large = browse_queue();
    assert_true(large.lacks_bodies && large.messages.count == 1);
}

static void causes_lose_only_what_varies(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"java.lang.Throwable: Message Expired. Expiration:1798", "Message Expired. Expiration:#"},
        {"Delivery[7] exceeds redelivery policy limit:RedeliveryPolicy {a = 1}, cause:api.v2.Bad\n "
         "at x",
         "Delivery[#] exceeds redelivery policy limit: cause:api.v2.Bad"},
        {"no ID:host-41-1:2:1, 0a8f3c1e-dead-beef-abcd-0123456789ab or INV20031 faced",
         "no #, # or INV# faced"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(dlq_normalize_cause(test_arena(), CASES[i][0]), CASES[i][1]);
}

static void damaged_replies_give_an_error_or_whole_rows(void **state)
{
    (void)state;
    Random random = {1};
    agent.damage = &random;
    for (int round = 0; round < 3000; round++) {
        REPLY_WITH(FOUND, ACTIVE("1"));
        const BrokerStats *stats = stats_of(0, NULL);
        assert_true(!stats->reading.error.kind ||
                    (stats->slave == TRI_UNKNOWN && !known(stats->jvm_pid)));
        REPLY_WITH(LISTS(OK("{" QUEUE("a", 1, 1) "," QUEUE("b", 1, 1) "}"), 0, STATE("1")),
                   QUEUE_COUNT(2));
        const Inventory *inventory = inventory_after(NULL);
        assert_true(inventory->has_destinations || inventory->caveat ||
                    inventory->reading.error.kind);
        FOR_EACH (const Destination, row, inventory->destinations)
            assert_true(row->name && row->mbean.before);
        REPLY_WITH("[" QUEUE_SIZE("a_b", 9) "]",
                   "[" OK("[" DEAD_LETTERS "]") "," QUEUE_SIZE("a_b", 9) "]");
        browse_queue();
    }
    agent.damage = NULL;
}

static void a_refused_password_is_sent_once(void **state)
{
    (void)state;
    agent.accepted = "right";
    connect_with((LoginConfig){.user = "u", .password = "wrong"}, (Asker){0});
    for (int poll = 0; poll < 3; poll++)
        assert_contains(stats_of(0, NULL)->reading.error.text, "refused the password of u");
    assert_string_equal(buf_text(&agent.sent), "wrong - - ");

    agent.accepted = "wrong"; /* the other broker may well take it */
    REPLY_WITH(FOUND, ACTIVE("1"));
    assert_int_equal(stats_of(1, NULL)->slave, NO);
}

static void one_answer_serves_both_brokers(void **state)
{
    (void)state;
    agent.accepted = "right";
    agent.answers = (const char *const[]){"wrong", "right", NULL};
    connect_with((LoginConfig){.user = "u", .password = "wrong"}, (Asker){answer, NULL});
    REPLY_WITH(FOUND, ACTIVE("1"), FOUND, ACTIVE("1"));
    assert_true(stats_of(0, NULL)->slave == NO && stats_of(1, NULL)->slave == NO);
    assert_string_equal(buf_text(&agent.sent), "wrong right right wrong right right ");
    assert_int_equal(agent.questions, 2);

    connect_with((LoginConfig){0}, (Asker){answer, NULL});
    for (size_t broker = 0; broker < PAIR_SIZE; broker++)
        assert_contains(stats_of(broker, NULL)->reading.error.text, "needs a login");
    assert_string_equal(buf_text(&agent.sent), "- - ");
    assert_int_equal(agent.questions, 3);
}

static void a_failed_change_says_whether_it_may_have_been_made(void **state)
{
    (void)state;
    static const struct {
        long status;
        const char *argument, *reply;
        ErrorKind kind;
        bool untouched;
    } CASES[] = {
        {200, "a", "[" OK("7") "]", ERROR_NONE, false},
        {200, "a", "[" DENIED "]", ERROR_FORBIDDEN, true},
        {200, "a", DENIED, ERROR_FORBIDDEN, true},
        {403, "a", "<html>", ERROR_FORBIDDEN, true},
        {200, "a", "[" NOT_FOUND("gone") "]", ERROR_FAILED, true},
        {200, "a", "[" FAULT(500, "java.io.IOException", "disk") "]", ERROR_FAILED, false},
        {400, "a", "No such operation", ERROR_FAILED, false},
        {504, "a", "<html>", ERROR_UNCERTAIN, false},
        {200, "a", "[{'status':2", ERROR_UNCERTAIN, false},
        {200, "[null]", "[" OK("7") "]", ERROR_FAILED, true},
        {200, "\"\"", "[" OK("7") "]", ERROR_FAILED, true},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        REPLY_WITH(CASES[i].reply);
        agent.status = CASES[i].status;
        const char *argument = CASES[i].argument;
        JmxChange change = {"m", "remove(java.lang.String)", .arguments = {&argument, 1}};
        JmxResult result;
        Error error = {0};
        bool done = jolokia_change(agents[0], &change, &result, deadline_in(MINUTE, NULL), &error);
        assert_int_equal(error.kind, CASES[i].kind);
        assert_int_equal(result.untouched, CASES[i].untouched);
        assert_int_equal(result.count, done ? 7 : UNKNOWN);
        assert_true(agent.once);
    }
}

static void queue_stats_check_the_name_and_the_broker_id(void **state)
{
    (void)state;
    REPLY_WITH("[" OK("2") "," DENIED "," QUEUE_SIZE("a_b", 9) "," STATE("1") "]",
               "[" QUEUE_SIZE("a:b", 9) "," STATE("1") "]",
               "[" QUEUE_SIZE("a_b", 9) "," STATE("2") "]");
    BrokerStats stats = {.mbean = "b", .broker_id = "1"};
    Destination queue = {.name = "a_b", .mbean = {"m"}};
    Deadline deadline = deadline_in(MINUTE, NULL);
    QueueStats queue_stats;
    Error error;
    assert_true(jolokia_read_queue_stats(agents[0], &stats, &queue, QUEUE_STATS_CURSOR,
                                         &queue_stats, deadline, &error));
    assert_true(queue_stats.depth == 3 && queue_stats.unpaged == 2 &&
                queue_stats.cursor_has_space == TRI_UNKNOWN);
    const char *causes[] = {"now belongs to a:b", "restarted"};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        assert_false(jolokia_read_queue_stats(agents[0], &stats, &queue, QUEUE_STATS_BASIC,
                                              &queue_stats, deadline, &error));
        assert_contains(error.text, causes[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_active_broker_is_discovered_once, set_up),
        cmocka_unit_test_setup(a_standby_gives_what_it_can, set_up),
        cmocka_unit_test_setup(other_jvms_are_told_apart, set_up),
        cmocka_unit_test_setup(lists_are_sorted_and_trends_follow_the_name, set_up),
        cmocka_unit_test_setup(a_brief_read_copies_only_recent_values_of_the_same_queue, set_up),
        cmocka_unit_test_setup(a_short_list_never_passes_for_a_whole_one, set_up),
        cmocka_unit_test_setup(a_long_list_is_read_as_it_arrives_however_it_is_cut, set_up),
        cmocka_unit_test_setup(rows_that_have_arrived_do_not_hide_a_fault, set_up),
        cmocka_unit_test_setup(a_broker_without_statistics_has_no_counts, set_up),
        cmocka_unit_test_setup(a_preview_has_what_jmx_shows, set_up),
        cmocka_unit_test_setup(a_browse_checks_the_name_and_the_size, set_up),
        cmocka_unit_test_setup(causes_lose_only_what_varies, set_up),
        cmocka_unit_test_setup(damaged_replies_give_an_error_or_whole_rows, set_up),
        cmocka_unit_test_setup(a_refused_password_is_sent_once, set_up),
        cmocka_unit_test_setup(one_answer_serves_both_brokers, set_up),
        cmocka_unit_test_setup(a_failed_change_says_whether_it_may_have_been_made, set_up),
        cmocka_unit_test_setup(queue_stats_check_the_name_and_the_broker_id, set_up),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    shared_release(owner);
    return failed;
}
