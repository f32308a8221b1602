/* Lets amqtop and Debian 12's static libraries run on other systems, with glibc 2.28. Only
 * `make dist` links this file. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It runs between fork() and exec(), where opendir() may not allocate. Trying every number is the
 * last resort, because the limit on open files may be a billion. */
void closefrom(int lowest) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    int directory = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        for (int fd = getdtablesize() - 1; fd >= lowest; fd--)
            close(fd);
        return;
    }
    struct dirent64 entries[8];
    for (long size; (size = syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            long fd = strtol(entry->d_name, NULL, 10);
            if (*entry->d_name != '.' && fd >= lowest && fd != directory)
                close((int)fd);
            at += entry->d_reclen;
        }
    close(directory);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
const char *__real_X509_get_default_cert_file(void);
const char *__wrap_X509_get_default_cert_file(void);
void __wrap_arc4random_buf(void *bytes, size_t length);

/* OpenSSL has one path for the system's CA certificates, fixed when it is compiled. It does not ask
 * for this path if SSL_CERT_FILE is set. */
const char *__wrap_X509_get_default_cert_file(void)
{
    static const char *const BUNDLES[] = {
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* RHEL and Fedora */
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian and Ubuntu */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    };
    for (size_t i = 0; i < sizeof BUNDLES / sizeof *BUNDLES; i++)
        if (access(BUNDLES[i], R_OK) == 0)
            return BUNDLES[i];
    return __real_X509_get_default_cert_file();
}

/* glibc has this since 2.36. expat calls it for the few bytes that seed its hash tables. */
void __wrap_arc4random_buf(void *bytes, size_t length)
{
    if (getentropy(bytes, length) != 0)
        abort();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
