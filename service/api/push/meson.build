core_sources += files(
  'events.c',
  'poller.c',
)
