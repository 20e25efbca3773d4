"""Who the rig's one user is, and where its services are."""

TOKEN = "dummy-rig-token"
USER = "rig@example.com"
HTTP_PATH = "/sql/1.0/warehouses/rig"
LAKEBASE_ENDPOINT = "projects/p/branches/b/endpoints/e"
POSTGRES_TOKEN = "dummy-pg-token"
