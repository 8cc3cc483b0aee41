"""The process in which a problem's hooks run.

The host uses `process`. All the other modules run in the new process, and import only the standard library,
so that it starts quickly.
"""
