#include "probes/link/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/str.h"

static const char *last_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return reason ? reason : "the connection was closed";
}

static SSL_CTX *new_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        fatal("out of memory");
    return context;
}

/* Keeps OpenSSL from prompting on the terminal, and notes that it wanted to. */
static int on_passphrase(char *passphrase, int size, int is_writing, void *is_encrypted)
{
    (void)size, (void)is_writing;
    *passphrase = '\0';
    *(bool *)is_encrypted = true;
    return -1;
}

static bool load_client_files(SSL_CTX *context, const TlsFiles *files, Error *error)
{
    const char *cert = files->client_cert, *key = files->client_key ? files->client_key : cert;
    if (!cert)
        return true;
    const char *unreadable = access(cert, R_OK) != 0 ? cert : access(key, R_OK) != 0 ? key : NULL;
    if (unreadable)
        return FAIL(error, ERROR_UNTRUSTED, "cannot read `%s` %s: %s",
                    unreadable == cert ? "client_cert" : "client_key", unreadable, strerror(errno));
    bool is_encrypted = false;
    SSL_CTX_set_default_passwd_cb(context, on_passphrase);
    SSL_CTX_set_default_passwd_cb_userdata(context, &is_encrypted);
    /* The key goes first, because a key that does not match is then no error until the check. */
    bool has_key = SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1;
    bool has_cert = SSL_CTX_use_certificate_chain_file(context, cert) == 1;
    bool matches = SSL_CTX_check_private_key(context) == 1;
    SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    ERR_clear_error();
    if (!has_cert)
        return FAIL(error, ERROR_UNTRUSTED,
                    "`client_cert` %s has no usable PEM certificate; convert a PKCS#12 key store "
                    "with `openssl pkcs12 -nodes -in STORE -out FILE`",
                    cert);
    if (is_encrypted)
        return FAIL(error, ERROR_UNTRUSTED,
                    "the key in %s is encrypted; decrypt it with `openssl pkey -in KEY -out FILE`, "
                    "and set `client_key` to that file",
                    key);
    if (!has_key)
        return FAIL(error, ERROR_UNTRUSTED,
                    "%s has no PEM private key; set `client_key` to the file that has it", key);
    return matches || FAIL(error, ERROR_UNTRUSTED,
                           "the key in %s is not that of the first certificate in %s; correct "
                           "`client_cert` or `client_key`",
                           key, cert);
}

bool tls_check_client_files(const TlsFiles *files, Error *error)
{
    if (!files->client_cert)
        return true;
    SSL_CTX *context = new_context();
    bool loaded = load_client_files(context, files, error);
    SSL_CTX_free(context);
    return loaded;
}

bool tls_alert_is_about_client(const char *text)
{
    const char *alert = strstr(text, " alert ");
    return alert && (strstr(alert, "certificate") || strstr(alert, "unknown ca"));
}

void tls_explain_refusal(const TlsFiles *files, const char *server, Error *error)
{
    if (files->client_cert)
        error_set(error, ERROR_UNTRUSTED,
                  "%s does not trust `client_cert` %s; check its dates, and that the server's "
                  "trust store has its CA",
                  server, files->client_cert);
    else
        error_set(error, ERROR_UNTRUSTED,
                  "%s needs a client certificate; set `client_cert` and `client_key`", server);
}

/* The app data is set from the server's request for a certificate until its first data. */
static int on_certificate_request(Tls *tls, void *unused)
{
    (void)unused;
    return SSL_set_app_data(tls, tls);
}

bool tls_was_refused(const Tls *tls)
{
    return tls && SSL_get_app_data(tls);
}

static Tls *prepare(int fd, const TlsFiles *files, Error *error)
{
    const char *ca_file = files->ca_file;
    SSL_CTX *context = new_context();
    if (!load_client_files(context, files, error)) {
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_cert_cb(context, on_certificate_request, NULL);
    bool loaded = ca_file ? SSL_CTX_load_verify_locations(context, ca_file, NULL)
                          : SSL_CTX_set_default_verify_paths(context);
    Tls *tls = loaded ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!tls) {
        error_set(error, ERROR_UNTRUSTED, "cannot read certificates from %s; ca_file needs PEM",
                  ca_file ? ca_file : "the system");
        return NULL;
    }
    SSL_set_fd(tls, fd);
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM_set_flags(SSL_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN); /* as libcurl */
    SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return tls;
}

/* The poll(2) event after which a call can be retried, or 0 if the call has failed. */
static short event_to_await(const Tls *tls, int result)
{
    int cause = SSL_get_error(tls, result);
    return (short)(cause == SSL_ERROR_WANT_READ    ? POLLIN
                   : cause == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                   : 0);
}

static bool explain(const Tls *tls, Error *error)
{
    long result = SSL_get_verify_result(tls);
    if (result == X509_V_OK)
        return FAIL(error, ERROR_FAILED, "TLS failed: %s", last_reason());
    return FAIL(error, ERROR_UNTRUSTED,
                "its certificate is not trusted (%s); set ca_file to the certificate of its CA",
                X509_verify_cert_error_string(result));
}

static bool do_handshake(Tls *tls, Deadline deadline, Error *error)
{
    for (int result; ERR_clear_error(), (result = SSL_connect(tls)) != 1;) {
        short event = event_to_await(tls, result);
        if (!event)
            return explain(tls, error);
        WaitResult waited = wait_for(SSL_get_fd(tls), event, deadline);
        if (waited == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_TIMEOUT)
            return FAIL(error, ERROR_TIMEOUT, "the port is open, and TLS gets no answer");
    }
    return true;
}

static bool check_names(const Tls *tls, Strings names, Error *error)
{
    X509 *certificate = SSL_get0_peer_certificate(tls);
    FOR_EACH (const char *, name, names)
        if (certificate && (X509_check_ip_asc(certificate, *name, 0) == 1 ||
                            X509_check_host(certificate, *name, 0, 0, NULL) == 1))
            return true;
    Arena *arena = arena_new();
    error_set(error, ERROR_UNTRUSTED,
              "its certificate is not for %s; set transport = ssl://NAME:PORT with a name that the "
              "certificate lists",
              str_join(arena, names, " or "));
    arena_free(arena);
    return false;
}

Tls *tls_start(int fd, Strings names, const TlsFiles *files, Deadline deadline, Error *error)
{
    Tls *tls = prepare(fd, files, error);
    if (tls && do_handshake(tls, deadline, error) && check_names(tls, names, error))
        return tls;
    if (tls_was_refused(tls) && error->kind == ERROR_FAILED)
        tls_explain_refusal(files, "it", error);
    tls_free(tls);
    return NULL;
}

void tls_free(Tls *tls)
{
    SSL_free(tls);
    ERR_clear_error(); /* libcurl and libssh2 read the same queue */
}

ssize_t tls_receive(Tls *tls, void *bytes, size_t size)
{
    size_t length = 0;
    ERR_clear_error();
    if (!SSL_read_ex(tls, bytes, size, &length))
        return event_to_await(tls, 0) ? 0 : -1;
    SSL_set_app_data(tls, NULL);
    return (ssize_t)length;
}

ssize_t tls_send(Tls *tls, const void *bytes, size_t length)
{
    size_t sent = 0;
    ERR_clear_error();
    return SSL_write_ex(tls, bytes, length, &sent) || event_to_await(tls, 0) ? (ssize_t)sent : -1;
}
