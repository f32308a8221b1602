#include "probes/config/settings.h"

#include <string.h>

#include "probes/base/spelling.h"

/* What people write for a key, having used other tools. */
static const char *const SYNONYMS[][2] = {
    {"host", "ssh"},      {"hostname", "ssh"},        {"hosts", "brokers"},
    {"url", "jolokia"},   {"jolokia_url", "jolokia"}, {"username", "user"},
    {"pass", "password"}, {"passwd", "password"},     {"identityfile", "ssh_key"},
};

static const char *meant_key(Arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (strcmp(name, SYNONYMS[i][0]) == 0)
            return SYNONYMS[i][1];
    Strings names = {0};
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        *ARRAY_PUSH(arena, names) = CONFIG_KEYS[i].name;
    return spelling_nearest(name, names);
}

/* What is like no key may be a password that lost its own, so it is not quoted. */
static bool refuse_key(Arena *arena, const char *where, const char *name, Error *error)
{
    if (strpbrk(name, " \t"))
        return FAIL(error, ERROR_MALFORMED, "%s: write KEY = VALUE; a key is one word", where);
    const char *meant = meant_key(arena, name);
    if (meant)
        return FAIL(error, ERROR_MALFORMED, "%s: unknown key \"%s\"; did you mean %s?", where, name,
                    meant);
    return FAIL(error, ERROR_MALFORMED, "%s: unknown key; amqtop --help lists the keys", where);
}

bool setting_check(const char *where, const char *name, const RawValue *typed, Setting *setting,
                   Error *error)
{
    const ConfigKey *key = key_find(name);
    if (!key)
        return refuse_key(typed->arena, where, name, error);
    if (!*typed->text)
        return FAIL(error, ERROR_MALFORMED, "%s: %s has no value; give one, or leave the key out",
                    where, name);
    *setting = (Setting){key, key->kind->check(typed, error), where};
    return setting->value || FAIL(error, ERROR_MALFORMED, "%s: %s %s", where, name, error->text);
}

Setting *settings_find(Settings settings, const ConfigKey *key)
{
    FOR_EACH (Setting, setting, settings)
        if (key_rivals(setting->key, key))
            return setting;
    return NULL;
}

void settings_put(Arena *arena, Settings *settings, Setting setting)
{
    Setting *rival = settings_find(*settings, setting.key);
    *(rival ? rival : ARRAY_PUSH(arena, *settings)) = setting;
}

void settings_store(Arena *arena, Settings settings, KeyScope scope, void *config)
{
    FOR_EACH (const Setting, setting, settings)
        if (setting->key->scope == scope)
            setting->key->kind->store(arena, setting->value, (char *)config + setting->key->offset);
}
