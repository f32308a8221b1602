#include "probes/config/config.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/config/address.h"
#include "probes/config/file.h"
#include "probes/config/ini.h"
#include "probes/config/mute.h"

static const char DEFAULT_JOLOKIA[] = "http://127.0.0.1:8161/api/jolokia";

typedef struct {
    const char *broker; /* NULL for the pair and both brokers */
    Setting setting;
} Override;

typedef struct {
    Arena *arena;
    ConfigFile file; /* empty with --hosts */
    Section pair;
    ARRAY(Override) overrides;
} Sources;

static bool take_hosts(Sources *sources, const ConfigRequest *request, Error *error)
{
    if (request->file || request->pair)
        return FAIL(error, ERROR_MALFORMED, "give two hosts or %s, not both",
                    request->file ? "--config" : "--pair");
    Arena *arena = sources->arena;
    const char *list =
        VALUE_BROKERS.check(&(RawValue){.arena = arena, .text = request->hosts}, error);
    if (!list)
        return FAIL(error, ERROR_MALFORMED, "the list of hosts %s", error->text);
    Strings hosts = value_items(arena, list);
    size_t first = strcmp(hosts.items[0], hosts.items[1]) > 0;
    sources->pair.name =
        arena_printf(arena, "%s+%s", hosts.items[first], hosts.items[pair_peer(first)]);
    sources->pair.where = "the command line";
    settings_put(arena, &sources->pair.settings,
                 (Setting){key_find("brokers"), list, sources->pair.where});
    return true;
}

static bool take_file(Sources *sources, const ConfigRequest *request, Error *error)
{
    if (!config_file_read(sources->arena, request->file, request->allow_words, &sources->file,
                          error))
        return false;
    const Section *pair = config_file_pair(sources->arena, &sources->file, request->pair, error);
    if (pair)
        sources->pair = *pair;
    return pair != NULL;
}

static bool check_no_wider(const Sources *sources, const Setting *allow, Error *error)
{
    const Setting *limit = settings_find(sources->pair.settings, allow->key);
    Strings asked = value_items(sources->arena, allow->value);
    FOR_EACH (const char *, action, asked)
        if (limit && !strings_contain(value_items(sources->arena, limit->value), *action))
            return FAIL(error, ERROR_FORBIDDEN, "-o: allow cannot add %s; only %s can", *action,
                        limit->where);
    return true;
}

static bool check_override(const Sources *sources, const Override *override, Error *error)
{
    const ConfigKey *key = override->setting.key;
    if (key->kind == &VALUE_SECRET)
        return FAIL(error, ERROR_FORBIDDEN,
                    "-o: every user can read a command line; use %s_env or "
                    "%s_command",
                    key->name, key->name);
    if (override->broker && key->scope == SCOPE_PAIR)
        return FAIL(error, ERROR_MALFORMED, "-o: %s is for the whole pair; leave out the broker",
                    key->name);
    return key->kind != &VALUE_ALLOW || check_no_wider(sources, &override->setting, error);
}

static bool take_override(Sources *sources, AllowWords allow_words, const char *text, Error *error)
{
    Arena *arena = sources->arena;
    const char *equals = strchr(text, '=');
    if (!equals)
        return FAIL(error, ERROR_MALFORMED, "-o: write KEY=VALUE or BROKER.KEY=VALUE");
    const char *dot = memrchr(text, '.', (size_t)(equals - text)), *key = dot ? dot + 1 : text;
    Override *override = ARRAY_PUSH(arena, sources->overrides);
    override->broker = dot ? arena_strndup(arena, text, (size_t)(dot - text)) : NULL;

    /* The line of a file, so that blanks, letter case and quotes count as they do there. */
    Ini line;
    if (strpbrk(key, "\r\n") || !ini_read_text(arena, "-o", key, &line, error) ||
        line.sections.count != 1 || line.sections.items[0].entries.count != 1)
        return FAIL(error, ERROR_MALFORMED, "-o: write KEY=VALUE, as one line");
    const IniEntry *entry = line.sections.items[0].entries.items;
    RawValue typed = {.arena = arena,
                      .text = entry->uncut ? entry->uncut : entry->value,
                      .allow_words = allow_words};
    return setting_check("-o", entry->key, &typed, &override->setting, error) &&
           check_override(sources, override, error);
}

static void put_all(Arena *arena, Settings *settings, Settings more)
{
    FOR_EACH (const Setting, setting, more)
        settings_put(arena, settings, *setting);
}

static void put_overrides(const Sources *sources, const char *broker, Settings *settings)
{
    FOR_EACH (const Override, override, sources->overrides)
        if (broker ? override->broker && strcasecmp(override->broker, broker) == 0
                   : !override->broker)
            settings_put(sources->arena, settings, override->setting);
}

/* What holds for `broker`, or for the pair if that is NULL. The later source wins. */
static Settings settings_for(const Sources *sources, const char *broker)
{
    Settings settings = {0};
    put_all(sources->arena, &settings, sources->pair.settings);
    const Section *own = broker ? sections_find(sources->file.brokers, broker) : NULL;
    if (own)
        put_all(sources->arena, &settings, own->settings);
    put_overrides(sources, NULL, &settings);
    if (broker)
        put_overrides(sources, broker, &settings);
    return settings;
}

static const char *where_set(const Sources *sources, const char *broker, const char *key)
{
    const Setting *setting = settings_find(settings_for(sources, broker), key_find(key));
    return setting ? setting->where : sources->pair.where;
}

static bool has_password(const LoginConfig *login)
{
    return login->password || login->password_env || login->password_command;
}

static bool settle_logins(const Sources *sources, BrokerConfig *broker, Error *error)
{
    if (has_password(&broker->login) && !broker->login.user)
        return FAIL(error, ERROR_MALFORMED, "%s: %s has a password and no user; set user",
                    where_set(sources, broker->name, "password"), broker->name);
    broker->shares_login = !broker->broker_login.user && !has_password(&broker->broker_login);
    if (broker->shares_login)
        broker->broker_login = broker->login;
    else if (!broker->broker_login.user)
        broker->broker_login.user = broker->login.user;
    return true;
}

static bool build_broker(const Sources *sources, BrokerConfig *broker, Error *error)
{
    Settings settings = settings_for(sources, broker->name);
    if (!settings_find(settings, key_find("ssh")) &&
        !(broker->ssh = address_check_ssh(sources->arena, broker->name, error)))
        return FAIL(error, ERROR_MALFORMED, "%s: a broker's host %s",
                    where_set(sources, NULL, "brokers"), error->text);
    broker->jolokia = DEFAULT_JOLOKIA;
    settings_store(sources->arena, settings, SCOPE_BROKER, broker);
    if (!broker->ssh)
        broker->jolokia_via = JOLOKIA_VIA_DIRECT;
    if (!broker->ssh || !settings_find(settings, key_find("transport_via")))
        broker->transport_via = broker->jolokia_via;
    if (!broker->ssh && !broker->jolokia)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s has both ssh and jolokia set to none; it needs one",
                    where_set(sources, broker->name, "ssh"), broker->name);
    return settle_logins(sources, broker, error);
}

/* One broker seen twice would pass for a split-brain. */
static bool check_distinct(const Sources *sources, const PairConfig *pair, Error *error)
{
    const BrokerConfig *a = &pair->brokers[0], *b = &pair->brokers[1];
    bool one_host = a->ssh && b->ssh && str_equal(a->ssh_config, b->ssh_config) &&
                    strcasecmp(address_without_user(a->ssh), address_without_user(b->ssh)) == 0;
    if (one_host && str_equal(a->base, b->base))
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s and %s are the same broker; give each its own ssh, or its own base",
                    where_set(sources, b->name, "ssh"), a->name, b->name);
    if (a->jolokia && str_equal(a->jolokia, b->jolokia) && a->jolokia_via == b->jolokia_via &&
        (one_host || a->jolokia_via == JOLOKIA_VIA_DIRECT))
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s and %s would ask the same Jolokia; give each its own jolokia URL",
                    where_set(sources, b->name, "jolokia"), a->name, b->name);
    return true;
}

static bool check_override_names(const Sources *sources, const PairConfig *pair, Error *error)
{
    const char *a = pair->brokers[0].name, *b = pair->brokers[1].name;
    FOR_EACH (const Override, override, sources->overrides)
        if (override->broker && strcasecmp(override->broker, a) != 0 &&
            strcasecmp(override->broker, b) != 0)
            return FAIL(error, ERROR_MALFORMED, "-o: no broker \"%.80s\"; the pair has %s and %s",
                        override->broker, a, b);
    return true;
}

/* Which findings there are is known only further up, and an error there must name the line. */
static void place_mutes(Settings settings, Mutes mutes)
{
    size_t next = 0;
    FOR_EACH (const Setting, setting, settings)
        if (setting->key->kind == &VALUE_MUTE && next < mutes.count)
            mutes.items[next++].place = setting->where;
}

static bool take_overrides(Sources *sources, const ConfigRequest *request, Error *error)
{
    FOR_EACH (const char *, text, request->overrides)
        if (!take_override(sources, request->allow_words, *text, error))
            return false;
    return true;
}

static void add_option(Buf *command, const char *name, const char *value)
{
    buf_printf(command, " %s ", name);
    buf_add_readable_word(command, value);
}

static const char *selection_for(const Sources *sources, const ConfigRequest *request)
{
    Arena *arena = sources->arena;
    Buf command = {0};
    if (request->file) {
        char directory[PATH_MAX];
        const char *path = path_resolve(arena, getcwd(directory, sizeof directory), request->file);
        add_option(&command, "--config", path ? path : request->file);
    }
    if (request->hosts)
        add_option(&command, "--hosts", request->hosts);
    if (sources->file.pairs.count > 1)
        add_option(&command, "--pair", sources->pair.name);
    return buf_finish(&command, arena);
}

/* The command is shown to people, so it leaves out a password that was given with -o. */
static const char *command_for(const Sources *sources, const ConfigRequest *request,
                               const char *selection)
{
    Buf command = {0};
    buf_printf(&command, "amqtop%s", selection);
    for (size_t i = 0; i < sources->overrides.count && request->overrides.items; i++)
        if (!str_ends(sources->overrides.items[i].setting.key->name, "password"))
            add_option(&command, "-o", request->overrides.items[i]);
    return buf_finish(&command, sources->arena);
}

static bool build_pair(const Sources *sources, const ConfigRequest *request, PairConfig *pair,
                       Error *error)
{
    *pair = (PairConfig){.name = sources->pair.name, .thresholds = DEFAULT_THRESHOLDS};
    pair->selection = selection_for(sources, request);
    pair->command = command_for(sources, request, pair->selection);
    Settings settings = settings_for(sources, NULL);
    settings_store(sources->arena, settings, SCOPE_PAIR, pair);
    place_mutes(settings, pair->mutes);
    pair->read_only = request->read_only;
    if (pair->read_only)
        pair->allow = (Strings){0};
    return check_override_names(sources, pair, error) &&
           build_broker(sources, &pair->brokers[0], error) &&
           build_broker(sources, &pair->brokers[1], error) && check_distinct(sources, pair, error);
}

bool config_load(Arena *arena, const ConfigRequest *request, PairConfig *pair, Error *error)
{
    Sources sources = {.arena = arena};
    return (request->hosts ? take_hosts : take_file)(&sources, request, error) &&
           take_overrides(&sources, request, error) && build_pair(&sources, request, pair, error);
}

bool config_load_all(Arena *arena, const ConfigRequest *request, PairConfigs *pairs, Error *error)
{
    *pairs = (PairConfigs){0};
    if (request->hosts || request->pair)
        return config_load(arena, request, ARRAY_PUSH(arena, *pairs), error);
    ConfigFile file;
    if (!config_file_read(arena, request->file, request->allow_words, &file, error))
        return false;
    FOR_EACH (const Section, section, file.pairs) {
        Sources sources = {arena, file, .pair = *section};
        if (!take_overrides(&sources, request, error) ||
            !build_pair(&sources, request, ARRAY_PUSH(arena, *pairs), error))
            return file.pairs.count > 1 && str_starts(error->text, "-o") &&
                   FAIL(error, error->kind, "%s; choose a pair with --pair", error->text);
    }
    return true;
}
