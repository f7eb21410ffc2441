core_sources += files(
  'call.c',
  'catalog.c',
  'events.c',
  'guard.c',
  'guarded.c',
  'message.c',
  'repeats.c',
  'result.c',
)
