"""Changing a model as a person does, by way of states in which it is unfinished.

A `Draft` holds each variable as the keys of the model file. A `form` lays one kind's keys out as
fields and a grid, `composite` reaches the forms within switches, and both carry the numbers along
when parents or states change.
"""
