core_sources += files(
  'events.c',
  'lookout.c',
)
