"""Which certificates are trusted when Creepage calls another server."""

import ssl

STRICT = ssl.VERIFY_X509_STRICT
"""On from Python 3.13. It refuses the many private authorities that name no key usage."""

_OUT_OF_DATE = (9, 10)  # OpenSSL's X509_V_ERR_* numbers.
_OTHER_NAME = (62, 64)


def context(usual: ssl.SSLContext | None = None) -> ssl.SSLContext:
    """The system's authorities, or those in `SSL_CERT_FILE`, judged alike on every Python."""
    trust = usual or ssl.create_default_context()
    trust.verify_flags = trust.verify_flags & ~STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return trust


def advice(refusal: ssl.SSLCertVerificationError) -> str:
    if refusal.verify_code in _OUT_OF_DATE:
        return "Its certificate has expired or is not valid yet. Renew it, or check the clock."
    if refusal.verify_code in _OTHER_NAME:
        return "Its certificate is for another name. Use the name that the certificate gives."
    return (
        f"Its certificate is not trusted ({refusal.verify_message}). If a private authority "
        "signed it, give that authority's certificate in SSL_CERT_FILE."
    )
