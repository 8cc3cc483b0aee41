"""The examiner holds the checks that call a problem's code. It runs in a process of their own.

This package also travels into a sandbox, so it imports only the standard library, NumPy, and
the few modules of `nightloop.problem` that travel with it.
"""
