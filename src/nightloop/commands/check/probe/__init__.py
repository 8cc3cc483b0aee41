"""The checks that call a problem's code, in a process of their own.

This package also travels into a sandbox, so it imports only the standard library, NumPy, and
`nightloop.problem.packing`, which travels with it.
"""
