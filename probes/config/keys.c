#include "probes/config/keys.h"

#include "probes/base/str.h"
#include "probes/config/mute.h"
#include "probes/config/pair.h"
#include "probes/config/quantities.h"

#define PAIR(field) SCOPE_PAIR, offsetof(PairConfig, field)
#define LIMIT(field) PAIR(thresholds.field)
#define BROKER(field) SCOPE_BROKER, offsetof(BrokerConfig, field)

/* clang-format off */
const ConfigKey CONFIG_KEYS[] = {
    {"brokers", &VALUE_BROKERS, PAIR(brokers), .help = "the two brokers' names"},
    {"allow", &VALUE_ALLOW, PAIR(allow), .help = "none (the default), all, or a list of actions"},
    {"canary_queue", &VALUE_QUEUE, PAIR(canary_queue), .help = "default: amqtop.canary"},
    {"theme", &VALUE_THEME, PAIR(theme), .help = "dark, light, high-contrast, mono, or a file"},

    {"ssh", &VALUE_DESTINATION, BROKER(ssh),
     .help = "[USER@]HOST[:PORT], or none; default: its name"},
    {"ssh_key", &VALUE_LOCAL_PATH, BROKER(ssh_key), .help = "a private key file"},
    {"ssh_config", &VALUE_LOCAL_PATH, BROKER(ssh_config), .help = "a file to use for ~/.ssh/config"},
    {"known_hosts", &VALUE_LOCAL_PATH, BROKER(known_hosts), .help = "a file of trusted host keys"},
    {"ssh_client", &VALUE_SSH_CLIENT, BROKER(ssh_client),
     .help = "libssh2 (the default), or openssh to run ssh"},
    {"sudo", &VALUE_SWITCH, BROKER(sudo), .help = "yes to look as the broker's account, by sudo -n"},
    {"sudo_user", &VALUE_USER, BROKER(sudo_user), .help = "that account, if it is not found"},

    {"jolokia", &VALUE_URL, BROKER(jolokia),
     .help = "a URL, or none; default: port 8161 on its host"},
    {"jolokia_via", &VALUE_JOLOKIA_VIA, BROKER(jolokia_via), .help = "ssh (the default), or direct"},
    {"ca_file", &VALUE_LOCAL_PATH, BROKER(ca_file), .help = "the certificates to trust for https and ssl"},
    {"user", &VALUE_USER, BROKER(login.user), .help = "the Jolokia login"},
    {"password", &VALUE_SECRET, BROKER(login.password),
     .help = "its password; only in a file", .choice = "login"},
    {"password_env", &VALUE_VARIABLE, BROKER(login.password_env),
     .help = "or the environment variable that holds it", .choice = "login"},
    {"password_command", &VALUE_COMMAND, BROKER(login.password_command),
     .help = "or a command that prints it", .choice = "login"},
    {"transport", &VALUE_TRANSPORT, BROKER(transport),
     .help = "tcp://HOST:PORT or ssl://HOST:PORT, if not found"},
    {"transport_via", &VALUE_JOLOKIA_VIA, BROKER(transport_via),
     .help = "ssh or direct; default: as jolokia_via"},
    {"broker_user", &VALUE_USER, BROKER(broker_login.user),
     .help = "the login for the transport port, if it differs"},
    {"broker_password", &VALUE_SECRET, BROKER(broker_login.password),
     .help = "its password; only in a file", .choice = "broker login"},
    {"broker_password_env", &VALUE_VARIABLE, BROKER(broker_login.password_env),
     .help = "or the environment variable that holds it", .choice = "broker login"},
    {"broker_password_command", &VALUE_COMMAND, BROKER(broker_login.password_command),
     .help = "or a command that prints it", .choice = "broker login"},

    {"base", &VALUE_REMOTE_PATH, BROKER(base), .help = "activemq.base; picks one of several brokers"},
    {"store", &VALUE_REMOTE_PATH, BROKER(store), .help = "the store's folder, if it is not found"},
    {"log", &VALUE_LOG, BROKER(log), .help = "the log file or journald:UNIT, if it is not found"},
    {"backup_dir", &VALUE_REMOTE_PATH, BROKER(backup_dir), .help = "a folder for copies of the store"},
    {"start", &VALUE_COMMAND, BROKER(start), .help = "the command that starts the broker"},
    {"stop", &VALUE_COMMAND, BROKER(stop), .help = "the command that stops it"},
    {"hold", &VALUE_COMMAND, BROKER(hold), .help = "the command that keeps it from restarting"},
    {"release", &VALUE_COMMAND, BROKER(release), .help = "the command that ends a hold"},

    {"mute", &VALUE_MUTE, PAIR(mutes),
     .help = "FINDING [SUBJECT] until YYYY-MM-DD: REASON"},
    {"stall_after", &VALUE_DURATION, LIMIT(stall_after),
     .help = "a recovery that reads and computes nothing has stalled"},
    {"trend_window", &VALUE_DURATION, LIMIT(trend_window),
     .help = "the shortest span that a trend is judged over"},
    {"orphan_after", &VALUE_DURATION, LIMIT(orphan_after),
     .help = "an offline durable subscription is orphaned"},
    {"unacked_after", &VALUE_DURATION, LIMIT(unacked_after),
     .help = "an online one that acknowledges nothing has stalled"},
    {"backlog_over", &VALUE_COUNT, LIMIT(backlog_over),
     .help = "messages that make a queue's backlog worth a word"},
    {"lag_over", &VALUE_DURATION, LIMIT(lag_over),
     .help = "a backlog, in time at its consumers' pace"},
    {"full_within", &VALUE_DURATION, LIMIT(full_within),
     .help = "a store or disk, at its present growth"},
    {"pinned_files", &VALUE_COUNT, LIMIT(pinned_files),
     .help = "journal files with little pending in them"},
    {"index_note", &VALUE_SIZE, LIMIT(index_note),
     .help = "an index that is worth a note"},
    {"index_warning", &VALUE_SIZE, LIMIT(index_warning),
     .help = "an index that is worth a warning"},
    {"rebuild_over", &VALUE_DURATION, LIMIT(rebuild_over),
     .help = "the expected time of an index rebuild"},
    {"disk_warning", &VALUE_PERCENT, LIMIT(disk_warning),
     .help = "free space that is worth a warning"},
    {"disk_critical", &VALUE_PERCENT, LIMIT(disk_critical),
     .help = "free space that is critical"},
    {"slow_store_over", &VALUE_DURATION, LIMIT(slow_store_over),
     .help = "one store operation"},
    {"gc_over", &VALUE_PERCENT, LIMIT(gc_over),
     .help = "of the time spent collecting garbage"},
    {"skew_over", &VALUE_DURATION, LIMIT(skew_over),
     .help = "between the hosts' clocks"},
    {"stop_within", &VALUE_DURATION, LIMIT(stop_within),
     .help = "the least time that a stop should have before SIGKILL"},
    {"failover_every", &VALUE_DURATION, LIMIT(failover_every),
     .help = "the longest that a takeover should go untried"},
    {"incidents_within", &VALUE_DURATION, LIMIT(incidents_within),
     .help = "how far back an incident in the logs still counts"},
    {"crashes_over", &VALUE_COUNT, LIMIT(crashes_over),
     .help = "crashes within that time"},
    {"journal_rate", &VALUE_SIZE, LIMIT(journal_rate),
     .help = "a second, that a scan of the journals may read"},
};
/* clang-format on */

const size_t CONFIG_KEY_COUNT = COUNT_OF(CONFIG_KEYS);

const ConfigKey *key_find(const char *name)
{
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++)
        if (str_equal(CONFIG_KEYS[i].name, name))
            return &CONFIG_KEYS[i];
    return NULL;
}

bool key_rivals(const ConfigKey *a, const ConfigKey *b)
{
    return (a == b && a->kind != &VALUE_MUTE) || (a->choice && str_equal(a->choice, b->choice));
}
