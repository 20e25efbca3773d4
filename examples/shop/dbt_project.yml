name: shop
profile: shop

flags:
  send_anonymous_usage_stats: false

models:
  shop:
    # New data is built at once. The default would let a table wait for 45 minutes.
    +state:
      lag_tolerance: 0s
    staging:
      +materialized: view
    marts:
      +materialized: table

snapshots:
  +state:
    lag_tolerance: 0s
