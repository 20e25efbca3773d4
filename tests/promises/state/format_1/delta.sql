CREATE TABLE IF NOT EXISTS `main`.`ops`.`hodor_state` (
  record_id STRING,
  invocation_id STRING,
  recorded_at_ms BIGINT,
  project_name STRING,
  target_name STRING,
  node_key STRING,
  unique_id STRING,
  resource_type STRING,
  mode STRING,
  decision STRING,
  reason STRING,
  action STRING,
  status STRING,
  text_hash STRING,
  code_hash STRING,
  unrendered_hash STRING,
  config_hash STRING,
  hash_version STRING,
  sql_facts STRING,
  data_version STRING,
  data_changed_at_ms BIGINT,
  built_at_ms BIGINT,
  upstreams STRING,
  test_result STRING,
  hodor_version STRING
)
USING DELTA
CLUSTER BY (target_name, node_key);
