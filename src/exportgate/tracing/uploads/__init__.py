"""The readers of uploads. They run in a process of their own, which `tracing.reading` starts.

That process must start quickly and holds no secret. So these modules import nothing of exportgate
but `errors`, `i18n` and `tracing.pictures`, and import a heavy library only when a file needs it.
"""
