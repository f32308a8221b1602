#include "probes/config/keys.h"

#include "probes/base/str.h"
#include "probes/config/pair.h"

#define PAIR(field) SCOPE_PAIR, offsetof(PairConfig, field)
#define BROKER(field) SCOPE_BROKER, offsetof(BrokerConfig, field)

/* clang-format off */
const ConfigKey CONFIG_KEYS[] = {
    {"brokers", &VALUE_BROKERS, PAIR(brokers), .help = "the two brokers' names"},
    {"allow", &VALUE_ALLOW, PAIR(allow), .help = "none (the default), all, or a list of actions"},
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
    {"ca_file", &VALUE_LOCAL_PATH, BROKER(ca_file), .help = "the certificates to trust for https"},
    {"user", &VALUE_USER, BROKER(login.user), .help = "the Jolokia login"},
    {"password", &VALUE_SECRET, BROKER(login.password),
     .help = "its password; only in a file", .choice = "login"},
    {"password_env", &VALUE_VARIABLE, BROKER(login.password_env),
     .help = "or the environment variable that holds it", .choice = "login"},
    {"password_command", &VALUE_COMMAND, BROKER(login.password_command),
     .help = "or a command that prints it", .choice = "login"},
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
    {"log", &VALUE_REMOTE_PATH, BROKER(log), .help = "the log file, if it is not found"},
    {"backup_dir", &VALUE_REMOTE_PATH, BROKER(backup_dir), .help = "a folder for copies of the store"},
    {"start", &VALUE_COMMAND, BROKER(start), .help = "the command that starts the broker"},
    {"stop", &VALUE_COMMAND, BROKER(stop), .help = "the command that stops it"},
    {"hold", &VALUE_COMMAND, BROKER(hold), .help = "the command that keeps it from restarting"},
    {"release", &VALUE_COMMAND, BROKER(release), .help = "the command that ends a hold"},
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
    return a == b || (a->choice && str_equal(a->choice, b->choice));
}
