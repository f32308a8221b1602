#include "probes/config/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probes/base/path.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/config/address.h"

static char *lower_case(Arena *arena, const char *text)
{
    char *lower = arena_strdup(arena, text);
    for (char *letter = lower; *letter; letter++)
        if ((unsigned char)*letter < 0x80)
            *letter = (char)tolower(*letter);
    return lower;
}

Strings value_items(Arena *arena, const char *list)
{
    return str_split(arena, list, ",; \t\"'");
}

static void store_text(Arena *arena, const char *value, void *field)
{
    (void)arena;
    *(const char **)field = value;
}

static void store_unless_none(Arena *arena, const char *value, void *field)
{
    store_text(arena, str_equal(value, "none") ? NULL : value, field);
}

static const char *check_destination(const RawValue *raw, Error *error)
{
    bool none = strcasecmp(raw->text, "none") == 0;
    return none ? "none" : address_check_ssh(raw->arena, raw->text, error);
}

static const char *check_url(const RawValue *raw, Error *error)
{
    bool none = strcasecmp(raw->text, "none") == 0;
    return none ? "none" : address_check_url(raw->arena, raw->text, error);
}

/* The error does not quote the value. */
static const char *check_webhook(const RawValue *raw, Error *error)
{
    if (strcasecmp(raw->text, "none") == 0)
        return "none";
    if (!url_parse(raw->arena, raw->text, &(Url){0}))
        return REFUSE(error, "must be one URL that starts with https:// or http://, or none");
    return raw->text;
}

static const char *check_transport(const RawValue *raw, Error *error)
{
    if (strchr(raw->text, '@'))
        return REFUSE(error, "must not contain a login; set broker_user and broker_password_env");
    if (!address_parse_transport(raw->arena, raw->text, &(TransportAddress){0}))
        return REFUSE(error, "must be one broker's tcp://HOST:PORT or ssl://HOST:PORT");
    return raw->text;
}

static const char *check_queue(const RawValue *raw, Error *error)
{
    const char *name = str_after(raw->text, "queue://");
    name = name ? name : raw->text;
    if (!*name || strpbrk(name, ",*>?") || strstr(name, "://"))
        return REFUSE(error, "must be the name of one queue, with none of , * > ?");
    return name;
}

static const char *check_local_path(const RawValue *raw, Error *error)
{
    static const char *const HOME_PREFIXES[] = {"~/", "$HOME/", "${HOME}/"};
    const char *path = raw->text, *directory = raw->directory;
    for (size_t i = 0; i < COUNT_OF(HOME_PREFIXES); i++) {
        if (!str_starts(raw->text, HOME_PREFIXES[i]))
            continue;
        path += strlen(HOME_PREFIXES[i]);
        directory = getenv("HOME");
        if (!directory || !*directory)
            return REFUSE(error, "starts with %s, and HOME is not set; give the full path",
                          HOME_PREFIXES[i]);
    }
    if (strchr("~$", *raw->text) && path == raw->text)
        return REFUSE(error,
                      "may start with ~/, but not with ~USER or a variable; give the full path");
    return directory && *raw->text != '/' ? arena_printf(raw->arena, "%s/%s", directory, path)
                                          : path;
}

static const char *check_remote_path(const RawValue *raw, Error *error)
{
    if (*raw->text != '/')
        return REFUSE(error, "is a path on the broker's host, and must start with /");
    return path_resolve(raw->arena, NULL, raw->text);
}

/* In a shell, too, an unquoted # starts a comment, so a command with quotes is passed on whole. But
 * a ; could start either a comment or another command. */
static const char *check_command(const RawValue *raw, Error *error)
{
    const char *cut = raw->with_comment ? raw->with_comment + strlen(raw->text) : "";
    if (cut[strspn(cut, " \t")] == ';')
        return REFUSE(error, "has a ; that may start a comment; put the whole command in quotes, "
                             "or the comment on its own line");
    return strpbrk(raw->text, "\"'") && raw->with_comment ? raw->with_comment : raw->text;
}

static const char *check_secret(const RawValue *raw, Error *error)
{
    if (raw->with_comment)
        return REFUSE(error, "has a # or ; that may start a comment; put the password in quotes");
    return raw->text;
}

static const char *check_variable(const RawValue *raw, Error *error)
{
    static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    const char *name = raw->text + (*raw->text == '$');
    if (!*name || isdigit((unsigned char)*name) || name[strspn(name, LETTERS)])
        return REFUSE(error, "must be the name of an environment variable, such as AMQ_PASSWORD");
    return name;
}

static const char *check_user(const RawValue *raw, Error *error)
{
    if (strchr(raw->text, ':') || *raw->text == '-')
        return REFUSE(error,
                      "must be only a user name, which contains no : and does not start with -");
    return raw->text;
}

static const char *check_theme(const RawValue *raw, Error *error)
{
    bool is_file = strpbrk(raw->text, "/.") != NULL;
    return is_file ? check_local_path(raw, error) : lower_case(raw->arena, raw->text);
}

static const char *check_either(const RawValue *raw, const char *one, const char *other,
                                Error *error)
{
    const char *word = lower_case(raw->arena, raw->text);
    if (!str_equal(word, one) && !str_equal(word, other))
        return REFUSE(error, "must be %s or %s, not \"%.80s\"", one, other, raw->text);
    return word;
}

static const char *check_switch(const RawValue *raw, Error *error)
{
    static const char *const SPELLINGS[][2] = {{"true", "yes"}, {"on", "yes"}, {"1", "yes"},
                                               {"false", "no"}, {"off", "no"}, {"0", "no"}};
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (strcasecmp(raw->text, SPELLINGS[i][0]) == 0)
            return SPELLINGS[i][1];
    return check_either(raw, "yes", "no", error);
}

static void store_switch(Arena *arena, const char *value, void *field)
{
    (void)arena;
    *(bool *)field = str_equal(value, "yes");
}

static const char *check_ssh_client(const RawValue *raw, Error *error)
{
    return check_either(raw, "libssh2", "openssh", error);
}

static void store_ssh_client(Arena *arena, const char *value, void *field)
{
    (void)arena;
    *(SshClient *)field = str_equal(value, "openssh") ? SSH_CLIENT_OPENSSH : SSH_CLIENT_LIBSSH2;
}

static const char *check_jolokia_via(const RawValue *raw, Error *error)
{
    const char *word = lower_case(raw->arena, raw->text);
    if (str_equal(word, "ssh") || str_equal(word, "command") || str_equal(word, "direct"))
        return word;
    return REFUSE(error, "must be ssh, command or direct, not \"%.80s\"", raw->text);
}

static void store_jolokia_via(Arena *arena, const char *value, void *field)
{
    (void)arena;
    *(JolokiaVia *)field = str_equal(value, "direct") ? JOLOKIA_VIA_DIRECT : JOLOKIA_VIA_SSH;
}

/* Returns the allowed words in a fixed order, with `all` expanded. */
static const char *check_allow(const RawValue *raw, Error *error)
{
    Arena *arena = raw->arena;
    Strings words = value_items(arena, lower_case(arena, raw->text)), allowed = {0};
    Strings choices = str_split(arena, "none all", " ");
    FOR_EACH (const char *, action, raw->allow_words.in_all) {
        *ARRAY_PUSH(arena, choices) = *action;
        if (strings_contain(words, *action) || strings_contain(words, "all"))
            *ARRAY_PUSH(arena, allowed) = *action;
    }
    FOR_EACH (const char *, action, raw->allow_words.not_in_all) {
        *ARRAY_PUSH(arena, choices) = *action;
        if (strings_contain(words, *action))
            *ARRAY_PUSH(arena, allowed) = *action;
    }
    const char *list = arena_printf(arena, "choose from %s", str_join(arena, choices, ", "));
    FOR_EACH (const char *, word, words)
        if (!strings_contain(choices, *word))
            return REFUSE(error, "has the unknown word \"%.40s\"; %s", *word,
                          spelling_suggestion(arena, *word, choices, list));
    if (allowed.count && strings_contain(words, "none"))
        return REFUSE(error, "has both none and actions; remove one or the other");
    return str_join(arena, allowed, ", ");
}

static void store_allow(Arena *arena, const char *value, void *field)
{
    *(Strings *)field = value_items(arena, value);
}

static const char *check_brokers(const RawValue *raw, Error *error)
{
    Strings names = value_items(raw->arena, raw->text);
    if (!names.count || names.count > PAIR_SIZE)
        return REFUSE(error, "must name one broker or two, as in mq-a,mq-b; it has %zu",
                      names.count);
    FOR_EACH (const char *, name, names)
        if (address_has_password(*name + (str_starts(*name, "ssh://") ? 6 : 0)))
            return REFUSE(error, "must not contain a password; write USER@HOST, and use a key");
    if (names.count == PAIR_SIZE && strcasecmp(names.items[0], names.items[1]) == 0)
        return REFUSE(error, "names %.80s twice; name both brokers of the pair", names.items[0]);
    return str_join(raw->arena, names, ", ");
}

static void store_brokers(Arena *arena, const char *value, void *field)
{
    Strings names = value_items(arena, value);
    for (size_t i = 0; i < names.count; i++)
        ((BrokerConfig *)field)[i].name = names.items[i];
}

static const char *check_log(const RawValue *raw, Error *error)
{
    static const char JOURNALD[] = "journald:";
    if (strncasecmp(raw->text, JOURNALD, strlen(JOURNALD)) != 0)
        return check_remote_path(raw, error);
    Strings unit = value_items(raw->arena, raw->text + strlen(JOURNALD));
    if (unit.count != 1)
        return REFUSE(error, "must name one unit, as in journald:activemq.service");
    return arena_printf(raw->arena, "%s%s", JOURNALD, unit.items[0]);
}

const ValueKind VALUE_LOG = {check_log, store_text};
const ValueKind VALUE_DESTINATION = {check_destination, store_unless_none};
const ValueKind VALUE_URL = {check_url, store_unless_none};
const ValueKind VALUE_WEBHOOK = {check_webhook, store_unless_none};
const ValueKind VALUE_LOCAL_PATH = {check_local_path, store_text};
const ValueKind VALUE_REMOTE_PATH = {check_remote_path, store_text};
const ValueKind VALUE_COMMAND = {check_command, store_text};
const ValueKind VALUE_SECRET = {check_secret, store_text};
const ValueKind VALUE_VARIABLE = {check_variable, store_text};
const ValueKind VALUE_USER = {check_user, store_text};
const ValueKind VALUE_THEME = {check_theme, store_text};
const ValueKind VALUE_TRANSPORT = {check_transport, store_text};
const ValueKind VALUE_QUEUE = {check_queue, store_text};
const ValueKind VALUE_SWITCH = {check_switch, store_switch};
const ValueKind VALUE_SSH_CLIENT = {check_ssh_client, store_ssh_client};
const ValueKind VALUE_JOLOKIA_VIA = {check_jolokia_via, store_jolokia_via};
const ValueKind VALUE_ALLOW = {check_allow, store_allow};
const ValueKind VALUE_BROKERS = {check_brokers, store_brokers};

/* Quantities */

typedef struct {
    const char *spellings; /* each with a space on both sides */
    double factor;
} Unit;

/* Each table ends with a zeroed Unit. */
static const Unit TIME_UNITS[] = {
    {" ms ", 1},
    {" s sec secs second seconds ", SECOND},
    {" m min mins minute minutes ", MINUTE},
    {" h hr hrs hour hours ", HOUR},
    {" d day days ", DAY},
    {" w week weeks ", 7.0 * DAY},
    {0},
};

/* As in activemq.xml, a kilobyte has 1,024 bytes. */
static const Unit SIZE_UNITS[] = {
    {" b bytes ", 1},       {" k kb kib ", 0x1p10}, {" m mb mib ", 0x1p20},
    {" g gb gib ", 0x1p30}, {" t tb tib ", 0x1p40}, {0},
};
static const Unit PERCENT_UNITS[] = {{"  % percent ", 1}, {0}};
static const Unit NO_UNITS[] = {{"  ", 1}, {0}};

/* Consumes a number and its unit from `*text`, and returns their product, or -1. A comma is
 * refused, since 1,500 is ambiguous. */
static double take_term(Arena *arena, const char **text, const Unit *units)
{
    size_t digits = strspn(*text, "0123456789.");
    char *end = NULL;
    double number = strtod(arena_strndup(arena, *text, digits), &end);
    if (!digits || *end)
        return -1;
    const char *name = *text + digits + strspn(*text + digits, " ");
    size_t length = strcspn(name, " 0123456789");
    *text = name + length + strspn(name + length, " ");
    const char *spelling = arena_printf(arena, " %.*s ", (int)length, name);
    for (; units->spellings; units++)
        if (strcasestr(units->spellings, spelling))
            return number * units->factor;
    return -1;
}

static const char *check_quantity(const RawValue *raw, const Unit *units, double max,
                                  const char *expected, Error *error)
{
    const char *rest = raw->text;
    double total = take_term(raw->arena, &rest, units);
    while (total >= 0 && *rest && units == TIME_UNITS) {
        double term = take_term(raw->arena, &rest, units);
        total = term < 0 ? term : total + term;
    }
    bool unitless = units == NO_UNITS || units == PERCENT_UNITS;
    bool fits = total >= 0 && total <= max && !(unitless && strchr(raw->text, '.'));
    if (fits && !*rest)
        return arena_printf(raw->arena, "%.0f", total);
    return REFUSE(error, "must be %s, not \"%.40s\"", expected, raw->text);
}

static const char *check_duration(const RawValue *raw, Error *error)
{
    return check_quantity(raw, TIME_UNITS, 3650.0 * DAY,
                          "a time with its unit, such as 30s, 24h or 7d", error);
}

static const char *check_size(const RawValue *raw, Error *error)
{
    return check_quantity(raw, SIZE_UNITS, 0x1p50, "a size with its unit, such as 100MB or 1.5GB",
                          error);
}

static const char *check_percent(const RawValue *raw, Error *error)
{
    return check_quantity(raw, PERCENT_UNITS, 100, "a whole percentage from 0 to 100", error);
}

static const char *check_count(const RawValue *raw, Error *error)
{
    return check_quantity(raw, NO_UNITS, 1e15, "a whole number in plain digits", error);
}

static void store_number(Arena *arena, const char *value, void *field)
{
    (void)arena;
    *(Number *)field = number_parse(value, 10);
}

const ValueKind VALUE_DURATION = {check_duration, store_number};
const ValueKind VALUE_SIZE = {check_size, store_number};
const ValueKind VALUE_PERCENT = {check_percent, store_number};
const ValueKind VALUE_COUNT = {check_count, store_number};

/* Muted findings */

static const char MUTE_FORM[] = "write mute = FINDING [SUBJECT] until YYYY-MM-DD: REASON";
static const char UNTIL[] = " until ";

/* Returns the text without surrounding spaces and quotes, or NULL if nothing is left. */
static char *trimmed_text(Arena *arena, const char *start, const char *end)
{
    start += strspn(start, " \t");
    while (end > start && isblank((unsigned char)end[-1]))
        end--;
    if (end - start >= 2 && strchr("\"'", *start) && end[-1] == *start)
        return arena_strndup(arena, start + 1, (size_t)(end - start - 2));
    return end > start ? arena_strndup(arena, start, (size_t)(end - start)) : NULL;
}

/* The date is the last day that is muted, in this machine's time zone. Returns the text after the
 * date, or NULL. */
static const char *take_end_date(const char *text, WallTime *until)
{
    struct tm day = {.tm_hour = 12, .tm_isdst = -1};
    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &day) : NULL;
    int typed_day = day.tm_mday;
    if (!rest || isdigit((unsigned char)*rest) || mktime(&day) < 0 || day.tm_mday != typed_day)
        return NULL;
    day = (struct tm){
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = typed_day + 1, .tm_isdst = -1};
    *until = (WallTime)mktime(&day) * SECOND;
    return rest;
}

static bool parse_mute(Arena *arena, const char *text, Mute *mute, Error *error)
{
    const char *until = strcasestr(text, UNTIL), *id_end = text + strcspn(text, " \t");
    if (!until)
        return FAIL(error, ERROR_MALFORMED, "has no end date; %s", MUTE_FORM);
    const char *date = until + strlen(UNTIL);
    const char *reason = take_end_date(date + strspn(date, " \t"), &mute->until);
    if (!reason)
        return FAIL(error, ERROR_MALFORMED, "has no valid date after \"until\"; %s", MUTE_FORM);
    reason += strspn(reason, " \t:,;-");
    mute->reason = trimmed_text(arena, reason, reason + strlen(reason));
    mute->subject = id_end < until ? trimmed_text(arena, id_end, until) : NULL;
    char *id = arena_strndup(arena, text, (size_t)(id_end - text));
    for (char *letter = id; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    mute->id = id;
    return mute->reason || FAIL(error, ERROR_MALFORMED, "has no reason; %s", MUTE_FORM);
}

/* A `#` starts no comment here, because stores have names such as #210, and reasons cite
 * tickets. */
static const char *check_mute(const RawValue *raw, Error *error)
{
    const char *text = raw->with_comment ? raw->with_comment : raw->text;
    return parse_mute(raw->arena, text, &(Mute){0}, error) ? text : NULL;
}

static void store_mute(Arena *arena, const char *value, void *field)
{
    Mutes *mutes = field;
    Error checked_already;
    parse_mute(arena, value, ARRAY_PUSH(arena, *mutes), &checked_already);
}

const ValueKind VALUE_MUTE = {check_mute, store_mute};
