select 1 as mismatch
where (select sum(revenue) from {{ ref('customer_revenue') }}) <> (select sum(revenue) from {{ ref('daily_revenue') }})
