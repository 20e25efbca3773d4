models:
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: "ref('stg_customers')", field: customer_id}
  - name: customer_revenue
    columns:
      - name: customer_id
        data_tests: [unique]

unit_tests:
  - name: names_are_tidied
    model: stg_customers
    given:
      - input: ref('customers')
        rows: [{customer_id: 1, name: " Harbour Books ", country: ie}]
    expect:
      rows: [{name: Harbour Books, country: IE}]
