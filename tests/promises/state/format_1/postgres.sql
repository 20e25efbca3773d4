create schema if not exists "ops";
create table if not exists "ops"."hodor_state" (
    record_id text,
    invocation_id text,
    recorded_at_ms bigint,
    project_name text,
    target_name text,
    node_key text,
    unique_id text,
    resource_type text,
    mode text,
    decision text,
    reason text,
    action text,
    status text,
    text_hash text,
    code_hash text,
    unrendered_hash text,
    config_hash text,
    hash_version text,
    sql_facts text,
    data_version text,
    data_changed_at_ms bigint,
    built_at_ms bigint,
    upstreams text,
    test_result text,
    hodor_version text
);
create index if not exists "hodor_state_latest" on "ops"."hodor_state"
    (project_name, target_name, hashtextextended(node_key, 0), built_at_ms desc, recorded_at_ms desc)
    where built_at_ms is not null and status in ('success', 'pass', 'warn', 'fail');
