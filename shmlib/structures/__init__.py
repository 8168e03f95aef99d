"""Models of structures: what their frequencies do under given weather."""
