"""Equi-joins and range joins that avoid materializing the cross product."""
