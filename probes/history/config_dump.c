#include "probes/history/config_dump.h"

#include <inttypes.h>

#include "probes/base/buf.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/config/keys.h"

/* Returns NULL for a field that is not set. A kind that is not listed here is not shown either, so
 * a new kind of secret cannot leak. */
static const char *show(Arena *arena, const ValueKind *kind, const void *field)
{
    if (kind == &VALUE_SECRET || kind == &VALUE_COMMAND || kind == &VALUE_WEBHOOK)
        return *(const char *const *)field ? "***" : NULL;
    if (kind == &VALUE_DESTINATION || kind == &VALUE_LOCAL_PATH || kind == &VALUE_REMOTE_PATH ||
        kind == &VALUE_LOG || kind == &VALUE_USER || kind == &VALUE_URL || kind == &VALUE_VARIABLE)
        return *(const char *const *)field;
    if (kind == &VALUE_ALLOW) {
        const Strings *words = field;
        return words->count ? str_join(arena, *words, ", ") : "none";
    }
    if (kind == &VALUE_SWITCH)
        return *(const bool *)field ? "yes" : "no";
    if (kind == &VALUE_SSH_CLIENT && *(const SshClient *)field != SSH_CLIENT_AUTO)
        return *(const SshClient *)field == SSH_CLIENT_OPENSSH ? "openssh" : "libssh2";
    if (kind == &VALUE_JOLOKIA_VIA)
        return *(const JolokiaVia *)field == JOLOKIA_VIA_SSH ? "ssh" : "direct";
    if (kind == &VALUE_DURATION)
        return format_duration(arena, figure_of(*(const Number *)field));
    if (kind == &VALUE_SIZE || kind == &VALUE_PERCENT || kind == &VALUE_COUNT)
        return arena_printf(arena, "%" PRId64, *(const Number *)field);
    return NULL;
}

static void add_keys(Arena *arena, Buf *text, KeyScope scope, const void *config)
{
    for (const ConfigKey *key = CONFIG_KEYS; key < CONFIG_KEYS + CONFIG_KEY_COUNT; key++) {
        const char *value =
            key->scope == scope ? show(arena, key->kind, (const char *)config + key->offset) : NULL;
        if (value)
            buf_printf(text, "%s = %s\n", key->name, value);
    }
}

char *config_dump(Arena *arena, const PairConfig *pair)
{
    Buf text = {0};
    buf_printf(&text, "[pair %s]\n", pair->name);
    add_keys(arena, &text, SCOPE_PAIR, pair);
    FOR_EACH (const Mute, mute, pair->mutes)
        buf_printf(&text, "mute = %s %s until %s: %s\n", mute->id,
                   mute->subject ? mute->subject : "", format_date(arena, mute->until),
                   mute->reason);
    for (const BrokerConfig *broker = pair->brokers; broker < pair->brokers + BROKER_COUNT(pair);
         broker++) {
        buf_printf(&text, "\n[broker %s]\n", broker->name);
        add_keys(arena, &text, SCOPE_BROKER, broker);
    }
    return buf_finish(&text, arena);
}

Strings config_commands(Arena *arena, const PairConfig *pair)
{
    Strings commands = {0};
    for (const ConfigKey *key = CONFIG_KEYS; key < CONFIG_KEYS + CONFIG_KEY_COUNT; key++)
        for (size_t i = 0; key->kind == &VALUE_COMMAND && i < BROKER_COUNT(pair); i++) {
            const void *config = key->scope == SCOPE_PAIR ? (const void *)pair : &pair->brokers[i];
            const void *field = (const char *)config + key->offset;
            if (*(const char *const *)field)
                *ARRAY_PUSH(arena, commands) = *(const char *const *)field;
        }
    if (pair->notify_url)
        *ARRAY_PUSH(arena, commands) = pair->notify_url;
    return commands;
}
