#include "probes/config/config.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/path.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/config/address.h"
#include "probes/config/ini.h"
#include "probes/config/keys.h"

/* Settings */

typedef struct {
    const ConfigKey *key;
    const char *value; /* in canonical form */
    const char *where; /* "FILE:LINE", or "-o" */
} Setting;

/* No two settings in the list conflict. */
typedef ARRAY(Setting) Settings;

/* Names that other tools use, and amqtop's key for each. */
static const char *const SYNONYMS[][2] = {
    {"host", "ssh"},           {"hostname", "ssh"},           {"hosts", "brokers"},
    {"url", "jolokia"},        {"jolokia_url", "jolokia"},    {"username", "user"},
    {"pass", "password"},      {"passwd", "password"},        {"identityfile", "ssh_key"},
    {"webhook", "notify_url"}, {"webhook_url", "notify_url"},
};

static const char *suggest_key(Arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (strcmp(name, SYNONYMS[i][0]) == 0)
            return SYNONYMS[i][1];
    Strings names = {0};
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        *ARRAY_PUSH(arena, names) = CONFIG_KEYS[i].name;
    return spelling_nearest(name, names);
}

/* A name that resembles no key is not quoted, because it may be a password on a line of its own. */
static bool refuse_key(Arena *arena, const char *where, const char *name, Error *error)
{
    if (strpbrk(name, " \t"))
        return FAIL(error, ERROR_MALFORMED, "%s: write KEY = VALUE; a key is one word", where);
    const char *suggestion = suggest_key(arena, name);
    if (suggestion)
        return FAIL(error, ERROR_MALFORMED, "%s: unknown key \"%s\"; did you mean %s?", where, name,
                    suggestion);
    return FAIL(error, ERROR_MALFORMED, "%s: unknown key; amqtop --help lists the keys", where);
}

static bool setting_check(const char *where, const char *name, const RawValue *raw,
                          Setting *setting, Error *error)
{
    const ConfigKey *key = key_find(name);
    if (!key)
        return refuse_key(raw->arena, where, name, error);
    if (!*raw->text)
        return FAIL(error, ERROR_MALFORMED, "%s: %s has no value; give one, or leave the key out",
                    where, name);
    *setting = (Setting){key, key->kind->check(raw, error), where};
    return setting->value || error_wrap(error, "%s: %s %s", where, name, error->text);
}

static Setting *settings_find(Settings settings, const ConfigKey *key)
{
    FOR_EACH (Setting, setting, settings)
        if (keys_conflict(setting->key, key))
            return setting;
    return NULL;
}

static void settings_put(Arena *arena, Settings *settings, Setting setting)
{
    Setting *conflicting = settings_find(*settings, setting.key);
    *(conflicting ? conflicting : ARRAY_PUSH(arena, *settings)) = setting;
}

static void settings_store(Arena *arena, Settings settings, KeyScope scope, void *config)
{
    FOR_EACH (const Setting, setting, settings)
        if (setting->key->scope == scope)
            setting->key->kind->store(arena, setting->value, (char *)config + setting->key->offset);
}

/* The config file */

enum { CONFIG_SECTION_LIMIT = 3000, CONFIG_KEY_LIMIT = 1000 /* in one section */ };

typedef struct {
    const char *name;
    const char *where; /* "FILE:LINE" of the heading */
    Settings settings; /* a pair's always has `brokers` */
} Section;

typedef ARRAY(Section) Sections;

typedef struct {
    const char *path;
    Sections pairs, brokers;
    AllowWords allow_words;
} ConfigFile;

static const Section *sections_find(Sections sections, const char *name)
{
    FOR_EACH (const Section, section, sections)
        if (strcasecmp(section->name, name) == 0)
            return section;
    return NULL;
}

static const char *place(Arena *arena, const ConfigFile *file, int line)
{
    return arena_printf(arena, "%s:%d", file->path, line);
}

static const char *directory_of(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_strndup(arena, path, (size_t)(slash - path)) : NULL;
}

static bool add_entry(Arena *arena, const ConfigFile *file, const IniEntry *entry, bool in_pair,
                      Settings *settings, Error *error)
{
    const char *where = place(arena, file, entry->line);
    RawValue raw = {arena, entry->value, entry->with_comment, directory_of(arena, file->path),
                    file->allow_words};
    Setting setting = {0};
    if (!setting_check(where, entry->key, &raw, &setting, error))
        return false;
    assert(setting.key);
    if (setting.key->scope == SCOPE_PAIR && !in_pair)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s is for the whole pair; move it under [pair NAME]", where, entry->key);
    const Setting *conflicting = settings_find(*settings, setting.key);
    if (conflicting)
        return FAIL(error, ERROR_MALFORMED, "%s: %s is already set on line %s; keep one of the two",
                    where, conflicting->key->name, strrchr(conflicting->where, ':') + 1);
    settings_put(arena, settings, setting);
    return true;
}

static bool check_heading(const char *where, const IniSection *section, Error *error)
{
    if (!*section->kind)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: a key before any heading; put [pair NAME] above it", where);
    if (!str_equal(section->kind, "pair") && !str_equal(section->kind, "broker"))
        return FAIL(error, ERROR_MALFORMED,
                    "%s: unknown heading [%.40s]; write [pair NAME] or [broker NAME]", where,
                    section->kind);
    return *section->name ||
           FAIL(error, ERROR_MALFORMED, "%s: the heading has no name; write [%s NAME]", where,
                section->kind);
}

static bool add_section(Arena *arena, ConfigFile *file, const IniSection *parsed, Error *error)
{
    Section section = {.name = parsed->name, .where = place(arena, file, parsed->line)};
    if (!check_heading(section.where, parsed, error))
        return false;
    bool is_pair = str_equal(parsed->kind, "pair");
    Sections *sections = is_pair ? &file->pairs : &file->brokers;
    const Section *duplicate = sections_find(*sections, section.name);
    if (duplicate)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: [%s %.80s] is on line %s too; merge or rename them", section.where,
                    parsed->kind, section.name, strrchr(duplicate->where, ':') + 1);
    if (parsed->entries.count > CONFIG_KEY_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s: more than %d keys in the section; %s",
                    section.where, CONFIG_KEY_LIMIT, "mute a finding for all its subjects at once");
    FOR_EACH (const IniEntry, entry, parsed->entries)
        if (!add_entry(arena, file, entry, is_pair, &section.settings, error))
            return false;
    if (is_pair && !settings_find(section.settings, key_find("brokers")))
        return FAIL(error, ERROR_MALFORMED, "%s: the pair has no brokers; add brokers = NAME, NAME",
                    section.where);
    *ARRAY_PUSH(arena, *sections) = section;
    return true;
}

static Strings brokers_of(Arena *arena, const Section *pair)
{
    return value_items(arena, settings_find(pair->settings, key_find("brokers"))->value);
}

static bool names_contain(Strings names, const char *name)
{
    FOR_EACH (const char *, each, names)
        if (strcasecmp(*each, name) == 0)
            return true;
    return false;
}

/* A broker section that no pair uses is harmless, unless some broker of a pair has no section. Then
 * one of the two names is probably mistyped. */
static bool check_broker_names(Arena *arena, const ConfigFile *file, Error *error)
{
    Strings used = {0}, without_section = {0};
    FOR_EACH (const Section, pair, file->pairs) {
        Strings names = brokers_of(arena, pair);
        FOR_EACH (const char *, name, names)
            *(sections_find(file->brokers, *name) ? ARRAY_PUSH(arena, used)
                                                  : ARRAY_PUSH(arena, without_section)) = *name;
    }
    FOR_EACH (const Section, broker, file->brokers)
        if (without_section.count && !names_contain(used, broker->name))
            return FAIL(error, ERROR_MALFORMED, "%s: no pair has a broker \"%.80s\"; %s",
                        broker->where, broker->name,
                        spelling_suggestion(arena, broker->name, without_section,
                                            "name it in brokers, or remove it"));
    return true;
}

const char *config_path(Arena *arena, const char *given, Error *error)
{
    if (given) {
        const char *path = VALUE_LOCAL_PATH.check(&(RawValue){arena, .text = given}, error);
        return path ? path : REFUSE(error, "--config %s", error->text);
    }
    const char *directory = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (directory && *directory == '/')
        return arena_printf(arena, "%s/amqtop/config.ini", directory);
    return home && *home ? arena_printf(arena, "%s/.config/amqtop/config.ini", home)
                         : REFUSE(error, "HOME is not set; name the config file with --config");
}

/* With hosts on the command line, the default file need not exist. */
static bool read_ini(Arena *arena, const ConfigRequest *request, ConfigFile *file, Ini *ini,
                     Error *error)
{
    file->path = config_path(arena, request->file, error);
    if (request->text)
        return ini_read_text(arena, file->path ? file->path : "", request->text, ini, error);
    if (request->file || (file->path && (access(file->path, F_OK) == 0 || errno != ENOENT)))
        return file->path && ini_read_file(arena, file->path, ini, error);
    return request->hosts || FAIL(error, ERROR_FAILED,
                                  "no pair to watch; run amqtop HOST [HOST], or describe one in %s "
                                  "with amqtop init HOST [HOST]",
                                  file->path ? file->path : "a file named by --config");
}

static bool config_file_read(Arena *arena, const ConfigRequest *request, ConfigFile *file,
                             Error *error)
{
    *file = (ConfigFile){.allow_words = request->allow_words};
    Ini ini = {0};
    if (!read_ini(arena, request, file, &ini, error))
        return false;
    if (ini.sections.count > CONFIG_SECTION_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s: more than %d sections; split the file", file->path,
                    CONFIG_SECTION_LIMIT);
    FOR_EACH (const IniSection, section, ini.sections)
        if (!add_section(arena, file, section, error))
            return false;
    if (!file->pairs.count && !request->hosts)
        return FAIL(
            error, ERROR_MALFORMED,
            "%s: the file defines no pair; add [pair NAME], and below it brokers = NAME, NAME",
            file->path);
    return check_broker_names(arena, file, error);
}

/* Hosts on the command line */

static const char *destination_of(const ConfigFile *file, const Section *pair, const char *broker)
{
    const Section *own = sections_find(file->brokers, broker);
    const Setting *ssh = own ? settings_find(own->settings, key_find("ssh")) : NULL;
    ssh = ssh ? ssh : settings_find(pair->settings, key_find("ssh"));
    return ssh ? ssh->value : broker;
}

/* Returns the broker that has `host` as its name, or as its SSH destination but for the user. */
static const char *broker_at(Arena *arena, const ConfigFile *file, const Section *pair,
                             const char *host)
{
    Strings brokers = brokers_of(arena, pair);
    FOR_EACH (const char *, name, brokers)
        if (strcasecmp(*name, host) == 0)
            return *name;
    const char *typed = address_check_ssh(arena, host, &(Error){0});
    FOR_EACH (const char *, name, brokers)
        if (typed && strcasecmp(address_without_user(destination_of(file, pair, *name)),
                                address_without_user(typed)) == 0)
            return *name;
    return NULL;
}

/* One host of two is enough, for its broker must not be taken for one that has no peer. */
static Strings pairs_of_hosts(Arena *arena, const ConfigFile *file, const char *list)
{
    Strings hosts = value_items(arena, list), names = {0};
    FOR_EACH (const Section, pair, file->pairs) {
        Strings brokers = {0};
        FOR_EACH (const char *, host, hosts) {
            const char *broker = broker_at(arena, file, pair, *host);
            strings_add_once(arena, &brokers, broker);
        }
        if (brokers.count == hosts.count)
            *ARRAY_PUSH(arena, names) = pair->name;
    }
    return names;
}

bool config_pairs_of_hosts(Arena *arena, const ConfigRequest *request, Strings *names, Error *error)
{
    ConfigFile file;
    if (!config_file_read(arena, request, &file, error))
        return false;
    *names = pairs_of_hosts(arena, &file, request->hosts);
    return true;
}

const char *config_name_of_hosts(Arena *arena, const char *hosts)
{
    Strings names = value_items(arena, hosts);
    if (names.count == PAIR_SIZE && strcmp(names.items[0], names.items[1]) > 0)
        return arena_printf(arena, "%s+%s", names.items[1], names.items[0]);
    return str_join(arena, names, "+");
}

/* Merging the file and the command line */

static const char DEFAULT_JOLOKIA[] = "http://127.0.0.1:8161/api/jolokia";

typedef struct {
    const char *broker; /* NULL for the pair and both brokers */
    Setting setting;
} Override;

typedef struct {
    Arena *arena;
    const ConfigRequest *request;
    ConfigFile file; /* empty for hosts that are no pair of it */
    Section pair;
    ARRAY(Override) overrides;
    ARRAY(Override) users; /* the `ssh` of each broker that was named as USER@HOST */
} Sources;

static void take_users(Sources *sources, Strings hosts)
{
    Arena *arena = sources->arena;
    FOR_EACH (const char *, host, hosts) {
        const char *broker = broker_at(arena, &sources->file, &sources->pair, *host);
        const char *typed = address_check_ssh(arena, *host, &(Error){0});
        if (typed && strchr(typed, '@') && strcasecmp(broker, *host) != 0)
            *ARRAY_PUSH(arena, sources->users) =
                (Override){broker, {key_find("ssh"), typed, "the command line"}};
    }
}

static bool load_hosts(Sources *sources, Error *error)
{
    const ConfigRequest *request = sources->request;
    if (request->pair)
        return FAIL(error, ERROR_MALFORMED, "give hosts or --pair, not both");
    Arena *arena = sources->arena;
    const char *list =
        VALUE_BROKERS.check(&(RawValue){.arena = arena, .text = request->hosts}, error);
    if (!list)
        return error_wrap(error, "the list of hosts %s", error->text);
    ConfigFile file;
    if (!config_file_read(arena, request, &file, error))
        return error_wrap(error, "%s%s", error->text,
                          request->file ? "" : " (--config /dev/null ignores that file)");
    Strings names = pairs_of_hosts(arena, &file, list);
    if (names.count > 1)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: several pairs have %s; in place of hosts, give --pair with one of %s",
                    file.path, list, str_join(arena, names, ", "));
    if (names.count) {
        sources->file = file;
        sources->pair = *sections_find(file.pairs, names.items[0]);
        take_users(sources, value_items(arena, list));
        return true;
    }
    if (sections_find(file.pairs, list))
        return FAIL(error, ERROR_MALFORMED, "%s is a pair of %s, and not a host; give --pair %s",
                    list, file.path, list);
    if (request->file && file.pairs.count)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: no pair has %s; correct the hosts, or leave out --config", file.path,
                    list);
    sources->pair = (Section){config_name_of_hosts(arena, list), .where = "the command line"};
    settings_put(arena, &sources->pair.settings,
                 (Setting){key_find("brokers"), list, sources->pair.where});
    return true;
}

static bool load_file(Sources *sources, Error *error)
{
    Arena *arena = sources->arena;
    ConfigFile *file = &sources->file;
    const char *name = sources->request->pair;
    if (!config_file_read(arena, sources->request, file, error))
        return false;
    const Section *found = name ? sections_find(file->pairs, name) : file->pairs.items;
    if (found && (name || file->pairs.count == 1)) {
        sources->pair = *found;
        return true;
    }
    Strings names = {0};
    FOR_EACH (const Section, pair, file->pairs)
        *ARRAY_PUSH(arena, names) = pair->name;
    const char *list =
        arena_printf(arena, "choose with --pair from %s", str_join(arena, names, ", "));
    if (!name)
        return FAIL(error, ERROR_MALFORMED, "%s: several pairs; %s", file->path, list);
    return FAIL(error, ERROR_MALFORMED, "%s: no pair \"%.80s\"; %s", file->path, name,
                spelling_suggestion(arena, name, names, list));
}

static bool check_allow_not_widened(const Sources *sources, const Setting *allow, Error *error)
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
                    "-o: every user can read a command line; use %s_env or %s_command", key->name,
                    key->name);
    if (override->broker && key->scope == SCOPE_PAIR)
        return FAIL(error, ERROR_MALFORMED, "-o: %s is for the whole pair; leave out the broker",
                    key->name);
    return key->kind != &VALUE_ALLOW || check_allow_not_widened(sources, &override->setting, error);
}

static bool add_override(Sources *sources, const char *text, Error *error)
{
    Arena *arena = sources->arena;
    const char *equals = strchr(text, '=');
    if (!equals)
        return FAIL(error, ERROR_MALFORMED, "-o: write KEY=VALUE or BROKER.KEY=VALUE");
    const char *dot = memrchr(text, '.', (size_t)(equals - text)), *key = dot ? dot + 1 : text;
    Override *override = ARRAY_PUSH(arena, sources->overrides);
    override->broker = dot ? arena_strndup(arena, text, (size_t)(dot - text)) : NULL;

    /* The override is parsed as a line of a file, so that spaces, letter case and quotes mean the
     * same in both. */
    Ini line;
    if (strpbrk(key, "\r\n") || !ini_read_text(arena, "-o", key, &line, error) ||
        line.sections.count != 1 || line.sections.items[0].entries.count != 1)
        return FAIL(error, ERROR_MALFORMED, "-o: write KEY=VALUE, as one line");
    const IniEntry *entry = line.sections.items[0].entries.items;
    RawValue raw = {.arena = arena,
                    .text = entry->with_comment ? entry->with_comment : entry->value,
                    .allow_words = sources->request->allow_words};
    return setting_check("-o", entry->key, &raw, &override->setting, error) &&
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

/* Returns the settings of `broker`, or of the pair if `broker` is NULL. Later sources win. */
static Settings settings_for(const Sources *sources, const char *broker)
{
    Settings settings = {0};
    put_all(sources->arena, &settings, sources->pair.settings);
    const Section *own = broker ? sections_find(sources->file.brokers, broker) : NULL;
    if (own)
        put_all(sources->arena, &settings, own->settings);
    FOR_EACH (const Override, user, sources->users)
        if (str_equal(user->broker, broker))
            settings_put(sources->arena, &settings, user->setting);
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

static bool resolve_logins(const Sources *sources, BrokerConfig *broker, Error *error)
{
    if (login_has_password(&broker->login) && !broker->login.user)
        return FAIL(error, ERROR_MALFORMED, "%s: %s has a password and no user; set user",
                    where_set(sources, broker->name, "password"), broker->name);
    broker->shares_login = !broker->broker_login.user && !login_has_password(&broker->broker_login);
    if (broker->shares_login)
        broker->broker_login = broker->login;
    else if (!broker->broker_login.user)
        broker->broker_login.user = broker->login.user;
    return true;
}

/* `local`, and a broker that is merely named `localhost`, mean this machine; unless the user has
 * set SSH up for that name. */
static bool means_this_machine(const Sources *sources, Settings settings,
                               const BrokerConfig *broker)
{
    bool asks_for_ssh = settings_find(settings, key_find("ssh")) || broker->ssh_key ||
                        broker->known_hosts || broker->ssh_client != SSH_CLIENT_AUTO;
    return (strcasecmp(broker->ssh, "local") == 0 ||
            (strcasecmp(broker->ssh, "localhost") == 0 && !asks_for_ssh)) &&
           !(sources->request->is_ssh_alias && sources->request->is_ssh_alias(broker));
}

static bool check_needed_keys(Settings settings, const BrokerConfig *broker, Error *error)
{
    static const struct {
        const char *key, *value; /* NULL for any value */
        const char *needs;
    } RULES[] = {
        {"tunnel_command", NULL, "shell_command"},
        {"down_test", NULL, "shell_command"},
        {"jolokia_via", "command", "tunnel_command"},
        {"transport_via", "command", "tunnel_command"},
        {"client_key", NULL, "client_cert"},
    };
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        const ConfigKey *needed = key_find(RULES[i].needs);
        const Setting *setting = settings_find(settings, key_find(RULES[i].key));
        const Setting *found = settings_find(settings, needed);
        if (setting && (!RULES[i].value || str_equal(setting->value, RULES[i].value)) &&
            (!found || found->key != needed))
            return FAIL(error, ERROR_MALFORMED, "%s: %s%s%s needs %s, which %s does not have",
                        setting->where, RULES[i].key, RULES[i].value ? " = " : "",
                        RULES[i].value ? RULES[i].value : "", RULES[i].needs, broker->name);
    }
    return true;
}

static bool build_broker(const Sources *sources, BrokerConfig *broker, Error *error)
{
    Settings settings = settings_for(sources, broker->name);
    if (!settings_find(settings, key_find("ssh")) &&
        !(broker->ssh = address_check_ssh(sources->arena, broker->name, error)))
        return error_wrap(error, "%s: a broker's host %s", where_set(sources, NULL, "brokers"),
                          error->text);
    broker->jolokia = DEFAULT_JOLOKIA;
    settings_store(sources->arena, settings, SCOPE_BROKER, broker);
    if (broker->shell_command) {
        broker->link = LINK_COMMAND;
        broker->ssh = broker->name;
    } else if (broker->ssh && means_this_machine(sources, settings, broker)) {
        broker->link = LINK_LOCAL;
    }
    bool has_tunnel = broker->link == LINK_SSH ? broker->ssh : broker->tunnel_command;
    if (!has_tunnel)
        broker->jolokia_via = JOLOKIA_VIA_DIRECT;
    if (!has_tunnel || !settings_find(settings, key_find("transport_via")))
        broker->transport_via = broker->jolokia_via;
    if (!broker->ssh && !broker->jolokia)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s has both ssh and jolokia set to none; it needs one",
                    where_set(sources, broker->name, "ssh"), broker->name);
    return check_needed_keys(settings, broker, error) && resolve_logins(sources, broker, error);
}

static bool are_on_one_host(const BrokerConfig *a, const BrokerConfig *b)
{
    if (a->link != LINK_SSH || b->link != LINK_SSH)
        return a->link == b->link && str_equal(a->shell_command, b->shell_command);
    return a->ssh && b->ssh && str_equal(a->ssh_config, b->ssh_config) &&
           strcasecmp(address_without_user(a->ssh), address_without_user(b->ssh)) == 0;
}

/* One broker that is reached under two names would be reported as a split-brain. */
static bool check_distinct(const Sources *sources, const PairConfig *pair, Error *error)
{
    const BrokerConfig *a = &pair->brokers[0], *b = &pair->brokers[1];
    bool one_host = are_on_one_host(a, b);
    bool one_tunnel =
        a->tunnel_command ? str_equal(a->tunnel_command, b->tunnel_command) : one_host;
    if (one_host && str_equal(a->base, b->base))
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s and %s are the same broker; give each its own %s, or its own base",
                    where_set(sources, b->name, "ssh"), a->name, b->name,
                    a->shell_command ? "shell_command" : "ssh");
    if (a->jolokia && str_equal(a->jolokia, b->jolokia) && a->jolokia_via == b->jolokia_via &&
        (one_tunnel || a->jolokia_via == JOLOKIA_VIA_DIRECT))
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s and %s would use the same Jolokia; give each its own jolokia URL%s",
                    where_set(sources, b->name, "jolokia"), a->name, b->name,
                    a->shell_command ? ", or its own tunnel_command" : "");
    return true;
}

static bool check_override_names(const Sources *sources, const PairConfig *pair, Error *error)
{
    Strings names = {0};
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        *ARRAY_PUSH(sources->arena, names) = pair->brokers[i].name;
    FOR_EACH (const Override, override, sources->overrides)
        if (override->broker && !names_contain(names, override->broker))
            return FAIL(error, ERROR_MALFORMED, "-o: no broker \"%.80s\"; %s %s", override->broker,
                        pair->single ? "there is only" : "the pair has",
                        str_join(sources->arena, names, " and "));
    return true;
}

/* The ids of findings are validated by probes/checks, whose error must name the line of the
 * mute. */
static void locate_mutes(Settings settings, Mutes mutes)
{
    size_t next = 0;
    FOR_EACH (const Setting, setting, settings)
        if (setting->key->kind == &VALUE_MUTE && next < mutes.count)
            mutes.items[next++].place = setting->where;
}

static void add_option(Buf *command, const char *name, const char *value)
{
    buf_printf(command, " %s ", name);
    buf_add_readable_word(command, value);
}

static const char *selection_for(const Sources *sources)
{
    const ConfigRequest *request = sources->request;
    Arena *arena = sources->arena;
    Buf command = {0};
    if (request->file) {
        char directory[PATH_MAX];
        const char *path = path_resolve(arena, getcwd(directory, sizeof directory), request->file);
        add_option(&command, "--config", path ? path : request->file);
    }
    if (request->hosts)
        add_option(&command, "--hosts", request->hosts);
    else if (sources->file.pairs.count > 1)
        add_option(&command, "--pair", sources->pair.name);
    return buf_finish(&command, arena);
}

static bool may_be_secret(const ConfigKey *key)
{
    return str_ends(key->name, "password") || str_starts(key->name, "notify_");
}

/* The command is shown to people, so it omits a secret that was given with -o. */
static const char *command_for(const Sources *sources, const char *selection)
{
    Buf command = {0};
    buf_printf(&command, "amqtop%s", selection);
    for (size_t i = 0; i < sources->overrides.count && sources->request->overrides.items; i++)
        if (!may_be_secret(sources->overrides.items[i].setting.key))
            add_option(&command, "-o", sources->request->overrides.items[i]);
    return buf_finish(&command, sources->arena);
}

static bool build_pair(Sources *sources, PairConfig *pair, Error *error)
{
    FOR_EACH (const char *, text, sources->request->overrides)
        if (!add_override(sources, *text, error))
            return false;
    *pair =
        (PairConfig){.name = sources->pair.name, .mouse = true, .thresholds = DEFAULT_THRESHOLDS};
    pair->selection = selection_for(sources);
    pair->command = command_for(sources, pair->selection);
    Settings settings = settings_for(sources, NULL);
    settings_store(sources->arena, settings, SCOPE_PAIR, pair);
    pair->single =
        value_items(sources->arena, settings_find(settings, key_find("brokers"))->value).count == 1;
    locate_mutes(settings, pair->mutes);
    pair->read_only = sources->request->read_only;
    if (pair->read_only)
        pair->allow = (Strings){0};
    if (!check_override_names(sources, pair, error))
        return false;
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        if (!build_broker(sources, &pair->brokers[i], error))
            return false;
    return pair->single || check_distinct(sources, pair, error);
}

bool config_load(Arena *arena, const ConfigRequest *request, PairConfig *pair, Error *error)
{
    Sources sources = {.arena = arena, .request = request};
    return (request->hosts ? load_hosts : load_file)(&sources, error) &&
           build_pair(&sources, pair, error);
}

bool config_load_all(Arena *arena, const ConfigRequest *request, PairConfigs *pairs, Error *error)
{
    *pairs = (PairConfigs){0};
    if (request->hosts || request->pair)
        return config_load(arena, request, ARRAY_PUSH(arena, *pairs), error);
    ConfigFile file;
    if (!config_file_read(arena, request, &file, error))
        return false;
    FOR_EACH (const Section, section, file.pairs) {
        Sources sources = {arena, request, file, .pair = *section};
        if (!build_pair(&sources, ARRAY_PUSH(arena, *pairs), error))
            return file.pairs.count > 1 && str_starts(error->text, "-o") &&
                   error_wrap(error, "%s; choose a pair with --pair", error->text);
    }
    return true;
}
