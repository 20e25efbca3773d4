with days as (
    select ordered_on, sum(amount) as revenue
    from {{ ref('kept_orders') }}
    group by ordered_on
)

-- A stamp: nothing computes on it, so it is no reason to build.
select *, current_timestamp as built_at from days
