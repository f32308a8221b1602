#include "probes/link/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include "probes/base/str.h"

static const char *last_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return reason ? reason : "the connection was closed";
}

static Tls *prepare(int fd, const char *ca_file, Error *error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        fatal("out of memory");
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

Tls *tls_start(int fd, Strings names, const char *ca_file, Deadline deadline, Error *error)
{
    Tls *tls = prepare(fd, ca_file, error);
    if (tls && do_handshake(tls, deadline, error) && check_names(tls, names, error))
        return tls;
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
    return SSL_read_ex(tls, bytes, size, &length) || event_to_await(tls, 0) ? (ssize_t)length : -1;
}

ssize_t tls_send(Tls *tls, const void *bytes, size_t length)
{
    size_t sent = 0;
    ERR_clear_error();
    return SSL_write_ex(tls, bytes, length, &sent) || event_to_await(tls, 0) ? (ssize_t)sent : -1;
}
