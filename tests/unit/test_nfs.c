/* Judges what real hosts on the kernel's NFS answered. lab/recording.py makes the cases in
 * tests/unit/nfs/, and the linker's --wrap puts the functions below in place of the real ones. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/catalog.h"
#include "probes/checks/findings/review.h"
#include "probes/checks/judge.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/timeline/timeline.h"
#include "probes/host/host.h"
#include "probes/host/log/log.h"
#include "probes/host/store_sample.h"
#include "tests/unit/recorded.h"

/* The Makefile finds the names here. */
#define STAND_IN(name) __typeof__(name) stand_in_##name __asm__("__wrap_" #name)

STAND_IN(clock_now);
STAND_IN(ssh_connect);
STAND_IN(shell_start);
STAND_IN(shell_send);
STAND_IN(shell_receive);

enum { POLLS = 3, CASE_LIMIT = 1 << 18 };

static PairConfig pair = {.name = "lab"};
static size_t owner_at; /* the index of the broker that holds the lock on the file server */

typedef struct {
    const char *script;
    const char *text; /* NULL if the script hung */
    size_t length;
    bool given;
} Answer;

typedef ARRAY(Answer) Answers;

static Answers *answering; /* of the host that is being asked */
static const Answer *pending;
static Millis now = DAY;

Millis stand_in_clock_now(void)
{
    return ++now;
}

bool stand_in_ssh_connect(Ssh *ssh, Deadline deadline, Error *error)
{
    (void)ssh, (void)deadline, (void)error;
    return true;
}

bool stand_in_shell_start(Shell *shell, Deadline deadline, Error *error)
{
    (void)shell, (void)deadline, (void)error;
    return true;
}

/* A script gets its answers in order, and then its last one again. */
bool stand_in_shell_send(Shell *shell, const Script *script, Strings arguments, Deadline deadline,
                         Error *error)
{
    (void)shell, (void)arguments, (void)deadline, (void)error;
    static Answer nothing = {.text = ""};
    Answer *next = &nothing;
    FOR_EACH (Answer, answer, *answering)
        if (str_equal(answer->script, script->name) && (next == &nothing || next->given))
            next = answer;
    next->given = true;
    pending = next;
    return true;
}

bool stand_in_shell_receive(Shell *shell, Buf *output, Deadline deadline, Error *error)
{
    (void)shell, (void)deadline;
    if (!pending->text)
        return FAIL(error, ERROR_TIMEOUT, "no answer");
    buf_free(output);
    buf_add(output, pending->text, pending->length);
    return true;
}

static Answers load(const char *name, const char *broker)
{
    static const char HEADING[] = "\n== ";
    Arena *arena = test_arena();
    FILE *file = fopen(arena_printf(arena, "tests/unit/nfs/%s.%s", name, broker), "r");
    assert_non_null(file);
    char *text = arena_alloc(arena, CASE_LIMIT, 1);
    *text = '\n';
    char *end = text + 1 + fread(text + 1, 1, CASE_LIMIT - 2, file);
    fclose(file);
    Answers answers = {0};
    for (char *part = text, *next; part < end; part = next) {
        next = memmem(part + 1, (size_t)(end - part - 1), HEADING, strlen(HEADING));
        next = next ? next : end;
        char *script = part + strlen(HEADING), *rest = script + strcspn(script, " \n");
        *ARRAY_PUSH(arena, answers) =
            (Answer){arena_strndup(arena, script, (size_t)(rest - script)),
                     *rest == '\n' ? rest + 1 : NULL, .length = (size_t)(next - rest - 1)};
    }
    return answers;
}

/* The shared value `owner` retains the observations. */
static void read_store_and_log(Ssh *ssh, Observations *observed, void *owner)
{
    Remote *remote = remote_new(ssh);
    Deadline deadline = deadline_in(MINUTE, NULL);
    observed->log = shared_adopt(owner, log_read(remote, observed->table, NULL, deadline));
    const StoreSample *store = shared_adopt(
        owner, store_sample(remote, observed->table, observed->table->store, NULL, deadline));
    if (store->reading.error.kind == ERROR_TIMEOUT)
        observed->store_asked = now - ANSWER_LIMIT;
    else
        observed->store = store;
    remote_free(remote);
}

static void observe(const char *name, Observations observed[PAIR_SIZE], void *owner)
{
    Answers answers[PAIR_SIZE];
    Ssh *links[PAIR_SIZE];
    Host *hosts[PAIR_SIZE];
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        answers[i] = load(name, pair.brokers[i].name);
        links[i] = ssh_new(&pair.brokers[i], (Asker){0});
        hosts[i] = host_new(pair.name, &pair.brokers[i], links[i]);
    }
    for (int poll = 1; poll <= POLLS; poll++)
        for (size_t i = 0; i < PAIR_SIZE; i++) {
            answering = &answers[i];
            observed[i].table = shared_adopt(owner, host_read(hosts[i], NULL));
            if (poll == POLLS - 1)
                read_store_and_log(links[i], &observed[i], owner);
        }
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        host_free(hosts[i]);
        ssh_free(links[i]);
    }
}

typedef struct {
    const char *name;
    Verdict verdict;
    const char *said;  /* in the reason */
    const char *cause; /* of a split-brain */
} Expected;

static void assert_split_brain(const Expected *expected, const Snapshot *snapshot,
                               const Observations *observed)
{
    assert_int_equal(snapshot->contested, YES);
    StoreWriters writers = store_writers_find(test_arena(), &pair, snapshot, observed);
    assert_int_equal(writers.count, PAIR_SIZE);
    const StoreWriter *owner = &writers.items[owner_at], *other = &writers.items[!owner_at];
    assert_ptr_equal(split_brain_choose_survivor(test_arena(), writers).writer, owner);
    assert_string_equal(split_brain_cause(snapshot, owner, other)->word, expected->cause);
    assert_int_equal(split_brain_is_lockless(owner, other), NO);
    assert_int_equal(split_brain_is_lockless(other, owner), YES);

    const Review *review = review_run(
        &(CheckInput){&pair, snapshot, observed, &(RecentHistory){.covered_since = UNKNOWN}});
    assert_contains(recorded_finding(review, "split-brain")->cause,
                    split_brain_cause_named(expected->cause)->description);
    shared_release(review);
}

static void assert_judgement(const Expected *expected)
{
    void *owner = shared_new(1);
    Observations observed[PAIR_SIZE] = {0};
    observe(expected->name, observed, owner);
    Snapshot *snapshot = judge_pair(&pair, observed, now, observed[0].table->clock);
    catalog_attach(snapshot, observed, NULL);
    snapshot->timeline = shared_adopt(snapshot, timeline_build(snapshot, observed, NULL, NULL));
    split_brain_resolve_lock(&pair, snapshot, observed);

    assert_contains(snapshot->reason, expected->said);
    assert_int_equal(snapshot->verdict, expected->verdict);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        assert_int_equal(snapshot->brokers[i].owns_lock, i == owner_at);
    if (expected->cause)
        assert_split_brain(expected, snapshot, observed);
    shared_release(snapshot);
    shared_release(owner);
}

static void is_judged_right_in_either_order(void **state)
{
    for (owner_at = 0; owner_at < PAIR_SIZE; owner_at++) {
        pair.brokers[owner_at] = (BrokerConfig){.name = "owner", .ssh = "owner.invalid"};
        pair.brokers[!owner_at] = (BrokerConfig){.name = "other", .ssh = "other.invalid"};
        assert_judgement(*state);
    }
}

int main(void)
{
    static Expected cases[] = {
        {"v4-healthy", VERDICT_HEALTHY, "other waits", NULL},
        {"v3-healthy", VERDICT_HEALTHY, "other waits", NULL},
        {"v4-server-paused", VERDICT_NO_ACTIVE, "other gets no answer from its store", NULL},
        {"v4-server-restarted", VERDICT_HEALTHY, "other waits", NULL},
        {"v4-cut-off", VERDICT_SPLIT_BRAIN, "other has lost the lock", "lock-lost"},
        {"v4-lease-lost", VERDICT_SPLIT_BRAIN, "other has lost the lock", "lock-lost"},
        {"v3-restart-missed", VERDICT_SPLIT_BRAIN, "other has lost the lock", "lock-lost"},
        {"v3-nolock", VERDICT_SPLIT_BRAIN, "other mounts the store with nolock", "local-locks"},
        {"v3-local-lock", VERDICT_SPLIT_BRAIN, "with local_lock=all", "local-locks"},
    };
    /* No state directory can be created at this path, so nothing carries over from one case to the
     * next. */
    setenv("XDG_STATE_HOME", "/dev/null", 1);
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i] = (struct CMUnitTest){cases[i].name, is_judged_right_in_either_order,
                                       .initial_state = &cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
