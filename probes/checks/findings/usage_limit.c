#include "probes/checks/findings/usage_limit.h"

#include <sys/param.h>

#include "probes/base/str.h"

/* Returns UNKNOWN unless activemq.xml sets the limit exactly once, and not as a percentage. */
static Number configured_limit(const CheckRun *run, size_t broker, const char *element)
{
    const ProcessTable *table = run->observed[broker].table;
    if (!table || !table->installation)
        return UNKNOWN;
    const char *value = NULL;
    size_t count = 0;
    FOR_EACH (const XmlSetting, setting, table->installation->xml.settings) {
        const char *attribute = str_after(setting->name, element);
        if (str_equal(attribute, " limit"))
            value = setting->value;
        count += str_equal(attribute, " limit") || (attribute && str_starts(attribute, " percent"));
    }
    return value && count == 1 ? xml_size(run->arena, value) : UNKNOWN;
}

void usage_limit_cite(CheckRun *run, size_t broker, const char *element, Number in_force)
{
    Number configured = configured_limit(run, broker, element);
    if (known(in_force) && in_force < configured)
        add_evidence(run, "activemq.xml sets %s to %s, but the broker has lowered it to %s",
                     element, bytes_text(run, configured), bytes_text(run, in_force));
}

/* The limit that the broker would choose now: the store's size plus the free space. */
static Number disk_allows(const Broker *broker)
{
    const BrokerStats *stats = broker->stats;
    Number percent = known(stats->store_percent) ? MAX(stats->store_percent, 0) : UNKNOWN;
    Number used =
        number_multiply(known(stats->store_limit) ? stats->store_limit / 100 : UNKNOWN, percent);
    return broker->filesystem.total_bytes > 0 ? number_add(used, broker->filesystem.free_bytes)
                                              : UNKNOWN;
}

bool store_limit_is_outdated(const CheckRun *run, size_t broker)
{
    const Broker *active = &run->snapshot->brokers[broker];
    Number in_force = active->stats->store_limit, allowed = disk_allows(active);
    return in_force > 0 && known(allowed) && in_force <= allowed / 2 &&
           in_force < configured_limit(run, broker, "storeUsage");
}

void store_limit_explain(CheckRun *run, size_t broker)
{
    const Broker *active = &run->snapshot->brokers[broker];
    Number in_force = active->stats->store_limit, allowed = disk_allows(active);
    usage_limit_cite(run, broker, "storeUsage", in_force);
    if (known(allowed))
        add_evidence(run, "the store's disk has %s free",
                     bytes_text(run, active->filesystem.free_bytes));
    const char *advice = "`amqtop journal` shows what uses the space. If that backlog is normal, "
                         "raise the storeUsage limit, if the disk has enough free space.";
    if (store_limit_is_outdated(run, broker)) {
        run->finding->cause =
            "The disk was fuller when this broker became active. The broker lowered its limit to "
            "the space that was free then, and does not raise it again.";
        advice =
            run->pair->single
                ? "Set StoreLimit on the Broker MBean, or restart the broker, which then measures "
                  "the disk again. A higher limit in activemq.xml would change nothing."
                : "Set StoreLimit on the Broker MBean, which needs no restart; a higher limit in "
                  "activemq.xml would change nothing. `amqtop failover` also fixes the limit, "
                  "since "
                  "a broker measures the disk when it takes over.";
    } else if (known(allowed) && allowed - allowed / 10 <= in_force) {
        advice = "`amqtop journal` shows what uses the space. The disk has no more space than the "
                 "limit, so raising the limit gains nothing. If the backlog is normal, enlarge the "
                 "disk.";
    }
    finding_advise(run, advice);
}
