#include "probes/host/xml/broker_policy.h"

#include <string.h>

#include "probes/base/str.h"

const char *broker_policy_destinations(const Spring *spring, const XmlElement *entry)
{
    const char *kind = xml_attribute(entry, "topic") ? "topic" : "queue";
    const char *pattern = xml_attribute(entry, kind), *expanded = spring_expand(spring, pattern);
    return pattern ? arena_printf(spring->keep, "%s %s", kind, expanded ? expanded : pattern)
                   : "everything else";
}

static void add_rule(const Spring *spring, const XmlElement *entry, BrokerXml *xml)
{
    const XmlElement *strategy = spring_bean(spring, entry, "deadLetterStrategy");
    if (spring_is_a(strategy, "discarding"))
        return;
    *ARRAY_PUSH(spring->keep, xml->dead_letters) = (DeadLetterRule){
        .destinations = entry ? broker_policy_destinations(spring, entry) : "queues with no entry",
        .shared = !strategy || spring_is_a(strategy, "shared"),
        .expiration = spring_number(spring, strategy, "expiration", 0),
    };
}

static bool drops_every_dead_letter(const Spring *spring)
{
    const XmlElement *plugin = xml_find(spring->broker, NULL, "discardingDLQBrokerPlugin");
    return plugin && spring_flag(spring, plugin, "dropAll", YES) == YES;
}

/* A destination takes one entry whole, so one without a strategy means the default, whatever a
 * wider entry says. That is of no interest for topics, nor for the dead letter queues themselves.
 */
void broker_policy_read(const Spring *spring, BrokerXml *xml)
{
    if (drops_every_dead_letter(spring))
        return;
    bool every_queue = false;
    for (const XmlElement *at = NULL; (at = xml_find(spring->broker, at, "policyEntry"));) {
        const char *queue = spring_text(spring, at, "queue");
        bool catch_all = str_equal(queue, ">") || str_equal(at->parent->name, "defaultEntry");
        every_queue = every_queue || catch_all;
        if (catch_all || (queue && !strstr(queue, "DLQ")) ||
            spring_bean(spring, at, "deadLetterStrategy"))
            add_rule(spring, at, xml);
    }
    if (!every_queue)
        add_rule(spring, NULL, xml);
}
