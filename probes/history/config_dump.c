#include "probes/history/config_dump.h"

#include <inttypes.h>

#include "probes/base/buf.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/config/keys.h"

/* Returns NULL for a field that is not set. */
typedef const char *Show(Arena *arena, const void *field);

static const char *show_text(Arena *arena, const void *field)
{
    return arena_strdup(arena, *(const char *const *)field);
}

static const char *show_hidden(Arena *arena, const void *field)
{
    return show_text(arena, field) ? "***" : NULL;
}

static const char *show_words(Arena *arena, const void *field)
{
    const Strings *words = field;
    return words->count ? str_join(arena, *words, ", ") : "none";
}

static const char *show_switch(Arena *arena, const void *field)
{
    return arena_strdup(arena, *(const bool *)field ? "yes" : "no");
}

static const char *show_client(Arena *arena, const void *field)
{
    return arena_strdup(arena,
                        *(const SshClient *)field == SSH_CLIENT_OPENSSH ? "openssh" : "libssh2");
}

static const char *show_via(Arena *arena, const void *field)
{
    return arena_strdup(arena, *(const JolokiaVia *)field == JOLOKIA_VIA_SSH ? "ssh" : "direct");
}

static const char *show_number(Arena *arena, const void *field)
{
    return arena_printf(arena, "%" PRId64, *(const Number *)field);
}

static const char *show_duration(Arena *arena, const void *field)
{
    return format_duration(arena, figure_of(*(const Number *)field));
}

/* A kind that is not listed here is not shown, so a new kind of secret cannot leak. */
static const struct {
    const ValueKind *kind;
    Show *show;
} KINDS[] = {
    {&VALUE_SECRET, show_hidden},    {&VALUE_COMMAND, show_hidden},
    {&VALUE_DESTINATION, show_text}, {&VALUE_LOCAL_PATH, show_text},
    {&VALUE_REMOTE_PATH, show_text}, {&VALUE_LOG, show_text},
    {&VALUE_USER, show_text},        {&VALUE_URL, show_text},
    {&VALUE_VARIABLE, show_text},    {&VALUE_ALLOW, show_words},
    {&VALUE_SWITCH, show_switch},    {&VALUE_SSH_CLIENT, show_client},
    {&VALUE_JOLOKIA_VIA, show_via},  {&VALUE_DURATION, show_duration},
    {&VALUE_SIZE, show_number},      {&VALUE_PERCENT, show_number},
    {&VALUE_COUNT, show_number},
};

static void add_keys(Arena *arena, Buf *text, KeyScope scope, const void *config)
{
    for (const ConfigKey *key = CONFIG_KEYS; key < CONFIG_KEYS + CONFIG_KEY_COUNT; key++)
        for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
            const char *value = key->scope == scope && key->kind == KINDS[i].kind
                                    ? KINDS[i].show(arena, (const char *)config + key->offset)
                                    : NULL;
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
    for (const BrokerConfig *broker = pair->brokers; broker < pair->brokers + PAIR_SIZE; broker++) {
        buf_printf(&text, "\n[broker %s]\n", broker->name);
        add_keys(arena, &text, SCOPE_BROKER, broker);
    }
    return buf_finish(&text, arena);
}

Strings config_commands(Arena *arena, const PairConfig *pair)
{
    Strings commands = {0};
    for (const ConfigKey *key = CONFIG_KEYS; key < CONFIG_KEYS + CONFIG_KEY_COUNT; key++)
        for (size_t i = 0; key->kind == &VALUE_COMMAND && i < PAIR_SIZE; i++) {
            const void *config = key->scope == SCOPE_PAIR ? (const void *)pair : &pair->brokers[i];
            const void *field = (const char *)config + key->offset;
            if (*(const char *const *)field)
                *ARRAY_PUSH(arena, commands) = *(const char *const *)field;
        }
    return commands;
}
