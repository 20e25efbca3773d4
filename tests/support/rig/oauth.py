"""The workspace's OAuth routes, and Entra's token route, which a test must point the SDK at."""

import base64
from urllib.parse import parse_qsl

from tests.support.rig.identity import (
    CLIENT_ID,
    CLIENT_SECRET,
    ENTRA_SECRET,
    ID_TOKEN,
    REFRESH_TOKEN,
    TOKEN,
)

_BASIC = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
_GRANTS = {
    "/oidc/v1/token": [
        {"grant_type": "client_credentials", "authorization": _BASIC},
        {"grant_type": "refresh_token", "refresh_token": REFRESH_TOKEN},
        {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "client_id": CLIENT_ID,
            "subject_token": ID_TOKEN,
        },
    ],
    "/entra/tenant/oauth2/token": [
        {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": ENTRA_SECRET}
    ],
}


def route(path, headers, body):
    """A status and a reply, or None for a path that needs a token."""
    oidc = f"https://{headers['Host']}/oidc"
    if path == "/.well-known/databricks-config":
        return 200, {"host_type": "workspace", "workspace_id": "1", "oidc_endpoint": oidc}
    if path == "/oidc/.well-known/oauth-authorization-server":
        return 200, {"authorization_endpoint": f"{oidc}/v1/authorize", "token_endpoint": f"{oidc}/v1/token"}
    if path not in _GRANTS:
        return None
    given = dict(parse_qsl(body.decode()), authorization=headers["Authorization"])
    if any(grant.items() <= given.items() for grant in _GRANTS[path]):
        return 200, {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600}
    return 401, {"error": "invalid_client", "error_description": "Client authentication failed"}
