select
    customers.customer_id,
    customers.name,
    count(orders.order_id) as orders,
    coalesce(sum(orders.amount), 0) as revenue
from {{ ref('stg_customers') }} as customers
left join {{ ref('kept_orders') }} as orders on orders.customer_id = customers.customer_id
group by customers.customer_id, customers.name
