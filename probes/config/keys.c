#include "probes/config/keys.h"

#include "probes/base/str.h"

#define PAIR(field) SCOPE_PAIR, offsetof(PairConfig, field)
#define LIMIT(field) PAIR(thresholds.field)
#define BROKER(field) SCOPE_BROKER, offsetof(BrokerConfig, field)

/* clang-format off */
const ConfigKey CONFIG_KEYS[] = {
    {"brokers", &VALUE_BROKERS, PAIR(brokers),
     .help = "The name of a single broker, or those of a pair's two, separated by a comma"},
    {"allow", &VALUE_ALLOW, PAIR(allow),
     .help = "The actions that may run: none, all, or a list of names (default: none). all "
             "leaves out discard-store, remove-backups and no-backup"},
    {"canary_queue", &VALUE_QUEUE, PAIR(canary_queue),
     .help = "The queue for the canary's test message (default: amqtop.canary)"},
    {"theme", &VALUE_THEME, PAIR(theme),
     .help = "The console's colours: dark, light, high-contrast, mono, or a theme file (default: "
             "dark)"},
    {"mouse", &VALUE_SWITCH, PAIR(mouse),
     .help = "no to leave the mouse to the terminal, which then selects text without Shift "
             "(default: yes)"},
    {"notify_command", &VALUE_COMMAND, PAIR(notify_command),
     .help = "A shell command that gets each notice of amqtop watch, as one line of JSON on its "
             "standard input"},
    {"notify_url", &VALUE_WEBHOOK, PAIR(notify_url),
     .help = "A URL to which amqtop watch posts each notice, such as a webhook of Slack or "
             "Mattermost"},

    {"ssh", &VALUE_DESTINATION, BROKER(ssh), .choice = "link",
     .help = "The broker's SSH destination, [USER@]HOST[:PORT]; local for this machine; or none "
             "to use only Jolokia (default: the broker's name)"},
    {"shell_command", &VALUE_COMMAND, BROKER(shell_command), .choice = "link",
     .help = "A command that is run in place of SSH, with sh appended, such as docker exec -i amq. "
             "start, stop, hold and release then run on this machine"},
    {"tunnel_command", &VALUE_COMMAND, BROKER(tunnel_command),
     .help = "With shell_command: a command that connects its input and output to the broker's "
             "host %h and port %p (default: Jolokia and OpenWire go direct)"},
    {"down_test", &VALUE_COMMAND, BROKER(down_test),
     .help = "With shell_command: a command that exits 0 only if the container is not running"},
    {"ssh_key", &VALUE_LOCAL_PATH, BROKER(ssh_key),
     .help = "The private key file for SSH (default: the keys that ssh uses)"},
    {"ssh_config", &VALUE_LOCAL_PATH, BROKER(ssh_config),
     .help = "The SSH client configuration file (default: ~/.ssh/config)"},
    {"known_hosts", &VALUE_LOCAL_PATH, BROKER(known_hosts),
     .help = "The file of trusted SSH host keys (default: the files that ssh uses)"},
    {"ssh_client", &VALUE_SSH_CLIENT, BROKER(ssh_client),
     .help = "The SSH client: libssh2, or openssh to run the system's ssh (default: libssh2 "
             "where it can log in, and otherwise openssh)"},
    {"sudo", &VALUE_SWITCH, BROKER(sudo),
     .help = "yes to run remote commands as the broker's user, through sudo -n (default: no)"},
    {"sudo_user", &VALUE_USER, BROKER(sudo_user),
     .help = "The user that sudo switches to (default: the broker's user, as detected)"},

    {"jolokia", &VALUE_URL, BROKER(jolokia),
     .help = "The URL of the broker's Jolokia agent, or none to use only SSH (default: port 8161 "
             "on the broker's host)"},
    {"jolokia_via", &VALUE_JOLOKIA_VIA, BROKER(jolokia_via),
     .help = "How to connect to Jolokia: ssh for an SSH tunnel, command for tunnel_command, or "
             "direct (default: the tunnel, if there is one)"},
    {"ca_file", &VALUE_LOCAL_PATH, BROKER(tls.ca_file),
     .help = "The PEM file of CA certificates for https:// and ssl:// connections (default: the "
             "system's)"},
    {"client_cert", &VALUE_LOCAL_PATH, BROKER(tls.client_cert),
     .help = "The PEM file of the client certificate for https:// and ssl:// connections"},
    {"client_key", &VALUE_LOCAL_PATH, BROKER(tls.client_key),
     .help = "The PEM file of that certificate's key (default: it is in client_cert)"},
    {"user", &VALUE_USER, BROKER(login.user),
     .help = "The user name for Jolokia"},
    {"password", &VALUE_SECRET, BROKER(login.password), .choice = "login",
     .help = "The password for Jolokia. Accepted only in the config file"},
    {"password_env", &VALUE_VARIABLE, BROKER(login.password_env), .choice = "login",
     .help = "The environment variable that contains the Jolokia password"},
    {"password_command", &VALUE_COMMAND, BROKER(login.password_command), .choice = "login",
     .help = "A shell command that prints the Jolokia password"},
    {"transport", &VALUE_TRANSPORT, BROKER(transport),
     .help = "The broker's OpenWire connector, tcp://HOST:PORT or ssl://HOST:PORT (default: "
             "detected)"},
    {"transport_via", &VALUE_JOLOKIA_VIA, BROKER(transport_via),
     .help = "How to connect to the OpenWire port: ssh, command or direct (default: "
             "the same as jolokia_via)"},
    {"broker_user", &VALUE_USER, BROKER(broker_login.user),
     .help = "The user name for OpenWire (default: the Jolokia login)"},
    {"broker_password", &VALUE_SECRET, BROKER(broker_login.password), .choice = "broker login",
     .help = "The password for OpenWire. Accepted only in the config file"},
    {"broker_password_env", &VALUE_VARIABLE, BROKER(broker_login.password_env), .choice = "broker login",
     .help = "The environment variable that contains the OpenWire password"},
    {"broker_password_command", &VALUE_COMMAND, BROKER(broker_login.password_command), .choice = "broker login",
     .help = "A shell command that prints the OpenWire password"},

    {"base", &VALUE_REMOTE_PATH, BROKER(base),
     .help = "The broker's activemq.base directory. Set it if the host runs several brokers "
             "(default: detected)"},
    {"store", &VALUE_REMOTE_PATH, BROKER(store),
     .help = "The store directory on the broker's host (default: detected)"},
    {"log", &VALUE_LOG, BROKER(log),
     .help = "The broker's log file, or journald:UNIT (default: detected)"},
    {"backup_dir", &VALUE_REMOTE_PATH, BROKER(backup_dir),
     .help = "The directory on the broker's host for store backups (default: .amqtop/backups in "
             "the store directory)"},
    {"start", &VALUE_COMMAND, BROKER(start),
     .help = "The shell command that starts the broker (default: detected)"},
    {"stop", &VALUE_COMMAND, BROKER(stop),
     .help = "The shell command that stops the broker (default: detected)"},
    {"hold", &VALUE_COMMAND, BROKER(hold),
     .help = "The shell command that disables automatic restart of the broker (default: "
             "detected)"},
    {"release", &VALUE_COMMAND, BROKER(release),
     .help = "The shell command that enables automatic restart again (default: detected)"},

    {"mute", &VALUE_MUTE, PAIR(mutes),
     .help = "Silence a finding until a date. The value is FINDING [SUBJECT] until YYYY-MM-DD: "
             "REASON"},
    {"stall_after", &VALUE_DURATION, LIMIT(stall_after),
     .help = "Report a store recovery as stalled after this long without I/O or CPU use "
             "(default: 3m)"},
    {"trend_window", &VALUE_DURATION, LIMIT(trend_window),
     .help = "The least history that is needed to judge a trend (default: 10m)"},
    {"orphan_after", &VALUE_DURATION, LIMIT(orphan_after),
     .help = "Report a durable subscription as orphaned after this long offline (default: 24h)"},
    {"unacked_after", &VALUE_DURATION, LIMIT(unacked_after),
     .help = "Warn if an online durable subscriber acknowledges nothing for this long (default: "
             "1h)"},
    {"stuck_after", &VALUE_DURATION, LIMIT(stuck_after),
     .help = "Warn if a consumer holds messages for this long, and acknowledges none (default: "
             "1m)"},
    {"backlog_over", &VALUE_COUNT, LIMIT(backlog_over),
     .help = "Queue depth above which a backlog is a warning, in messages (default: 100)"},
    {"lag_over", &VALUE_DURATION, LIMIT(lag_over),
     .help = "Warn if a queue's consumers need longer than this to clear its backlog (default: "
             "1h)"},
    {"full_within", &VALUE_DURATION, LIMIT(full_within),
     .help = "Warn if the store or its disk will be full within this time (default: 3d)"},
    {"pinned_files", &VALUE_COUNT, LIMIT(pinned_files),
     .help = "Warn if a store has this many journal files, and is growing or has little pending "
             "in them (default: 20)"},
    {"index_note", &VALUE_SIZE, LIMIT(index_note),
     .help = "Index size above which an info finding is raised (default: 100MB)"},
    {"index_warning", &VALUE_SIZE, LIMIT(index_warning),
     .help = "Warn if a store's index is larger than this (default: 1GB)"},
    {"rebuild_over", &VALUE_DURATION, LIMIT(rebuild_over),
     .help = "Warn if an index rebuild would take longer than this (default: 10m)"},
    {"disk_warning", &VALUE_PERCENT, LIMIT(disk_warning),
     .help = "Warn if less than this share of the disk or of the store limit is free (default: "
             "30%)"},
    {"disk_critical", &VALUE_PERCENT, LIMIT(disk_critical),
     .help = "Raise a critical finding if less than this share of the disk or of the store limit "
             "is free (default: 20%)"},
    {"slow_store_over", &VALUE_DURATION, LIMIT(slow_store_over),
     .help = "Warn if a store operation takes longer than this (default: 1s)"},
    {"backups_over", &VALUE_PERCENT, LIMIT(backups_over),
     .help = "Report backups over this share of themselves and the free space (default: 20%)"},
    {"gc_over", &VALUE_PERCENT, LIMIT(gc_over),
     .help = "Warn if the JVM spends more than this share of time in GC (default: 10%)"},
    {"skew_over", &VALUE_DURATION, LIMIT(skew_over),
     .help = "Warn if the hosts' clocks differ by more than this (default: 2s)"},
    {"stop_within", &VALUE_DURATION, LIMIT(stop_within),
     .help = "Warn if a stopping broker gets less time than this before SIGKILL (default: 30s)"},
    {"failover_every", &VALUE_DURATION, LIMIT(failover_every),
     .help = "Raise a finding if there has been no failover for this long (default: 180d)"},
    {"incidents_within", &VALUE_DURATION, LIMIT(incidents_within),
     .help = "Report incidents in the logs that are no older than this (default: 7d)"},
    {"crashes_over", &VALUE_COUNT, LIMIT(crashes_over),
     .help = "Warn if a broker crashed more often than this within incidents_within (default: 2)"},
    {"journal_rate", &VALUE_SIZE, LIMIT(journal_rate),
     .help = "Read limit for journal scans, in bytes per second, such as 20MB (default: none)"},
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

bool keys_conflict(const ConfigKey *a, const ConfigKey *b)
{
    return (a == b && a->kind != &VALUE_MUTE) || (a->choice && str_equal(a->choice, b->choice));
}
