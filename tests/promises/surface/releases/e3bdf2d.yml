# Written by running the release. Never edit it: see tests/promises/README.md.
names:
  hodor: [Column, Environment, Function, HodorError, Invocation, Missing, Probe, Record, Relation,
    RelationState, Scope, Setting, SqlStore, Store, StoreContext, SupportsClone, SupportsDDL, SupportsDigest,
    SupportsFiles, SupportsFunctions, Table, Unknown, View, Warehouse, hookimpl]
  hodor.Column: [is a tuple, order name type, hashable]
  hodor.Column(): [name at 0, name by name, needs name, type at 1, type by name, needs type]
  hodor.Environment: [order now_ms database search_path user time_zone case_sensitive live_views default_strategy seeds_keep_types catalogs settings,
    hashable]
  hodor.Environment(): [now_ms by name, needs now_ms, database by name, needs database, search_path by name,
    needs search_path, user by name, user = '', time_zone by name, time_zone = 'UTC', case_sensitive by name,
    case_sensitive = False, live_views by name, live_views = True, default_strategy by name,
    default_strategy = 'delete+insert', seeds_keep_types by name, seeds_keep_types = True, catalogs by name,
    'catalogs = {}', settings by name, 'settings = {}']
  hodor.Function: [order definition bodies volatile opaque bare_only, hashable]
  hodor.Function(): [definition by name, definition = '', bodies by name, bodies = (), volatile by name,
    volatile = False, opaque by name, opaque = False, bare_only by name, bare_only = False]
  hodor.HodorError: [is a Exception, is a BaseException]
  hodor.Invocation: [is a tuple, order invocation_id first_ms last_ms records, hashable]
  hodor.Invocation(): [invocation_id at 0, invocation_id by name, needs invocation_id, first_ms at 1,
    first_ms by name, needs first_ms, last_ms at 2, last_ms by name, needs last_ms, records at 3,
    records by name, needs records]
  hodor.Missing: []
  hodor.Missing(): []
  hodor.Probe: [batch_size, needs batch_size, default_store, needs default_store, dialect, needs dialect,
    needs environment, needs inspect]
  hodor.Probe.environment(): []
  hodor.Probe.inspect(): [relations at 0, relations by name, needs relations]
  hodor.Record: [is a tuple,
    order record_id invocation_id recorded_at_ms project_name target_name node_key unique_id resource_type mode decision reason action status text_hash code_hash unrendered_hash config_hash hash_version sql_facts data_version data_changed_at_ms built_at_ms upstreams test_result hodor_version,
    hashable]
  hodor.Record(): [record_id at 0, record_id by name, needs record_id, invocation_id at 1,
    invocation_id by name, needs invocation_id, recorded_at_ms at 2, recorded_at_ms by name,
    needs recorded_at_ms, project_name at 3, project_name by name, needs project_name, target_name at 4,
    target_name by name, needs target_name, node_key at 5, node_key by name, needs node_key, unique_id at 6,
    unique_id by name, needs unique_id, resource_type at 7, resource_type by name, needs resource_type,
    mode at 8, mode by name, needs mode, decision at 9, decision by name, needs decision, reason at 10,
    reason by name, needs reason, action at 11, action by name, needs action, status at 12, status by name,
    needs status, text_hash at 13, text_hash by name, text_hash = None, code_hash at 14, code_hash by name,
    code_hash = None, unrendered_hash at 15, unrendered_hash by name, unrendered_hash = None,
    config_hash at 16, config_hash by name, config_hash = None, hash_version at 17, hash_version by name,
    hash_version = None, sql_facts at 18, sql_facts by name, sql_facts = None, data_version at 19,
    data_version by name, data_version = None, data_changed_at_ms at 20, data_changed_at_ms by name,
    data_changed_at_ms = None, built_at_ms at 21, built_at_ms by name, built_at_ms = None, upstreams at 22,
    upstreams by name, upstreams = None, test_result at 23, test_result by name, test_result = None,
    hodor_version at 24, hodor_version by name, hodor_version = None]
  hodor.Relation: [is a tuple, order database schema name, hashable]
  hodor.Relation(): [database at 0, database by name, needs database, schema at 1, schema by name,
    needs schema, name at 2, name by name, needs name]
  hodor.RelationState: [Table, View, Missing, Unknown]
  hodor.Scope: [is a tuple, order project target, hashable]
  hodor.Scope(): [project at 0, project by name, needs project, target at 1, target by name, needs target]
  hodor.Setting: [is a tuple, order name secret, hashable]
  hodor.Setting(): [name at 0, name by name, needs name, secret at 1, secret by name, secret = False]
  hodor.SqlStore: [COLUMNS, SUCCESSFUL_BUILD, needs run, table, needs table]
  hodor.SqlStore(): []
  hodor.SqlStore.elsewhere(): [scope at 0, scope by name, needs scope, since_ms at 1, since_ms by name,
    needs since_ms]
  hodor.SqlStore.history(): [scope at 0, scope by name, needs scope, since_ms at 1, since_ms by name,
    since_ms = 0, invocation_id by name, invocation_id = None, unique_ids by name, unique_ids = None]
  hodor.SqlStore.invocations(): [scope at 0, scope by name, needs scope, limit at 1, limit by name,
    needs limit]
  hodor.SqlStore.latest(): [scope at 0, scope by name, needs scope, since_ms at 1, since_ms by name,
    needs since_ms]
  hodor.SqlStore.prune(): [scope at 0, scope by name, needs scope, before_ms at 1, before_ms by name,
    needs before_ms, dry_run by name, needs dry_run]
  hodor.SqlStore.run(): [sql at 0, sql by name, needs sql, parameters at 1, parameters by name,
    needs parameters]
  hodor.Store: [needs append, needs check_writable, needs close, needs elsewhere, needs history,
    needs invocations, needs latest, location, needs location, needs prune]
  hodor.Store.append(): [records at 0, records by name, needs records]
  hodor.Store.check_writable(): []
  hodor.Store.close(): []
  hodor.Store.elsewhere(): [scope at 0, scope by name, needs scope, since_ms at 1, since_ms by name,
    needs since_ms]
  hodor.Store.history(): [scope at 0, scope by name, needs scope, since_ms at 1, since_ms by name,
    since_ms = 0, needs since_ms, invocation_id by name, invocation_id = None, needs invocation_id,
    unique_ids by name, unique_ids = None, needs unique_ids]
  hodor.Store.invocations(): [scope at 0, scope by name, needs scope, limit at 1, limit by name, needs limit]
  hodor.Store.latest(): [scope at 0, scope by name, needs scope, since_ms at 1, since_ms by name,
    needs since_ms]
  hodor.Store.prune(): [scope at 0, scope by name, needs scope, before_ms at 1, before_ms by name,
    needs before_ms, dry_run by name, needs dry_run]
  hodor.StoreContext: [order database schema table settings project_dir profile warehouse read_only timeout_seconds warn,
    hashable]
  hodor.StoreContext(): [database by name, database = None, schema by name, schema = None, table by name,
    table = 'hodor_state', settings by name, 'settings = {}', project_dir by name,
    project_dir = PosixPath('.'), profile by name, 'profile = {}', warehouse by name, warehouse = None,
    read_only by name, read_only = False, timeout_seconds by name, timeout_seconds = 60, warn by name,
    warn = a function]
  hodor.SupportsClone: [works with isinstance, needs clone]
  hodor.SupportsClone.clone(): [source at 0, source by name, needs source, target at 1, target by name,
    needs target, version by name, needs version, independent by name, needs independent]
  hodor.SupportsDDL: [works with isinstance, needs ddl]
  hodor.SupportsDDL.ddl(): []
  hodor.SupportsDigest: [works with isinstance, needs digest]
  hodor.SupportsDigest.digest(): [relation at 0, relation by name, needs relation, ignore at 1,
    ignore by name, needs ignore]
  hodor.SupportsFiles: [works with isinstance, needs files]
  hodor.SupportsFiles.files(): [patterns at 0, patterns by name, needs patterns]
  hodor.SupportsFunctions: [works with isinstance, needs functions]
  hodor.SupportsFunctions.functions(): [names at 0, names by name, needs names]
  hodor.Table: [order version columns by_content write_mark changed_at_ms annotations grants, hashable]
  hodor.Table(): [version by name, needs version, columns by name, columns = None, by_content by name,
    by_content = False, write_mark by name, write_mark = '', changed_at_ms by name, changed_at_ms = None,
    annotations by name, annotations = '', grants by name, grants = '']
  hodor.Unknown: [order why columns, hashable]
  hodor.Unknown(): [why at 0, why by name, needs why, columns at 1, columns by name, columns = None]
  hodor.View: [order definition columns annotations grants, hashable]
  hodor.View(): [definition by name, needs definition, columns by name, columns = None, annotations by name,
    annotations = '', grants by name, grants = '']
  hodor.Warehouse: [adapter_type, needs adapter_type, profile, needs profile, needs query, needs quote,
    timeout_seconds, needs timeout_seconds]
  hodor.Warehouse.query(): [sql at 0, sql by name, needs sql]
  hodor.Warehouse.quote(): [variadic positional]
  hodor.testing: [ProbeContract, StoreContract, dbt_warehouse]
  hodor.testing.ProbeContract: [awkward_names, create_schema, create_table, create_view, drop_schema,
    fixture name, fixture probe, needs probe, pure_function, pytest_generate_tests, fixture sql,
    fixture table, test_a_batch_agrees_with_single_calls, test_a_changed_source_is_not_cloned,
    test_a_content_version_ignores_name_and_row_order, test_a_view_shows_its_present_definition,
    test_a_write_changes_the_version, test_an_independent_clone_outlives_its_source,
    test_an_untouched_table_keeps_its_version, test_awkward_names, test_clone, test_columns_are_in_order,
    test_digest, test_environment, test_functions, test_what_does_not_exist_is_missing, volatile_function,
    fixture warehouse, needs warehouse, writes]
  hodor.testing.ProbeContract(): []
  hodor.testing.StoreContract: [big_batch, fixture context, needs context, fixture reader, fixture store,
    fixture store_factory, needs store_factory, test_a_new_store_is_empty,
    test_another_instance_reads_every_field, test_awkward_text_in_a_filter_stays_text,
    test_awkward_text_is_stored_as_it_is, test_batches_of_any_size, test_calls_may_come_from_any_thread,
    test_check_writable_leaves_nothing, test_ddl_names_the_table_and_every_column,
    test_elsewhere_is_latest_for_each_other_target, test_history_is_filtered_and_oldest_first,
    test_invocations_are_newest_first, test_latest_gives_one_record_for_a_tie,
    test_latest_is_the_build_that_started_last, test_latest_keeps_to_the_scope_and_the_lookback,
    test_latest_takes_only_successful_builds, test_nul_does_not_lose_the_record,
    test_prune_deletes_what_it_counted_and_no_one_elses, test_read_only_creates_nothing]
  hodor.testing.StoreContract(): []
  hodor.testing.StoreContract.table_exists(): [context at 0, context by name, needs context]
  hodor.testing.dbt_warehouse(): [target at 0, target by name, needs target, timeout_seconds at 1,
    timeout_seconds by name, timeout_seconds = 60]
hooks:
  hodor_probe: [warehouse, firstresult=True]
  hodor_settings: [firstresult=False]
  hodor_stores: [firstresult=False]
commands:
  dbt-hodor: [takes arguments, needs COMMAND, --version, -h, --help]
  dbt-hodor ddl: [--store VALUE, --database VALUE, --schema VALUE, --table VALUE, --json, --project-dir VALUE,
    --profiles-dir VALUE, --profile VALUE, -t VALUE, --target VALUE, --vars VALUE, -h, --help]
  dbt-hodor doctor: [--json, --project-dir VALUE, --profiles-dir VALUE, --profile VALUE, -t VALUE,
    --target VALUE, --vars VALUE, -h, --help]
  dbt-hodor explain: [takes arguments, -s VALUE, --select VALUE, --invocation VALUE, --runs VALUE, --runs,
    --json, --project-dir VALUE, --profiles-dir VALUE, --profile VALUE, -t VALUE, --target VALUE,
    --vars VALUE, -h, --help]
  dbt-hodor plan: [takes arguments, --selection, --exit-code, --json, --project-dir VALUE,
    --profiles-dir VALUE, --profile VALUE, -t VALUE, --target VALUE, --vars VALUE, -h, --help]
  dbt-hodor prune: [--keep-days VALUE, --yes, --json, --project-dir VALUE, --profiles-dir VALUE,
    --profile VALUE, -t VALUE, --target VALUE, --vars VALUE, -h, --help]
  dbt-hodor report: [--days VALUE, --runs VALUE, --html VALUE, --json, --project-dir VALUE,
    --profiles-dir VALUE, --profile VALUE, -t VALUE, --target VALUE, --vars VALUE, -h, --help]
settings:
  hodor_mode: [default shadow, hodor_mode=off gives off, HODOR_MODE=shadow gives shadow,
    hodor_mode=on gives on]
  hodor_store: [default duckdb, hodor_store=duckdb gives duckdb, HODOR_STORE=duckdb gives duckdb]
  hodor_database: [default None, hodor_database=my-db gives my-db, HODOR_DATABASE=my-db gives my-db]
  hodor_schema: [default None, hodor_schema=ops_1 gives ops_1, HODOR_SCHEMA=ops_1 gives ops_1]
  hodor_table: [default hodor_state, hodor_table=records gives records, HODOR_TABLE=records gives records]
  hodor_metadata_threads: [default 8, hodor_metadata_threads=1 gives 1, HODOR_METADATA_THREADS=64 gives 64]
  hodor_lookback_days: [default 90, hodor_lookback_days=1 gives 1, HODOR_LOOKBACK_DAYS=3650 gives 3650]
  hodor_timeout_seconds: [default 60, hodor_timeout_seconds=30 gives 30,
    HODOR_TIMEOUT_SECONDS=86400 gives 86400]
  hodor_reused_status: [default success, hodor_reused_status=success gives success,
    HODOR_REUSED_STATUS=reused gives reused]
  hodor_shadow_check: [default auto, hodor_shadow_check=auto gives auto, HODOR_SHADOW_CHECK=on gives on,
    hodor_shadow_check=off gives off]
  hodor_tune_dbt: [default true, hodor_tune_dbt=True gives true, HODOR_TUNE_DBT=False gives false]
  hodor_allow_clones: [default false, hodor_allow_clones=True gives true,
    HODOR_ALLOW_CLONES=False gives false, allow_clones=True gives true]
  hodor_defer_to_target: [default prod, hodor_defer_to_target=dev gives dev,
    HODOR_DEFER_TO_TARGET=dev gives dev, defer_to_target=dev gives dev]
configs:
  state.lag_tolerance: [0s, 45m, 1.5h, 1h30m, 1d, 1w, 45 min, '90', '{"count": 4, "period": "hour"}']
  state.require_fresh_data_from: [any, all]
  state.compare_unrendered_code: ['true', 'false']
  state.execute_hooks_on_any_reuse: ['true', 'false']
  state.execute_hooks_on_reuse: ['true', 'false']
  state.evaluate_volatile_sql: [auto, 'true', 'false']
  state.pre_clone: [never, if_missing, always]
outputs:
  reasons: [cloned, code_changed, config_changed, full_refresh, hodor_error, new_upstream_data, no_history,
    no_new_data, not_settled, relation_missing, select_star_view, shadow_mismatch, target_modified,
    unknown_upstream, unsupported, upstream_code_changed, upstream_columns_changed, view_unchanged,
    volatile_sql, waiting_for_all_upstreams, within_lag_tolerance]
  actions: [build, clone, reuse]
  exit codes: ['plan -s same --exit-code: 3', 'plan -s unknown --exit-code: 0', 'explain -s none: 1',
    'report -x: 2']
  state table: [order record_id invocation_id recorded_at_ms project_name target_name node_key unique_id resource_type mode decision reason action status text_hash code_hash unrendered_hash config_hash hash_version sql_facts data_version data_changed_at_ms built_at_ms upstreams test_result hodor_version,
    record_id VARCHAR, invocation_id VARCHAR, recorded_at_ms BIGINT, project_name VARCHAR,
    target_name VARCHAR, node_key VARCHAR, unique_id VARCHAR, resource_type VARCHAR, mode VARCHAR,
    decision VARCHAR, reason VARCHAR, action VARCHAR, status VARCHAR, text_hash VARCHAR, code_hash VARCHAR,
    unrendered_hash VARCHAR, config_hash VARCHAR, hash_version VARCHAR, sql_facts VARCHAR,
    data_version VARCHAR, data_changed_at_ms BIGINT, built_at_ms BIGINT, upstreams VARCHAR,
    test_result VARCHAR, hodor_version VARCHAR, needs record_id, needs invocation_id, needs recorded_at_ms,
    needs project_name, needs target_name, needs node_key, needs unique_id, needs resource_type, needs mode,
    needs decision, needs reason, needs action, needs status, needs text_hash, needs code_hash,
    needs unrendered_hash, needs config_hash, needs hash_version, needs sql_facts, needs data_version,
    needs data_changed_at_ms, needs built_at_ms, needs upstreams, needs test_result, needs hodor_version]
  ddl --json: [store is text, ddl is text]
  doctor --json: [project is text, target is text, versions is object, plugins is object, settings is object,
    store is object, unversioned_sources is object, problems]
  doctor --json.plugins: ['* is text']
  doctor --json.settings: ['* is object']
  doctor --json.settings.*: [value is text, origin is text]
  doctor --json.store: [location is text, readable is boolean, writable is boolean]
  doctor --json.unversioned_sources: ['* is text']
  doctor --json.versions: ['* is text']
  explain --json: [project is text, target is text, invocation_id is text, recorded_at_ms is number,
    nodes is list of object]
  explain --json.nodes[]: [unique_id is text, relation is text, mode is text, decision is text,
    action is text, reason is text, status is text, cause is text, blame is list of text,
    root_causes is list of object, due_at_ms is number, cloned_from is text, pre_cloned_from is text,
    deferred is object, shadow_check is text, invocation_id is text, recorded_at_ms is number,
    code_hash is text, config_hash is text, upstreams is object, last_build is object]
  explain --json.nodes[].deferred: ['* is text']
  explain --json.nodes[].last_build: [invocation_id is text, recorded_at_ms is number, code_hash is text,
    config_hash is text, upstreams is object]
  explain --json.nodes[].last_build.upstreams: ['* is text']
  explain --json.nodes[].root_causes[]: [cause is text, through is list of text]
  explain --json.nodes[].upstreams: ['* is text']
  explain --runs --json: [project is text, target is text, runs is list of object]
  explain --runs --json.runs[]: [invocation_id is text, recorded_at_ms is number, mode is text,
    reuse is number, could_reuse is number, clone is number, build is number]
  plan --json: [project is text, target is text, seconds is number, seconds_at_most is number,
    selection is list of text, nodes is list of object]
  plan --json.nodes[]: [unique_id is text, action is text, reason is text, cause is text, seconds is number,
    replays_failure is boolean]
  prune --json: [project is text, target is text, keep_days is number, records is number, deleted is boolean]
  report --json: [project is text, target is text, totals is object, runs is list of object,
    always_built is list of object, stale is list of object, wrong is list of object]
  report --json.always_built[]: [unique_id is text, builds is number, seconds is number, reason is text,
    cause is text, blame is list of text, fix is text]
  report --json.runs[]: [invocation_id is text, recorded_at_ms is number, reuse is number,
    could_reuse is number, clone is number, build is number, seconds_built is number, seconds_saved is number,
    seconds_could_save is number, checked is number, wrong is number]
  report --json.stale[]: [unique_id is text, reason is text, changed is list of text, due_at_ms is number]
  report --json.totals: [reuse is number, could_reuse is number, clone is number, build is number,
    seconds_built is number, seconds_saved is number, seconds_could_save is number, checked is number,
    wrong is number]
  report --json.wrong[]: [unique_id is text, invocation_id is text, recorded_at_ms is number]
  run_results.json hodor: [action is text, reason is text]
plugin duckdb:
  stores: [duckdb]
  hodor_path: [hodor_path=dummy-path gives dummy-path, HODOR_PATH=dummy-path gives dummy-path]
plugin delta:
  stores: [delta]
plugin postgres:
  stores: [lakebase, postgres]
  hodor_endpoint: [hodor_endpoint=dummy-endpoint gives dummy-endpoint,
    HODOR_ENDPOINT=dummy-endpoint gives dummy-endpoint]
  hodor_host: [hodor_host=dummy-host gives dummy-host, HODOR_HOST=dummy-host gives dummy-host]
  hodor_port: [hodor_port=dummy-port gives dummy-port, HODOR_PORT=dummy-port gives dummy-port]
  hodor_user: [hodor_user=dummy-user gives dummy-user, HODOR_USER=dummy-user gives dummy-user]
  hodor_sslmode: [hodor_sslmode=dummy-sslmode gives dummy-sslmode,
    HODOR_SSLMODE=dummy-sslmode gives dummy-sslmode]
  hodor_password: [hodor_password=dummy-password gives *****, HODOR_PASSWORD=dummy-password gives *****]
