/* Checks for settings and versions that will cause harm at the next start. */
#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/mkahadb.h"

enum { MAX_LISTED = 10 };

static const char *store_subject(const CheckedBroker *broker, const JournalFlags *journal)
{
    return journal->filter
               ? arena_printf(broker->run->arena, "%s:%s", broker->name, journal->filter)
               : broker->name;
}

static const char *store_title(const CheckedBroker *broker, const JournalFlags *journal)
{
    return arena_printf(broker->run->arena, "The store of %s%s%s", broker->name,
                        journal->filter ? " for " : "", journal->filter ? journal->filter : "");
}

static bool flag_is(const CheckedBroker *broker, const char *attribute, Tristate flag,
                    Tristate wanted)
{
    if (flag == TRI_UNKNOWN)
        skip_unresolved(broker, attribute);
    return flag == wanted;
}

static void check_journal_checksums(const CheckedBroker *broker)
{
    FOR_EACH (const JournalFlags, journal, broker->xml->journals) {
        if (!flag_is(broker, "checksumJournalFiles", journal->checksums, NO))
            continue;
        finding_raise(broker->run, SEVERITY_WARNING, store_subject(broker, journal),
                      "%s writes no checksums", store_title(broker, journal));
        advise_config_edit(broker, "remove checksumJournalFiles from <kahaDB>");
        cite_config(broker);
    }
}

/* checkForCorruptJournalFiles alone loses nothing: it makes a start fail on damage. */
static void check_recovery_flags(const CheckedBroker *broker, const JournalFlags *journal)
{
    CheckRun *run = broker->run;
    bool drops = flag_is(broker, "ignoreMissingJournalfiles", journal->ignores_missing, YES);
    bool rebuilds = flag_is(broker, "forceRecoverIndex", journal->rebuilds_index, YES);
    if (!drops && !rebuilds)
        return;
    finding_raise(run, SEVERITY_WARNING, store_subject(broker, journal), "%s %s",
                  store_title(broker, journal),
                  drops ? "drops the messages of a missing or damaged journal file"
                        : "rebuilds its index at every start");
    if (drops)
        add_evidence(run, "ignoreMissingJournalfiles=\"true\"%s",
                     journal->checks_for_damage == YES ? " checkForCorruptJournalFiles=\"true\""
                                                       : "");
    if (rebuilds)
        add_evidence(run, "forceRecoverIndex=\"true\"");
    advise_config_edit(broker, "remove %s%s%s from <kahaDB>",
                       drops ? "ignoreMissingJournalfiles" : "", drops && rebuilds ? " and " : "",
                       rebuilds ? "forceRecoverIndex" : "");
    cite_config(broker);
}

static void check_start_flags(const CheckedBroker *broker)
{
    CheckRun *run = broker->run;
    FOR_EACH (const JournalFlags, journal, broker->xml->journals)
        check_recovery_flags(broker, journal);
    if (!flag_is(broker, "deleteAllMessagesOnStartup", broker->xml->deletes_all, YES))
        return;
    finding_raise(run, SEVERITY_CRITICAL, arena_printf(run->arena, "%s:broker", broker->name),
                  "%s deletes every message when it starts%s", broker->name,
                  run->pair->single ? "" : " or takes over");
    add_evidence(run, "deleteAllMessagesOnStartup=\"true\"");
    run->finding->cause =
        "That attribute empties the store each time that this broker gets the lock.";
    advise_config_edit(broker, "remove deleteAllMessagesOnStartup from <broker>");
    if (run->snapshot->brokers[broker->index].role == ROLE_STANDBY && !run->pair->single)
        set_advice(
            run,
            arena_printf(
                run->arena,
                "%s Start it again once deleteAllMessagesOnStartup is out of its activemq.xml.",
                broker_advice(run, broker->index,
                              "This standby has read that setting already, so stop it now. `amqtop "
                              "stop NAME --hold` does that.")));
    cite_config(broker);
}

static void check_xa_strategy(const CheckedBroker *broker)
{
    FOR_EACH (const JournalFlags, journal, broker->xml->journals) {
        if (!journal->xa_purge)
            continue;
        finding_raise(broker->run, SEVERITY_WARNING, store_subject(broker, journal),
                      "%s ends every prepared XA transaction at each start",
                      store_title(broker, journal));
        add_evidence(broker->run, "purgeRecoveredXATransactionStrategy is %s", journal->xa_purge);
        advise_config_edit(broker, "remove purgeRecoveredXATransactionStrategy from <kahaDB>");
        cite_config(broker);
    }
}

/* Raises one finding for the pair, with the evidence from both brokers. */
static void raise_dead_letter_policy(CheckRun *run,
                                     bool (*applies)(const CheckedBroker *, const DeadLetterRule *),
                                     const char *summary)
{
    CheckedBroker broker;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        if (!require_config(run, i, &broker))
            continue;
        Strings which = {0};
        FOR_EACH (const DeadLetterRule, rule, broker.xml->dead_letters)
            if (applies(&broker, rule) && which.count < MAX_LISTED)
                *ARRAY_PUSH(run->arena, which) = rule->destinations;
        if (!which.count)
            continue;
        if (!run->finding)
            finding_raise(run, SEVERITY_INFO, NULL, "%s", summary);
        add_evidence(run, "by the policy map of %s, for %s", broker.name,
                     str_join(run->arena, which, "; "));
    }
}

static bool never_expires(const CheckedBroker *broker, const DeadLetterRule *rule)
{
    if (!known(rule->expiration))
        skip_unresolved(broker, "a dead letter strategy's expiration");
    return known(rule->expiration) && rule->expiration <= 0;
}

static bool is_shared(const CheckedBroker *broker, const DeadLetterRule *rule)
{
    (void)broker;
    return rule->shared;
}

static void check_dlq_expiry(CheckRun *run)
{
    raise_dead_letter_policy(run, never_expires, "Dead letters never expire");
}

static void check_shared_dlq(CheckRun *run)
{
    raise_dead_letter_policy(run, is_shared, "Dead letters of many queues go to one queue");
}

static const char *setting_text(const XmlSetting *setting)
{
    return !setting ? "absent" : setting->value ? setting->value : "present";
}

/* Either setting may be NULL. */
static const char *difference(const char *name, const CheckedBroker *a, const XmlSetting *in_a,
                              const CheckedBroker *b, const XmlSetting *in_b)
{
    Arena *arena = a->run->arena;
    if (in_a && in_b && (!in_a->value || !in_b->value))
        return arena_printf(arena, "%s: has a different value on each broker", name);
    return arena_printf(arena, "%s: %s on %s, %s on %s", name, setting_text(in_a), a->name,
                        setting_text(in_b), b->name);
}

static Strings differences(const CheckedBroker *a, const CheckedBroker *b)
{
    XmlSettings one = a->xml->settings, other = b->xml->settings;
    Strings lines = {0};
    for (size_t i = 0, j = 0; i < one.count || j < other.count;) {
        int order = i == one.count     ? 1
                    : j == other.count ? -1
                                       : strcmp(one.items[i].name, other.items[j].name);
        const char *name = order <= 0 ? one.items[i].name : other.items[j].name;
        const XmlSetting *in_a = order <= 0 ? &one.items[i++] : NULL;
        const XmlSetting *in_b = order >= 0 ? &other.items[j++] : NULL;
        if (!in_a || !in_b || in_a->checksum != in_b->checksum)
            *ARRAY_PUSH(a->run->arena, lines) = difference(name, a, in_a, b, in_b);
    }
    return lines;
}

static void check_configs(CheckRun *run)
{
    CheckedBroker a, b;
    if (!require_config(run, 0, &a) || !require_config(run, 1, &b))
        return;
    Strings lines = differences(&a, &b);
    if (!lines.count)
        return;
    finding_raise(run, SEVERITY_WARNING, NULL,
                  "The activemq.xml of %s and %s differ in %zu place%s", a.name, b.name,
                  lines.count, lines.count == 1 ? "" : "s");
    run->finding->measure = (double)lines.count;
    for (size_t i = 0; i < lines.count && i < MAX_LISTED; i++)
        add_evidence(run, "%s", lines.items[i]);
    cite_config(&a);
    cite_config(&b);
}

typedef struct {
    const char *text; /* NULL if unknown; the gap has then been reported */
    const char *evidence;
} Version;

static Version version_of(CheckRun *run, size_t index)
{
    const Broker *broker = &run->snapshot->brokers[index];
    const char *text = broker->stats ? broker->stats->version : NULL, *source = "Jolokia";
    if (!text) {
        const Installation *installation = require_installation(run, index);
        text = installation ? installation->version : NULL;
        source = "the names of its jars";
        if (installation && !text)
            check_skip(run, "neither Jolokia nor its jars show the version of %s", broker->name);
    }
    if (!text)
        return (Version){0};
    return (Version){text, arena_printf(run->arena, "%s is %s, by %s", broker->name, text, source)};
}

#define RELEASE(major, minor, patch) (((major)*1000L + (minor)) * 1000 + (patch))

/* The known problems of each range of releases, worst first. */
static const struct {
    long from, before;
    Severity severity;
    const char *flaw;
} OLD_RELEASES[] = {
    {0, RELEASE(5, 14, 0), SEVERITY_WARNING,
     "before 5.14, acknowledgements are never compacted, so one old message can pin every journal "
     "file"},
    {0, RELEASE(5, 15, 7), SEVERITY_WARNING,
     "before 5.15.7, a start after a crash first scans the whole index"},
    {0, RELEASE(5, 19, 0), SEVERITY_INFO, "Apache no longer maintains releases before 5.19"},
    {RELEASE(6, 0, 0), RELEASE(6, 2, 0), SEVERITY_INFO, "Apache no longer maintains 6.0 and 6.1"},
};

/* Returns UNKNOWN unless the version starts with three numbers, as 5.11.0.redhat-630187 does. */
static Number release_of(Arena *arena, const char *version)
{
    Strings parts = str_split(arena, version, ".-+");
    Number release = parts.count >= 3 ? 0 : UNKNOWN;
    for (size_t i = 0; i < 3 && known(release); i++)
        release = number_add(number_multiply(release, 1000), number_parse(parts.items[i], 10));
    return release;
}

static void check_versions(CheckRun *run)
{
    Version a = version_of(run, 0), b = version_of(run, 1);
    if (!a.text || !b.text || str_equal(a.text, b.text))
        return;
    finding_raise(run, SEVERITY_WARNING, NULL, "The brokers have different versions, %s and %s",
                  a.text, b.text);
    add_evidence(run, "%s", a.evidence);
    add_evidence(run, "%s", b.evidence);
    Number one = release_of(run->arena, a.text), other = release_of(run->arena, b.text);
    if (known(one) && known(other) && one != other)
        set_advice(run, arena_printf(run->arena, "Upgrade %s to %s before it next takes over.",
                                     run->pair->brokers[other < one].name,
                                     other < one ? a.text : b.text));
}

static void check_release(CheckRun *run, Version version)
{
    Number release = release_of(run->arena, version.text);
    if (!known(release))
        check_skip(run, "the version %s was not understood", version.text);
    bool raised = false;
    for (size_t i = 0; i < COUNT_OF(OLD_RELEASES); i++) {
        if (release < OLD_RELEASES[i].from || release >= OLD_RELEASES[i].before)
            continue;
        if (!raised) {
            finding_raise(run, OLD_RELEASES[i].severity, version.text, "ActiveMQ %s is old",
                          version.text);
            add_evidence(run, "%s", version.evidence);
        }
        raised = true;
        add_evidence(run, "%s", OLD_RELEASES[i].flaw);
    }
}

static void check_age(CheckRun *run)
{
    const char *checked = NULL;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        Version version = version_of(run, i);
        if (version.text && !str_equal(version.text, checked))
            check_release(run, version);
        checked = version.text;
    }
}

/* Why the broker cannot tell two filters apart, or NULL. */
static const char *clash(const StoreFilter *a, const StoreFilter *b)
{
    if (!a->pattern || !b->pattern)
        return a->pattern == b->pattern ? "are both the catch-all" : NULL;
    if (a->kind == b->kind && mkahadb_matches(a->pattern, b->pattern) &&
        mkahadb_matches(b->pattern, a->pattern))
        return "match each other, so either may win at a start";
    StoreName one = mkahadb_name(a->kind, a->pattern), other = mkahadb_name(b->kind, b->pattern);
    return str_equal(one.text, other.text) && str_equal(a->parent, b->parent)
               ? "get the same directory, since only the last 64 characters of its name are kept"
               : NULL;
}

static void check_filter_clashes(const CheckedBroker *broker)
{
    StoreFilters filters = broker->xml->filters;
    size_t clashes = 0;
    FOR_EACH (const StoreFilter, b, filters) {
        for (const StoreFilter *a = filters.items; a < b; a++) {
            const char *why = clash(a, b);
            if (why && !clashes)
                finding_raise(broker->run, SEVERITY_WARNING, broker->name,
                              "The mKahaDB filters of %s are ambiguous", broker->name);
            if (why && clashes++ < MAX_LISTED)
                add_evidence(broker->run, "%s and %s %s", a->pattern ? a->pattern : "one",
                             b->pattern ? b->pattern : "another", why);
        }
    }
    if (clashes)
        cite_config(broker);
}

/* Before 5.18.5 and 6.1.3, a perDestination catch-all opens every store that it finds in its
 * directory, even a store that another filter has already opened. */
static void check_per_destination(const CheckedBroker *broker)
{
    const StoreFilter *catch_all = NULL, *twice = NULL;
    FOR_EACH (const StoreFilter, filter, broker->xml->filters)
        catch_all = filter->per_destination ? filter : catch_all;
    FOR_EACH (const StoreFilter, filter, broker->xml->filters)
        if (catch_all && filter->pattern && !strchr(filter->pattern, ',') &&
            str_equal(filter->parent, catch_all->parent))
            twice = filter;
    CheckRun *run = broker->run;
    const char *version = twice ? version_of(run, broker->index).text : NULL;
    Number release = version ? release_of(run->arena, version) : UNKNOWN;
    if (!known(release) ||
        release >= (release < RELEASE(6, 0, 0) ? RELEASE(5, 18, 5) : RELEASE(6, 1, 3)))
        return;
    finding_raise(run, SEVERITY_CRITICAL,
                  arena_printf(run->arena, "%s:perDestination", broker->name),
                  "%s will fail at its next start or takeover", broker->name);
    add_evidence(run, "the filter %s is combined with a perDestination catch-all", twice->pattern);
    cite_config(broker);
    run->finding->cause =
        "Before 5.18.5 and 6.1.3, such a catch-all opens the filter's store a second time.";
    set_advice(
        run,
        "Upgrade; or drain the destinations, and use a plain catch-all or perDestination alone.");
}

static void check_filters(CheckRun *run)
{
    for_each_config(run, check_filter_clashes);
    for_each_config(run, check_per_destination);
}

static const Check CHECKS[] = {
    {"checksums-off", .each_config = check_journal_checksums,
     .cause = "checksumJournalFiles=\"false\" is set, so the broker cannot detect an incomplete or "
              "corrupt write."},
    {"recovery-flags-left-on", .each_config = check_start_flags,
     .cause = "Such a flag is meant for one start, to get past a damaged store. Left on, it acts "
              "again each time that a broker opens the store."},
    {"prepared-xa-purged", .each_config = check_xa_strategy,
     .cause = "When it opens the store, the broker commits or rolls back each prepared "
              "transaction, whatever its transaction manager has decided. That can lose a message "
              "or deliver it twice."},
    {"ambiguous-filters", .run = check_filters,
     .cause = "The broker ignores the order of filters. If it picks another store after a restart, "
              "the messages in the first are out of reach.",
     .advice = "Drain the destinations of both filters. Then keep one of the two, or change a "
               "pattern so that they neither overlap nor share a directory."},
    {"config-differs", .run = check_configs, .needs_peer = true,
     .cause = "A change was made on one host only, so the broker will behave differently after a "
              "failover.",
     .advice = "Make the two files agree. Names, directories, hosts and ports may differ, and are "
               "not compared."},
    {"version-differs", .run = check_versions, .needs_peer = true,
     .cause = "An upgrade reached one host only. The older broker may be unable to open a store "
              "that the newer has written.",
     .advice = "Upgrade the older one before the next failover."},
    {"old-version", .run = check_age,
     .cause = "Later releases fix bugs in KahaDB, and security holes that a vendor may or may not "
              "have patched in this one.",
     .advice =
         "Plan an upgrade to the latest 5.19 or 6 release, with a copy of the store taken first."},
    {"dlq-never-expires", .run = check_dlq_expiry,
     .cause =
         "A dead letter loses its expiry, so each pins a journal file until somebody removes it.",
     .advice = "Empty the dead letter queues regularly. If old dead letters may be lost, set "
               "expiration=\"604800000\" (a week) on the strategy, and give the dead letter queues "
               "themselves an entry with processExpired=\"false\"."},
    {"shared-dlq", .run = check_shared_dlq,
     .cause = "By default all go to ActiveMQ.DLQ, where one application's failures hide another's.",
     .advice = "Put this in each <policyEntry> for queues:\n"
               "<deadLetterStrategy><individualDeadLetterStrategy "
               "queuePrefix=\"DLQ.\"/></deadLetterStrategy>"},
};

const CheckGroup SETTING_CHECKS = CHECK_GROUP(CHECKS);
