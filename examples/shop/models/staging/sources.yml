sources:
  - name: till
    description: Stands in for what a loader writes. Add a line to the file to see new data flow.
    tables:
      - name: orders
        config:
          meta:
            external_location: read_csv('data/orders.csv')
