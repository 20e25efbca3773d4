"""The one seam with dbt: nothing outside this package imports it."""
