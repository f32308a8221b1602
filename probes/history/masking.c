#include "probes/history/masking.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/json.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"
#include "probes/host/xml/broker_attributes.h"

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS DIGITS "_.-"

static const char MASK[] = "***";

/* Each list consists of shell patterns, separated by spaces. */

static const char HARMLESS_JVM_OPTIONS[] =
    "-Dactivemq.home -Dactivemq.base -Dactivemq.conf -Dactivemq.data -Dactivemq.classpath "
    "-Dkaraf.home -Dkaraf.base -Dkaraf.etc -Dkaraf.data -Dartemis.instance -Djava.io.tmpdir "
    "-Duser.dir -Duser.timezone -Dfile.encoding -Djava.util.logging.config.file "
    "-Djava.security.auth.login.config -Djolokia.conf -Dcom.sun.management.jmxremote.port "
    "-Dorg.apache.activemq.store.kahadb.LOG_SLOW_ACCESS_TIME -XX:*Size -XX:*Percentage "
    "-XX:*Threads -XX:*Millis";

static const char HARMLESS_URL_PARAMETERS[] =
    "maximumConnections wireFormat.maxFrameSize wireFormat.maxInactivityDuration* "
    "*ReconnectAttempts *ReconnectDelay *BufferSize *soTimeout *soWriteTimeout connectionTimeout "
    "jms.prefetchPolicy.*";

/* These are in addition to the attributes of broker_attribute_is_known(). */
static const struct {
    const char *elements, *attributes;
} HARMLESS_ATTRIBUTES[] = {
    {"*", "xmlns xmlns:* xsi:schemaLocation"},
    {"?xml", "version encoding"},
    {"bean", "id class"},
    {"property", "name ref"},
    {"ref", "bean"},
    {"import", "resource"},
    {"property-placeholder", "location"},
    {"transportConnector networkConnector",
     "name uri duplex dynamicOnly staticBridge conduitSubscriptions *TTL updateClusterClients*"},
    {"queue topic", "physicalName"},
    {"compositeQueue compositeTopic virtualTopic mirroredQueue",
     "name prefix postfix forwardOnly sendWhenNotMatched selectorAware"},
    {"filteredDestination authorizationEntry", "queue topic"},
    {"policyEntry",
     "queue topic memoryLimit producerFlowControl prioritizedMessages useCache max*PageSize "
     "*Prefetch expireMessagesPeriod cursorMemoryHighWaterMark gcInactiveDestinations"},
    {"*DeadLetterStrategy", "*Prefix *Suffix useQueueFor* process* expiration"},
    {"constantPendingMessageLimitStrategy memoryUsage storeUsage tempUsage jobSchedulerUsage",
     "limit percentOfJvmHeap percentLimit total"},
    {"systemUsage", "sendFailIfNoSpace*"},
    {"managementContext", "createConnector connectorHost connectorPort rmiServerPort"},
    {"*-locker *Locker", "lockAcquireSleepInterval failIfLocked leaseHolderId dataSource"},
    {"jdbcPersistenceAdapter", "dataSource useLock useDatabaseLock lockKeepAlivePeriod"},
    {"timeStampingBrokerPlugin", "zeroExpirationOverride ttlCeiling futureOnly"},
    {"discardingDLQBrokerPlugin", "dropAll dropOnly"},
    {"authenticationUser", "username groups"},
};

/* The paths of members of JSON. The items of a list have the path of the list. A plan, a report and
 * a step's notes are free text that may quote a message, so only the report's result stays. */
static const char HARMLESS_IN_AUDIT_LOG[] =
    "event id at operator command verdict action pair targets overrides outcome guard error "
    "summary summary.effect summary.outage steps steps.id steps.title steps.state "
    "report report.label backup old_store kept from to survivor loser both_active_* "
    "queues queues.name at_stake at_stake.name differences differences.name differences.fate "
    "clients clients.missing clients.missing.* clients.queues_without_consumers "
    "selected removed_backups";

/* The lists of message ids, which have no limit, are left to the report in Markdown. */
static const char HARMLESS_IN_REPAIR_REPORT[] =
    "pair at split_at not_verified_because witnesses sources kept_in "
    "destinations destinations.name destinations.comparison destinations.subscriptions "
    "destinations.subscriptions.name destinations.subscriptions.comparison "
    "dropped dropped.store dropped.file dropped.reason "
    "losses losses.destination losses.producer losses.after losses.before";

static bool is_listed(const char *patterns, const char *name)
{
    char pattern[80];
    while (*patterns) {
        size_t length = strcspn(patterns, " ");
        if (length < sizeof pattern) {
            memcpy(pattern, patterns, length);
            pattern[length] = '\0';
            if (fnmatch(pattern, name, 0) == 0)
                return true;
        }
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

/* Copies a text, with some of its parts masked. */
typedef struct {
    Arena *arena;
    Buf out;
    const char *text, *copied; /* the input; the part of it before `copied` is in `out` */
} Masker;

static void copy_up_to(Masker *masker, const char *end)
{
    buf_add(&masker->out, masker->copied, (size_t)(end - masker->copied));
    masker->copied = end;
}

/* Masks from `start` to `end`, and returns `end`. Line breaks are kept, so that the line numbers in
 * a broker's errors stay correct. */
static const char *mask_part(Masker *masker, const char *start, const char *end)
{
    if (start == end)
        return end;
    copy_up_to(masker, start);
    buf_add_text(&masker->out, MASK);
    for (const char *at = start; at < end; at++)
        if (*at == '\n')
            buf_add_text(&masker->out, "\n");
    return masker->copied = end;
}

/* Returns the input itself if nothing was masked. */
static const char *masked_text(Masker *masker)
{
    if (masker->copied == masker->text)
        return masker->text;
    buf_add_text(&masker->out, masker->copied);
    return buf_finish(&masker->out, masker->arena);
}

/* `step` handles the token at `at`, and returns the position at which the scan continues. */
static const char *mask_with(Arena *arena, const char *text,
                             const char *(*step)(Masker *masker, const char *at))
{
    Masker masker = {arena, .text = text, .copied = text};
    for (const char *at = text; *at;)
        at = step(&masker, at);
    return masked_text(&masker);
}

static bool is_flag(const char *start, const char *end)
{
    return str_after(start, "true") == end || str_after(start, "false") == end;
}

/* JVM options */

static bool starts_jvm_option(const char *at)
{
    static const char *const STARTS[] = {"-D",          "-X",     "-javaagent:", "-agentlib:",
                                         "-agentpath:", "--add-", "-jar ",       "-cp ",
                                         "-classpath ", "-server"};
    for (size_t i = 0; *at == '-' && i < COUNT_OF(STARTS); i++)
        if (str_starts(at, STARTS[i]))
            return true;
    return false;
}

/* A broker logs its options without quotes, so a value may contain spaces. */
static const char *end_of_jvm_value(const char *at)
{
    while (*at && *at != '\n' && *at != '\r' &&
           !(*at == ' ' && starts_jvm_option(at + 1 + (at[1] == '\'' || at[1] == '"'))))
        at++;
    return at;
}

static const char *step_over_jvm_options(Masker *masker, const char *at)
{
    if (!starts_jvm_option(at) || (at > masker->text && isalnum((unsigned char)at[-1])))
        return at + 1;
    const char *sign = at + strcspn(at, SPACES "=");
    if (*sign != '=')
        return sign;
    const char *name = arena_strndup(masker->arena, at, (size_t)(sign - at)), *value = sign + 1;
    if (is_listed(HARMLESS_JVM_OPTIONS, name) || str_starts(name, "--add-"))
        return value;
    const char *end = end_of_jvm_value(value);
    return is_flag(value, end) ? end : mask_part(masker, value, end);
}

/* URLs */

/* `at` is the ?, & or ; before the parameter, and `end` is the end of the URL. */
static const char *mask_parameter(Masker *masker, const char *at, const char *end)
{
    const char *name = str_starts(at, "&amp;") ? at + strlen("&amp;") : at + 1;
    size_t length = strspn(name, NAME_CHARACTERS "%");
    if (name[length] != '=')
        return name;
    const char *value = name + length + 1, *word_end = value + strspn(value, NAME_CHARACTERS);
    if ((word_end == end || strchr("&;,)", *word_end)) &&
        (is_flag(value, word_end) ||
         is_listed(HARMLESS_URL_PARAMETERS, arena_strndup(masker->arena, name, length))))
        return word_end;
    const char *next = memchr(value, '&', (size_t)(end - value));
    return mask_part(masker, value, next ? next : end);
}

/* A webhook has its key in the path. `at` is the slash before a segment. */
static const char *mask_path_key(Masker *masker, const char *at)
{
    enum { MIN_KEY_LENGTH = 20 };
    size_t length = strspn(at + 1, LETTERS DIGITS "_-");
    return length >= MIN_KEY_LENGTH && at[1 + length] != '.'
               ? mask_part(masker, at + 1, at + 1 + length)
               : at + 1;
}

static const char *step_over_urls(Masker *masker, const char *at)
{
    if (!str_starts(at, "://") && !str_starts(at, "jdbc:"))
        return at + 1;
    const char *scheme = at, *end = at + strcspn(at, SPACES "\"");
    while (scheme > masker->text && isalpha((unsigned char)scheme[-1]))
        scheme--;
    bool is_web = str_starts(scheme, "http");
    if (*at == ':') {
        /* A user with no password may be a token. */
        at += strlen("://");
        const char *user_end = at + strcspn(at, SPACES "\":/@");
        if (*user_end == '@' && (is_web || str_starts(scheme, "amqp")) &&
            !memchr(user_end + 1, '@', (size_t)(end - user_end - 1)))
            at = mask_part(masker, at, user_end);
    }
    while (at < end)
        at = strchr("?&;#", *at)    ? mask_parameter(masker, at, end)
             : *at == '/' && is_web ? mask_path_key(masker, at)
                                    : at + 1;
    return end;
}

static const char *mask_each(Arena *arena, const char *text, const char *part)
{
    Masker masker = {arena, .text = text, .copied = text};
    for (const char *at = text; (at = strstr(at, part));)
        at = mask_part(&masker, at, at + strlen(part));
    return masked_text(&masker);
}

const char *mask_text(Arena *arena, const char *text, Strings commands)
{
    if (!text)
        return NULL;
    /* A command of one word cannot contain a secret, and may be a word as common as `true`. */
    FOR_EACH (const char *, command, commands)
        if (strchr(*command, ' '))
            text = mask_each(arena, mask_each(arena, text, *command), redact(arena, *command));
    text = mask_with(arena, redact(arena, text), step_over_jvm_options);
    return mask_with(arena, text, step_over_urls);
}

/* XML */

static bool is_harmless_attribute(const char *element, const char *attribute)
{
    const char *colon = strchr(element, ':'), *local = colon ? colon + 1 : element;
    for (size_t i = 0; i < COUNT_OF(HARMLESS_ATTRIBUTES); i++)
        if (is_listed(HARMLESS_ATTRIBUTES[i].elements, local) &&
            is_listed(HARMLESS_ATTRIBUTES[i].attributes, attribute))
            return true;
    return broker_attribute_is_known(local, attribute);
}

/* A placeholder such as ${db.password} only says where a value is. A placeholder with a default
 * value contains a colon, and does not count. */
static bool is_placeholder(const char *value)
{
    const char *name = str_after(value, "${");
    return name && str_equal(name + strspn(name, NAME_CHARACTERS), "}");
}

typedef struct {
    const char *name, *value, *end; /* `end` is at the closing quote */
    size_t name_length;
} Attribute;

/* `at` is just after the tag's name or the previous attribute. Returns false if no attribute
 * follows. */
static bool read_attribute(const char *at, Attribute *attribute)
{
    const char *name = at + strspn(at, SPACES);
    size_t length = strspn(name, NAME_CHARACTERS ":");
    const char *sign = name + length + strspn(name + length, SPACES);
    if (name == at || !length || *sign != '=')
        return false;
    const char *quote = sign + 1 + strspn(sign + 1, SPACES);
    if (*quote != '"' && *quote != '\'')
        return false;
    const char *end = quote + 1 + strcspn(quote + 1, (const char[]){*quote, '<', '\0'});
    *attribute = (Attribute){name, quote + 1, end, length};
    return *end == *quote;
}

/* Returns what follows the tag whose name ends at `at`, or NULL if the tag is not well-formed. */
static const char *end_of_tag(const char *at)
{
    for (Attribute attribute; read_attribute(at, &attribute);)
        at = attribute.end + 1;
    at += strspn(at, SPACES);
    return str_after(at + (*at == '/' || *at == '?'), ">");
}

static void mask_attributes(Masker *masker, const char *element, const char *at)
{
    Arena *arena = masker->arena;
    for (Attribute attribute; read_attribute(at, &attribute); at = attribute.end + 1) {
        const char *value =
            arena_strndup(arena, attribute.value, (size_t)(attribute.end - attribute.value));
        if (!is_harmless_attribute(element,
                                   arena_strndup(arena, attribute.name, attribute.name_length))) {
            if (!is_placeholder(value))
                mask_part(masker, attribute.value, attribute.end);
            continue;
        }
        copy_up_to(masker, attribute.value);
        buf_add_text(&masker->out, mask_text(arena, value, (Strings){0}));
        masker->copied = attribute.end;
    }
}

/* Masks the rest of a comment or a CDATA section, which `closer` ends. */
static const char *mask_until(Masker *masker, const char *at, const char *closer)
{
    const char *end = strstr(at, closer);
    mask_part(masker, at, end ? end : at + strlen(at));
    return end ? end + strlen(closer) : at + strlen(at);
}

/* The end of a malformed tag or of a declaration is unclear, so everything is masked up to the next
 * line that begins with a tag. */
static const char *mask_to_next_tag(Masker *masker, const char *at)
{
    const char *end = at;
    while (*(end += strcspn(end, "\n")) && end[1 + strspn(end + 1, " \t")] != '<')
        end++;
    return mask_part(masker, at, end);
}

static const char *step_over_xml(Masker *masker, const char *at)
{
    if (strchr(SPACES, *at))
        return at + 1;
    if (*at != '<') {
        const char *end = at + strcspn(at, "<");
        while (strchr(SPACES, end[-1]))
            end--;
        return mask_part(masker, at, end);
    }
    if (str_starts(at, "<!--"))
        return mask_until(masker, at + strlen("<!--"), "-->");
    if (str_starts(at, "<![CDATA["))
        return mask_until(masker, at + strlen("<![CDATA["), "]]>");
    const char *name = at + 1 + (at[1] == '/');
    size_t length = str_starts(name, "?xml ") ? strlen("?xml") : strspn(name, NAME_CHARACTERS ":");
    const char *end = length ? end_of_tag(name + length) : NULL;
    if (!end)
        return mask_to_next_tag(masker, at + 1);
    mask_attributes(masker, arena_strndup(masker->arena, name, length), name + length);
    return end;
}

const char *mask_xml(Arena *arena, const char *xml)
{
    return mask_with(arena, xml, step_over_xml);
}

/* JSON */

typedef struct {
    Arena *scratch;
    const char *harmless;
    Strings commands;
} JsonMasker;

static bool is_result(const cJSON *line, const char *path)
{
    return str_equal(path, "report.text") && str_equal(json_get_text(line, "label"), "result");
}

static void replace_member(cJSON *parent, cJSON *member, const char *text)
{
    cJSON *replacement = cJSON_CreateString(text);
    replacement->string = member->string;
    member->string = NULL;
    cJSON_ReplaceItemViaPointer(parent, member, replacement);
}

/* NOLINTNEXTLINE(misc-no-recursion): cJSON limits the depth of what it parses. */
static void mask_members(const JsonMasker *masker, cJSON *parent, const char *parent_path)
{
    for (cJSON *member = parent->child, *next; member; member = next) {
        next = member->next;
        if (cJSON_IsNumber(member) || cJSON_IsBool(member) || cJSON_IsNull(member))
            continue;
        const char *path = member->string ? arena_printf(masker->scratch, "%s%s%s", parent_path,
                                                         *parent_path ? "." : "", member->string)
                                          : parent_path;
        if (!is_listed(masker->harmless, path) && !is_result(parent, path))
            replace_member(parent, member, MASK);
        else if (cJSON_IsString(member))
            replace_member(parent, member,
                           mask_text(masker->scratch, member->valuestring, masker->commands));
        else
            mask_members(masker, member, path);
    }
}

static void add_masked_json(Buf *out, const char *text, const char *harmless, Strings commands,
                            bool indented)
{
    JsonMasker masker = {arena_new(), harmless, commands};
    cJSON *root = json_parse(json_span(text));
    char *masked = NULL;
    if (cJSON_IsObject(root)) {
        mask_members(&masker, root, "");
        masked = indented ? cJSON_Print(root) : cJSON_PrintUnformatted(root);
    }
    buf_printf(out, "%s\n", masked ? masked : MASK);
    cJSON_free(masked);
    cJSON_Delete(root);
    arena_free(masker.scratch);
}

const char *mask_audit_log(Arena *arena, const char *lines, Strings commands)
{
    Buf out = {0};
    Strings entries = str_split(arena, lines, "\r\n");
    FOR_EACH (const char *, entry, entries)
        add_masked_json(&out, *entry, HARMLESS_IN_AUDIT_LOG, commands, false);
    return buf_finish(&out, arena);
}

const char *mask_repair_report(Arena *arena, const char *json, Strings commands)
{
    Buf out = {0};
    add_masked_json(&out, json, HARMLESS_IN_REPAIR_REPORT, commands, true);
    return buf_finish(&out, arena);
}
