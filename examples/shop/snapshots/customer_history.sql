{% snapshot customer_history %}
{{ config(unique_key='customer_id', strategy='check', check_cols=['name', 'country']) }}
select customer_id, name, country from {{ ref('stg_customers') }}
{% endsnapshot %}
